// A full disk is no trap: what makes room still works.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { clusterForTest } from '../support/cluster.js';
import { faultyServerForTest, newFaultyNode } from '../support/faults.js';
import { assertError, designDoc, idsOf, TREES } from '../support/index.js';
import { until } from '../support/load.js';
import { canIsolate, runIsolated } from '../support/network.js';

const DESIGN = designDoc('d', { reduce: '_sum', partitioned: false });

async function assertOnlyErases(server, fill) {
  const db = await server.createDatabase({ partitioned: true, q: 2 });
  const [design, oak1, oak2, oak3] = await server.save(db, [designDoc('gone'), ...TREES, DESIGN]);
  await server.put(`${db}/_local/gone`, {});
  await fill();
  const writing = (id) => server.request('PUT', `${db}/${id}`, { body: { n: 0 } });
  let tries = 0;
  // Each node notices by itself, so the tries go to the one that has the partition.
  await until(
    async () => (await writing(`oak:try${tries++}`)).status === 507,
    'writes are refused',
  );

  const [refused] = await Promise.all([
    writing('oak:no'),
    server.delete(`${db}/oak:1`, { rev: oak1.rev }),
    server.save(db, [{ _id: 'oak:2', _rev: oak2.rev, _deleted: true, by: 'ann' }]),
    server.post(`${db}/_purge`, { 'oak:3': [oak3.rev] }),
    server.delete(`${db}/_local/gone`),
    server.delete(`${db}/_design/gone`, { rev: design.rev }),
  ]);
  assertError(refused, 507, 'insufficient_storage');
  await server.post(`${db}/_compact`, {});
  await until(async () => (await server.get(db)).compact_running === false, 'it is compacted');
  const left = await server.get(`${db}/_partition/oak/_all_docs`, { end_key: 'oak:try' });
  assert.deepEqual(idsOf(left), ['oak:4']);
  assert.equal((await server.get(`${db}/_design/d/_view/v`)).rows[0].value, 14);
}

test('under the reserve, deletions, purges and compaction work', async (t) => {
  const server = await faultyServerForTest(t);
  await assertOnlyErases(server, () => server.order('report-free', 4096));
});

test('they work too when every node of a cluster is under its reserve', async (t) => {
  const cluster = await clusterForTest(t, 0);
  const nodes = await Promise.all([0, 1, 2].map(() => newFaultyNode(cluster).start()));
  await assertOnlyErases(nodes[0], async () => {
    await cluster.settled();
    await Promise.all(nodes.map((node) => node.order('report-free', 200 << 20)));
  });
});

test(
  'a real disk with no byte free is freed by deleting, and a server starts on it',
  { skip: !canIsolate() && 'this kernel lets no user mount a file system' },
  async () => {
    const { code, output } = await runIsolated(
      fileURLToPath(new URL('../support/small-disk.js', import.meta.url)),
    );
    assert.equal(code, 0, output);
  },
);
