// Slices of a feed, and named consumers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Feed } from '../support/feed.js';
import {
  assertError,
  createUser,
  idsOf,
  padded,
  serverForFile,
  times,
  TREES,
} from '../support/index.js';
import { deleteDocuments, untilTombstones } from '../support/lifecycle.js';
import { Metrics } from '../support/metrics.js';
import { murmur3 } from '../support/murmur.js';
import { until } from '../support/replication.js';
import { resize } from '../support/reshard.js';

const server = await serverForFile();
const spread = (count, from = 0) =>
  times(count, (n) => ({ _id: `p${n % 50}:${padded(from + n)}` }));
const partOf = (key, count) => 1 + Math.floor((murmur3(key) * count) / 2 ** 32);
const keyOf = (id) => (id.startsWith('_') ? id : id.split(':')[0]);
const lagsOf = async (client, scope) =>
  (await client.get(`${scope}/_consumers`)).rows.map(({ name, slice, pending }) => [
    name,
    slice,
    pending,
  ]);

test('slices part a feed by the hash of each key, whatever the shards are', async () => {
  for (const partitioned of [true, false]) {
    const db = await server.createDatabase({ partitioned, q: 3 }, [
      ...spread(300),
      { _id: '_design/d' },
    ]);
    for (const q of [3, 7]) {
      if (q !== 3) await resize(server, db, q);
      const all = idsOf(await server.get(`${db}/_changes`));
      for (const count of [1, 5, 8]) {
        for (let number = 1; number <= count; number++) {
          const expected = all.filter(
            (id) => partOf(partitioned ? keyOf(id) : id, count) === number,
          );
          const slice = `${number}/${count}`;
          const first = await server.get(`${db}/_changes`, { slice, limit: 4 });
          const rest = await server.get(`${db}/_changes`, { slice, since: first.last_seq });
          assert.deepEqual([...idsOf(first), ...idsOf(rest)], expected);
          assert.equal(first.pending, rest.results.length);
        }
      }
    }
  }
});

test('a slice works with live feeds and partitions, and a malformed one is refused', async (t) => {
  const db = await server.createDatabase({ partitioned: true }, TREES);
  const slice = `${partOf('oak', 64)}/64`;
  assert.notEqual(partOf('oak', 64), partOf('elm', 64));
  const feed = await Feed.open(t, server, `${db}/_changes`, {
    feed: 'continuous',
    since: 'now',
    slice,
  });
  for (const id of ['elm:2', 'oak:5']) await server.put(`${db}/${id}`, {});
  assert.equal((await feed.row()).id, 'oak:5');
  assert.equal((await server.get(`${db}/_partition/oak/_changes`, { slice })).results.length, 5);
  assert.deepEqual((await server.get(`${db}/_partition/elm/_changes`, { slice })).results, []);
  for (const bad of ['0/8', '9/8', '2', '2/0', '-1/8', '1/65537', 'a/b', '1/2/3']) {
    assertError(await server.request('GET', `${db}/_changes`, { query: { slice: bad } }), 400);
  }
});

test("a consumer's lag shows in _consumers and the metrics, through resharding and kill -9", async () => {
  const docs = spread(100);
  const db = await server.createDatabase({ partitioned: true, q: 2 }, docs);
  const { last_seq: since } = await server.get(`${db}/_changes`, { consumer: 'mailer', limit: 30 });
  assert.deepEqual(await lagsOf(server, db), [['mailer', undefined, 100]]);
  await server.get(`${db}/_changes`, { consumer: 'mailer', since });
  await server.get(`${db}/_changes`, { consumer: 'workers', slice: '1/2' });
  await server.get(`${db}/_changes`, { consumer: 'workers', slice: '2/2', since: 'now' });
  await resize(server, db, 3);
  await server.restart('SIGKILL');
  const inFirst = docs.filter(({ _id }) => partOf(keyOf(_id), 2) === 1).length;
  assert.deepEqual(await lagsOf(server, db), [
    ['mailer', undefined, 70],
    ['workers', '1/2', inFirst],
    ['workers', '2/2', 0],
  ]);
  const [mailer] = (await server.get(`${db}/_consumers`)).rows;
  assert.equal((await server.get(`${db}/_changes`, { since: mailer.since })).results.length, 70);
  assert.ok(Date.parse(mailer.last_seen) <= Date.now());
  await until(async () => {
    const metrics = await Metrics.of(server);
    assert.equal(
      metrics.value('sectional_consumer_pending_changes', {
        database: db.slice(1),
        consumer: 'mailer',
      }),
      70,
    );
  });

  await server.delete(`${db}/_consumers/workers`);
  assertError(await server.request('DELETE', `${db}/_consumers/workers`), 404);
  assert.deepEqual(await lagsOf(server, db), [['mailer', undefined, 70]]);
  for (const query of [
    { consumer: 'a/b' },
    { consumer: '' },
    { consumer: 'a', descending: true },
  ]) {
    assertError(await server.request('GET', `${db}/_changes`, { query }), 400);
  }
});

test('a continuous feed records its progress, and a long lag is estimated', async (t) => {
  const db = await server.createDatabase({ partitioned: true });
  await server.get(`${db}/_changes`, { consumer: 'away' });
  await server.save(db, spread(12_000));
  const feed = await Feed.open(t, server, `${db}/_changes`, {
    feed: 'continuous',
    since: 'now',
    consumer: 'live',
  });
  await server.put(`${db}/oak:1`, {});
  await feed.row();
  await until(async () => assert.deepEqual((await lagsOf(server, db))[1], ['live', undefined, 0]));
  const [{ pending, estimated }] = (await server.get(`${db}/_consumers`)).rows;
  assert.ok(estimated && pending > 10_000 && pending <= 12_001, String(pending));
});

test('a consumer holds back the tombstones that it has not read', async () => {
  const db = await server.createDatabase({}, TREES);
  const { last_seq } = await server.get(`${db}/_changes`);
  await server.get(`${db}/_changes`, { consumer: 'mailer', since: last_seq });
  await deleteDocuments(server, db, ['oak:1']);
  await server.put(`${db}/_auto_purge`, { deleted_document_ttl: 0 });
  assert.deepEqual(
    (await server.get(`${db}/_auto_purge`)).held_by.map(({ id }) => id),
    ['_local/_consumer/mailer/1/1'],
  );
  await server.get(`${db}/_changes`, { consumer: 'mailer', since: 'now' });
  await untilTombstones(server, db, 0);
});

test("a partition's consumers are its own, and naming one takes the right to write checkpoints", async () => {
  const db = await server.createDatabase({ partitioned: true }, TREES);
  const [oak, reader] = [await createUser(server, 'oak'), await createUser(server, 'reader')];
  await server.put(`${db}/_security`, {
    partition_members: { own: true },
    cloudant: { reader: ['_reader'] },
  });
  await server.get(`${db}/_changes`, { consumer: 'all' });
  await oak.get(`${db}/_partition/oak/_changes`, { consumer: 'phone' });
  assert.deepEqual(await lagsOf(oak, `${db}/_partition/oak`), [['phone', undefined, 4]]);
  assert.deepEqual(await lagsOf(reader, db), [['all', undefined, 5]]);
  assertError(await reader.request('GET', `${db}/_changes?consumer=mine`), 403);
  assertError(await oak.request('DELETE', `${db}/_partition/oak/_consumers/all`), 404);
});
