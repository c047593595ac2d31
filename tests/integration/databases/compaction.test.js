// `_compact` does all that it says, or tells of what it could not.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { clusterForTest } from '../support/cluster.js';
import { assertSound, faultyServerForTest } from '../support/faults.js';
import {
  assertError,
  designDoc,
  replicated,
  revOf,
  serverForTest,
  times,
} from '../support/index.js';
import { until } from '../support/load.js';
import { completionOf, reaching, startJob } from '../support/reshard.js';

const LONG = times(12, (n) => replicated(`p${n}:doc`, 'abcdef12', { n }));
const compactions = async (server) =>
  (await server.get('/_active_tasks')).filter(({ type }) => type === 'database_compaction');
const compacted = (server) =>
  until(async () => (await compactions(server)).length === 0, 'it is compacted');

async function longHistories(server, query) {
  const db = await server.createDatabase({ partitioned: true, ...query });
  const docs = [...LONG, replicated('p0:doc', 'abcdef3')];
  await server.post(`${db}/_bulk_docs`, { docs, new_edits: false });
  await server.put(`${db}/_revs_limit`, 3);
  return db;
}

async function historyLengths(server, db) {
  const { results } = await server.post(
    `${db}/_bulk_get`,
    { docs: LONG.map(({ _id }) => ({ id: _id, rev: revOf('abcdef12') })) },
    { revs: true },
  );
  return [...new Set(results.map(({ docs }) => docs[0].ok._revisions.ids.length))].sort();
}

test('a compaction cuts histories to a lowered _revs_limit, and changes nothing else', async (t) => {
  const server = await serverForTest(t);
  const db = await longHistories(server, { q: 3 });
  const state = async () => [
    await server.get(`${db}/_changes`, { style: 'all_docs', include_docs: true }),
    (await server.get(db)).sizes.external,
  ];
  const [before, { sizes }] = [await state(), await server.get(db)];
  assert.deepEqual(await historyLengths(server, db), [8]);
  await server.post(`${db}/_compact`, {});
  await compacted(server);
  // The document with a conflict keeps what either of its leaves needs.
  assert.deepEqual(await historyLengths(server, db), [3, 4]);
  assert.deepEqual(await state(), before);
  assert.ok((await server.get(db)).sizes.active < sizes.active);
  await server.stop();
  await assertSound(server.dataDir);
});

test('a compaction that is asked for during a resize reaches the new shards', async (t) => {
  const server = await serverForTest(t, { settings: { 'couchdb/os_process_timeout': 60000 } });
  const db = await longHistories(server, { q: 1 });
  const { rev } = await server.put(`${db}/old:doc`, { version: 1 });
  await server.put(`${db}/old:doc`, { _rev: rev });
  // The index holds the resize up, well after its snapshot.
  await server.save(db, [
    designDoc('slow', { map: `function (doc) { while (Date.now() < ${Date.now() + 2500}); }` }),
  ]);
  const job = await startJob(server, db, { type: 'resize', q: 2 });
  await reaching(server, job, 'build_indices');
  await server.post(`${db}/_compact`, {});
  await completionOf(server, job);
  await compacted(server);
  assertError(await server.request('GET', `${db}/old:doc`, { query: { rev } }), 404);
  assert.deepEqual(await historyLengths(server, db), [3, 4]);
});

test('a compaction that fails shows why, and goes on when it can', async (t) => {
  const server = await faultyServerForTest(t);
  const db = await longHistories(server, { q: 1 });
  await server.put(`${db}/big:doc`, { text: 'x'.repeat(300_000) });
  // There is room for the job's record, and not for a table file.
  await server.order('fill-after', 2000);
  await server.post(`${db}/_compact`, {});
  await until(
    async () => /disk is full/.test((await compactions(server))[0].error),
    'it has failed',
  );
  assert.equal((await server.get(db)).compact_running, true);
  await server.order('make-room');
  await compacted(server);
  assert.deepEqual(await historyLengths(server, db), [3, 4]);
});

test('a compaction in a cluster is an error unless every node with a copy has begun it', async (t) => {
  const cluster = await clusterForTest(t, 3);
  const [a, , c] = cluster.nodes;
  const db = await longHistories(a, { q: 3 });
  await c.stop();
  const reply = await a.request('POST', `${db}/_compact`, { body: {} });
  assertError(reply, 503);
  assert.match(reply.body.reason, /Not on c: /);
  await c.start();
  await cluster.settled();
  await a.post(`${db}/_compact`, {});
  await compacted(a);
  assert.deepEqual(await historyLengths(c, db), [3, 4]);
  await cluster.assertIdenticalCopies(db, 3);
});
