import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import {
  assertError,
  designDoc,
  groupBy,
  idsOf,
  Random,
  serverForFile,
  times,
} from '../support/index.js';
import { murmur3 } from '../support/murmur.js';

const server = await serverForFile();
const random = new Random();
const KEYS = [...new Set(times(60, () => random.string(random.int(1, 13), 'abcXYZ019 -/éß橋🌉')))];

/** The range of hashes `h` for which floor(h × q / 2³²) is `shard`. */
function rangeOf(shard, q) {
  const start = (index) => Math.ceil((index * 2 ** 32) / q);
  return [start(shard), start(shard + 1) - 1]
    .map((hash) => hash.toString(16).padStart(8, '0'))
    .join('-');
}

const rangeFor = (key, q) => rangeOf(Math.floor((murmur3(key) * q) / 2 ** 32), q);

async function askRange(db, id) {
  return (await server.get(`${db}/_shards/${encodeURIComponent(id)}`)).range;
}

test("the tests' own MurmurHash3 gives the well-known values", () => {
  assert.equal(murmur3(''), 0);
  assert.equal(murmur3('hello'), 0x248bfa47);
  assert.equal(murmur3('The quick brown fox jumps over the lazy dog'), 0x2e4ff723);
});

for (const q of [1, 2, 7, 8, 64, 997]) {
  test(`with q=${q}, ranges divide the hashes evenly and a partition goes by its key's hash`, async () => {
    const db = await server.createDatabase({ partitioned: true, q });
    const nodes = (await server.get('/_membership')).all_nodes;
    const answer = await server.get(`${db}/_shards`);
    for (const holders of Object.values(answer.shards)) holders.sort();
    assert.deepEqual(answer, {
      shards: Object.fromEntries(times(q, (shard) => [rangeOf(shard, q), nodes])),
      hash: 'murmur3_x86_32',
    });
    for (const key of KEYS) assert.equal(await askRange(db, `${key}:a:b`), rangeFor(key, q), key);
  });

  test(`with q=${q}, documents are stored on those shards, and global queries merge them`, async () => {
    const docs = KEYS.flatMap((key, k) =>
      times(3, (n) => ({ _id: `${key}:${n}`, k: k * 3 + n, n })),
    );
    const db = await server.createDatabase({ partitioned: true, q }, docs);
    const expected = groupBy(docs, (doc) => rangeFor(doc._id.split(':')[0], q));
    const { stats } = await server.get(`${db}/_shards`, { stats: true });
    assert.equal(Object.keys(stats).length, q);
    for (const [range, shard] of Object.entries(stats)) {
      assert.equal(shard.doc_count, expected.get(range)?.length ?? 0, range);
    }

    const byBytes = idsOf({ docs }).sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
    assert.deepEqual(idsOf(await server.get(`${db}/_all_docs`)), byBytes);
    await server.save(db, [designDoc('d', { partitioned: false })]);
    assert.deepEqual(idsOf(await server.get(`${db}/_design/d/_view/v`)), idsOf({ docs }));
  });
}

test('a non-partitioned database hashes the whole id, colon or not', async () => {
  const db = await server.createDatabase({ q: 23 });
  for (const id of KEYS.flatMap((key) => [key, `${key}:a`])) {
    assert.equal(await askRange(db, id), rangeFor(id, 23), id);
  }
});

test('POST _shards groups ids by shard, for a client that batches', async () => {
  const db = await server.createDatabase({ partitioned: true, q: 5 });
  const ids = KEYS.map((key) => `${key}:1`);
  const { groups } = await server.post(`${db}/_shards`, { ids });
  assert.deepEqual(
    new Map(groups.map((group) => [group.range, group.ids])),
    groupBy(ids, (id) => rangeFor(id.split(':')[0], 5)),
  );
  const urls = Object.values((await server.get('/_membership')).nodes ?? [server]).map(
    ({ url }) => url,
  );
  for (const { primary } of groups) assert.ok(urls.includes(new URL(primary).origin), primary);
  for (const body of [{}, { ids: 'a:1' }, { ids: [1] }]) {
    assertError(await server.request('POST', `${db}/_shards`, { body }), 400);
  }
});

test('the example sends each shard its own documents', async () => {
  const db = await server.createDatabase({ partitioned: true, q: 7 });
  const docs = KEYS.flatMap((key) => times(2, (n) => ({ _id: `${key}:${n}` })));
  const example = fileURLToPath(new URL('../../../examples/batch-by-shard.js', import.meta.url));
  const running = promisify(execFile)(process.execPath, [example, server.adminUrl + db]);
  running.child.stdin.end(JSON.stringify(docs));
  const { stdout } = await running;
  const { stats } = await server.get(`${db}/_shards`, { stats: true });
  assert.deepEqual(
    stdout.trim().split('\n').sort(),
    Object.entries(stats).map(([range, { doc_count }]) => `${range} ${doc_count}`),
  );
  assert.equal((await server.get(db)).doc_count, docs.length);
});
