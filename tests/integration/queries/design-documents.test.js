import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertError, designDoc, idsOf, serverForFile, TREES } from '../support/index.js';

const server = await serverForFile();
const keysOf = async (path) => (await server.get(path)).rows.map((row) => row.key);

test('a map function may use modern syntax', async () => {
  const map = `({ _id, k, n, absent }) => {
    const [partition] = _id.split(':');
    for (const value of new Set([n, ...[n]])) emit(\`\${partition}/\${k}\`, absent?.deep ?? value ** 2);
  }`;
  const db = await server.createDatabase({}, [...TREES, designDoc('d', { map })]);
  const { rows } = await server.get(`${db}/_design/d/_view/v`, { start_key: 'oak/y' });
  assert.deepEqual(rows, [
    { id: 'oak:3', key: 'oak/y', value: 9 },
    { id: 'oak:4', key: 'oak/z', value: 16 },
  ]);
});

test('keys sort by type, and strings as a dictionary does', async () => {
  const keys = [
    null,
    false,
    true,
    -1,
    2,
    10,
    '',
    '10',
    '2',
    'a',
    'A',
    'á',
    'aa',
    'b',
    'B',
    [],
    ['a'],
    ['a', 1],
    ['b'],
    {},
    { a: 1 },
    { b: 0 },
  ];
  const db = await server.createDatabase({}, [...keys.map((k) => ({ k })), designDoc('d')]);
  assert.deepEqual(await keysOf(`${db}/_design/d/_view/v`), keys);
});

test('a view follows updates and deletions', async () => {
  const db = await server.createDatabase({ partitioned: true }, [
    ...TREES,
    designDoc('d', { reduce: '_stats' }),
  ]);
  const view = `${db}/_partition/oak/_design/d/_view/v`;
  assert.deepEqual((await server.get(view)).rows[0].value, {
    sum: 10,
    count: 4,
    min: 1,
    max: 4,
    sumsqr: 30,
  });
  await server.save(db, [
    { ...(await server.get(`${db}/oak:1`)), k: 'zz', n: 5 },
    { ...(await server.get(`${db}/oak:4`)), _deleted: true },
  ]);
  assert.deepEqual((await server.get(view)).rows[0].value, {
    sum: 10,
    count: 3,
    min: 2,
    max: 5,
    sumsqr: 38,
  });
  assert.deepEqual(idsOf(await server.get(view, { reduce: false })), ['oak:2', 'oak:3', 'oak:1']);
});

test('a view follows its design document, and goes with it', async () => {
  const db = await server.createDatabase({}, TREES);
  const view = `${db}/_design/d/_view/v`;
  const first = await server.post(db, designDoc('d'));
  assert.deepEqual(await keysOf(view), ['x', 'x', 'x', 'y', 'z']);
  const second = await server.post(db, {
    ...designDoc('d', { map: 'function (doc) { emit(doc.n); }' }),
    _rev: first.rev,
  });
  assert.deepEqual(await keysOf(view), [1, 2, 3, 4, 10]);
  await server.delete(`${db}/_design/d`, { rev: second.rev });
  assertError(await server.request('GET', view), 404, 'not_found');
});

test('a malformed design document is refused', async () => {
  const db = await server.createDatabase({ partitioned: true });
  const { map } = designDoc('d').views.v;
  const bodies = [
    { views: [] },
    { views: { v: 'text' } },
    { views: { v: {} } },
    { views: { v: { map: 7 } } },
    { views: { v: { map: 'function (doc) {' } } },
    { views: { v: { map, reduce: '_no_such_reducer' } } },
    { views: { v: { map } }, options: [] },
    { views: { v: { map } }, options: { partitioned: 'yes' } },
  ];
  for (const body of bodies)
    assertError(await server.request('PUT', `${db}/_design/d`, { body }), 400);
  assert.equal((await server.get(db)).doc_count, 0);
});
