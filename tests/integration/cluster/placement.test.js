// Where copies go, and how they move.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { clusterForTest } from '../support/cluster.js';
import { newFaultyNode, recordKinds } from '../support/faults.js';
import { assertError, times } from '../support/index.js';
import { until } from '../support/load.js';
import { RecordedLoad } from '../support/recorded-load.js';

const DESIGN = {
  _id: '_design/d',
  options: { partitioned: false },
  views: { v: { map: 'function (doc) { if (doc.n) emit(doc.n); }', reduce: '_count' } },
};
const readings = (count) => [
  DESIGN,
  ...times(count, (n) => ({ _id: `p${n % 50}:${n}`, n: n + 1, text: 'x'.repeat(200) })),
];
const counted = async (node, db) => (await node.get(`${db}/_design/d/_view/v`)).rows[0].value;

/** How often each node occurs, largest first. */
function loads(names) {
  return [...new Set(names)]
    .map((name) => names.filter((other) => other === name).length)
    .sort((x, y) => y - x);
}

/** Resolves to the placement once it `holds`, and has settled. */
async function placed(cluster, db, holds) {
  await until(async () => holds(await cluster.placement(db)), 'the shards have moved');
  await cluster.settled([db]);
  return cluster.placement(db);
}

test('a joining node gets its share with the fewest moves, and a drained one gives it back, all under load', async (t) => {
  const cluster = await clusterForTest(t, 3);
  const [a] = cluster.nodes;
  assert.deepEqual(
    loads((await cluster.placement(await a.createDatabase({ q: 7, n: 1 }))).flat()),
    [3, 2, 2],
  );
  const db = await a.createDatabase({ partitioned: true, q: 8 }, readings(2000));
  const before = await cluster.placement(db);
  assert.deepEqual(loads(before.map(([primary]) => primary)), [3, 3, 2]);
  const load = new RecordedLoad(
    { nodes: [...cluster.nodes], settled: (dbs) => cluster.settled(dbs) },
    db,
  );
  t.after(() => load.stop());
  await load.progress();

  const d = await cluster.newNode().start();
  const after = await placed(cluster, db, (shards) => shards.flat().includes('d'));
  assert.deepEqual(loads(after.flat()), [6, 6, 6, 6]);
  assert.deepEqual(loads(after.map(([primary]) => primary)), [2, 2, 2, 2]);
  assert.deepEqual(
    after.flatMap((nodes, n) => nodes.filter((node) => !before[n].includes(node))),
    Array(6).fill('d'),
  );
  assert.equal(await counted(d, db), 2000);

  assert.equal((await d.request('POST', '/_node/b/_drain')).status, 202);
  const drained = await placed(cluster, db, (shards) => !shards.flat().includes('b'));
  assert.deepEqual(loads(drained.flat()), [8, 8, 8]);
  await until(async () => (await a.get('/_membership')).nodes.b.copies === 0, 'b holds nothing');
  await load.progress();
  const { unknown } = await load.check();
  t.diagnostic(`requests without an answer in time: ${unknown}`);
  await cluster.assertIdenticalCopies(db, 3);
  assert.equal(await counted(cluster.named('b'), db), 2000);

  await a.delete('/_node/b/_drain');
  await placed(cluster, db, (shards) => shards.flat().includes('b'));
});

test('_move takes one copy to another node, throttled, and shows as a task', async (t) => {
  const cluster = await clusterForTest(t, 2, {
    settings: { 'cluster/move_bytes_per_second': 1000 },
  });
  const [a] = cluster.nodes;
  const db = await a.createDatabase({ partitioned: true, q: 1, n: 1 });
  for (let n = 0; n < 5; n++) await a.put(`${db}/p:early${n}`, {});
  await a.save(db, readings(500));
  const [[from]] = await cluster.placement(db);
  const to = from === 'a' ? 'b' : 'a';
  const path = `${db}/_shards/00000000-ffffffff/_move`;
  assertError(await a.request('POST', path, { body: { from: to, to: from } }), 400);
  assertError(await a.request('POST', path, { body: { from, to: 'nobody' } }), 400);
  assertError(
    await a.request('POST', `${db}/_shards/00000000-00000001/_move`, { body: { from, to } }),
    404,
  );
  assert.equal((await a.request('POST', path, { body: { from, to } })).status, 202);

  let task;
  await until(
    async () =>
      (task = (await a.get('/_active_tasks')).find((one) => one.type === 'shard_move'))
        ?.bytes_copied > 0,
    'the move shows',
  );
  assert.deepEqual([task.node, task.database, task.total_changes], [to, db.slice(1), 506]);
  await a.put(`${db}/p:meanwhile`, { n: 1 });
  await a.configure('cluster/move_bytes_per_second', 50_000_000);
  await placed(cluster, db, ([nodes]) => nodes.join() === to);
  assert.equal(await counted(a, db), 501);
});

test('the copies of a shard are in different zones', async (t) => {
  const cluster = await clusterForTest(t, 4, {
    optionsOf: (n) => ({ settings: { 'cluster/zone': n < 2 ? 'north' : 'south' } }),
  });
  const shards = await cluster.placement(await cluster.nodes[0].createDatabase({ q: 12, n: 2 }));
  for (const nodes of shards) assert.equal(nodes.filter((node) => 'ab'.includes(node)).length, 1);
  assert.deepEqual(loads(shards.flat()), [6, 6, 6, 6]);
});

test('the copies of a node that stays dead are rebuilt elsewhere, and it gets a share again when it returns', async (t) => {
  const cluster = await clusterForTest(t, 4, {
    settings: { 'cluster/lease_s': 3, 'cluster/rebuild_after_ms': 1000 },
  });
  const [a, , , d] = cluster.nodes;
  const db = await a.createDatabase({ partitioned: true }, readings(1000));
  await d.kill();
  assert.deepEqual(
    loads((await placed(cluster, db, (shards) => !shards.flat().includes('d'))).flat()),
    [8, 8, 8],
  );
  await a.put(`${db}/p:later`, { n: 1 });
  await cluster.assertIdenticalCopies(db, 3);
  await d.start();
  await placed(cluster, db, (shards) => shards.flat().includes('d'));
  await cluster.assertIdenticalCopies(db, 3);
  assert.equal(await counted(d, db), 1001);
});

test('a node that returns after the log has moved on, or with an empty disk, is built anew', async (t) => {
  const cluster = await clusterForTest(t, 3, { settings: { 'cluster/max_log_bytes': 1000 } });
  const [a, , c] = cluster.nodes;
  const db = await a.createDatabase({ partitioned: true, q: 2 }, readings(300));
  const attachment = {
    data: Buffer.alloc(600_000, 'abc').toString('base64'),
    content_type: 'text/plain',
  };
  await a.put(`${db}/p:file`, { _attachments: { attachment } });
  await c.stop();
  for (let n = 0; n < 40; n++) await a.put(`${db}/q${n}:doc`, { n: 1, text: 'y'.repeat(500) });
  await c.start();
  await cluster.assertIdenticalCopies(db, 3);

  await c.stop();
  const fresh = await cluster.newNode({ name: 'c' }).start();
  await placed(cluster, db, (shards) =>
    shards.every((nodes) => [...nodes].sort().join() === 'a,b,c'),
  );
  await cluster.assertIdenticalCopies(db, 3);
  assert.equal(await counted(fresh, db), 340);
});

test('a shard without a majority answers 503 to writes, still reads, and recovers', async (t) => {
  const cluster = await clusterForTest(t, 3);
  const [a, b, c] = cluster.nodes;
  const db = await a.createDatabase({ q: 1 }, [{ _id: 'kept' }]);
  await b.stop();
  await a.put(`${db}/two-copies`, {});
  await c.stop();
  assertError(await a.request('PUT', `${db}/in-doubt`, { body: {} }), 503);
  const refused = await a.request('PUT', `${db}/refused`, { body: {} });
  assertError(refused, 503, 'service_unavailable');
  assert.match(refused.body.reason, /no majority/);
  await a.get(`${db}/two-copies`);
  await b.start();
  await until(
    async () => (await b.request('PUT', `${db}/later`, { body: {} })).status === 201,
    'it takes writes',
  );
  assertError(await b.request('GET', `${db}/refused`), 404);
});

test('a node whose disk is full hands its shards over, and catches up when it has room', async (t) => {
  const cluster = await clusterForTest(t, 2);
  const [a] = cluster.nodes;
  const full = newFaultyNode(cluster);
  await full.start();
  const db = await a.createDatabase({ partitioned: true, q: 3 }, readings(100));
  await full.order('report-free', 4096);
  await until(
    async () => (await cluster.placement(db)).every(([primary]) => primary !== 'c'),
    'c leads nothing',
  );
  await full.save(
    db,
    times(30, (n) => ({ _id: `later${n}:doc`, n: 1 })),
  );
  assert.equal(await counted(full, db), 130);
  await full.order('make-room');
  await placed(cluster, db, (shards) => shards.some(([primary]) => primary === 'c'));
  await cluster.assertIdenticalCopies(db, 3);
});

test('the log that was kept for an absent node is erased once it has caught up, even on an idle shard', async (t) => {
  const cluster = await clusterForTest(t, 3);
  const [a, , c] = cluster.nodes;
  const db = await a.createDatabase({ q: 1 });
  await c.stop();
  for (let n = 0; n < 100; n++) await a.put(`${db}/doc${n}`, {});
  await c.start();
  await cluster.assertIdenticalCopies(db, 3);
  await a.stop();
  // Three shards, the two system databases' included, keep a few entries each.
  assert.ok((await recordKinds(a.dataDir)).member_entry < 15);
});
