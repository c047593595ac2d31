import { describe, test } from 'node:test';
import {
  designDoc,
  differentialForFile,
  NEEDS_COUCHDB,
  replicated,
  revOf,
  serverForFile,
  TREES,
} from '../support/index.js';

const both = differentialForFile(await serverForFile());

/**
 * One shard: over several, CouchDB's `offset` and the order of its feed depend on which shard
 * answers first.
 */
async function orchard(options, ...more) {
  const db = await both.createDatabase({ q: 1, ...options }, [...TREES, ...more]);
  const docs = [
    replicated('oak:5', 'ab', { k: ['y', 1], n: 5 }),
    replicated('oak:5', 'ac', { k: ['y', 2], n: 6, link: 'oak:1' }),
    replicated('oak:gone', 'ab', { _deleted: true }),
  ];
  await both.same('POST', `${db}/_bulk_docs`, { body: { docs, new_edits: false } });
  return db;
}

/** Each set of options as a query string, and again as a body. */
const byGetAndPost = (path, optionSets, options) =>
  optionSets.flatMap((query) => [
    ['GET', path, { query, ...options }],
    ['POST', path, { body: query, ...options }],
  ]);

const BAD_OPTIONS = [
  'limit=-1',
  'limit=x',
  'skip=-1',
  'skip=x',
  'descending=x',
  'include_docs=x',
  'inclusive_end=x',
  'startkey=unquoted',
  'key={',
  'update=x',
  'stale=x',
  'group_level=x',
  'keys=["a"]&key="a"',
  'keys=["a","b"]&startkey="a"',
];

const ID_OPTIONS = [
  {},
  { limit: 0 },
  { limit: 2, skip: 1 },
  { skip: 100 },
  { descending: true, limit: 3 },
  { include_docs: true },
  { include_docs: true, conflicts: true },
  { key: 'oak:2' },
  { key: 'oak:gone' },
  { startkey: 'oak:2', endkey: 'oak:4' },
  { start_key: 'oak:2', end_key: 'oak:4', inclusive_end: false },
  { start_key: 'oak:4', end_key: 'oak:2', descending: true, inclusive_end: false },
  { start_key: 'oak:zz' },
  { update_seq: true, limit: 1 },
  { keys: [] },
  { keys: ['oak:3', 'oak:absent', 'oak:gone', 'oak:3'] },
  { keys: ['oak:5', 'oak:gone'], include_docs: true, conflicts: true },
  { keys: ['oak:1', 'oak:2', 'oak:3'], descending: true },
  { keys: ['oak:1', 'oak:2', 'oak:3'], skip: 1, limit: 1 },
];

const MAP_OPTIONS = [
  {},
  { limit: 0 },
  { skip: 2, limit: 2 },
  { descending: true },
  { key: 'x' },
  { key: 'absent' },
  { key: ['y', 2], include_docs: true, conflicts: true },
  { start_key: 'y' },
  { start_key: 'x', end_key: 'z', inclusive_end: false },
  { start_key: 'z', end_key: 'x', descending: true, inclusive_end: false },
  { start_key: 'z', end_key: 'x' },
  { startkey: 'x', startkey_docid: 'oak:2' },
  { end_key: 'x', end_key_doc_id: 'oak:1' },
  { start_key: ['y'], end_key: ['y', {}] },
  { update_seq: true, limit: 1 },
  { update: 'false', limit: 1 },
];

const KEYS_OPTIONS = [
  { keys: [] },
  { keys: ['z', 'absent', 'x'] },
  { keys: ['z', 'x'], skip: 1, limit: 1 },
];

const REDUCE_OPTIONS = [
  {},
  { group: true },
  { group: true, descending: true, skip: 1, limit: 2 },
  { group_level: 0 },
  { group_level: 1 },
  { key: 'x' },
  { key: 'absent' },
  { start_key: 'y', end_key: 'z', inclusive_end: false },
  { limit: 0 },
  { reduce: false, limit: 2 },
  { reduce: false, group: true },
  { include_docs: true },
  { keys: ['x', 'z'] },
];

/** In a partition, CouchDB counts the rows of the other partitions too. */
const OWN_COUNTS = { ignore: ['total_rows', 'offset'] };

describe('queries answer as in CouchDB', NEEDS_COUCHDB, () => {
  test('_all_docs', async () => {
    const path = `${await orchard({}, designDoc('d'))}/_all_docs`;
    await both.sameForAll([
      ...byGetAndPost(path, ID_OPTIONS),
      ...BAD_OPTIONS.map((query) => ['GET', `${path}?${query}`]),
      ...[[], { keys: 'a' }, { limit: 'x' }, Buffer.from('{')].map((body) => [
        'POST',
        path,
        { body },
      ]),
      ['POST', `${path}/queries`, { body: { queries: [{ limit: 1 }, { keys: ['oak:2'] }] } }],
    ]);
  });

  test("a partition's _all_docs", async () => {
    const path = `${await orchard({ partitioned: true })}/_partition/oak/_all_docs`;
    await both.sameForAll([
      ...byGetAndPost(path, ID_OPTIONS, OWN_COUNTS),
      ...BAD_OPTIONS.map((query) => ['GET', `${path}?${query}`]),
    ]);
  });

  test('_design_docs', async () => {
    const path = `${await orchard({}, designDoc('a'), designDoc('b'))}/_design_docs`;
    const optionSets = [
      {},
      { include_docs: true },
      { descending: true },
      { start_key: '_design/b' },
      { key: '_design/a' },
      { keys: ['_design/b'] },
    ];
    await both.sameForAll(byGetAndPost(path, optionSets, { ignore: ['offset'] }));
  });

  test('a map view', async () => {
    const linking = designDoc('links', {
      map: 'function (doc) { if (doc.link) { emit(1, {_id: doc.link}); emit(2, {_id: "absent"}); } }',
    });
    const db = await orchard({}, designDoc('d'), linking);
    const path = `${db}/_design/d/_view/v`;
    await both.sameForAll([
      ...byGetAndPost(path, MAP_OPTIONS),
      ...byGetAndPost(path, KEYS_OPTIONS, { ignore: ['offset'] }),
      ...[...BAD_OPTIONS, 'group=true', 'reduce=true'].map((query) => ['GET', `${path}?${query}`]),
      [
        'POST',
        `${path}/queries`,
        { body: { queries: [{ key: 'x' }, { descending: true, limit: 1 }] } },
      ],
      ['GET', `${db}/_design/links/_view/v?include_docs=true`],
      ['GET', `${db}/_design/d/_view/absent`],
      ['GET', `${db}/_design/absent/_view/v`],
    ]);
  });

  for (const reduce of [
    '_count',
    '_sum',
    '_stats',
    'function (keys, values) { return sum(values); }',
  ]) {
    test(`a view reduced by ${reduce}`, async () => {
      const path = `${await orchard({}, designDoc('d', { reduce }))}/_design/d/_view/v`;
      await both.sameForAll(
        byGetAndPost(path, [...REDUCE_OPTIONS, { keys: ['z', 'absent', 'x'], group: true }]),
      );
    });
  }

  test('views of a partitioned database, in both scopes', async () => {
    const db = await orchard(
      { partitioned: true },
      designDoc('map'),
      designDoc('sum', { reduce: '_sum' }),
      designDoc('global', { partitioned: false }),
    );
    await both.sameForAll([
      ...byGetAndPost(`${db}/_partition/oak/_design/map/_view/v`, MAP_OPTIONS, OWN_COUNTS),
      ...byGetAndPost(`${db}/_partition/oak/_design/sum/_view/v`, REDUCE_OPTIONS, OWN_COUNTS),
      ['GET', `${db}/_design/global/_view/v`],
      ['GET', `${db}/_design/map/_view/v`],
      ['GET', `${db}/_partition/oak/_design/global/_view/v`],
    ]);
  });

  test('saving design documents', async () => {
    const db = await both.createDatabase();
    const { map } = designDoc('d').views.v;
    const bodies = [
      {},
      { views: {} },
      { language: 'javascript', views: { v: { map } }, other: [1] },
      { views: { lib: { one: 'exports.one = 1;' }, v: { map } } },
      { views: [] },
      { views: { v: 'text' } },
      { views: { v: {} } },
      { views: { v: { map: 7 } } },
      { views: { v: { map: 'function (doc) {' } } },
      { views: { v: { map, reduce: 7 } } },
      { views: { v: { map, reduce: '_no_such_reducer' } } },
      { views: { v: { map, reduce: 'function (' } } },
      { views: { v: { map } }, options: 7 },
      { views: { v: { map } }, options: { partitioned: true } },
      { views: { v: { map } }, options: { partitioned: false } },
      { language: 7 },
    ];
    await both.sameForAll(
      bodies.flatMap((body, n) => [
        ['PUT', `${db}/_design/d${n}`, { body }],
        ['GET', `${db}/_design/d${n}`],
      ]),
    );
  });

  test('_changes', async () => {
    const db = await both.createDatabase({ q: 1 });
    for (const doc of [...TREES, designDoc('d')]) await both.save(db, [doc]);
    for (const doc of [
      replicated('oak:5', 'ab'),
      replicated('oak:6', 'a'),
      replicated('oak:5', 'ac'),
    ]) {
      await both.same('PUT', `${db}/${doc._id}?new_edits=false`, { body: doc });
    }
    await both.same('DELETE', `${db}/oak:6?rev=${revOf('a')}`);

    const path = `${db}/_changes`;
    const queries = [
      '',
      'feed=normal&since=0',
      'since=now',
      'limit=2',
      'limit=0',

      'style=all_docs',
      'style=main_only',
      'include_docs=true',
      'include_docs=true&conflicts=true',
      'since=nonsense',
      'feed=sideways',
      'filter=_doc_ids',
      'filter=_selector',
    ];
    const filtered = (query, body) => ['POST', `${path}?${query}`, { body }];
    await both.sameForAll([
      ...queries.map((query) => ['GET', `${path}?${query}`]),
      ['POST', path, { body: {} }],
      filtered('filter=_design', {}),
      // CouchDB miscounts `pending` in these two: below zero, and above it at the feed's end.
      ['GET', `${path}?descending=true&limit=3`, { ignore: ['pending'] }],
      [
        'POST',
        `${path}?filter=_doc_ids`,
        { body: { doc_ids: ['oak:6', 'oak:1', 'absent'] }, ignore: ['pending'] },
      ],
      filtered('filter=_doc_ids', { doc_ids: 'oak:1' }),
      filtered('filter=_selector&include_docs=true', { selector: { k: 'x' } }),
      filtered('filter=_selector', { selector: 7 }),
    ]);
  });
});
