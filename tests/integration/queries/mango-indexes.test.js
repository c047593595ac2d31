import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  assertError,
  differentialForFile,
  idsOf,
  NEEDS_COUCHDB,
  serverForFile,
  times,
  TREES,
} from '../support/index.js';

const server = await serverForFile();
const both = differentialForFile(server);

const namesIn = async (db) => (await server.get(`${db}/_index`)).indexes.map(({ name }) => name);

describe('JSON indexes', () => {
  test('are created once, however often the request is repeated', async () => {
    const db = await server.createDatabase();
    const create = () => server.post(`${db}/_index`, { index: { fields: ['n'] } });
    const results = await Promise.all(times(6, create));
    assert.equal(results.filter(({ result }) => result === 'created').length, 1);
    assert.deepEqual(await namesIn(db), ['_all_docs', results[0].name]);
  });

  test('all arrive when they race into one design document', async () => {
    const db = await server.createDatabase();
    const names = times(8, (n) => `f${n}`);
    const create = (name) =>
      server.post(`${db}/_index`, { index: { fields: [name] }, ddoc: 'shared', name });
    await Promise.all(names.map(create));
    assert.deepEqual(await namesIn(db), ['_all_docs', ...names]);
  });

  test('take their design document along when the last is deleted', async () => {
    const db = await server.createDatabase();
    for (const name of ['a', 'b']) {
      await server.post(`${db}/_index`, { index: { fields: [name] }, ddoc: 'd', name });
    }
    await server.delete(`${db}/_index/_design/d/json/a`);
    assert.deepEqual(Object.keys((await server.get(`${db}/_design/d`)).views), ['b']);
    await server.delete(`${db}/_index/_design%2Fd/json/b`);
    assertError(await server.request('GET', `${db}/_design/d`), 404);
  });

  test('are listed by pages', async () => {
    const db = await server.createDatabase();
    for (const name of ['c', 'a', 'b']) {
      await server.post(`${db}/_index`, { index: { fields: [name] }, ddoc: name, name });
    }
    const page = await server.get(`${db}/_index?limit=2;skip=1`);
    assert.deepEqual([page.total_rows, page.indexes.map(({ name }) => name)], [4, ['a', 'b']]);
    assertError(await server.request('GET', `${db}/_index?skip=some`), 400);
  });

  test('can be read as views', async () => {
    const db = await server.createDatabase({}, TREES);
    await server.post(`${db}/_index`, { index: { fields: ['k', 'n'] }, ddoc: 'd', name: 'v' });
    const query = { reduce: false, start_key: ['x', 2], end_key: ['y', 3] };
    const rows = await server.get(`${db}/_design/d/_view/v`, query);
    assert.deepEqual(idsOf(rows), ['oak:2', 'elm:1', 'oak:3']);
  });

  test('are managed as in CouchDB', NEEDS_COUCHDB, async () => {
    const db = await both.createDatabase({ partitioned: true }, [{ _id: '_design/js' }, ...TREES]);
    const create = (body) => ['POST', `${db}/_index`, { body }];
    const index = { fields: ['n'] };
    const partial = { fields: [{ k: 'desc' }], partial_filter_selector: { n: 1, o: { x: 2 } } };
    await both.sameForAll([
      create({ index, ddoc: 'p', name: 'n' }),
      create({ index, ddoc: '_design/p', name: 'n', w: 1 }),
      create({ index: partial, ddoc: 'p', name: 'k' }),
      create({ index, ddoc: 'g', name: 'n', partitioned: false }),
      create({ index, ddoc: 'g', name: 'other scope' }),
      create({ index, ddoc: 'js', name: 'other language' }),
      ...[{}, { index: 1 }, { index: {} }, { index, type: 'geo' }, { index, name: '' }].map(create),
      ...[{ fields: 'n' }, { fields: [1] }, { ...index, x: 1 }].map((bad) =>
        create({ index: bad }),
      ),
      ['GET', `${db}/_design/p`],
      ['GET', `${db}/_design/g`],
      ['GET', `${db}/_index`],
      ['GET', `${db}/_index?skip=1&limit=2`],
      ['DELETE', `${db}/_index/p/json/missing`],
      ['DELETE', `${db}/_index/p/text/k`],
      ['DELETE', `${db}/_index/p/json/k`],
      ['POST', `${db}/_index/_bulk_delete`, { body: { docids: ['g', '_design/js'] } }],
      ['POST', `${db}/_index/_bulk_delete`, { body: { docids: 'g' } }],
      ['GET', `${db}/_index`],
    ]);
  });
});

describe('text indexes', () => {
  const FILMS = [
    { _id: 'uk:1', title: 'The Third Man', year: 1949, cast: ['Orson Welles'] },
    { _id: 'uk:2', title: 'A Man for All Seasons', year: 1966, cast: ['Paul Scofield'] },
    { _id: 'us:1', title: 'Citizen Kane', year: 1941, cast: ['Orson Welles', 'Joseph Cotten'] },
    { _id: 'us:2', title: 'Rain Man', year: 1988 },
  ];

  async function films(index = {}, options = {}) {
    const db = await server.createDatabase({ partitioned: true }, FILMS);
    await server.post(`${db}/_index`, { type: 'text', index, partitioned: false, ...options });
    return db;
  }

  const find = async (path, selector, options) =>
    idsOf(await server.post(`${path}/_find`, { selector, ...options }));
  const byYear = { sort: ['year:number'] };

  test('$text finds any of its words in any string, the best match first', async () => {
    const db = await films();
    assert.deepEqual(await find(db, { $text: 'WELLES' }, byYear), ['us:1', 'uk:1']);
    assert.equal((await find(db, { $text: 'third man' }))[0], 'uk:1');
    assert.deepEqual(await find(db, { $text: 'man', year: { $gt: 1970 } }), ['us:2']);
  });

  test('$text is exact under $or and $not', async () => {
    const db = await films();
    const either = { $or: [{ $text: 'kane' }, { year: { $mod: [4, 0] } }] };
    assert.deepEqual(await find(db, either, byYear), ['us:1', 'us:2']);
    assert.deepEqual(await find(db, { $not: { $text: 'man' } }), ['us:1']);
    const notBoth = { $not: { $text: 'welles', year: { $mod: [3, 0] } } };
    assert.deepEqual(await find(db, notBoth, byYear), ['uk:1', 'uk:2', 'us:2']);
  });

  test('a partitioned one serves its partition alone', async () => {
    const db = await films({}, { partitioned: true });
    assert.deepEqual(await find(`${db}/_partition/us`, { $text: 'man' }), ['us:2']);
    const global = await server.request('POST', `${db}/_find`, {
      body: { selector: { $text: 'a' } },
    });
    assertError(global, 400, 'no_usable_index');
    assert.deepEqual((await server.get(db)).partitioned_indexes.indexes, { view: 0, search: 1 });
  });

  test('a list of fields and an analyzer decide what $text reads', async () => {
    const db = await films({
      fields: [{ name: 'title', type: 'string' }],
      default_field: { analyzer: 'english' },
    });
    assert.deepEqual(await find(db, { $text: 'season' }), ['uk:2']);
    assert.deepEqual(await find(db, { $text: 'welles' }), []);
    assert.deepEqual(await find(db, { $text: 'man', year: 1949 }), ['uk:1']);
  });

  test('conditions on any field read only their matches', async () => {
    const db = await films();
    const selector = { cast: { $in: ['Joseph Cotten'] }, title: { $gte: 'c' } };
    const answer = await server.post(`${db}/_find`, { selector, execution_stats: true });
    assert.deepEqual([idsOf(answer), answer.execution_stats.total_docs_examined], [['us:1'], 1]);
  });

  test('a document with too many values for keys is still found by any of them', async () => {
    const db = await films();
    await server.save(db, [{ _id: 'us:big', frames: times(200_000, (n) => n), title: 'Empire' }]);
    const fields = ['_id'];
    assert.deepEqual(await find(db, { frames: { $in: [199_999] } }, { fields }), ['us:big']);
    assert.deepEqual(await find(db, { $text: 'empire', title: 'Empire' }, { fields }), ['us:big']);
    assert.deepEqual(await find(db, { $text: 'kane', year: { $gt: 0 } }), ['us:1']);
  });

  test('a malformed definition is a 400', async () => {
    const db = await server.createDatabase();
    for (const index of [
      { fields: ['title'] },
      { fields: [{ name: 'title', type: 'date' }] },
      { default_analyzer: 'klingon' },
      { default_field: { analyzer: 'klingon' } },
      { index_array_lengths: 1 },
    ]) {
      const body = { type: 'text', index };
      assertError(await server.request('POST', `${db}/_index`, { body }), 400);
    }
    assert.deepEqual(await namesIn(db), ['_all_docs']);
  });
});
