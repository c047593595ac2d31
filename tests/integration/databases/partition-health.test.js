import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertError, designDoc, padded, Random, serverForFile, times } from '../support/index.js';

const server = await serverForFile({ sticky: true });

/** `count` partitions of `size` documents. */
const spread = (count, size) =>
  times(count * size, (n) => ({ _id: `p${padded(n % count)}:${n}`, k: n }));
const createDatabase = (docs, query) =>
  server.createDatabase({ partitioned: true, ...query }, docs);

async function judged(db) {
  const { verdict, findings } = await server.get(`${db}/_partition_health`);
  for (const { message } of findings) assert.match(message, /\. [A-Z].*\.$/);
  return [verdict, ...findings.map((finding) => finding.code)];
}

test('_partitions lists what each partition reports, by key and a page at a time', async () => {
  const random = new Random();
  const keys = [...new Set(times(40, () => random.string(random.int(1, 4), 'ab "é')))];
  const docs = keys.flatMap((key) => times(random.int(1, 5), (n) => ({ _id: `${key}:${n}` })));
  const db = await createDatabase([designDoc('d')]);
  const [{ id, rev }] = await server.save(db, docs);
  await server.delete(`${db}/${encodeURIComponent(id)}`, { rev });

  const rows = [];
  for (const key of keys.sort()) {
    const info = await server.get(`${db}/_partition/${encodeURIComponent(key)}`);
    const { partition, doc_count, doc_del_count, sizes } = info;
    rows.push({ partition, doc_count, doc_del_count, sizes });
  }
  assert.deepEqual(await server.get(`${db}/_partitions`), { total_rows: keys.length, rows });
  const page = await server.get(`${db}/_partitions`, { start_key: keys[7], limit: 5 });
  assert.deepEqual(page, { total_rows: keys.length, rows: rows.slice(7, 12) });
  const typed = await server.get(`${db}/_partitions?start_key=b&limit=1`);
  assert.deepEqual(typed.rows, [rows.find((row) => row.partition >= 'b')]);
  assert.deepEqual((await server.get(`${db}/_partitions`, { limit: 0 })).rows, []);
});

test('sort=size follows writes, deletions and purges among many partitions', async () => {
  const db = await createDatabase(spread(12_000, 1), { q: 1 });
  const largest = async () => {
    const { rows } = await server.get(`${db}/_partitions`, { sort: 'size', limit: 2 });
    return rows.map((row) => row.partition);
  };
  const write = (key, bytes) => server.post(db, { _id: `${key}:big`, text: 'x'.repeat(bytes) });
  const elm = await write('elm', 2000);
  const oak = await write('oak', 1000);
  assert.deepEqual(await largest(), ['elm', 'oak']);
  await write('p000007', 1500);
  await write('ash', 500);
  assert.deepEqual(await largest(), ['elm', 'p000007']);
  await server.delete(`${db}/${elm.id}`, { rev: elm.rev });
  assert.deepEqual(await largest(), ['p000007', 'oak']);
  await server.post(`${db}/_purge`, { [oak.id]: [oak.rev] });
  assert.deepEqual(await largest(), ['p000007', 'ash']);
  assert.equal((await server.get(`${db}/_partitions`, { limit: 0 })).total_rows, 12_002);
});

test('bad options and a database without partitions get a message that names the cause', async () => {
  const db = await createDatabase();
  const plain = await server.createDatabase();
  for (const [path, reason] of [
    [`${db}/_partitions?limit=10001`, /at most 10000/],
    [`${db}/_partitions?limit=-1`, /-1|limit/],
    [`${db}/_partitions?sort=heat`, /`key`, `size` or `requests`/],
    [`${db}/_partitions?sort=size&start_key=a`, /start_key/],
    [`${plain}/_partitions`, /not partitioned/],
    [`${plain}/_partition_health`, /not partitioned/],
  ]) {
    const reply = await server.request('GET', path);
    assertError(reply, 400);
    assert.match(reply.body.reason, reason);
  }
});

test('many partitions of several documents are good', async () => {
  const db = await createDatabase(spread(500, 3));
  const health = await server.get(`${db}/_partition_health`);
  assert.deepEqual([health.verdict, health.findings, health.partitions], ['good', [], 500]);
  const bySize = await server.get(`${db}/_partitions`, { sort: 'size', limit: 10 });
  assert.deepEqual(health.largest, bySize.rows);
  const { stats } = await server.get(`${db}/_shards`, { stats: true });
  const bytes = Object.values(stats).map((shard) => shard.sizes.active);
  const imbalance = 1 - Math.min(...bytes) / Math.max(...bytes);
  assert.ok(Math.abs(health.shard_imbalance - imbalance) < 0.001);
});

test('few, single and skewed partitions are poor', async () => {
  assert.deepEqual(await judged(await createDatabase()), ['poor', 'few_partitions']);
  assert.deepEqual(await judged(await createDatabase(spread(499, 2))), ['poor', 'few_partitions']);
  const single = await createDatabase(spread(600, 1));
  assert.deepEqual(await judged(single), ['poor', 'singleton_partitions']);
  const crowd = times(200, (n) => ({ _id: `crowd:${n}` }));
  const giant = [{ _id: 'giant:1', text: 'x'.repeat(5000) }];
  for (const more of [crowd, giant]) {
    const db = await createDatabase([...spread(600, 2), ...more]);
    assert.deepEqual(await judged(db), ['poor', 'size_skew']);
  }
});

test('a partition is hot while it takes a tenth of the requests, by any route', async () => {
  const docs = spread(600, 2);
  const db = await createDatabase(docs);
  const readEvenly = async (count) => {
    for (let n = 0; n < count; n++) await server.get(`${db}/${docs[n % 600]._id}`);
  };
  await readEvenly(200);
  assert.deepEqual(await judged(db), ['good']);
  for (let n = 0; n < 10; n++) {
    await server.get(`${db}/_partition/p000500/_all_docs`);
    await server.get(`${db}/_all_docs`, { partition: 'p000500' });
    await server.get(`${db}/p000500:500`);
    await server.post(db, { _id: `p000500:a${n}` });
    await server.save(db, [{ _id: `p000500:b${n}` }]);
  }
  assert.deepEqual(await judged(db), ['poor', 'hot_partition']);
  const { hottest } = await server.get(`${db}/_partition_health`);
  assert.deepEqual(hottest[0], { partition: 'p000500', requests: 50, share: 0.199 });
  await readEvenly(400);
  assert.deepEqual(await judged(db), ['good']);
});

test('a nearly full partition and a wide global index are warnings', async () => {
  const db = await createDatabase([...spread(600, 2), designDoc('local')], { q: 17 });
  const [{ sizes }] = (await server.get(`${db}/_partition_health`)).largest;
  const withLimit = (factor) =>
    server.withSetting('couchdb/max_partition_size', Math.ceil(sizes.external * factor), () =>
      judged(db),
    );
  assert.deepEqual(await withLimit(1.4), ['good']);
  assert.deepEqual(await withLimit(1.1), ['good', 'near_size_limit']);
  await server.save(db, [designDoc('global', { partitioned: false })]);
  assert.deepEqual(await judged(db), ['good', 'global_fan_out']);
});

test('each index reports its rows, its bytes and its time', async () => {
  const map = 'function (doc) { emit(doc.k); emit(-doc.k - 1); }';
  const db = await createDatabase([...spread(50, 2), designDoc('d', { map, partitioned: false })]);
  await server.get(`${db}/_design/d/_view/v`);
  const [{ bytes, indexing_ms, ...index }] = (await server.get(`${db}/_partition_health`)).indexes;
  const expected = { design_document: '_design/d', name: 'v', type: 'view', partitioned: false };
  assert.deepEqual(index, { ...expected, rows: 200 });
  assert.equal(bytes, (await server.get(`${db}/_design/d/_info`)).view_index.sizes.active);
  assert.ok(indexing_ms > 0);
});
