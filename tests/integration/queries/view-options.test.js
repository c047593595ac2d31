import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertError,
  designDoc,
  differentialForFile,
  idsOf,
  NEEDS_COUCHDB,
  replicated,
  revOf,
  serverForFile,
  TREES,
} from '../support/index.js';

const server = await serverForFile();
const both = differentialForFile(server);

const keysOf = ({ rows }) => rows.map((row) => row.key);
const keyed = (keys) => keys.map((k, n) => ({ _id: `d${n}`, k, n }));
const withOptions = (options, view) => ({ ...designDoc('d', view), options });

const RAW_ORDER = [
  -1,
  2,
  10,
  false,
  null,
  true,
  { a: 1 },
  [],
  ['B'],
  ['a'],
  '',
  'B',
  'Z',
  'a',
  'é',
];

const CONFLICTED = {
  new_edits: false,
  docs: [
    replicated('a', 'ab', { k: 1, n: 'loser' }),
    replicated('a', 'ac', { k: 1, n: 'winner' }),
    replicated('a', 'ad', { _deleted: true }),
    replicated('gone', 'ab', { _deleted: true }),
  ],
};

/** Values that link to another document, to a revision, to nothing, and one that is no link. */
const LINKS = [
  { _id: 'a' },
  { _id: 'a', _rev: revOf('ab') },
  { _id: 'absent' },
  { _id: 'gone' },
  { _id: 7 },
  ['a'],
];
const linkingDocs = () => [
  ...LINKS.map((n, k) => ({ _id: `link${k}`, k: 10 + k, n })),
  designDoc('d'),
];

/** CouchDB reads the collation from here, and not from the design document's options. */
function rawView(view) {
  const design = designDoc('d', view);
  design.views.v.options = { collation: 'raw' };
  return design;
}

test('collation raw, on a view or its design document, orders keys by type and bytes', async () => {
  const reduce = '_count';
  for (const design of [rawView({ reduce }), withOptions({ collation: 'raw' }, { reduce })]) {
    const db = await server.createDatabase({}, [...keyed([...RAW_ORDER].reverse()), design]);
    const view = `${db}/_design/d/_view/v`;
    assert.deepEqual(keysOf(await server.get(view, { reduce: false })), RAW_ORDER);
    assert.deepEqual(keysOf(await server.get(view, { group_level: 1 })), RAW_ORDER);
    assert.equal((await server.get(view, { start_key: 'B', end_key: 'a' })).rows[0].value, 3);
  }
});

test('strings that collate alike are one key', async () => {
  const docs = [...keyed(['\u00e9', 'e\u0301', 'e']), designDoc('d', { reduce: '_count' })];
  const view = `${await server.createDatabase({}, docs)}/_design/d/_view/v`;
  assert.deepEqual(idsOf(await server.get(view, { key: '\u00e9', reduce: false })), ['d0', 'd1']);
  const { rows } = await server.get(view, { group: true });
  assert.deepEqual(
    rows.map((row) => row.value),
    [1, 2],
  );
});

test('a view sees design documents only with include_design, and never local ones', async () => {
  const map = 'function (doc) { emit(doc._id); }';
  const db = await server.createDatabase({}, [
    { _id: 'a' },
    withOptions({ include_design: true }, { map }),
    designDoc('plain', { map }),
  ]);
  await server.put(`${db}/_local/l`, {});
  assert.deepEqual(idsOf(await server.get(`${db}/_design/plain/_view/v`)), ['a']);
  assert.deepEqual(idsOf(await server.get(`${db}/_design/d/_view/v`)), [
    '_design/d',
    '_design/plain',
    'a',
  ]);
});

test('local_seq gives each document the place of its last change', async () => {
  const map = 'function (doc) { if (doc._local_seq) emit(doc._local_seq); }';
  const db = await server.createDatabase({}, [
    withOptions({ local_seq: true }, { map }),
    designDoc('plain', { map }),
  ]);
  const first = await server.put(`${db}/c`, {});
  for (const id of ['b', 'a']) await server.put(`${db}/${id}`, {});
  assert.deepEqual(idsOf(await server.get(`${db}/_design/d/_view/v`)), ['c', 'b', 'a']);
  await server.put(`${db}/c`, { _rev: first.rev });
  assert.deepEqual(idsOf(await server.get(`${db}/_design/d/_view/v`)), ['b', 'a', 'c']);
  assert.equal((await server.get(`${db}/_design/plain/_view/v`)).total_rows, 0);
});

test('a map function sees the winner and its conflicts, until they are resolved', async () => {
  const map = 'function (doc) { emit(doc.n, doc._conflicts); }';
  const db = await server.createDatabase({}, [designDoc('d', { map })]);
  await server.post(`${db}/_bulk_docs`, CONFLICTED);
  const rows = async (query) => (await server.get(`${db}/_design/d/_view/v`, query)).rows;
  assert.deepEqual(await rows(), [{ id: 'a', key: 'winner', value: [revOf('ab')] }]);
  assert.deepEqual((await rows({ include_docs: true, conflicts: true }))[0].doc._conflicts, [
    revOf('ab'),
  ]);
  await server.delete(`${db}/a`, { rev: revOf('ac') });
  assert.deepEqual(await rows(), [{ id: 'a', key: 'loser', value: null }]);
});

test('include_docs follows links to documents and revisions', async () => {
  const db = await server.createDatabase({}, linkingDocs());
  await server.post(`${db}/_bulk_docs`, CONFLICTED);
  const { rows } = await server.get(`${db}/_design/d/_view/v`, {
    include_docs: true,
    start_key: 10,
  });
  assert.deepEqual(
    rows.map(({ doc }) => doc && doc.n),
    ['winner', 'loser', null, null, null, ['a']],
  );
});

test('queries gives what each would give alone, in both scopes', async () => {
  const db = await server.createDatabase({ partitioned: true }, [
    ...TREES,
    designDoc('global', { reduce: '_sum', partitioned: false }),
    designDoc('local', { reduce: '_sum' }),
  ]);
  const queries = [
    {},
    { group: true, descending: true },
    { reduce: false, keys: ['z', 'x', 'z'], include_docs: true },
    { reduce: false, skip: 1, limit: 2 },
  ];
  for (const view of [
    `${db}/_design/global/_view/v`,
    `${db}/_partition/oak/_design/local/_view/v`,
  ]) {
    const alone = await Promise.all(queries.map((query) => server.post(view, query)));
    assert.deepEqual(await server.post(`${view}/queries`, { queries }), { results: alone });
    assert.deepEqual(await server.post(`${view}/queries`, { queries: [] }), { results: [] });
    for (const body of [{}, { queries: [{}, { limit: -1 }] }, { queries: [7] }]) {
      assertError(await server.request('POST', `${view}/queries`, { body }), 400);
    }
  }
});

test('sorted=false gives the same rows', async () => {
  const view = `${await server.createDatabase({}, [...TREES, designDoc('d')])}/_design/d/_view/v`;
  const unsorted = await server.get(view, { sorted: false, key: 'x' });
  assert.deepEqual(idsOf(unsorted).sort(), ['elm:1', 'oak:1', 'oak:2']);
});

test('update_seq is where a feed goes on from', async () => {
  const db = await server.createDatabase({}, [...TREES, designDoc('d', { reduce: '_count' })]);
  const view = `${db}/_design/d/_view/v`;
  for (const [path, query] of [
    [view, {}],
    [view, { reduce: false }],
    [`${db}/_all_docs`, {}],
  ]) {
    const { update_seq: since } = await server.get(path, { ...query, update_seq: true });
    const { id } = await server.post(db, {});
    assert.deepEqual(idsOf(await server.get(`${db}/_changes`, { since })), [id]);
  }
});

test('design options, links and conflicts answer as in CouchDB', NEEDS_COUCHDB, async () => {
  const view = (db) => `${db}/_design/d/_view/v`;
  const raw = await both.createDatabase({ q: 1 }, [...keyed(RAW_ORDER), rawView()]);
  const designs = await both.createDatabase({ q: 1 }, [
    { _id: 'a' },
    withOptions({ include_design: true }, { map: 'function (doc) { emit(doc._id, doc); }' }),
  ]);
  const links = await both.createDatabase({ q: 1 }, [
    ...linkingDocs(),
    designDoc('whole', { map: 'function (doc) { emit(doc._id, doc); }' }),
  ]);
  await both.same('POST', `${links}/_bulk_docs`, { body: CONFLICTED });
  await both.sameForAll([
    ['GET', view(raw)],
    ['GET', view(raw), { query: { start_key: 'a', end_key: 'B', descending: true } }],
    ['GET', view(designs)],
    ['GET', `${links}/_design/whole/_view/v`],
    ['GET', `${view(links)}?include_docs=true`],
    // CouchDB leaves the conflicts out of linked documents.
    ['GET', `${view(links)}?include_docs=true&conflicts=true&key=1`],
    ['POST', view(links), { body: { keys: [10, 1, 10] }, ignore: ['offset'] }],
    ['GET', `${view(links)}?sorted=false&key=1`],
  ]);
});
