// Searches that stop early, and regular expressions.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertError,
  padded,
  Random,
  serverForFile,
  serverForTest,
  times,
} from '../support/index.js';

const server = await serverForFile();
const random = new Random();

const design = (analyzer) => ({
  _id: '_design/d',
  indexes: {
    s: {
      analyzer,
      index: 'function (doc) { index("default", doc.text, {boost: doc.boost || 1, store: true}); }',
    },
  },
});

test('the best hits are those of a search that visits every match', async () => {
  const word = () => `w${Math.floor(random.next() ** 3 * 60)}`;
  const members = () => ({
    text: times(random.int(1, 25), word).join(' '),
    boost: random.chance(0.02) ? random.pick([0.5, 3]) : undefined,
  });
  const docs = times(5000, (n) => ({ _id: padded(n), ...members() }));
  const db = await server.createDatabase({ q: 2 }, docs);
  await server.save(db, [design('whitespace')]);
  const search = (query) => server.post(`${db}/_design/d/_search/s`, query);
  const clause = () =>
    random.pick([
      word,
      word,
      word,
      () => `${word()}^2.5`,
      () => `"${word()} ${word()}"`,
      () => `"${word()} ${word()}"~3`,
      () => 'w1*',
      () => '*:*',
      () => 'absent',
    ])();
  for (let round = 0; round < 150; round++) {
    const id = random.pick(docs)._id;
    await server.patch(`${db}/${id}`, { update: { $set: { text: members().text } } });
    await server.put(`${db}/${id}-${round}`, members());
    const q = times(
      random.pick([1, 1, 2, 3]),
      (n) => (n > 0 ? random.pick(['', '', '+', '-']) : '') + clause(),
    ).join(' ');
    const limit = random.int(1, 30);
    // A second criterion, which the ids decide anyway, makes it visit every match.
    const truth = await search({ q, limit: 2 * limit, sort: ['-<score>', '<doc>'] });
    const total_rows = random.chance(0.3);
    const first = await search({ q, limit, total_rows });
    const second = await search({ q, limit, total_rows, bookmark: first.bookmark });
    const hits = (rows) => rows.map((row) => [row.id, row.order[0]]);
    assert.deepEqual(
      [hits([...first.rows, ...second.rows]), first.total_rows],
      [hits(truth.rows), total_rows ? truth.total_rows : undefined],
      q,
    );
  }
});

test('a page for a common word visits few of its matches, and has their exact number', async (t) => {
  const own = await serverForTest(t, {
    settings: { 'log/format': 'json', 'log/slow_query_ms': 1 },
  });
  const text = () =>
    [...times(random.int(1, 4), () => 'oak'), ...times(random.int(0, 40), () => 'x')].join(' ');
  const db = await own.createDatabase(
    { q: 1 },
    times(20_000, (n) => ({ _id: padded(n), text: text() })),
  );
  await own.save(db, [design('whitespace')]);
  // It is logged because it waits for the index.
  const answer = await own.get(`${db}/_design/d/_search/s`, { q: 'oak', limit: 10 });
  const entry = JSON.parse(
    (await own.stop()).output.split('\n').find((line) => line.includes('slow query')),
  );
  assert.deepEqual([answer.total_rows, entry.rows_returned], [20_000, 10]);
  assert.ok(entry.rows_examined < 4000, `${entry.rows_examined}`);
});

async function searchOver(terms, analyzer = 'keyword') {
  const db = await server.createDatabase(
    {},
    terms.map((text, n) => ({ _id: padded(n), text })),
  );
  await server.save(db, [design(analyzer)]);
  const path = `${db}/_design/d/_search/s`;
  const termsOf = async (q) =>
    (await server.post(path, { q, limit: 200 })).rows.map((row) => row.fields.default);
  return { path, termsOf };
}

test('a regular expression matches whole terms, as one of JavaScript does', async () => {
  const terms = [...new Set(times(190, () => random.string(random.int(1, 5), 'abé1')))];
  const { termsOf } = await searchOver(terms);
  const atom = (depth) =>
    depth > 0 && random.chance(0.3)
      ? `(${expression(depth - 1)})`
      : random.pick([
          'a',
          'a',
          'b',
          'é',
          '1',
          '.',
          '[ab]',
          '[^a]',
          '[a-é]',
          '\\d',
          '\\W',
          '[\\db]',
        ]);
  const repeat = () => random.pick(['', '', '', '*', '+', '?', '{2}', '{1,2}', '{2,}']);
  const sequence = (depth) => times(random.int(1, 3), () => atom(depth) + repeat()).join('');
  const expression = (depth) => times(random.pick([1, 1, 2]), () => sequence(depth)).join('|');
  const matches = (source, term) => new RegExp(`^(${source})$`, 'u').test(term);
  for (let round = 0; round < 300; round++) {
    const [one, other] = [expression(2), expression(1)];
    const [pattern, holds] = random.pick([
      [one, (term) => matches(one, term)],
      [one, (term) => matches(one, term)],
      [`(${one})&(${other})`, (term) => matches(one, term) && matches(other, term)],
      [`a~(${one})`, (term) => term.startsWith('a') && !matches(one, term.slice(1))],
    ]);
    assert.deepEqual(await termsOf(`/${pattern}/`), terms.filter(holds), pattern);
  }
});

test("it has Lucene's own operators, and the case of its field", async () => {
  const { termsOf } = await searchOver(['a/b', 'a.b', 'v007', 'v7', 'v12', 'v130']);
  for (const [q, found] of [
    ['/a\\/b/', ['a/b']],
    ['/"a.b"/', ['a.b']],
    ['/v<1-12>/', ['v007', 'v7', 'v12']],
    ['/v<001-200>/', ['v007', 'v130']],
    ['default:/@b/ -/a\\.b|#/', ['a/b']],
    ['/(.*)*(.*)*(.*)*x/', []],
  ])
    assert.deepEqual(await termsOf(q), found, q);
  const words = await searchOver(['Oak Trees', 'oak 12'], 'standard');
  assert.deepEqual(await words.termsOf('/TRE\\D+/'), ['Oak Trees']);
  const { rows } = await server.post(words.path, { q: '/tr.*/', highlight_fields: ['default'] });
  assert.deepEqual(rows[0].highlights, { default: ['Oak <em>Trees</em>'] });
  for (const q of [
    '/a',
    '/(a/',
    '/a)/',
    '/[a/',
    '/[b-a]/',
    '/a{2,1}/',
    '/<1->/',
    `/${'('.repeat(40)}/`,
    `/${'a'.repeat(1001)}/`,
  ])
    assertError(await server.request('POST', words.path, { body: { q } }), 400, 'bad_request');
});

test('a partition has facets and groups of its own documents', async () => {
  const index =
    'function (doc) { index("kind", doc.kind, {facet: true}); index("n", doc.n, {facet: true}); }';
  const docs = times(12, (n) => ({
    _id: `p${n % 2}:${padded(n)}`,
    kind: n < 4 ? 'low' : `high${n % 2}`,
    n,
  }));
  const db = await server.createDatabase({ partitioned: true, q: 1 }, docs);
  await server.save(db, [{ _id: '_design/d', indexes: { s: { index, analyzer: 'keyword' } } }]);
  const search = (more) =>
    server.post(`${db}/_partition/p0/_design/d/_search/s`, { q: '*:*', ...more });
  const { counts, ranges } = await search({
    counts: ['kind'],
    ranges: { n: { small: '[0 TO 5]' } },
  });
  assert.deepEqual([counts, ranges], [{ kind: { low: 2, high0: 4 } }, { n: { small: 3 } }]);
  assert.equal((await search({ drilldown: ['kind', 'low'] })).total_rows, 2);
  const { groups } = await search({ group_field: 'kind' });
  assert.deepEqual(
    groups.map((group) => [group.by, group.total_rows]),
    [
      ['low', 2],
      ['high0', 4],
    ],
  );
});
