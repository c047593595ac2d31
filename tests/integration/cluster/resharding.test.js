// Resizing a cluster's database while every node takes writes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { clusterForTest } from '../support/cluster.js';
import { assertSoundMembers, checkFolder, damageRecord } from '../support/faults.js';
import { designDoc, times, TREES } from '../support/index.js';
import { until } from '../support/load.js';
import { resize } from '../support/reshard.js';
import { underUnevenLoad } from '../support/uneven-load.js';

const DESIGN = designDoc('d', { reduce: '_sum', partitioned: false });

test("every copy's indexes agree with its documents after resizes under writes from every node", async (t) => {
  const cluster = await clusterForTest(t, 3);
  const [a] = cluster.nodes;
  for (const q of [2, 1]) {
    const db = await a.createDatabase({ partitioned: true, q: 3 }, [DESIGN]);
    await cluster.settled([db]);
    const live = await underUnevenLoad(cluster, db, () => resize(a, db, q));
    assert.deepEqual((await a.get(`${db}/_design/d/_view/v`)).rows, [{ key: null, value: live }]);
    assert.equal((await a.get(`${db}/_all_docs`, { start_key: 'q' })).offset, live + 1);
    await cluster.assertIdenticalCopies(db, 3);
  }
  await assertSoundMembers(cluster);
});

test("a wrong row in one copy's index shows in its digest and in the check, which repairs it", async (t) => {
  const cluster = await clusterForTest(t, 2);
  const [a, b] = cluster.nodes;
  const db = await a.createDatabase({ partitioned: true, q: 1 }, [DESIGN, ...TREES]);
  await cluster.assertIdenticalCopies(db, 2);
  await b.stop();
  await damageRecord(b.dataDir, 'row-missing');
  await b.start();
  await assert.rejects(cluster.assertIdenticalCopies(db, 2), /digest/);
  await b.stop();
  const { problems } = await checkFolder(b.dataDir, '--repair');
  assert.deepEqual(
    problems.map(({ part, repaired }) => [part, repaired]),
    [['index', true]],
  );
  await b.start();
  await cluster.assertIdenticalCopies(db, 2);
});

test('the check verifies indexes whose design document is on another node', async (t) => {
  const cluster = await clusterForTest(t, 2);
  const docs = times(40, (n) => ({ _id: `p${n}:doc`, k: n, n }));
  const db = await cluster.nodes[0].createDatabase({ partitioned: true, q: 2, n: 1 }, [
    DESIGN,
    ...docs,
  ]);
  await until(
    async () => (await cluster.nodes[0].request('GET', `${db}/_design/d/_view/v`)).status === 200,
    'it is indexed',
  );
  await assertSoundMembers(cluster);
});
