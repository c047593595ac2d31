// One database from any of three nodes.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Cluster } from '../support/cluster.js';
import { assertError, basicAuth, times, uniqueName } from '../support/index.js';
import { sum } from '../support/data.js';
import { Feed } from '../support/feed.js';
import { until } from '../support/load.js';
import { Metrics } from '../support/metrics.js';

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
  assert.match(text, /^sectional_cluster_shards\{state="settled"\} 3$/m);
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
  const runner = cluster.named((await runners(a))[0]);
  for (const node of nodes) assert.deepEqual(await runners(node), [runner.name]);

  assert.equal((await runner.stop()).code, 0);
  const other = nodes.find((node) => node !== runner);
  await other.put(`${source}/second`, {});
  await arrives(other, 'second');
  await runner.start();
  await until(async () => (await runners(other)).join() === runner.name, 'it has come back');
});

test('replications are spread over the nodes, and any node lists and cancels them all', async () => {
  await cluster.settled();
  const source = (await a.createDatabase({ q: 1 }, [{ _id: 'doc' }])).slice(1);
  const jobs = times(30, (n) => ({
    source,
    target: source,
    continuous: true,
    doc_ids: [`doc${n}`],
  }));
  const target = (await a.createDatabase({ q: 1 })).slice(1);
  await a.put('/spread%2F_replicator');
  await b.save(
    '/spread%2F_replicator',
    jobs.slice(10).map((job, n) => ({ ...job, target, _id: `job${n + 10}` })),
  );
  const ids = [];
  for (const job of jobs.slice(0, 10))
    ids.push((await c.post('/_replicate', { ...job, target }))._local_id);

  const listed = async (node) =>
    (await node.get('/_scheduler/jobs')).jobs.filter((job) => job.source.includes(source));
  const placement = (await listed(a)).map(({ id, node }) => [id, node]);
  assert.equal(placement.length, 30);
  assert.deepEqual(new Set(placement.map(([, node]) => node)), new Set(['a', 'b', 'c']));
  assert.deepEqual(
    (await listed(b)).map(({ id, node }) => [id, node]),
    placement,
  );
  const page = await c.get('/_scheduler/docs/spread/_replicator', { skip: 5, limit: 3 });
  assert.deepEqual(
    [page.total_rows, page.docs.map(({ doc_id }) => doc_id)],
    [20, ['job15', 'job16', 'job17']],
  );
  assert.ok(page.docs.every(({ node }) => node));

  for (const id of ids) await a.post('/_replicate', { cancel: true, replication_id: id });
  await a.delete('/spread%2F_replicator');
  assert.deepEqual(await listed(c), []);
});

async function sentBytes() {
  const all = await Promise.all(nodes.map((node) => Metrics.of(node)));
  return sum(all.map((metrics) => metrics.value('sectional_cluster_sent_bytes_total')));
}

test('a selective global _find sends only the fields of its matches between nodes', async () => {
  const text = 'x'.repeat(1000);
  const db = await a.createDatabase(
    {},
    times(3000, (n) => ({ _id: `doc${n}`, n, text })),
  );
  await cluster.assertIdenticalCopies(db, 3);
  const before = await sentBytes();
  const query = {
    selector: { n: { $mod: [30, 0] } },
    fields: ['n'],
    limit: 1000,
    execution_stats: true,
  };
  const { docs, execution_stats: stats } = await a.post(`${db}/_find`, query);
  assert.deepEqual(
    docs.map(({ n }) => n).sort((x, y) => x - y),
    times(100, (n) => 30 * n),
  );
  assert.equal(stats.total_docs_examined, 3000);
  assert.ok((await sentBytes()) - before < 30 * text.length);
});

test('pages of a global _find are right through every node, however its matches are spread', async () => {
  const docs = times(2400, (n) => ({ _id: `p${100 + Math.floor(n / 30)}:${1000 + n}`, n }));
  const db = await a.createDatabase({ partitioned: true }, docs);
  await a.post(`${db}/_index`, { index: { fields: ['n'] }, partitioned: false });
  for (const every of [1, 7, 1100]) {
    const matches = docs.map(({ n }) => n).filter((n) => n % every === 0);
    for (const field of ['_id', 'n']) {
      for (const [node, direction, skip] of [
        [a, 'asc', 0],
        [b, 'desc', 0],
        [c, 'asc', 25],
      ]) {
        const selector = { [field]: { $gt: null }, $and: [{ n: { $mod: [every, 0] } }] };
        const query = { selector, sort: [{ [field]: direction }], limit: 20 };
        const first = await node.post(`${db}/_find`, { ...query, skip });
        const second = await node.post(`${db}/_find`, { ...query, bookmark: first.bookmark });
        const expected = (direction === 'asc' ? matches : matches.toReversed()).slice(
          skip,
          skip + 40,
        );
        const found = first.docs.length > 0 ? [...first.docs, ...second.docs] : [];
        assert.deepEqual(
          found.map(({ n }) => n),
          expected,
          JSON.stringify(query),
        );
      }
    }
  }
});

test('a write wakes only the feeds whose _doc_ids it can match', async (t) => {
  const db = await a.createDatabase();
  const feeds = await Promise.all(
    times(100, (n) =>
      Feed.open(t, b, `${db}/_changes`, {
        feed: 'continuous',
        filter: '_doc_ids',
        doc_ids: [`wanted${n}`],
      }),
    ),
  );
  const before = await sentBytes();
  for (let n = 0; n < 10; n++) {
    await a.put(`${db}/other${n}`, {});
    await c.put(`${db}/wanted${n}`, {});
    assert.equal((await feeds[n].row()).id, `wanted${n}`);
  }
  // A feed that wakes asks the other nodes for their changes, with some hundred bytes.
  const bytes = (await sentBytes()) - before;
  assert.ok(bytes < 100_000, `${bytes} bytes`);
});

test('an account is not fetched for each request, and a change or a purge holds at once', async () => {
  const name = uniqueName('user');
  const id = `org.couchdb.user:${name}`;
  const user = { name, type: 'user', roles: [] };
  const first = await a.put(`/_users/${id}`, { ...user, password: 'one' });
  const login = (node, password) =>
    node.request('GET', '/_session', { headers: { authorization: basicAuth(name, password) } });
  const everywhere = async (password) =>
    statuses(await Promise.all(nodes.map((node) => login(node, password))));
  assert.deepEqual(await everywhere('one'), [200, 200, 200]);

  const before = await sentBytes();
  for (let round = 0; round < 200; round++) await everywhere('one');
  const bytes = (await sentBytes()) - before;
  assert.ok(bytes < 400 * 100, `${bytes} bytes for 400 logins away from the account's primary`);

  const second = await b.put(`/_users/${id}`, { ...user, _rev: first.rev, password: 'two' });
  assert.deepEqual(await everywhere('one'), [401, 401, 401]);
  assert.deepEqual(await everywhere('two'), [200, 200, 200]);
  await c.post('/_users/_purge', { [id]: [second.rev] });
  assert.deepEqual(await everywhere('two'), [401, 401, 401]);
});
