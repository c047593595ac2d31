import assert from 'node:assert/strict';
import { test } from 'node:test';
import { backedUp, backingUpTo, newDestination, restoreCopy } from '../support/backup.js';
import { assertSound } from '../support/faults.js';
import { Feed } from '../support/feed.js';
import {
  assertError,
  padded,
  serverForFile,
  serverForTest,
  times,
  TREES,
} from '../support/index.js';
import { deletePartition } from '../support/lifecycle.js';
import { resize } from '../support/reshard.js';

const NONE = { reads: 0, writes: 0, queries: 0, rows_examined: 0, bytes_in: 0, bytes_out: 0 };
const server = await serverForFile();
const usageOf = (client, db, key) => client.get(`${db}/_partition/${key}/_usage`);

/** By how much an action raises each count of a partition, leaving out those that it does not. */
async function growthOf(db, key, action) {
  const before = await usageOf(server, db, key);
  const result = await action();
  const after = Object.entries(await usageOf(server, db, key));
  return [
    Object.fromEntries(
      after.map(([name, n]) => [name, n - before[name]]).filter(([, n]) => n !== 0),
    ),
    result,
  ];
}

test('each kind of request is counted exactly', async () => {
  const db = await server.createDatabase({ partitioned: true }, TREES);
  const oak = `${db}/_partition/oak`;
  assert.deepEqual(await usageOf(server, db, 'nobody'), NONE);
  const operations = ['oak:t1', 'oak:t2'].map((_id) => ({ op: 'put', doc: { _id } }));
  for (const [method, path, body, expected] of [
    ['GET', `${db}/oak:1`, undefined, { reads: 1 }],
    ['GET', `${oak}/oak:missing`, undefined, { reads: 1 }],
    ['POST', `${oak}/_find`, { selector: { k: 'y' } }, { queries: 1, rows_examined: 4 }],
    ['GET', `${db}/_all_docs?partition=oak`, undefined, { queries: 1, rows_examined: 4 }],
    ['POST', `${oak}/_bulk_get`, { docs: [{ id: 'oak:1' }, { id: 'oak:2' }] }, { reads: 2 }],
    ['PUT', `${db}/oak:5`, { n: 5 }, { writes: 1 }],
    ['POST', db, { _id: 'oak:6' }, { writes: 1 }],
    ['POST', `${oak}/_bulk_docs`, { docs: times(3, (n) => ({ _id: `oak:b${n}` })) }, { writes: 3 }],
    ['POST', `${oak}/_transaction`, { operations }, { writes: 2 }],
  ]) {
    const [growth, reply] = await growthOf(db, 'oak', () => server.request(method, path, { body }));
    assert.ok(reply.status < 300 || reply.status === 404, reply.text);
    const bytes = {
      ...(body && { bytes_in: JSON.stringify(body).length }),
      bytes_out: reply.text.length,
    };
    assert.deepEqual(growth, { ...expected, ...bytes }, reply.request);
  }
  const [ofGlobal] = await growthOf(db, 'oak', () => server.get(`${db}/_all_docs`));
  assert.deepEqual(ofGlobal, {});
});

test('a request to several partitions gives each only what is its own', async () => {
  const db = await server.createDatabase({ partitioned: true }, TREES);
  const docs = [
    { _id: 'oak:5', n: 1 },
    { _id: 'elm:5', text: 'x'.repeat(5000) },
  ];
  const size = 'oak:5{"n":1}'.length;
  const growthBy = async (path, body) =>
    (await growthOf(db, 'oak', () => server.post(db + path, body)))[0];
  assert.deepEqual(await growthBy('/_bulk_docs', { docs }), { writes: 1, bytes_in: size });
  assert.deepEqual(await growthBy('/_bulk_get', { docs: [{ id: 'oak:5' }, { id: 'elm:5' }] }), {
    reads: 1,
    bytes_out: size,
  });
  assert.deepEqual(await growthBy('/_find', { selector: {}, partitions: ['elm', 'oak'] }), {
    queries: 1,
  });
});

test('long answers and open feeds are counted as they go', async (t) => {
  const docs = times(600, (n) => ({ _id: `oak:${n}`, text: 'x'.repeat(2000) }));
  const db = await server.createDatabase({ partitioned: true }, docs);
  const [growth, reply] = await growthOf(db, 'oak', () =>
    server.request('GET', `${db}/_partition/oak/_all_docs?include_docs=true`),
  );
  assert.deepEqual(growth, { queries: 1, rows_examined: 600, bytes_out: reply.text.length });

  const feed = await Feed.open(t, server, `${db}/_partition/oak/_changes`, {
    feed: 'continuous',
    since: 'now',
  });
  const [{ bytes_out }, sent] = await growthOf(db, 'oak', async () => {
    const { text } = await server.request('PUT', `${db}/oak:new`, { body: {} });
    return `${text}${await feed.line()}\n`;
  });
  assert.equal(bytes_out, sent.length);
});

test('sort=requests lists the busiest partitions that exist', async () => {
  const db = await server.createDatabase(
    { partitioned: true, q: 4 },
    times(30, (n) => ({ _id: `p${n}:1` })),
  );
  for (const [key, count] of Object.entries({ p7: 3, p21: 9, p4: 5, nobody: 20 })) {
    for (let n = 0; n < count; n++) await server.request('GET', `${db}/${key}:1`);
  }
  const { rows } = await server.get(`${db}/_partitions`, { sort: 'requests', limit: 4 });
  assert.deepEqual(
    rows.map(({ partition, requests, usage, doc_count }) => [
      partition,
      requests,
      usage.reads,
      doc_count,
    ]),
    [
      ['p21', 10, 9, 1],
      ['p4', 6, 5, 1],
      ['p7', 4, 3, 1],
      ['p0', 1, 0, 1],
    ],
  );
  assertError(await server.request('GET', `${db}/_partitions?sort=requests&start_key=p1`), 400);
});

test('no count is lost among more partitions than a node gathers at once', async () => {
  const db = await server.createDatabase({ partitioned: true });
  for (let batch = 0; batch < 16; batch++)
    await server.save(
      db,
      times(5000, (n) => ({ _id: `${padded(batch * 5000 + n)}:1` })),
    );
  for (const n of times(40, (i) => i * 2001))
    assert.equal((await usageOf(server, db, padded(n))).writes, 1);
});

test('usage comes through a restart, kill -9, resharding and a restore, and goes with an erasure', async (t) => {
  const folder = newDestination();
  const own = await serverForTest(t, backingUpTo(folder));
  const db = await own.createDatabase({ partitioned: true, q: 2 }, TREES);
  const reading = () => Promise.all(times(6, () => own.get(`${db}/oak:1`)));
  const readsIn = async (path) => (await usageOf(own, path, 'oak')).reads;
  await reading();
  await own.restart();
  assert.equal(await readsIn(db), 6);
  await reading();
  await resize(own, db, 3);
  assert.equal(await readsIn(db), 12);
  // What has been shown is stored.
  await own.restart('SIGKILL');
  assert.equal(await readsIn(db), 12);
  await backedUp(own, db);
  const restored = await restoreCopy(folder, own, db);
  assert.deepEqual(await usageOf(own, restored, 'oak'), await usageOf(own, db, 'oak'));

  await deletePartition(own, db, 'oak', { erase: true });
  assert.deepEqual(await usageOf(own, db, 'oak'), NONE);
  assert.equal((await usageOf(own, db, 'elm')).writes, 1);
  await own.stop();
  await assertSound(own.dataDir);
});
