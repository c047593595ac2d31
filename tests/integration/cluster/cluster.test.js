// One database from any of three nodes.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Cluster } from '../support/cluster.js';
import { assertError, basicAuth, times, uniqueName } from '../support/index.js';
import { Feed } from '../support/feed.js';
import { until } from '../support/load.js';

const cluster = new Cluster();
after(() => cluster.kill());
await cluster.start(3);
const { nodes } = cluster;
const [a, b, c] = nodes;
const statuses = (replies) => replies.map((reply) => reply.status).sort();
const view = (n) => ({
  views: { v: { map: `function (doc) { emit(doc.n, ${n}); }`, reduce: '_sum' } },
});

test('every node lists the same members, and answers as the same server', async () => {
  for (const node of nodes) {
    const membership = await node.get('/_membership');
    assert.deepEqual(
      [membership.all_nodes, membership.cluster_nodes],
      Array(2).fill(['a', 'b', 'c']),
    );
    assert.equal(membership.nodes.b.url, b.url);
    assert.equal((await node.get('/')).uuid, (await a.get('/')).uuid);
    assert.deepEqual(await node.get('/_node/c'), { name: 'c' });
  }
  assertError(await a.request('GET', '/_node/d/_config'), 404);
  const { text } = await a.request('GET', '/_node/b/_prometheus');
  assert.match(text, /^sectional_build_info.*node="b"/m);
  assert.match(text, /^sectional_cluster_nodes\{state="up"\} 3$/m);
  assert.match(text, /^sectional_cluster_shards\{state="settled"\} 2$/m);
});

test('a database has three copies of each shard unless it asks for fewer, and tells clients where they lead', async () => {
  const db = await a.createDatabase({ partitioned: true, q: 6 });
  assert.deepEqual((await b.get(db)).cluster, { q: 6, n: 3, w: 2, r: 1 });
  assert.equal((await b.get(await a.createDatabase({ n: 7 }))).cluster.n, 3);
  assertError(await a.request('PUT', `/${uniqueName()}?n=0`), 400);
  const { shards } = await c.get(`${db}/_shards`);
  const { groups } = await b.post(`${db}/_shards`, { ids: times(100, (n) => `p${n}:doc`) });
  assert.equal(groups.length, 6);
  for (const { range, primary } of groups)
    assert.equal(primary, cluster.named(shards[range][0]).url);
});

test('of writes that race to one revision through different nodes, one gets 201 and the others 409', async () => {
  const db = await a.createDatabase();
  let rev;
  for (let round = 0; round < 30; round++) {
    const replies = await Promise.all(
      nodes.map((node) => node.request('PUT', `${db}/doc`, { body: { _rev: rev, by: node.name } })),
    );
    assert.deepEqual(statuses(replies), [201, 409, 409]);
    ({ rev } = replies.find((reply) => reply.status === 201).body);
    for (const node of nodes) {
      const doc = await node.get(`${db}/doc`, { conflicts: true });
      assert.deepEqual([doc._rev, doc._conflicts], [rev, undefined]);
    }
  }
  await cluster.assertIdenticalCopies(db, 3);
});

test('one of several nodes that create a database at once succeeds', async () => {
  const db = `/${uniqueName()}`;
  assert.deepEqual(
    statuses(await Promise.all(nodes.map((node) => node.request('PUT', db)))),
    [201, 412, 412],
  );
  await b.delete(db);
  for (const node of nodes) assertError(await node.request('GET', db), 404);
});

test('the limit on indexes holds when design documents race through different nodes', async () => {
  const db = await a.createDatabase({ partitioned: true });
  const replies = await Promise.all(
    times(15, (n) => nodes[n % 3].request('PUT', `${db}/_design/d${n}`, { body: view(n) })),
  );
  assert.deepEqual(statuses(replies), [...Array(10).fill(201), ...Array(5).fill(400)]);
  for (const node of nodes) assert.equal((await node.get(db)).partitioned_indexes.count, 10);
});

test('views, Mango and search give the same fresh answer through every node', async () => {
  const docs = times(300, (n) => ({ _id: `doc${n}`, n, text: n % 2 ? 'odd' : 'even' }));
  const db = await a.createDatabase({ q: 7 }, docs);
  await b.put(`${db}/_design/d`, {
    ...view(1),
    indexes: { s: { index: 'function (doc) { index("text", doc.text); index("n", doc.n); }' } },
  });
  await c.post(`${db}/_index`, { index: { fields: ['n'] } });
  for (const [extra, node] of nodes.entries()) {
    await nodes[(extra + 1) % 3].put(`${db}/extra${extra}`, { n: 1000 + extra, text: 'odd' });
    assert.equal((await node.get(`${db}/_design/d/_view/v`)).rows[0].value, 301 + extra);
    const page = await node.get(`${db}/_design/d/_view/v`, {
      reduce: false,
      start_key: 20,
      limit: 250,
      include_docs: true,
    });
    assert.deepEqual(
      [page.offset, page.rows.map((row) => row.doc.n)],
      [20, times(250, (n) => 20 + n)],
    );
    const found = await node.post(`${db}/_find`, {
      selector: { n: { $gte: 298 } },
      sort: [{ n: 'desc' }],
    });
    assert.deepEqual(
      found.docs.map((doc) => doc.n),
      [...times(extra + 1, (n) => 1000 + extra - n), 299, 298],
    );
    const hits = await node.get(`${db}/_design/d/_search/s`, {
      q: 'text:odd',
      sort: '"n"',
      limit: 3,
      include_docs: true,
    });
    assert.deepEqual(
      [hits.total_rows, hits.rows.map((row) => row.doc.n)],
      [151 + extra, [1, 3, 5]],
    );
  }
});

test('a backup of a new database waits for the primaries of all its shards', async () => {
  for (let round = 0; round < 10; round++) {
    const db = await a.createDatabase({ q: 64 });
    const backups = await Promise.all(nodes.map((node) => node.request('GET', `${db}/_backup`)));
    assert.deepEqual(statuses(backups), [200, 200, 200]);
    await a.delete(db);
  }
});

test('a feed on one node wakes for a write through another, on whichever node it lands', async () => {
  const db = await a.createDatabase({ q: 3 });
  let since = (await c.get(db)).update_seq;
  for (let n = 0; n < 12; n++) {
    const waiting = nodes[n % 3].get(`${db}/_changes`, { feed: 'longpoll', since });
    await nodes[(n + 1) % 3].put(`${db}/doc${n}`, {});
    const { results, last_seq } = await waiting;
    assert.deepEqual(
      results.map(({ id }) => id),
      [`doc${n}`],
    );
    since = last_seq;
  }
});

test("a user's live feed goes on while primaries change, that of _users too", async (t) => {
  const db = await a.createDatabase({ q: 6 });
  await a.put('/_users/org.couchdb.user:follower', {
    name: 'follower',
    type: 'user',
    roles: [],
    password: 'one',
  });
  await a.put(`${db}/_security`, { members: { names: ['follower'] } });
  const victim = cluster.named((await cluster.placement('/_users'))[0][0]);
  const [one, other] = nodes.filter((node) => node !== victim);
  const login = { authorization: basicAuth('follower', 'one') };
  const feed = await Feed.open(
    t,
    one,
    `${db}/_changes`,
    { feed: 'continuous', heartbeat: 100 },
    login,
  );
  const expect = async (node, id) => {
    await until(
      async () =>
        [201, 409].includes((await node.request('PUT', `${db}/${id}`, { body: {} })).status),
      `${id} is written`,
    );
    assert.equal((await feed.row()).id, id);
  };
  await expect(other, 'before');
  await victim.kill();
  await expect(other, 'without');
  await victim.start();
  await expect(victim, 'after');
  await cluster.settled();
});

test('users, sessions, security and settings hold on every node as soon as they are acknowledged', async () => {
  const db = await a.createDatabase();
  const name = uniqueName('user');
  const { rev } = await a.put(`/_users/org.couchdb.user:${name}`, {
    name,
    type: 'user',
    roles: [],
    password: 'one',
  });
  const login = await b.request('POST', '/_session', {
    body: { name, password: 'one' },
    headers: { authorization: undefined },
  });
  const cookie = { authorization: undefined, cookie: login.headers['set-cookie'][0].split(';')[0] };
  const everywhere = async (path, headers) =>
    statuses(await Promise.all(nodes.map((node) => node.request('GET', path, { headers }))));
  assert.deepEqual(await everywhere(db, cookie), [403, 403, 403]);
  await c.put(`${db}/_security`, { members: { names: [name] } });
  assert.deepEqual(await everywhere(db, cookie), [200, 200, 200]);
  await c.put(`/_users/org.couchdb.user:${name}`, {
    _rev: rev,
    name,
    type: 'user',
    roles: [],
    password: 'two',
  });
  assert.deepEqual(await everywhere(db, cookie), [401, 401, 401]);

  await b.configure('admins/second', 'hidden');
  assert.deepEqual(
    await everywhere('/_all_dbs', { authorization: basicAuth('second', 'hidden') }),
    [200, 200, 200],
  );
  await b.withSetting('uuids/max_count', 2, async () =>
    assert.deepEqual(await everywhere('/_uuids?count=3'), [400, 400, 400]),
  );
  assert.deepEqual(await everywhere('/_uuids?count=3'), [200, 200, 200]);
  await a.put('/_node/b/_config/storage/cache_size', '99000000');
  assert.deepEqual(
    [
      await a.get('/_node/b/_config/storage/cache_size'),
      await b.get('/_node/c/_config/storage/cache_size'),
    ],
    ['99000000', '0'],
  );
});

test('a replication runs on one node, and passes to another when that stops', async () => {
  const source = await a.createDatabase({}, [{ _id: 'first' }]);
  const target = await a.createDatabase();
  await b.put('/_replicator/job', {
    source: source.slice(1),
    target: target.slice(1),
    continuous: true,
  });
  const arrives = (node, id) =>
    until(
      async () => (await node.request('GET', `${target}/${id}`)).status === 200,
      `${id} arrives`,
    );
  const runners = async (node) =>
    (await node.get('/_active_tasks'))
      .filter((task) => task.type === 'replication')
      .map((task) => task.node);
  await arrives(c, 'first');
  const leader = cluster.named((await a.get('/_membership')).leader);
  for (const node of nodes) assert.deepEqual(await runners(node), [leader.name]);

  assert.equal((await leader.stop()).code, 0);
  const other = nodes.find((node) => node !== leader);
  await other.put(`${source}/second`, {});
  await arrives(other, 'second');
  await leader.start();
  assert.deepEqual(await runners(leader), [(await leader.get('/_membership')).leader]);
});
