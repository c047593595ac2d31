import assert from 'node:assert/strict';
import { test } from 'node:test';
import { backedUp, backingUpTo, newDestination, restoreCopy } from '../support/backup.js';
import {
  assertError,
  createUser,
  designDoc,
  replicated,
  serverForFile,
  times,
  TREES,
} from '../support/index.js';
import { until } from '../support/replication.js';
import { resize } from '../support/reshard.js';

const folder = newDestination();
const server = await serverForFile(backingUpTo(folder));
const oak = await createUser(server, 'oak');
const withQuotas = async (quotas, docs = TREES) => {
  const db = await server.createDatabase({ partitioned: true, q: 4 }, docs);
  await server.put(`${db}/_quotas`, quotas);
  return db;
};

test('quotas are set together or one at a time, and a bad one changes nothing', async () => {
  const quotas = {
    default: { requests_per_second: 100, max_bytes: 50_000_000 },
    partitions: { acme: { requests_per_second: 2000 }, left: { access: 'closed' } },
  };
  const db = await withQuotas(quotas);
  assert.deepEqual(await server.get(`${db}/_quotas`), quotas);
  assert.deepEqual(await server.get(`${db}/_quotas/acme`), {
    requests_per_second: 2000,
    access: 'open',
  });
  for (const body of [
    { default: { requests_per_second: -1 } },
    { default: { requests_per_second: 1.5 } },
    { default: { max_bytes: '10' } },
    { default: { access: 'closed' } },
    { default: 5 },
    { defaults: {} },
    { partitions: { a: { max_byte: 1 } } },
    { partitions: { 'a:b': {} } },
  ]) {
    assertError(await server.request('PUT', `${db}/_quotas`, { body }), 400);
  }
  await server.put(`${db}/_quotas/acme`, {});
  await server.put(`${db}/_quotas/big`, { max_bytes: 0, access: 'read_only' });
  assert.deepEqual(await server.get(`${db}/_quotas`), {
    default: quotas.default,
    partitions: { big: { max_bytes: 0, access: 'read_only' }, left: { access: 'closed' } },
  });
});

test('past its rate a partition gets 429 on every route that names it or its documents', async () => {
  const design = { ...designDoc('d'), updates: { u: '(doc) => [null, "seen"]' } };
  const db = await withQuotas({ partitions: { oak: { requests_per_second: 1 } } }, [
    ...TREES,
    design,
  ]);
  const selector = { k: 'x' };
  for (const [method, path, body, headers] of [
    ['GET', '/oak:1'],
    ['PUT', '/oak:9', {}],
    ['GET', '/oak:1/file'],
    ['COPY', '/elm:1', undefined, { destination: 'oak:8' }],
    ['POST', '', { _id: 'oak:9' }],
    ['POST', '/_bulk_docs', { docs: [{ _id: 'ash:9' }, { _id: 'oak:9' }] }],
    ['POST', '/_bulk_get', { docs: [{ id: 'oak:1' }] }],
    ['POST', '/_revs_diff', { 'oak:1': ['1-a'] }],
    ['POST', '/_purge', { 'oak:1': ['1-a'] }],
    ['POST', '/_all_docs', { keys: ['oak:1'] }],
    ['POST', '/_all_docs/queries', { queries: [{ partition: 'oak' }, { partition: 'elm' }] }],
    ['POST', '/_changes?filter=_doc_ids', { doc_ids: ['oak:1'] }],
    ['POST', '/_find', { selector, partitions: ['elm', 'oak'] }],
    ['GET', '/_design/d/_view/v?partition=oak'],
    ['POST', '/_design/d/_update/u/oak:1', {}],
    ['GET', '/_partition/oak'],
    ['GET', '/_partition/oak/_changes'],
    ['POST', '/_partition/oak/_find', { selector }],
    ['POST', '/_partition/elm/_copy', { partition: 'oak' }],
  ]) {
    const refusal = await until(async () => {
      const replies = await Promise.all(
        times(3, () => server.request(method, db + path, { body, headers })),
      );
      return (
        replies.find(({ status }) => status === 429) ??
        assert.fail(`${method} ${path} is never refused`)
      );
    });
    assertError(refusal, 429, 'too_many_requests');
    assert.equal(refusal.headers['retry-after'], '1');
  }
  for (let n = 0; n < 5; n++) {
    for (const path of ['/elm:1', '/_quotas/oak', '/_partition/oak/_usage', ''])
      await server.get(db + path);
  }
  await until(() => server.get(`${db}/oak:1`));
});

test('a rate holds for all nodes together, and a partition below it is never refused', async () => {
  const rate = 100;
  const db = await withQuotas({
    default: { requests_per_second: rate },
    partitions: { elm: { requests_per_second: 0 } },
  });
  const reading = async (id) => (await server.request('GET', `${db}/${id}`)).status;
  for (let n = 0; n < rate * 0.7; n++) assert.equal(await reading('ash:1'), 404);
  for (let n = 0; n < 3 * rate; n++) assert.equal(await reading('elm:1'), 200);

  const counts = { 200: 0, 429: 0 };
  const began = performance.now();
  await Promise.all(
    times(6, async () => {
      while (counts[429] < 20 * rate) counts[await reading('oak:1')]++;
    }),
  );
  const allowed = rate * (1 + (performance.now() - began) / 1000);
  assert.ok(counts[200] >= 0.8 * rate && counts[200] <= allowed, `${counts[200]} of ${allowed}`);
});

test("past max_bytes a partition can only shrink, and no quota lifts the server's limit", async () => {
  const db = await withQuotas(
    { default: { max_bytes: 1000 }, partitions: { elm: { max_bytes: 0 } } },
    [],
  );
  await server.put(`${db}/_security`, { partition_members: { own: true } });
  const filler = { text: 'x'.repeat(1100) };
  const { rev } = await oak.put(`${db}/oak:1`, filler);
  for (const [client, method, path, body] of [
    [server, 'PUT', '/oak:2', {}],
    [oak, 'PUT', '/oak:2?new_edits=false', replicated('oak:2', 'a', { n: 1 })],
    [oak, 'PATCH', '/oak:1', { update: { $set: { more: 1 } } }],
    [oak, 'PUT', `/oak:1/file?rev=${rev}`, Buffer.from('bytes')],
  ]) {
    assertError(await client.request(method, db + path, { body }), 403, 'partition_overflow');
  }
  const results = await server.post(`${db}/_bulk_docs`, {
    docs: ['oak:2', 'elm:1', 'elm:2', 'ash:1', 'ash:2'].map((_id) => ({ _id, ...filler })),
  });
  assert.deepEqual(
    results.filter(({ error }) => error).map(({ id }) => id),
    ['oak:2', 'ash:2'],
  );
  await server.withSetting('couchdb/max_partition_size', 2000, async () => {
    assertError(
      await server.request('PUT', `${db}/elm:3`, { body: filler }),
      403,
      'partition_overflow',
    );
  });
  await server.withSetting('couchdb/max_partition_size', 0, async () => {
    assertError(
      await server.request('PUT', `${db}/oak:3`, { body: filler }),
      403,
      'partition_overflow',
    );
  });
  await oak.delete(`${db}/oak:1`, { rev });
  await oak.put(`${db}/oak:2`, filler);
});

test('quotas come through resharding, a restart and a restore', async () => {
  const quotas = {
    default: { max_bytes: 10 },
    partitions: { elm: { requests_per_second: 7, access: 'read_only' } },
  };
  const db = await withQuotas(quotas);
  await resize(server, db, 3);
  await server.restart('SIGKILL');
  await backedUp(server, db);
  const restored = await restoreCopy(folder, server, db);
  for (const path of [db, restored]) {
    assert.deepEqual(await server.get(`${path}/_quotas`), quotas);
    assert.equal((await server.get(path)).doc_count, TREES.length);
    assertError(
      await server.request('PUT', `${path}/oak:9`, { body: {} }),
      403,
      'partition_overflow',
    );
  }
});
