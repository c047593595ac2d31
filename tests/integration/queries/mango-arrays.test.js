// Indexes on the elements of arrays. The truth is a scan of a database without indexes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { idsOf, padded, Random, serverForFile, times } from '../support/index.js';
import { addIndex, assertRefused, findInPages, findWithStats } from '../support/queries.js';

const server = await serverForFile();
const sortedIds = (docs) => idsOf({ docs }).sort();

test('a look-up of an element reads only the documents that have it', async () => {
  const docs = times(300, (n) => ({
    _id: padded(n),
    tags: [`t${n % 100}`, 'all', 'all'],
    items: [{ sku: n % 60, count: 1 }, { sku: n % 60, count: 2 }, { sku: 'box' }],
    ts: -n,
  }));
  const db = await server.createDatabase({}, docs);
  await addIndex(server, db, 'tags', ['tags.[]']);
  await addIndex(server, db, 'skus', ['items.[].sku', 'ts']);
  for (const [selector, ranks, more] of [
    [{ tags: { $elemMatch: { $eq: 't7' } } }, [7, 107, 207]],
    [{ tags: { $all: ['t7'] } }, [7, 107, 207]],
    [{ tags: { $in: ['t7', 't8'] } }, [7, 107, 207, 8, 108, 208]],
    [{ items: { $elemMatch: { sku: 5 } } }, [245, 185, 125, 65, 5], { sort: ['ts'] }],
    [{ items: { $elemMatch: { sku: 5 } }, ts: { $gt: -100 } }, [65, 5]],
  ]) {
    const answer = await findWithStats(server, db, { selector, ...more });
    assert.deepEqual([idsOf(answer), answer.read], [ranks.map(padded), ranks.length]);
  }
});

test('random queries give what a scan gives, each document once, on every page', async () => {
  const random = new Random();
  const scalar = () => random.pick([null, true, 0, 1, 2, 2.5, 3, 'a', 'A', 'b', 'é']);
  const list = (most, make) => times(random.int(0, most), make);
  const value = () => (random.chance(0.85) ? scalar() : list(2, scalar));
  const item = () =>
    random.chance(0.1)
      ? value()
      : Object.fromEntries(
          ['x', 'y', '_id'].filter(() => random.chance(0.8)).map((name) => [name, value()]),
        );
  const members = () => ({
    tags: random.chance(0.8) ? list(5, value) : random.pick([scalar, item, () => undefined])(),
    items: random.chance(0.9) ? list(4, item) : item(),
    n: random.chance(0.9) ? random.int(0, 5) : undefined,
  });
  const comparison = () =>
    random.pick([
      () => ({ $eq: value() }),
      () => ({ $eq: scalar() }),
      () => ({ [random.pick(['$lt', '$lte', '$gt', '$gte', '$ne'])]: value() }),
      () => ({ $gte: scalar(), $lte: scalar() }),
      () => ({ $in: list(3, value) }),
      () => ({ $exists: random.chance(0.7) }),
    ])();
  const each = () => random.pick(['$elemMatch', '$elemMatch', '$allMatch']);
  const member = () => ({ [random.pick(['x', 'x', 'y', '_id'])]: comparison() });
  const condition = (depth = 2) =>
    random.pick([
      () => ({ tags: { [each()]: comparison() } }),
      () => ({ tags: { [random.pick(['$in', '$all', '$nin'])]: list(3, value) } }),
      () => ({ items: { [each()]: { ...member(), ...member() } } }),
      () => ({ items: { $elemMatch: { $or: [member(), member()] } } }),
      () => ({ n: comparison() }),
      ...(depth === 0
        ? []
        : [
            () => ({ $and: times(2, () => condition(depth - 1)) }),
            () => ({ $and: times(2, () => condition(depth - 1)) }),
            () => ({ $or: times(random.int(2, 3), () => condition(depth - 1)) }),
            () => ({ $not: condition(depth - 1) }),
          ]),
    ])();

  const docs = times(150, (n) => ({ _id: `p${n % 2}:${padded(n)}`, ...members() }));
  const [plain, indexed] = [
    await server.createDatabase({ partitioned: true }, docs),
    await server.createDatabase({ partitioned: true, q: 3 }, docs),
  ];
  const columns = [
    ['tags.[]'],
    ['n', 'tags.[]'],
    ['items.[].x'],
    ['items.[].x', 'items.[].y'],
    ['items.[].y', 'n'],
    ['items.[]._id'],
  ];
  for (const partitioned of [true, false]) {
    for (const [n, fields] of columns.entries())
      await addIndex(server, indexed, `i${n}-${partitioned}`, fields, { partitioned });
  }

  let throughArrays = 0;
  for (let round = 0; round < 400; round++) {
    if (round % 10 === 0) {
      const [{ _id }, $set] = [random.pick(docs), { tags: list(5, value), items: list(4, item) }];
      for (const db of [plain, indexed]) await server.patch(`${db}/${_id}`, { update: { $set } });
    }
    const scope = random.pick(['', '/_partition/p1']);
    const sort = scope && random.chance(0.3) ? [{ n: random.pick(['asc', 'desc']) }] : undefined;
    const query = { selector: condition(), sort };
    const truth = (await server.post(`${plain}${scope}/_find`, { ...query, limit: 999 })).docs;
    const found = await findInPages(server, indexed + scope, query, random.int(3, 40));
    const { count } = await server.post(`${indexed}${scope}/_find`, { ...query, count: true });
    const shown = (all) => [sortedIds(all), sort && all.map((doc) => doc.n)];
    assert.deepEqual([shown(found), count], [shown(truth), truth.length], JSON.stringify(query));
    const { index } = await server.post(`${indexed}${scope}/_explain`, query);
    if (index.type === 'json') throughArrays++;
  }
  assert.ok(throughArrays > 120, `${throughArrays}`);
});

test('a document with thousands of elements in the range comes once', async () => {
  const tags = times(20_000, (n) => n);
  const db = await server.createDatabase({}, [
    { _id: 'a', tags },
    { _id: 'b', tags },
  ]);
  await addIndex(server, db, 'tags', ['tags.[]']);
  const query = { selector: { tags: { $elemMatch: { $gte: 5 } } }, fields: ['_id'] };
  const answer = await findWithStats(server, db, { ...query, use_index: 'tags' });
  assert.deepEqual([idsOf(answer), answer.read], [['a', 'b'], 2]);
});

test('a document whose rows would be huge takes one row, and is still found', async () => {
  const db = await server.createDatabase({}, [
    { _id: 'huge', tags: times(5000, (n) => n), note: 'x'.repeat(50_000) },
    { _id: 'small', tags: [7, -1], note: 'y' },
  ]);
  await addIndex(server, db, 'tags', ['tags.[]', 'note']);
  const having = (tag) => ({ selector: { tags: { $all: [tag] }, note: { $gt: '' } } });
  assert.deepEqual(sortedIds(await findInPages(server, db, having(7), 1)), ['huge', 'small']);
  assert.ok((await server.get(`${db}/_design/tags/_info`)).view_index.sizes.active < 1000);
  for (const note of ['asc', 'desc']) {
    const sorted = (tag) => ({ ...having(tag), sort: [{ note }], limit: 1 });
    assert.deepEqual(idsOf(await server.post(`${db}/_find`, sorted(-1))), ['small']);
    await assertRefused(server, `${db}/_find`, sorted(7), /cannot sort/);
  }
});

test('an index has the elements of one array, and is not unique', async () => {
  const db = await server.createDatabase({ partitioned: true });
  for (const fields of [['a.[]', 'b.[]'], ['a.[].b.[]'], ['[]']])
    await assertRefused(server, `${db}/_index`, { index: { fields } }, /one array/);
  const unique = { index: { fields: ['a.[]'] }, unique: true };
  await assertRefused(server, `${db}/_index`, unique, /elements of an array/);
});
