import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertError,
  groupBy,
  padded,
  Random,
  serverForFile,
  sum,
  times,
} from '../support/index.js';
import { addIndex, assertRefused } from '../support/queries.js';

const server = await serverForFile();
const COUNT = { n: { $count: {} } };

/** The rows of an aggregation over some documents, each as its key and its values. */
async function rowsOf(members, query) {
  const docs = members.map((own, n) => ({ _id: padded(n), ...own }));
  const { rows } = await server.post(`${await server.createDatabase({}, docs)}/_aggregate`, query);
  return rows.map(({ key, value }) => [...key, ...Object.values(value)]);
}

test('orders are unwound, grouped, sorted and cut', async () => {
  const order = (ts, ...items) => ({ type: 'order', ts, items });
  const docs = [
    order('2026-03-02T10:00:00Z', { sku: 'A', cents: 1500 }, { sku: 'B', cents: 100 }),
    order('2026-03-02T23:59:59.9999Z', { sku: 'A', cents: 3000 }, { cents: 7 }),
    order('2026-03-03T01:00:00+02:00', { sku: 'B', cents: 'free' }),
    order('2026-03-04'),
    { type: 'order', ts: 'soon', items: { sku: 'C', cents: 1 } },
    { type: 'quote', ts: '2026-03-02', items: [{ sku: 'A', cents: 9 }] },
  ];
  const query = {
    selector: { type: 'order' },
    unwind: 'items',
    group_by: ['items.sku', { field: 'ts', bucket: 'day' }],
    compute: { ...COUNT, revenue: { $sum: 'items.cents' } },
  };
  const day = '2026-03-02T00:00:00Z';
  const all = [
    [null, day, 1, 7],
    ['A', day, 2, 4500],
    ['B', day, 2, 100],
    ['C', null, 1, 1],
  ];
  assert.deepEqual(await rowsOf(docs, query), all);
  const page = { ...query, sort: [{ n: 'desc' }, { 'items.sku': 'desc' }], skip: 1, limit: 2 };
  assert.deepEqual(await rowsOf(docs, page), [all[1], all[3]]);
});

const EVERY_FUNCTION = {
  ...COUNT,
  ...Object.fromEntries(
    ['$sum', '$avg', '$min', '$max', '$countDistinct'].map((name) => [
      name.slice(1),
      { [name]: 'v' },
    ]),
  ),
  median: { $percentile: { field: 'v', percent: 50 } },
};

test('functions pass over what they cannot use, and there is a row for no documents', async () => {
  const docs = [4, 1, 1, null, undefined, 'x', 10].map((v) => ({ v }));
  assert.deepEqual(await rowsOf(docs, { compute: EVERY_FUNCTION }), [[7, 16, 4, 1, 'x', 4, 1]]);
  assert.deepEqual(await rowsOf([], { compute: EVERY_FUNCTION }), [
    [0, 0, null, null, null, 0, null],
  ]);
  assert.deepEqual(await rowsOf([], { group_by: ['v'] }), []);
});

test('sums lose nothing to their order or size, and equal numbers are one group', async () => {
  const compute = { total: { $sum: 'v' } };
  const cancelling = [1e100, 0.1, -1e100, 0.2].map((v) => ({ v }));
  assert.deepEqual(await rowsOf(cancelling, { compute }), [[0.1 + 0.2]]);
  const db = await server.createDatabase();
  const docs = '[{"k":1,"v":9007199254740993},{"k":1.0,"v":9007199254740994}]';
  const headers = { 'content-type': 'application/json' };
  await server.request('POST', `${db}/_bulk_docs`, {
    body: Buffer.from(`{"docs":${docs}}`),
    headers,
  });
  const reply = await server.request('POST', `${db}/_aggregate`, {
    body: { group_by: ['k'], compute },
  });
  assert.match(reply.text, /\[\s*\{"key":\[1(\.0)?\],"value":\{"total":18014398509481987\}\}\s*\]/);
});

test('buckets follow the calendar of their time zone, and decimal widths', async () => {
  for (const [v, bucket, time_zone, start] of [
    [1772446530, 'minute', undefined, '2026-03-02T10:15:00Z'],
    [1772446530999, 'hour', 'Asia/Kolkata', '2026-03-02T09:30:00Z'],
    ['2026-03-01T12:00:00Z', 'week', undefined, '2026-02-23T00:00:00Z'],
    ['2026-03-29T12:00:00Z', 'day', 'Europe/Paris', '2026-03-28T23:00:00Z'],
    ['2026-10-25T01:30:00Z', 'hour', 'Europe/Paris', '2026-10-25T01:00:00Z'],
    ['2026-09-06T15:00:00Z', 'day', 'America/Santiago', '2026-09-06T04:00:00Z'],
    ['2026-03-31T22:30:00Z', 'month', 'Europe/Paris', '2026-03-31T22:00:00Z'],
    ['2026-01-01T03:00:00Z', 'year', 'America/New_York', '2025-01-01T05:00:00Z'],
    ['1969-12-31T23:59:59Z', 'day', undefined, '1969-12-31T00:00:00Z'],
    [5, 'day', undefined, null],
    [0.3, 0.1, undefined, 0.3],
    [0.29, 0.1, undefined, 0.2],
    [-1, 10, undefined, -10],
    [19, 10, undefined, 10],
    ['19', 10, undefined, null],
  ]) {
    const query = { group_by: [{ field: 'v', bucket }], time_zone };
    assert.deepEqual(await rowsOf([{ v }], query), [[start]], JSON.stringify([v, query]));
  }
});

test('random aggregations give what a plain computation does, whatever the plan', async () => {
  const random = new Random();
  const maybe = (value) => (random.chance(0.85) ? value : undefined);
  const docs = times(1500, (n) => ({
    _id: `p${n % 7}:${padded(n)}`,
    a: maybe(random.int(0, 5)),
    b: maybe(random.int(0, 3)),
    v: maybe(random.int(-400, 400) / 4),
    tags: times(random.int(0, 3), () => random.int(0, 6)),
  }));
  const db = await server.createDatabase({ partitioned: true, q: 5 }, docs);
  for (const partitioned of [true, false]) {
    for (const fields of [['a', 'b', 'v'], ['a'], ['b'], ['tags.[]']])
      await addIndex(server, db, `${fields.length}${fields[0][0]}${partitioned}`, fields, {
        partitioned,
      });
  }
  const conditions = (k) => [
    [{}, () => true],
    [{ a: k }, (doc) => doc.a === k],
    [
      { a: { $lt: k }, b: { $gte: 0 }, v: { $gt: 0 } },
      (doc) => doc.a < k && doc.b >= 0 && doc.v > 0,
    ],
    [{ $or: [{ a: k }, { b: 1 }] }, (doc) => doc.a === k || doc.b === 1],
    [{ tags: { $elemMatch: { $gte: k } } }, (doc) => doc.tags.some((tag) => tag >= k)],
  ];
  for (let round = 0; round < 120; round++) {
    const [selector, holds] = random.pick(conditions(random.int(0, 5)));
    const unwinds = random.chance(0.3);
    const fields = random.shuffle(['a', 'b', unwinds ? 'tags' : 'b']).slice(0, random.int(1, 2));
    const [path, partitions, ids] = random.pick([
      [db, undefined, /^/],
      [`${db}/_partition/p3`, undefined, /^p3/],
      [db, ['p1', 'p5', 'p6', 'none'], /^p[156]/],
    ]);
    const rows = docs
      .filter((doc) => ids.test(doc._id) && holds(doc))
      .flatMap((doc) => (unwinds ? doc.tags.map((tags) => ({ ...doc, tags })) : [doc]));
    const rank = (key) => key.reduce((total, part) => total * 10 + (part ?? -1) + 1, 0);
    const truth = [...groupBy(rows, (row) => JSON.stringify(fields.map((field) => row[field])))]
      .map(([key, members]) => {
        const numbers = members.flatMap(({ v }) => v ?? []).sort((x, y) => x - y);
        const value = {
          n: members.length,
          sum: sum(numbers),
          avg: numbers.length > 0 ? sum(numbers) / numbers.length : null,
          min: numbers[0] ?? null,
          max: numbers.at(-1) ?? null,
          countDistinct: new Set(numbers).size,
          median: numbers[Math.ceil(numbers.length / 2) - 1] ?? null,
        };
        return { key: JSON.parse(key), value };
      })
      .sort((x, y) => rank(x.key) - rank(y.key));
    const query = { selector, partitions, unwind: unwinds ? 'tags' : undefined, group_by: fields };
    const answer = await server.post(`${path}/_aggregate`, { ...query, compute: EVERY_FUNCTION });
    assert.deepEqual(answer, { rows: truth }, JSON.stringify([path, query]));
  }

  const covered = { selector: { a: 1, b: 1, v: { $gt: 0 } }, compute: { total: { $sum: 'v' } } };
  const { execution_stats } = await server.post(`${db}/_aggregate`, {
    ...covered,
    execution_stats: true,
  });
  assert.equal(execution_stats.total_docs_examined, 0);
  assert.ok(execution_stats.total_keys_examined > 0);
  assert.equal((await server.post(`${db}/_explain`, covered)).covering, true);
});

test('too many groups, values or rows are refused, and so is a slow aggregation', async () => {
  const docs = times(11, (n) => ({ _id: `a:${n}`, list: times(10_000, (m) => n * 10_000 + m) }));
  const db = await server.createDatabase({ partitioned: true }, docs);
  const each = { unwind: 'list', group_by: ['list'] };
  await assertRefused(server, `${db}/_aggregate`, { ...each, limit: 1 }, /100000 groups/);
  const distinct = Object.fromEntries(times(8, (n) => [`d${n}`, { $countDistinct: 'list' }]));
  await assertRefused(server, `${db}/_aggregate`, { unwind: 'list', compute: distinct }, /64 MiB/);

  const path = `${db}/_partition/a/_aggregate`;
  const few = { ...each, selector: { _id: 'a:1' } };
  await assertRefused(server, path, few, /more than 2000 rows/);
  await assertRefused(server, path, { ...few, limit: 2001 }, /must not exceed 2000/);
  assert.equal((await server.post(path, { ...few, limit: 2000 })).rows.length, 2000);
  await server.withSetting('partitions/query_timeout_ms', 1, async () =>
    assertError(await server.request('POST', path, { body: each }), 500, 'timeout'),
  );
});

test('a mistake is a 400 that names it', async () => {
  const db = await server.createDatabase();
  for (const [body, reason] of [
    [{}, /`compute` must be an object/],
    [{ groupby: ['a'] }, /Did you mean `group_by`/],
    [{ group_by: 'a' }, /`group_by` must be an array/],
    [{ group_by: [{ field: 'a', buckets: 1 }] }, /Did you mean `bucket`/],
    [{ group_by: [{ field: 'a', bucket: 'fortnight' }] }, /fortnight/],
    [{ group_by: [{ field: 'a', bucket: 0 }] }, /above 0/],
    [{ group_by: ['a'], time_zone: 'Mars/Olympus' }, /Mars/],
    [{ group_by: ['tags.[]'] }, /unwind/],
    [{ group_by: ['a'], sort: ['b'] }, /`sort` must name/],
    [{ group_by: ['a'], unwind: 1 }, /`unwind` must name a field/],
    [{ compute: { x: { $median: 'a' } } }, /\$median/],
    [{ compute: { x: { $sum: '$a' } } }, /without a \$/],
    [{ compute: { x: { $sum: 1 } } }, /`x` must name a field/],
    [{ compute: { x: { $count: 'a' } } }, /takes \{\}/],
    [{ compute: { x: { $percentile: { field: 'a', percent: 101 } } } }, /0 to 100/],
    [{ compute: COUNT, selector: { a: { $near: 1 } } }, /\$near/],
  ])
    await assertRefused(server, `${db}/_aggregate`, body, reason);
});
