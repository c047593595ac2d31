// Data folders that are put back from an older copy.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { clusterForTest } from '../support/cluster.js';
import { Etcd } from '../support/etcd.js';
import { copyOf, snapshotOf } from '../support/faults.js';
import { alone, idsOf, serverForTest, times } from '../support/index.js';
import { until } from '../support/load.js';

const SHORT_LEASE = { settings: { 'cluster/lease_s': 2 } };
const named = (prefix, count) => times(count, (n) => ({ _id: `${prefix}${n}` }));

async function stoppedCopyOf(node) {
  await node.stop();
  const copy = copyOf(node.dataDir);
  await node.start();
  return copy;
}

const stopInTurn =
  (...order) =>
  async (cluster) => {
    for (const name of order) {
      await cluster.named(name).stop();
      const rest = cluster.nodes.find((node) => node.isUp);
      // The nodes that are left take it out of sync.
      if (rest)
        await until(async () => (await rest.request('GET', '/db')).status === 200, 'the rest lead');
    }
  };
const killAll = (cluster) => Promise.all(cluster.nodes.map((node) => node.kill()));

for (const [taken, copy, ended, end] of [
  ['stopped', stoppedCopyOf, 'it was stopped first', stopInTurn('a', 'b', 'c')],
  ['stopped', stoppedCopyOf, 'it was stopped last', stopInTurn('c', 'b', 'a')],
  ['running', snapshotOf, 'it was stopped last', stopInTurn('c', 'b', 'a')],
  ['running', snapshotOf, 'all were killed', killAll],
]) {
  test(`a member that starts first on a copy of its ${taken} folder, after ${ended}, loses and hides nothing`, async (t) => {
    const cluster = await clusterForTest(t, 3, SHORT_LEASE);
    const [a, b, c] = cluster.nodes;
    await b.put('/db', undefined, { q: 6 });
    await b.save('/db', named('before', 20));
    const old = await copy(a);
    await cluster.settled();
    const docs = named('after', 200);
    for (let n = 0; n < docs.length; n += 20) await b.save('/db', docs.slice(n, n + 20));
    await b.put('/later', undefined, { q: 3 });
    await b.save('/later', named('after', 9));
    await end(cluster);

    a.dataDir = old;
    await a.start();
    const reads = [
      ...docs.slice(0, 30).map(({ _id }) => `/db/${_id}`),
      '/later/after0',
      '/db/_all_docs',
    ];
    const replies = await Promise.all(reads.map((path) => a.request('GET', path)));
    assert.deepEqual(new Set(replies.map(({ status }) => status)), new Set([503]));

    await Promise.all([b.start(), c.start()]);
    await cluster.settled();
    await a.save('/db', named('new', 30));
    assert.equal((await a.get('/db/_all_docs')).rows.length, 250);
    assert.equal((await a.get('/later/_all_docs')).rows.length, 9);
    for (const db of ['/db', '/later']) await cluster.assertIdenticalCopies(db, 3);
  });
}

test('a member on the folder that it left serves reads by itself, as the last that was stopped', async (t) => {
  const cluster = await clusterForTest(t, 3, SHORT_LEASE);
  const [a] = cluster.nodes;
  await a.put('/db');
  await a.save('/db', named('doc', 20));
  await stopInTurn('c', 'b', 'a')(cluster);
  await a.start();
  await until(async () => (await a.request('GET', '/db')).body.doc_count === 20, 'it serves');
});

test('after a crash of all, a member that cannot compare its logs serves once the others are drained', async (t) => {
  const cluster = await clusterForTest(t, 2, SHORT_LEASE);
  const [a] = cluster.nodes;
  await a.put('/db');
  await a.save('/db', named('doc', 20));
  await killAll(cluster);
  await a.start();
  assert.equal((await a.request('GET', '/db')).status, 503);
  await a.post('/_node/b/_drain', {});
  await until(async () => (await a.request('GET', '/db')).body.doc_count === 20, 'it serves');
});

/** Resolves to the ids that a feed lists, after a rollback and four writes, from a token of before the rollback. */
async function feedAcross(server, copy, rollBack) {
  const db = await server.createDatabase({}, named('kept', 5));
  await server.restart();
  await server.save(db, named('also-kept', 5));
  const old = await copy(server);
  await server.save(db, named('lost', 3));
  const since = (await server.get(db)).update_seq;
  await server.stop();
  server.dataDir = old;
  await rollBack();
  await server.save(db, named('new', 4));
  const { results, last_seq } = await server.get(`${db}/_changes`, { since });
  await server.restart();
  assert.deepEqual((await server.get(`${db}/_changes`, { since: last_seq })).results, []);
  return idsOf({ results }).sort();
}

const NEW = ['new0', 'new1', 'new2', 'new3'];

for (const [taken, copy] of [
  ['stopped', stoppedCopyOf],
  ['running', snapshotOf],
]) {
  test(
    `a feed misses nothing after a node is rolled back to a copy of its ${taken} folder`,
    alone('it rolls back one folder'),
    async (t) => {
      const server = await serverForTest(t);
      const ids = await feedAcross(server, copy, () => server.start());
      // A token of a run that the folder never saw starts from the beginning.
      assert.deepEqual(taken === 'running' ? ids : ids.slice(-4), NEW);
    },
  );
}

test('a feed misses nothing after a whole cluster is rolled back, with a new etcd', async (t) => {
  const cluster = await clusterForTest(t, 1);
  const [node] = cluster.nodes;
  const ids = await feedAcross(node, stoppedCopyOf, async () => {
    await cluster.etcd.kill();
    cluster.etcd = await new Etcd().start();
    node.args = ['--etcd', cluster.etcd.url, '--node', node.name, '--restore-etcd'];
    await node.start();
  });
  assert.deepEqual(ids, NEW);
});
