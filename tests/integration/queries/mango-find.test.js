import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  assertError,
  idsOf,
  padded,
  replicated,
  revOf,
  serverForFile,
  times,
  TREES,
} from '../support/index.js';

const server = await serverForFile();

/** 40 documents, `000000` on: `n` counts them, and `a` and `b` are its two digits. */
const GRID = times(40, (n) => ({ _id: padded(n), n, a: Math.floor(n / 10), b: n % 10 }));

async function indexed(docs, indexes, query) {
  const db = await server.createDatabase(query, docs);
  for (const fields of indexes) {
    await server.post(`${db}/_index`, { index: { fields }, ddoc: fields.join('-'), name: 'i' });
  }
  return db;
}

const find = (path, selector, options) =>
  server.post(`${path}/_find`, { selector, limit: 100, execution_stats: true, ...options });
const explain = (path, selector, options) =>
  server.post(`${path}/_explain`, { selector, ...options });
const attempt = (path, body) => server.request('POST', `${path}/_find`, { body });

/** The `n` of each result, and how many index rows and documents were read for them. */
async function work(path, selector, options) {
  const { docs, execution_stats: stats } = await find(path, selector, options);
  return [docs.map((doc) => doc.n), stats.total_keys_examined + stats.total_docs_examined];
}

describe('the planner', () => {
  test('looks up the ids of a list, and scans only the ids of a range', async () => {
    const db = await indexed(GRID, [['a']]);
    assert.deepEqual(await work(db, { _id: { $in: [padded(31), padded(7)] } }), [[7, 31], 2]);
    assert.deepEqual(await work(db, { $or: [{ _id: padded(3) }, { _id: 'none' }] }), [[3], 1]);
    assert.deepEqual(await work(db, { _id: padded(12), a: 1 }), [[12], 1]);
    assert.deepEqual(await work(db, { _id: { $gt: padded(37) } }), [[38, 39], 2]);
    assert.equal((await work(db, { _id: { $beginsWith: '00002' } }))[1], 10);
  });

  test('turns $in and $or into several ranges', async () => {
    const db = await indexed(GRID, [['n']]);
    const descending = { sort: [{ n: 'desc' }] };
    assert.deepEqual(await work(db, { n: { $in: [30, 2, 30] } }), [[2, 30], 2]);
    assert.deepEqual(await work(db, { n: { $in: [2, 30] } }, descending), [[30, 2], 2]);
    const ends = { $or: [{ n: { $lt: 2 } }, { n: { $gte: 38 } }, { n: 1 }] };
    assert.deepEqual(await work(db, ends), [[0, 1, 38, 39], 4]);
  });

  test('finds through an index the arrays that $in matches by an element', async () => {
    const db = await indexed([...GRID, { _id: 'list', n: [99, 2] }], [['n']]);
    assert.deepEqual(idsOf(await find(db, { n: { $in: [2] } })), [padded(2), 'list']);
  });

  test('narrows a compound index by its leading fields', async () => {
    const db = await indexed(GRID, [['a', 'b']]);
    assert.deepEqual(await work(db, { a: 2, b: { $gt: 7 } }), [[28, 29], 2]);
    assert.deepEqual(await work(db, { a: { $in: [0, 3] }, b: 5 }), [[5, 35], 2]);
    const pairs = [
      { a: 1, b: 2 },
      { a: 3, b: 4 },
    ];
    assert.deepEqual(await work(db, { $or: pairs }), [[12, 34], 2]);
  });

  test('reads a document only when its key matches', async () => {
    const db = await indexed(GRID, [['a', 'b']]);
    const { execution_stats: stats } = await find(db, { a: { $gte: 2 }, b: 5 });
    assert.deepEqual([stats.total_docs_examined, stats.total_keys_examined], [2, 18]);
  });

  test('serves the branches of an $or from different indexes, each document once', async () => {
    const db = await indexed(GRID, [['n'], ['b']]);
    const selector = { $or: [{ n: { $lt: 3 } }, { b: 1 }] };
    assert.deepEqual(await work(db, selector), [[0, 1, 2, 11, 21, 31], 7]);
    const { scans } = await explain(db, selector);
    assert.deepEqual(
      scans.map((scan) => scan.index.ddoc),
      ['_design/n', '_design/b'],
    );
  });

  test('narrows by a string prefix', async () => {
    const names = ['aa', 'ab', 'Abe', 'abs', 'ac', 'b'];
    const db = await indexed(
      names.map((name, n) => ({ name, n })),
      [['name']],
    );
    assert.deepEqual(await work(db, { name: { $beginsWith: 'ab' } }), [[1, 3], 3]);
    assert.deepEqual(await work(db, { name: { $regex: '^ab.' } }), [[3], 3]);
  });

  test('answers an empty range with no documents', async () => {
    const db = await indexed(TREES, [['n']], { partitioned: true });
    const selector = { $and: [{ n: { $eq: 2 } }, { n: { $gt: 2 } }] };
    assert.deepEqual(await work(`${db}/_partition/oak`, selector), [[], 0]);
  });

  test('answers from the keys alone when they hold every field', async () => {
    const db = await indexed(GRID, [['a', 'b']]);
    const selector = { a: 3, b: { $mod: [9, 0] } };
    const { docs, execution_stats: stats } = await find(db, selector, { fields: ['b', '_id'] });
    assert.deepEqual(docs, [
      { b: 0, _id: padded(30) },
      { b: 9, _id: padded(39) },
    ]);
    assert.equal(stats.total_docs_examined, 0);
    assert.equal((await explain(db, selector, { fields: ['b'] })).covering, true);
    assert.equal((await explain(db, selector, { fields: ['n'] })).covering, false);
  });

  test('bounds the ranges of long lists without changing the answer', async () => {
    const db = await indexed(GRID, [['a', 'b']]);
    const odd = { $in: times(50_000, (n) => 2 * n + 1) };
    const selector = { a: odd, b: odd };
    assert.deepEqual((await work(db, selector))[0], [11, 13, 15, 17, 19, 31, 33, 35, 37, 39]);
    assert.ok((await explain(db, selector)).scans[0].ranges <= 4096);
  });

  test('matches a selector of 50,000 fields against a document as wide', async () => {
    const wide = Object.fromEntries(times(50_000, (n) => [`f${n}`, n]));
    const db = await server.createDatabase({}, [
      { _id: 'all', ...wide },
      { _id: 'one-off', ...wide, f49999: 0 },
    ]);
    assert.deepEqual(idsOf(await find(db, wide, { fields: ['_id'] })), ['all']);
  });

  test('explains why each other index lost', async () => {
    const db = await indexed(GRID, [['a'], ['a', 'b'], ['b'], ['n']]);
    const index = { fields: ['a'], partial_filter_selector: { b: 1 } };
    await server.post(`${db}/_index`, { index, ddoc: 'partial' });
    const plan = await explain(db, { a: 1, b: { $gt: 1 } });
    assert.equal(plan.index.ddoc, '_design/a-b');
    assert.deepEqual(
      plan.index_candidates.map(({ index: { ddoc }, analysis }) => [
        ddoc,
        analysis.reasons[0].name,
      ]),
      [
        ['_design/a', 'less_overlap'],
        ['_design/b', 'less_overlap'],
        [null, 'unfavored_type'],
        ['_design/partial', 'is_partial'],
        ['_design/n', 'field_mismatch'],
      ],
    );
  });
});

describe('a bookmark', () => {
  test('loses no row when the last one of its page stops matching', async () => {
    const db = await indexed(TREES, [['n']], { partitioned: true });
    const page = (bookmark) =>
      find(`${db}/_partition/oak`, { n: { $gt: 0 } }, { limit: 2, bookmark });
    const first = await page();
    await server.save(db, [{ ...first.docs[1], n: 0 }]);
    assert.deepEqual(idsOf(await page(first.bookmark)), ['oak:3', 'oak:4']);
  });

  test('keeps to its index when a better one appears, and fails when its own goes', async () => {
    const db = await indexed(GRID, [['n']]);
    const selector = { n: { $gte: 0 }, b: { $in: [1, 2] } };
    const { bookmark } = await find(db, selector, { limit: 3 });
    await server.post(`${db}/_index`, { index: { fields: ['b'] } });
    assert.deepEqual((await work(db, selector, { bookmark }))[0], [12, 21, 22, 31, 32]);
    await server.delete(`${db}/_index/n/json/i`);
    assertError(await attempt(db, { selector, bookmark }), 400, 'invalid_bookmark');
  });

  test('is refused when damaged', async () => {
    const db = await indexed(GRID, []);
    const { bookmark: good } = await find(db, {}, { limit: 1 });
    const flipped = `${good.slice(0, 18)}${good[18] === 'A' ? 'B' : 'A'}${good.slice(19)}`;
    for (const bookmark of [flipped, good.slice(0, -3), '!', 7, {}]) {
      assertError(await attempt(db, { selector: {}, bookmark }), 400, 'invalid_bookmark');
    }
  });

  test('of another partition shows nothing of that partition', async () => {
    const db = await indexed(TREES, [], { partitioned: true });
    const { bookmark } = await find(`${db}/_partition/oak`, {}, { limit: 1 });
    assert.deepEqual(idsOf(await find(`${db}/_partition/elm`, {}, { bookmark })), []);
  });
});

describe('options', () => {
  test('use_index falls back with a warning, unless allow_fallback is false', async () => {
    const db = await indexed(GRID, [['a'], ['n']]);
    const selector = { a: 0, n: { $lt: 2 } };
    assert.equal((await explain(db, selector, { use_index: 'n' })).index.ddoc, '_design/n');
    assert.match((await find(db, { a: 0 }, { use_index: ['n', 'i'] })).warning, /was not used/);
    assert.match((await find(db, { b: 0 })).warning, /^No matching index/);
    const strict = { allow_fallback: false };
    assertError(await attempt(db, { selector: { b: 0 }, ...strict }), 400, 'invalid_index');
    assertError(await attempt(db, { selector, use_index: 'x', ...strict }), 400, 'invalid_index');
    assert.equal((await find(db, selector, strict)).warning, undefined);
  });

  test('a partial index serves only the queries that name it', async () => {
    const db = await indexed(GRID, []);
    const index = { fields: ['a'], partial_filter_selector: { b: { $gt: 7 } } };
    await server.post(`${db}/_index`, { index, ddoc: 'high' });
    assert.equal((await find(db, { a: 1 })).docs.length, 10);
    assert.deepEqual(await work(db, { a: 1 }, { use_index: 'high' }), [[18, 19], 2]);
  });

  test('conflicts shows the losing revisions to the selector and in the answer', async () => {
    const db = await indexed([], [['_conflicts']]);
    const docs = [replicated('two', 'a'), replicated('two', 'b'), replicated('one', 'a')];
    await server.post(`${db}/_bulk_docs`, { docs, new_edits: false });
    const selector = { _conflicts: { $exists: true } };
    const fields = ['_conflicts'];
    const { docs: found } = await find(db, selector, { conflicts: true, fields });
    assert.deepEqual(found, [{ _conflicts: [revOf('a')] }]);
    assert.deepEqual((await find(db, selector, { fields })).docs, []);
  });

  test('a query that does not wait for its index still shows no outdated document', async () => {
    const db = await indexed(GRID, [['a']]);
    const [gone, moved] = (await find(db, { a: 0 })).docs;
    await server.save(db, [
      { ...gone, _deleted: true },
      { ...moved, a: 9 },
    ]);
    for (const option of [{ update: false }, { stale: 'ok' }]) {
      const answer = await find(db, { a: 0 }, { fields: ['_id'], ...option });
      assert.deepEqual(idsOf(answer), idsOf({ docs: GRID.slice(2, 10) }));
    }
  });

  test('`partition` in the body confines a query as the URL does', async () => {
    const db = await indexed(TREES, [['k']], { partitioned: true });
    assert.deepEqual(await work(db, { k: 'x' }, { partition: 'elm' }), [[10], 1]);
    assertError(await attempt(`${db}/_partition/oak`, { selector: {}, partition: 'elm' }), 400);
    assertError(await attempt(db, { selector: {}, partition: 'elm', limit: 2001 }), 400);
  });

  test('bad input is a 400 that names the cause', async () => {
    const db = await indexed([{ text: `${'a'.repeat(50)}!` }], []);
    for (const [body, error] of [
      [{ selector: undefined }, 'missing_required_key'],
      [{ selector: { 'a..b': 1 } }, 'invalid_field_name'],
      [{ selector: { n: { $mod: [0, 0] } } }, 'bad_arg'],
      [{ selector: { text: { $regex: '^(a|a)+$' } } }, 'regex_too_complex'],
      [{ selector: { $text: 'a' } }, 'no_usable_index'],
      [{ selector: { $or: times(300_000, (n) => ({ n })) } }, 'invalid_selector'],
      [{ sort: ['n'] }, 'no_usable_index'],
      [{ sort: ['a', { b: 'desc' }] }, 'unsupported_mixed_sort'],
      [{ fields: [1] }, 'invalid_field'],
      [{ limit: 1.5 }, 'invalid_non_neg_integer'],
      [{ use_index: 1 }, 'invalid_index_name'],
      [{ stale: 'later' }, 'invalid_ok_or_false_value'],
      [{ limt: 1 }, 'invalid_key'],
    ]) {
      assertError(await attempt(db, { selector: {}, ...body }), 400, error);
    }
  });
});

test('a short global query by id is right where it starts inside a partition, and where it leaves it', async () => {
  const docs = ['a', 'a!', 'b', 'c'].flatMap((key) =>
    times(60, (n) => ({ _id: `${key}:${padded(n)}`, n })),
  );
  const ids = idsOf({ docs }).sort();
  for (const q of [1, 4]) {
    const db = await server.createDatabase({ partitioned: true, q }, docs);
    for (const from of [0, 10, 55, 57, 59, 60, 118, 237]) {
      const idsFound = async (selector, order) =>
        idsOf(await server.post(`${db}/_find`, { selector, limit: 5, sort: [{ _id: order }] }));
      assert.deepEqual(
        await idsFound({ _id: { $gte: ids[from] } }, 'asc'),
        ids.slice(from, from + 5),
      );
      assert.deepEqual(
        await idsFound({ _id: { $lte: ids[from] } }, 'desc'),
        ids
          .slice(0, from + 1)
          .reverse()
          .slice(0, 5),
      );
      const last = ids.slice(from).filter((id) => id.endsWith(padded(59)));
      assert.deepEqual(await idsFound({ _id: { $gte: ids[from] }, n: 59 }, 'asc'), last);
    }
  }
});
