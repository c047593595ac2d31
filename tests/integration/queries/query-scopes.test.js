import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertError,
  createUser,
  designDoc,
  idsOf,
  serverForFile,
  times,
} from '../support/index.js';
import { laboriousQuery } from '../support/load.js';

const server = await serverForFile({ sticky: true });
const DOCS = ['oak:1', 'oak:2', 'oak:3', 'elm:1'].map((_id) => ({ _id, k: 1, n: 1 }));
const OAKS = ['oak:1', 'oak:2', 'oak:3'];

const database = () =>
  server.createDatabase({ partitioned: true, q: 4 }, [...DOCS, designDoc('d')]);
const attempt = (path, body, query) => server.request('POST', path, { body, query });
const idsOfEach = async (path, body, query) =>
  (await server.post(path, body, query)).results.map(idsOf);

test('each query of /queries keeps to the partition that it names', async () => {
  const db = await database();
  const queries = [{ partition: 'oak' }, { partition: 'elm' }, { partition: 'ash' }];
  for (const route of ['_all_docs', '_design/d/_view/v']) {
    const path = `${db}/${route}/queries`;
    assert.deepEqual(await idsOfEach(path, { queries }), [OAKS, ['elm:1'], []]);
    assert.deepEqual(await idsOfEach(path, { queries: [{}], partition: 'oak' }), [OAKS]);
  }
  assert.deepEqual(
    await idsOfEach(`${db}/_all_docs/queries`, {
      queries: [{ partition: 'elm' }, { start_key: 'a' }, { partition: 'oak', limit: 1 }],
    }),
    [['elm:1'], ['elm:1', ...OAKS], ['oak:1']],
  );
  await server.put(`${db}/_partition/oak/_local/own`, {});
  assert.deepEqual(await idsOfEach(`${db}/_local_docs/queries`, { queries }), [
    ['_local/own'],
    [],
    [],
  ]);
});

test('_find and _explain take the partition from the query string too', async () => {
  const db = await database();
  const [body, query] = [{ selector: {} }, { partition: 'elm' }];
  assert.deepEqual(idsOf(await server.post(`${db}/_find`, body, query)), ['elm:1']);
  assert.equal((await server.post(`${db}/_explain`, body, query)).opts.partition, 'elm');
});

test('two different partitions for one query are a 400', async () => {
  const db = await database();
  const elm = { partition: 'elm' };
  for (const [route, body] of [
    ['_all_docs', elm],
    ['_all_docs/queries', { queries: [elm] }],
    ['_design/d/_view/v', elm],
    ['_find', { selector: {}, ...elm }],
  ]) {
    assertError(await attempt(`${db}/_partition/oak/${route}`, body), 400, 'bad_request');
    assertError(await attempt(`${db}/${route}`, body, { partition: 'oak' }), 400, 'bad_request');
  }
  const plain = await server.createDatabase();
  assertError(await attempt(`${plain}/_all_docs/queries`, { queries: [elm] }), 400);
});

test('a route that would act on the whole database refuses the option', async () => {
  const db = await database();
  for (const [method, route, body] of [
    ['DELETE', ''],
    ['GET', ''],
    ['GET', '/_changes'],
    ['POST', '/_bulk_get', { docs: [{ id: 'elm:1' }] }],
  ]) {
    const reply = await server.request(method, db + route, { body, query: { partition: 'oak' } });
    assertError(reply, 400, 'bad_request');
    assert.match(reply.body.reason, /_partition\/\{key\}/);
  }
  assertError(await attempt(`${db}/_changes`, { partition: 'oak' }), 400, 'bad_request');
  assert.equal((await server.get(db)).doc_count, 5);
});

test('a query that names a partition counts as its traffic', async () => {
  const db = await server.createDatabase({ partitioned: true });
  await server.post(`${db}/_find`, { selector: {}, partition: 'oak' });
  await server.post(`${db}/_all_docs/queries`, { queries: [{ partition: 'oak' }] });
  await server.post(`${db}/_all_docs/queries`, {
    queries: [{ partition: 'oak' }, { partition: 'elm' }],
  });
  const { hottest } = await server.get(`${db}/_partition_health`);
  assert.deepEqual(
    hottest.map(({ partition, requests }) => `${partition} ${requests}`),
    ['oak 3', 'elm 1'],
  );
});

test("a query that names a partition has a partition's row limit", async () => {
  const db = await database();
  await server.withSetting('query_server_config/partition_query_limit', 2, async () => {
    for (const query of [{ partition: 'oak' }, { partition: 'elm', limit: 3 }]) {
      const reply = await attempt(`${db}/_all_docs/queries`, { queries: [{}, query] });
      assertError(reply, 400, 'query_parse_error');
    }
  });
});

test("a query that names a partition has a partition's time limit", async () => {
  const { db, body } = await laboriousQuery(server);
  const reduce =
    'function () { for (const end = Date.now() + 400; Date.now() < end; ); return 1; }';
  const slow = await server.createDatabase({ partitioned: true }, [
    ...times(2, (n) => ({ _id: `oak:${n}`, k: n })),
    designDoc('d', { reduce }),
  ]);
  await server.get(`${slow}/_partition/oak/_design/d/_view/v`, { reduce: false });
  await server.withSetting('partitions/query_timeout_ms', 100, async () => {
    assertError(await attempt(`${db}/_find`, body, { partition: 'oak' }), 500, 'timeout');
    const queries = [{ partition: 'oak', group: true }, { partition: 'elm' }];
    assertError(await attempt(`${slow}/_design/d/_view/v/queries`, { queries }), 500, 'timeout');
  });
});

test("the option shows a partition's member nothing of another partition", async () => {
  const db = await database();
  await server.put(`${db}/_security`, {
    partition_members: { role_prefix: 'tree:' },
  });
  const member = await createUser(server, 'oak-keeper', ['tree:oak']);
  const ask = (path, partition) =>
    member.request('POST', `${path}/_all_docs/queries`, { body: { queries: [{ partition }] } });
  assert.deepEqual((await ask(`${db}/_partition/oak`, 'oak')).body.results.map(idsOf), [OAKS]);
  assertError(await ask(`${db}/_partition/oak`, 'elm'), 400);
  assertError(await ask(db, 'elm'), 403);
});
