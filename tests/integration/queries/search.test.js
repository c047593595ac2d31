import assert from 'node:assert/strict';
import { test } from 'node:test';
import { BasicAuthenticator, CloudantV1, PagerType, Pagination } from '@ibm-cloud/cloudant';
import { ADMIN, assertError, idsOf, padded, serverForFile, times } from '../support/index.js';

const server = await serverForFile();
const cloudant = new CloudantV1({
  authenticator: new BasicAuthenticator({ username: ADMIN.user, password: ADMIN.password }),
  serviceUrl: server.url,
});

const BOOKS = [
  { _id: 'sea:1', title: 'The Whale', genre: 'Novel', year: 1851, lent: false },
  {
    _id: 'sea:2',
    title: 'Whales & <b>whaling</b> ships',
    genre: 'History',
    year: 1920,
    lent: true,
  },
  { _id: 'sea:3', title: 'Sailing alone', genre: 'History', year: 1900, lent: false },
  { _id: 'seal:1', title: 'A whale ashore', genre: 'Novel', year: 1999, lent: false },
  { _id: 'east:1', title: '東京の大学で鯨を研究する', genre: 'Science', year: 2010, lent: false },
];
const BOOK_INDEX = {
  analyzer: { name: 'perfield', default: 'english', fields: { genre: 'keyword' } },
  index: `function (doc) {
    index('default', doc.title);
    index('title', doc.title, { store: true });
    index('genre', doc.genre, { store: true, facet: true });
    index('year', doc.year, { store: true, facet: true });
    index('lent', doc.lent);
  }`,
};

/** A database with the index `i` in both scopes, and the paths that search it. */
async function searchable(index, docs) {
  const db = await server.createDatabase({ partitioned: true }, [
    { _id: '_design/local', indexes: { i: index } },
    { _id: '_design/global', options: { partitioned: false }, indexes: { i: index } },
    ...docs,
  ]);
  const within = (partition) => `${db}/_partition/${partition}/_design/local/_search/i`;
  return { db, global: `${db}/_design/global/_search/i`, within };
}

const books = await searchable(BOOK_INDEX, BOOKS);
const sdk = { db: books.db.slice(1), ddoc: 'global', index: 'i' };
const found = async (path, q, options) => idsOf(await server.get(path, { q, ...options }));

test('the server announces search', async () => {
  assert.ok((await server.get('/')).features.includes('search'));
});

test('the SDK searches globally, with documents, fields and facets', async () => {
  const { result } = await cloudant.postSearch({
    ...sdk,
    query: 'whale',
    sort: ['-year<number>'],
    limit: 2,
    includeDocs: true,
    includeFields: ['genre'],
    counts: ['genre'],
    ranges: { year: { old: '[0 TO 1920}', new: '[1920 TO Infinity]' } },
  });
  assert.equal(result.totalRows, 3);
  assert.deepEqual(idsOf(result), ['seal:1', 'sea:2']);
  assert.deepEqual(result.rows[0].fields, { genre: 'Novel' });
  assert.equal(result.rows[0].doc.title, 'A whale ashore');
  assert.deepEqual(result.counts, { genre: { History: 1, Novel: 2 } });
  assert.deepEqual(result.ranges, { year: { old: 1, new: 2 } });
});

test('the SDK groups and drills down', async () => {
  const { result } = await cloudant.postSearch({
    ...sdk,
    query: '*:*',
    drilldown: [['genre', 'Novel', 'History']],
    groupField: 'genre',
    groupSort: ['year'],
    sort: ['-year'],
  });
  assert.deepEqual(
    result.groups.map((group) => [group.by, group.totalRows, idsOf(group)]),
    [
      ['Novel', 2, ['seal:1', 'sea:1']],
      ['History', 2, ['sea:2', 'sea:3']],
    ],
  );
  const none = await server.get(books.global, { q: 'nothing', group_field: 'genre' });
  assert.deepEqual(none, { total_rows: 0, rows: [], groups: [] });
});

test('the SDK pages through a partition', async () => {
  const pagination = Pagination.newPagination(cloudant, PagerType.POST_PARTITION_SEARCH, {
    ...sdk,
    ddoc: 'local',
    partitionKey: 'sea',
    query: '*:*',
    limit: 2,
  });
  const pages = [];
  for await (const page of pagination.pages()) pages.push(page.map((row) => row.id));
  assert.deepEqual(pages, [['sea:1', 'sea:2'], ['sea:3']]);
});

test('the SDK reads highlights, in which the text of documents stays text', async () => {
  const { result } = await cloudant.postSearch({
    ...sdk,
    query: 'title:whale AND lent:true',
    highlightFields: ['title', 'genre'],
  });
  assert.deepEqual(result.rows[0].highlights, {
    title: ['<em>Whales</em> &amp; &lt;b&gt;<em>whaling</em>&lt;/b&gt; ships'],
    genre: [],
  });
});

test('highlight tags in a query string may be plain text or JSON', async () => {
  for (const tag of ['**', '"**"']) {
    const { rows } = await server.get(books.global, {
      q: 'title:sail',
      highlight_fields: ['title'],
      highlight_pre_tag: tag,
      highlight_post_tag: tag,
    });
    assert.deepEqual(rows[0].highlights.title, ['**Sailing** alone']);
  }
});

test('the SDK analyzes text and reads an index’s info', async () => {
  const analyze = async (analyzer, text) =>
    (await cloudant.postSearchAnalyze({ analyzer, text })).result.tokens;
  const address = 'ablanks@renovations.com';
  assert.deepEqual(await analyze('keyword', address), [address]);
  assert.deepEqual(await analyze('standard', address), ['ablanks', 'renovations.com']);
  assert.deepEqual(await analyze('japanese', '東京の大学'), ['東京', '大学']);

  await found(books.global, '*:*');
  const { result } = await cloudant.getSearchInfo(sdk);
  assert.equal(result.name, '_design/global/i');
  assert.equal(result.searchIndex.docCount, BOOKS.length);
  assert.ok(result.searchIndex.diskSize > 0);
  assert.ok(result.searchIndex.committedSeq >= BOOKS.length);
  assert.match(result.searchIndex.signature, /^[0-9a-f]+$/);

  for (const partition of ['sea', 'seal', 'east']) await found(books.within(partition), '*:*');
  const local = await server.get(`${books.db}/_design/local/_search_info/i`);
  assert.equal(local.search_index.doc_count, BOOKS.length);
});

test('_search_analyze refuses what it cannot analyze', async () => {
  for (const body of [
    { analyzer: 'klingon', text: 'a' },
    { analyzer: 'standard' },
    { text: 1 },
    [],
  ]) {
    assertError(await server.request('POST', '/_search_analyze', { body }), 400);
  }
});

test('fields keep their types, and Japanese is found by word', async () => {
  assert.deepEqual(await found(books.global, 'year:1900'), ['sea:3']);
  assert.deepEqual(await found(books.global, 'lent:false AND genre:History'), ['sea:3']);
  assert.deepEqual(await found(books.global, 'genre:history'), []);
  assert.deepEqual(await found(books.global, 'History', { default_field: 'genre' }), [
    'sea:2',
    'sea:3',
  ]);
  assert.deepEqual(await found(books.global, '大学'), ['east:1']);
  assert.deepEqual(await found(books.global, '京'), []);
});

test('drilldown may be repeated in a query string', async () => {
  const index = {
    index: 'function (doc) { for (const f of "ab") index(f, doc[f], { facet: true }); }',
  };
  const { global } = await searchable(index, [
    { _id: 'p:1', a: 'The', b: 'x' },
    { _id: 'p:2', a: 'The', b: 'y' },
    { _id: 'p:3', a: 'the', b: 'y' },
  ]);
  const path = `${global}?drilldown=${encodeURIComponent('["a","The"]')}`;
  assert.deepEqual(await found(path, '*:*', { drilldown: ['b', 'y'] }), ['p:2']);
});

test('the last page is followed by an empty one with the same bookmark', async () => {
  const { bookmark } = await server.get(books.global, { q: 'whale' });
  const end = await server.get(books.global, { q: 'whale', bookmark });
  assert.deepEqual(end, { total_rows: 3, bookmark, rows: [] });
});

test('nothing of another partition shows, by count, score or bookmark', async () => {
  const alone = await searchable(BOOK_INDEX, BOOKS.slice(0, 3));
  const query = { q: 'whale ship' };
  assert.deepEqual(
    await server.get(books.within('sea'), query),
    await server.get(alone.within('sea'), query),
  );
  const { bookmark } = await server.get(books.within('east'), { q: '*:*' });
  assert.deepEqual(await found(books.within('seal'), '*:*', { bookmark }), ['seal:1']);
  assert.deepEqual(await found(books.within('none'), '*:*'), []);
});

test('an index is searched only in its own scope', async () => {
  const query = { q: '*:*' };
  for (const path of ['_design/local/_search/i', '_partition/sea/_design/global/_search/i']) {
    assertError(await server.request('GET', `${books.db}/${path}`, { query }), 400);
  }
  for (const path of ['global/_search/x', 'x/_search/i', 'global/_search_info/x']) {
    assertError(await server.request('GET', `${books.db}/_design/${path}`, { query }), 404);
  }
  const { partitioned_indexes } = await server.get(books.db);
  assert.deepEqual([partitioned_indexes.count, partitioned_indexes.indexes.search], [1, 1]);
});

test('searching needs a login', async () => {
  const headers = { authorization: undefined };
  for (const path of [
    books.global,
    books.within('sea'),
    `${books.db}/_design/global/_search_info/i`,
  ]) {
    assertError(await server.request('GET', path, { query: { q: '*:*' }, headers }), 401);
  }
});

test('hits are limited to 200, and to 2,000 in a partition', async () => {
  const { global, within } = await searchable(
    { index: 'function (doc) { index("n", doc.n, { store: true }); }' },
    times(2100, (n) => ({ _id: `p:${padded(n)}`, n })),
  );
  assert.equal((await found(global, '*:*')).length, 25);
  for (const [path, max, setting] of [
    [global, 200, 'dreyfus/max_limit'],
    [within('p'), 2000, 'dreyfus/max_limit_partitions'],
  ]) {
    const expected = times(max, (n) => `p:${padded(2099 - n)}`);
    const options = { sort: '-n', include_docs: true };
    assert.deepEqual(await found(path, 'n:[0 TO *]', { ...options, limit: max }), expected);
    const query = { q: '*:*', limit: max + 1 };
    assertError(await server.request('GET', path, { query }), 400, 'query_parse_error');
    await server.withSetting(setting, max + 1, async () => {
      assert.equal((await server.get(path, query)).rows.length, max + 1);
    });
  }
});

test('a bad search is a 400 that names the cause', async () => {
  const cases = [
    [{ q: undefined }, /'q' or 'query'/],
    [{ q: 'title:(whale' }, /character 13: expected \)/],
    [{ q: `${'('.repeat(40_000)}x${')'.repeat(40_000)}` }, /nest/],
    [{ q: 'x '.repeat(1025) }, /1024 terms/],
    [{ q: 'x'.repeat(1_000_000) }, /100000 bytes/],
    [{ limit: -1 }, /`limit`/],
    [{ limit: 1.5 }, /`limit`/],
    [{ sort: [7] }, /`sort`/],
    [{ sort: 'year<date>' }, /<number> or <string>/],
    [{ sort: '<distance,a,b,0,91,km>' }, /latitude/],
    [{ bookmark: 'g1AAAA' }, /bookmark/],
    [{ group_field: 'genre', bookmark: 'x' }, /bookmark/],
    [{ group_field: 'genre', group_limit: 201 }, /group_limit/],
    [{ counts: 'genre' }, /`counts`/],
    [{ ranges: { year: ['[0 TO 1]'] } }, /`ranges`/],
    [{ ranges: { year: { a: '[a TO b]' } } }, /must be numbers/],
    [{ drilldown: ['genre'] }, /`drilldown`/],
    [{ include_docs: 'yes' }, /`include_docs`/],
    [{ highlight_pre_tag: 'x'.repeat(257) }, /`highlight_pre_tag`/],
    [{ stale: 'maybe' }, /stale/],
  ];
  for (const [options, reason] of cases) {
    const reply = await server.request('POST', books.global, { body: { q: 'x', ...options } });
    assertError(reply, 400);
    assert.match(reply.body.reason, reason);
  }
  for (const query of [
    'q=%FF',
    'q=x&highlight_pre_tag=%FF',
    'q=x&counts=[',
    'q=x&limit=many',
    'q=x&sort=%5B%22a',
  ]) {
    assertError(await server.request('GET', `${books.global}?${query}`), 400);
  }
});

test('a bad index is refused when it is saved', async () => {
  const index = 'function (doc) {}';
  const cases = [
    [{ i: { index, analyzer: 'klingon' } }, 'invalid_design_doc'],
    [{ i: { index: 7 } }, 'invalid_design_doc'],
    [{ i: index }, 'invalid_design_doc'],
    [[], 'invalid_design_doc'],
    [{ i: { index: 'function (doc) {' } }, 'compilation_error'],
  ];
  for (const [indexes, error] of cases) {
    const reply = await server.request('PUT', `${books.db}/_design/bad`, { body: { indexes } });
    assertError(reply, 400, error);
  }
});

test('index() stores, hides, boosts and repeats fields, and a bad call skips its document', async () => {
  const { global } = await searchable(
    { index: 'function (doc) { for (const call of doc.calls) index(...call); }' },
    Object.entries({
      plain: [['t', 'fox']],
      boosted: [['t', 'fox', { boost: 3 }]],
      hidden: [['t', 'fox', { index: false, store: true }]],
      twice: [
        ['t', 'red', { store: true }],
        ['t', 'hen', { store: true }],
      ],
      object: [
        ['t', 'fox'],
        ['u', {}],
      ],
      reserved: [['_t', 'fox']],
      silent: [],
    }).map(([name, calls]) => ({ _id: `p:${name}`, calls })),
  );
  const { rows } = await server.get(global, { q: '*:*' });
  assert.deepEqual(Object.fromEntries(rows.map((row) => [row.id, row.fields])), {
    'p:boosted': {},
    'p:hidden': { t: 'fox' },
    'p:plain': {},
    'p:twice': { t: ['red', 'hen'] },
  });
  assert.deepEqual(await found(global, 't:fox', { sort: '<score>' }), ['p:plain', 'p:boosted']);
  assert.deepEqual(await found(global, 't:(red AND hen)'), ['p:twice']);
  assert.deepEqual(await found(global, 't:"red hen"'), []);
});

test('hits sort by distance', async () => {
  const { global } = await searchable(
    { index: 'function (doc) { index("lon", doc.lon); index("lat", doc.lat); }' },
    [
      { _id: 'p:pole', lon: 0, lat: 90 },
      { _id: 'p:across', lon: -179, lat: 0 },
      { _id: 'p:west', lon: 170, lat: 0 },
    ],
  );
  // A degree of a great circle is 111.195 km, or 69.093 miles.
  for (const [unit, degree] of Object.entries({ km: 111.195, mi: 69.093 })) {
    const sort = `"<distance,lon,lat,179,0,${unit}>"`;
    const { rows } = await server.get(global, { q: '*:*', sort });
    assert.deepEqual(
      rows.map(({ id, order }) => [id, (order[0] / degree).toFixed(2)]),
      [
        ['p:across', '2.00'],
        ['p:west', '9.00'],
        ['p:pole', '90.00'],
      ],
    );
  }
});

test('stale=ok does not wait for the index, and other searches time out waiting', async () => {
  const index = `function (doc) {
    for (const end = Date.now() + doc.delay; Date.now() < end; );
    index('default', 'x');
  }`;
  const { db, within } = await searchable({ index }, [{ _id: 'p:quick', delay: 0 }]);
  assert.deepEqual(await found(within('p'), 'x'), ['p:quick']);
  await server.put(`${db}/p:slow`, { delay: 2000 });
  assert.deepEqual(await found(within('p'), 'x', { stale: 'ok' }), ['p:quick']);
  await server.withSetting('partitions/query_timeout_ms', 50, async () => {
    assertError(await server.request('GET', within('p'), { query: { q: 'x' } }), 500, 'timeout');
  });
  assert.deepEqual(await found(`${db}/_design/global/_search/i`, 'x'), ['p:quick', 'p:slow']);
});
