import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertError, serverForFile, times } from '../support/index.js';

const server = await serverForFile();

const BOOKS = [
  { _id: 'a:1', title: 'Old Oaks', shelf: 'Top Left', price: 5, tags: ['x', 'y'] },
  { _id: 'a:2', title: 'Young oaks of Öland', shelf: 'Top Left', price: 20, tags: ['x'] },
  { _id: 'b:3', title: 'Elms', shelf: 'Low', price: 10, tags: [] },
  { _id: 'b:4', title: 'Mistyped oaks', shelf: 'Low', price: 'free', tags: [] },
];
const INDEX = {
  default_analyzer: 'simple_asciifolding',
  field_analyzers: { shelf: 'keyword', tag: 'keyword' },
  index: `function (doc) {
    index('text', 'default', doc.title);
    index('string', 'shelf', doc.shelf);
    index('double', 'price', doc.price, { store: true });
    index('stored', 'note', 'kept');
    doc.tags.forEach(function (tag) { index('string', 'tag', tag, { store: true }); });
  }`,
};
const db = await server.createDatabase({ q: 4 }, [
  ...BOOKS,
  { _id: '_design/d', nouveau: { i: INDEX } },
]);
const PATH = '/_design/d/_nouveau/i';
const idsIn = ({ hits }) => hits.map(({ id }) => id);
const find = async (q, sort = 'price') => idsIn(await server.post(db + PATH, { q, sort }));

test('each type of field is searched as Nouveau has it', async () => {
  assert.deepEqual(await find('OAKS'), ['a:1', 'a:2']);
  assert.deepEqual(await find('oland'), ['a:2']);
  assert.deepEqual(await find('Öla*'), ['a:2']);
  assert.deepEqual(await find('shelf:"Top Left"', '-price'), ['a:2', 'a:1']);
  assert.deepEqual(await find('shelf:Top'), []);
  assert.deepEqual(await find('price:[5 TO 10]'), ['a:1', 'b:3']);
  assert.deepEqual(await find('note:kept'), []);
});

test('an answer has typed orders, stored fields, documents and facets', async () => {
  const ranges = {
    price: [
      { label: 'cheap', max: 10, max_inclusive: false },
      { label: 'dear', min: 10 },
    ],
  };
  const query = {
    q: '*:*',
    sort: ['price'],
    limit: 1,
    include_docs: true,
    counts: ['shelf'],
    top_n: 1,
    ranges,
  };
  const { bookmark, ...answer } = await server.get(db + PATH, query);
  assert.deepEqual(answer, {
    total_hits: 3,
    total_hits_relation: 'EQUAL_TO',
    counts: { shelf: { 'Top Left': 2 } },
    ranges: { price: { cheap: 1, dear: 2 } },
    hits: [
      {
        id: 'a:1',
        order: [
          { '@type': 'double', value: 5 },
          { '@type': 'string', value: 'a:1' },
        ],
        fields: { note: 'kept', price: 5, tag: ['x', 'y'] },
        doc: await server.get(`${db}/a:1`),
      },
    ],
  });
  assert.deepEqual(idsIn(await server.post(db + PATH, { q: '*:*', sort: 'price', bookmark })), [
    'b:3',
    'a:2',
  ]);
  const scored = await server.post(db + PATH, { q: 'elms', bookmark: null });
  assert.equal(scored.hits[0].order[0]['@type'], 'float');
  assertError(
    await server.request('POST', db + PATH, { body: { q: '*:*', ranges: { price: [{}] } } }),
    400,
  );
});

test('a partition is searched alone', async () => {
  const parted = await server.createDatabase({ partitioned: true }, [
    ...BOOKS,
    { _id: '_design/d', nouveau: { i: INDEX } },
  ]);
  assert.deepEqual(idsIn(await server.get(`${parted}/_partition/b${PATH}`, { q: '*:*' })), ['b:3']);
  assertError(await server.request('GET', `${parted}${PATH}?q=*:*`), 400);
});

test('an index of `indexes` may have the same name, and each has its own info', async () => {
  const indexes = { i: { index: 'function (doc) { index("default", doc.title); }' } };
  const both = await server.createDatabase({}, [
    ...BOOKS,
    { _id: '_design/d', nouveau: { i: INDEX }, indexes },
  ]);
  assert.equal((await server.get(both + PATH, { q: 'oaks' })).total_hits, 2);
  assert.equal((await server.get(`${both}/_design/d/_search/i`, { q: 'oaks' })).total_rows, 3);
  const info = (await server.get(`${both}/_design/d/_nouveau_info/i`)).search_index;
  assert.deepEqual([info.num_docs, info.failed_docs, info.last_error.id], [3, 1, 'b:4']);
  const { disk_size } = (await server.get(`${both}/_design/d/_search_info/i`)).search_index;
  assert.ok(disk_size > 0);
  assert.deepEqual(await server.get(`${both}/_design/d/_search_disk_size/i`), {
    name: '_design/d/i',
    search_index: { disk_size },
  });
  assert.deepEqual(await server.post(`${both}/_nouveau_cleanup`, {}), { ok: true });
});

test('a thousand terms and a limit of 200,000 are answered, as cht-core asks', async () => {
  const docs = times(1200, (n) => ({
    _id: `d${n}`,
    title: '',
    shelf: `k-${n % 600}`,
    price: n,
    tags: [],
  }));
  const large = await server.createDatabase({}, [
    ...docs,
    { _id: '_design/d', nouveau: { i: INDEX } },
  ]);
  const q = `shelf:(${times(1000, (n) => `k-${n}`).join(' OR ')})`;
  assert.equal((await server.post(large + PATH, { q, limit: 200_000 })).hits.length, 1200);
});

test('simple_asciifolding spells letters in ASCII', async () => {
  const body = { analyzer: 'simple_asciifolding', text: 'Große Æble2Łódź мир' };
  assert.deepEqual((await server.post('/_nouveau_analyze', body)).tokens, [
    'grosse',
    'aeble',
    'lodz',
    'мир',
  ]);
});
