import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertError, idsOf, padded, serverForFile, times } from '../support/index.js';
import { until } from '../support/load.js';

const server = await serverForFile();

/** A pattern that gives up on `COSTLY` only after millions of steps. */
const FILTER = { text: { $regex: '^(a|a)+$' } };
const COSTLY = `${'a'.repeat(50)}!`;

const indexNamed = async (db, name) =>
  (await server.get(`${db}/_index`)).indexes.find((index) => index.name === name);

test('queries keep their plan while a new index is being built, and then use it', async () => {
  // The long arrays take seconds to index, and the queries of the small partition never read them.
  const db = await server.createDatabase({ partitioned: true, q: 1 }, [
    ...times(10_000, (n) => ({ _id: `elm:${n}`, n, list: times(20, (k) => n + k) })),
    ...times(6, (n) => ({ _id: `oak:${n}`, n: -n })),
  ]);
  const oak = `${db}/_partition/oak`;
  const query = { selector: { n: { $lt: -1 } } };
  const expected = ['oak:2', 'oak:3', 'oak:4', 'oak:5'];
  await server.post(`${db}/_index`, { type: 'text', index: {}, ddoc: 'text', name: 'text' });
  await server.post(`${db}/_index`, {
    index: { fields: ['n'] },
    ddoc: 'json',
    name: 'json',
    partitioned: false,
  });

  const plan = await server.post(`${oak}/_explain`, query);
  const first = await server.post(`${oak}/_find`, { ...query, limit: 2 });
  const stale = await server.post(`${oak}/_find`, { ...query, update: false });
  const { build_progress: progress } = await indexNamed(db, 'text');
  assert.ok(progress >= 0 && progress < 100, `The progress is ${progress}`);
  assert.equal(plan.index.name, '_all_docs');
  const candidate = plan.index_candidates.find(({ index }) => index.name === 'text');
  assert.deepEqual(candidate.analysis.reasons, [{ name: 'building' }]);
  assert.match(first.warning, /text was not used because it is still being built/);
  assert.deepEqual([idsOf(first), idsOf(stale)], [expected.slice(0, 2), expected]);

  // A query that cannot do without an index waits for it, also with `update: false`.
  const sorted = await server.post(`${db}/_find`, { ...query, sort: ['n'], update: false });
  assert.deepEqual(idsOf(sorted), expected.toReversed());
  await server.withSetting('partitions/query_timeout_ms', 80_000, async () => {
    const named = await server.post(`${oak}/_find`, { ...query, use_index: 'text', update: false });
    assert.deepEqual([idsOf(named), named.warning], [expected, undefined]);
  });

  await until(async () => !('build_progress' in (await indexNamed(db, 'text'))), 'it is built');
  assert.equal((await server.post(`${oak}/_explain`, query)).index.name, 'text');
  const second = await server.post(`${oak}/_find`, { ...query, bookmark: first.bookmark });
  assert.deepEqual(idsOf(second), expected.slice(2));
});

test('a JSON index is passed over in the same way, alone or for a branch of $or', async () => {
  const db = await server.createDatabase(
    { q: 2 },
    times(12_000, (n) => ({ _id: padded(n), a: n, b: -n })),
  );
  await server.post(`${db}/_index`, { index: { fields: ['a'] }, name: 'a' });
  await server.post(`${db}/_find`, { selector: { a: 1 }, sort: ['a'] });
  await server.post(`${db}/_index`, { index: { fields: ['b'] }, name: 'b' });
  const selector = { $or: [{ a: 5 }, { b: -11_999 }] };
  await until(async () => {
    const isBuilt = !('build_progress' in (await indexNamed(db, 'b')));
    const answer = await server.post(`${db}/_find`, { selector, update: false });
    assert.deepEqual(idsOf(answer).sort(), [padded(5), padded(11_999)]);
    return isBuilt;
  }, 'it is built');
  assert.equal((await server.post(`${db}/_explain`, { selector })).scans.length, 2);
});

test('an index of a small database is used as soon as it is made', async () => {
  const db = await server.createDatabase({ q: 4 });
  await server.post(`${db}/_index`, { index: { fields: ['n'] }, name: 'n' });
  await server.save(
    db,
    times(20, (n) => ({ _id: padded(n), n: -n })),
  );
  const selector = { n: { $gt: -3 } };
  const answer = await server.post(`${db}/_find`, { selector });
  assert.deepEqual([idsOf(answer), answer.warning], [[2, 1, 0].map(padded), undefined]);
  assert.equal((await server.post(`${db}/_explain`, { selector })).index.name, 'n');
  assert.equal((await indexNamed(db, 'n')).build_progress, undefined);
});

test('a document on which a partial filter gives up fails only the queries that match it', async () => {
  const db = await server.createDatabase({}, [
    { _id: 'costly', n: 1, text: COSTLY },
    { _id: 'in', n: 2, text: 'aa' },
    { _id: 'out', n: 2, text: 'b' },
  ]);
  for (const [type, fields] of [['json', ['n']], ['text']]) {
    const index = { fields, partial_filter_selector: FILTER };
    await server.post(`${db}/_index`, { type, index, ddoc: type });
    const find = (n) =>
      server.request('POST', `${db}/_find`, {
        body: { selector: { n }, fields: ['_id'], use_index: type },
      });
    assert.deepEqual(idsOf((await find(2)).body), ['in']);
    assertError(await find(1), 400, 'regex_too_complex');
  }
});

test('a text index sorts by the fields that follow a very long array', async () => {
  const list = times(60_000, (n) => n % 7);
  const db = await server.createDatabase({}, [
    { _id: 'a', list, rank: 3, tail: [5, 9, 1] },
    { _id: 'b', rank: 2, tail: [6] },
    { _id: 'c', list, rank: 1, tail: [4, 0, 7] },
  ]);
  await server.post(`${db}/_index`, { type: 'text', index: {} });
  const sortedBy = async (sort) =>
    idsOf(await server.post(`${db}/_find`, { selector: { rank: { $gt: 0 } }, sort: [sort] }));
  assert.deepEqual(await sortedBy('rank:number'), ['c', 'b', 'a']);
  assert.deepEqual(await sortedBy('tail.[]:number'), ['c', 'a', 'b']);
  assert.deepEqual(await sortedBy({ 'tail.[]:number': 'desc' }), ['a', 'c', 'b']);
});
