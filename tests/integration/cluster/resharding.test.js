// Resizing a cluster's database while every node takes writes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { clusterForTest } from '../support/cluster.js';
import { assertSoundMembers, checkFolder, damageRecord } from '../support/faults.js';
import { designDoc, times, TREES } from '../support/index.js';
import { until } from '../support/load.js';
import { completionOf, resize, startJob } from '../support/reshard.js';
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

test('jobs are spread over the nodes, any node controls them, and those of a dead node pass on', async (t) => {
  const cluster = await clusterForTest(t, 3);
  const [a, b, c] = cluster.nodes;
  await a.put('/_reshard/state', { state: 'stopped' });
  const jobs = [];
  const runners = () => new Set(jobs.map(({ node }) => node));
  while (runners().size < 3 && jobs.length < 50) {
    const db = await a.createDatabase({ q: 1 }, [{ _id: 'x' }]);
    const path = await startJob(b, db, { type: 'split' });
    jobs.push({ db, path, node: (await c.get(path)).node });
  }
  assert.equal(runners().size, 3);
  await cluster.settled(jobs.map(({ db }) => db));

  const body = { type: 'split', db: (await a.createDatabase({ q: 1 })).slice(1) };
  const rivals = cluster.nodes.map((node) => node.request('POST', '/_reshard/jobs', { body }));
  assert.deepEqual((await Promise.all(rivals)).map(({ status }) => status).sort(), [201, 409, 409]);

  await a.kill();
  await b.put('/_reshard/state', { state: 'running' });
  for (const { db, path, node } of jobs) {
    const ranOn = (await completionOf(c, path)).node;
    assert.ok(node === a.name ? ranOn !== node : ranOn === node, `${node} gave way to ${ranOn}`);
    const {
      cluster: { q },
      doc_count,
    } = await c.get(db);
    assert.deepEqual([q, doc_count], [2, 1]);
  }
});
