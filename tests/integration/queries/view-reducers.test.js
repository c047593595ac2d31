import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  assertError,
  designDoc,
  differentialForFile,
  NEEDS_COUCHDB,
  serverForFile,
  times,
  TREES,
} from '../support/index.js';

const server = await serverForFile();
const both = differentialForFile(server);

const stats = (sum, count, min, max, sumsqr) => ({ sum, count, min, max, sumsqr });
const valuesOf = ({ rows }) => rows.map((row) => row.value);

/** Documents for `designDoc`'s view, with these values under the keys 0, 1 and so on. */
const withValues = (values) => values.map((n, k) => ({ _id: `oak:${k}`, k, n }));

async function viewOf(values, reduce, target = server) {
  const docs = [...withValues(values), designDoc('d', { reduce })];
  return `${await target.createDatabase({ q: 2 }, docs)}/_design/d/_view/v`;
}

describe('each reducer works on the database, on a partition, and by group', () => {
  for (const [reduce, all, oak, oakByKey] of [
    ['_count', 5, 4, [2, 1, 1]],
    ['_sum', 20, 10, [3, 3, 4]],
    [
      '_stats',
      stats(20, 5, 1, 10, 130),
      stats(10, 4, 1, 4, 30),
      [stats(3, 2, 1, 2, 5), stats(3, 1, 3, 3, 9), stats(4, 1, 4, 4, 16)],
    ],
    ['_approx_count_distinct', 3, 3, [1, 1, 1]],
    ['_first', 10, 1, [1, 3, 4]],
    ['_last', 4, 4, [2, 3, 4]],
    ['_top_2', [10, 4], [4, 3], [[2, 1], [3], [4]]],
    ['_bottom_1', [1], [1], [[1], [3], [4]]],
    ['(keys, values) => values.reduce((a, b) => a * b)', 240, 24, [2, 3, 4]],
  ]) {
    test(reduce, async () => {
      const db = await server.createDatabase({ partitioned: true }, [
        ...TREES,
        designDoc('global', { reduce, partitioned: false }),
        designDoc('local', { reduce }),
      ]);
      const inPartition = (key, query) =>
        server.get(`${db}/_partition/${key}/_design/local/_view/v`, query);
      assert.deepEqual(await server.get(`${db}/_design/global/_view/v`), {
        rows: [{ key: null, value: all }],
      });
      assert.deepEqual(valuesOf(await inPartition('oak')), [oak]);
      assert.deepEqual(valuesOf(await inPartition('oak', { group: true })), oakByKey);
      const backwards = await inPartition('oak', { group: true, descending: true });
      assert.deepEqual(valuesOf(backwards).reverse(), oakByKey);
      assert.deepEqual(await inPartition('yew'), { rows: [] });
    });
  }
});

test('_approx_count_distinct counts a key once across shards, and forgets deleted keys', async () => {
  const map = 'function (doc) { for (var i = 0; i < 500; i++) emit([doc.k, i]); }';
  const docs = times(120, (n) => ({ _id: `d${n}`, k: n % 40 }));
  const db = await server.createDatabase({}, [
    designDoc('d', { map, reduce: '_approx_count_distinct' }),
  ]);
  const saved = await server.save(db, docs);
  const assertNear = async (query, expected) => {
    const [count] = valuesOf(await server.get(`${db}/_design/d/_view/v`, query));
    assert.ok(Math.abs(count / expected - 1) < 0.07, `${count} is not near ${expected}`);
  };
  await assertNear({}, 20_000);
  await assertNear({ start_key: [30] }, 5000);
  await assertNear({ group_level: 1 }, 500);

  const gone = saved.filter((_, n) => n % 40 >= 4);
  await server.save(
    db,
    gone.map(({ id, rev }) => ({ _id: id, _rev: rev, _deleted: true })),
  );
  await assertNear({}, 2000);
});

test('integers stay exact where a double would round', async () => {
  const sum = await server.request('GET', await viewOf([2 ** 53, 1, 1e20], '_sum'));
  assert.match(sum.text, /"value":100009007199254740993\}/);
  const figures = await server.request('GET', await viewOf([1.7e12 + 1, 1.7e12 + 3], '_stats'));
  assert.match(figures.text, /"sumsqr":5780000000013600000000010\}/);
});

test('a value that _sum cannot add spoils only the ranges that hold it', async () => {
  const view = await viewOf([1, 2, 'three'], '_sum');
  const [value] = valuesOf(await server.get(view));
  assert.equal(value.error, 'builtin_reduce_error');
  assert.equal(value.caused_by, 'three');
  assert.deepEqual(valuesOf(await server.get(view, { end_key: 1 })), [3]);
});

test('a value that _stats cannot take fails only the queries that reach it', async () => {
  const view = await viewOf([1, 2, 'three'], '_stats');
  const reply = await server.request('GET', view);
  assertError(reply, 500, 'invalid_value');
  assert.match(reply.body.reason, /"three"/);
  assert.deepEqual(valuesOf(await server.get(view, { end_key: 1 })), [stats(3, 2, 1, 2, 5)]);
  assert.equal((await server.get(view, { reduce: false })).rows.length, 3);
});

test('a script that does not shrink its input gives an error row, unless reduce_limit is off', async () => {
  const values = times(300, () => 'x'.repeat(100));
  const collect = 'function (keys, values) { return [].concat.apply([], values); }';
  const view = await viewOf(values, collect);
  const [{ reason, ...row }] = (await server.get(view)).rows;
  assert.deepEqual(row, { key: null, error: 'reduce_overflow_error' });
  assert.match(reason, /reduce_limit/);
  assert.deepEqual(valuesOf(await server.get(view, { end_key: 2 })), [values.slice(0, 3)]);

  await server.withSetting('query_server_config/reduce_limit', false, async () => {
    assert.deepEqual(valuesOf(await server.get(await viewOf(values, collect))), [values]);
  });
});

test('a script that throws reduces to null', async () => {
  const view = await viewOf([1, 2], 'function () { throw new Error("no sums today"); }');
  assert.deepEqual(valuesOf(await server.get(view)), [null]);
  await server.run.waitForOutput(/no sums today/);
});

test('an unknown built-in is refused on saving', async () => {
  const db = await server.createDatabase();
  for (const reduce of ['_median', '_top_0', '_bottom_101', '_top_x']) {
    const body = designDoc('d', { reduce });
    assertError(await server.request('POST', db, { body }), 400, 'invalid_design_doc');
  }
});

test('reducers answer as in CouchDB', NEEDS_COUCHDB, async () => {
  const ready = { ...stats(3, 2, 1, 2, 5), other: 'ignored' };
  const requests = [];
  for (const [reduce, values] of [
    ['_sum', [2, [3, 5, 7], [0, 0, 0, 42], 0.5]],
    ['_sum', [{ a: 1, c: { d: [1] } }, {}, { b: 2, a: 1.5, c: { d: 2 } }]],
    ['_sum\n// of everything', [1, 2]],
    ['_sum', [1, null]],
    ['_stats', [1, -2.5, ready]],
    [
      '_stats',
      [
        [1, ready],
        [3, 4],
      ],
    ],
    ['_approx_count_distinct', [1, 1, 1]],
    ['function (keys, values, again) { return again ? values[0] : keys[0]; }', [7]],
    ['function () {}', [1, 2]],
    ['function (keys, values) { return values.concat(values); }', ['x'.repeat(6000)]],
  ]) {
    const view = await viewOf(values, reduce, both);
    const ignore = ['reason'];
    requests.push(['GET', view, { ignore }]);
    // CouchDB loses the key of a group that overflows.
    if (!reduce.includes('concat')) requests.push(['GET', `${view}?group=true`, { ignore }]);
  }
  await both.sameForAll(requests);
});
