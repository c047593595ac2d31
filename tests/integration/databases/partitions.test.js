import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertError, designDoc, idsOf, serverForFile, TREES } from '../support/index.js';

const server = await serverForFile();
const OAKS = ['oak:1', 'oak:2', 'oak:3', 'oak:4'];
const SCOPE_SETTING = 'partitions/default_index_scope';

/** One shard, so that the partitions lie side by side, and keys that nearly are `oak`. */
function crowdedDatabase(...more) {
  const neighbours = ['oa', 'oak0', 'oak;', 'oak\u0000', 'oaks', 'Oak'].map((key) => ({
    _id: `${key}:1`,
    k: 'x',
    n: 100,
  }));
  return server.createDatabase({ partitioned: true, q: 1 }, [...TREES, ...neighbours, ...more]);
}

/** The statuses of a partition query and of a global query on a design document's view. */
async function scopeStatuses(db, name) {
  const view = `_design/${name}/_view/v`;
  const replies = await Promise.all(
    [`${db}/_partition/oak/${view}`, `${db}/${view}`].map((path) => server.request('GET', path)),
  );
  return replies.map((reply) => reply.status);
}
const PARTITIONED = [200, 400];
const GLOBAL = [400, 200];

describe('ids', () => {
  test('split at the first colon', async () => {
    const db = await server.createDatabase({ partitioned: true }, [
      { _id: 'a:b:c' },
      { _id: 'a::' },
    ]);
    assert.deepEqual(idsOf(await server.get(`${db}/_partition/a/_all_docs`)), ['a::', 'a:b:c']);
  });

  test('need a partition and a name, by every way of writing', async () => {
    const db = await server.createDatabase({ partitioned: true }, [{ _id: 'oak:1' }]);
    for (const id of ['plain', 'oak:', '_oak:1', 'oak:_1']) {
      assertError(await server.request('PUT', `${db}/${id}`, { body: {} }), 400, 'illegal_docid');
      assertError(await server.request('POST', db, { body: { _id: id } }), 400, 'illegal_docid');
      assertError(
        await server.request('COPY', `${db}/oak:1`, { headers: { destination: id } }),
        400,
        'illegal_docid',
      );
      assertError(
        await server.request('PUT', `${db}/${id}?new_edits=false`, { body: { _rev: '1-a' } }),
        400,
        'illegal_docid',
      );
    }
    assertError(await server.request('POST', db, { body: {} }), 400, 'illegal_docid');
    assertError(await server.request('PUT', `${db}/:1`, { body: {} }), 400, 'illegal_partition');
    assert.equal((await server.get(db)).doc_count, 1);
  });

  test('of design and local documents have no partition, colon or not', async () => {
    const docs = ['_design/a', '_design/oak:1', '_local/a', '_local/oak:1'].map((_id) => ({ _id }));
    const db = await server.createDatabase({ partitioned: true }, docs);
    for (const { _id } of docs) assert.equal((await server.get(`${db}/${_id}`))._id, _id);
    assert.equal((await server.get(`${db}/_partition/oak`)).doc_count, 0);
  });
});

describe('partition routes', () => {
  const routes = (db, key) => [
    ['GET', `${db}/_partition/${key}`],
    ['GET', `${db}/_partition/${key}/_all_docs`],
    ['GET', `${db}/_partition/${key}/_design/d/_view/v`],
    ['POST', `${db}/_partition/${key}/_find`, { body: { selector: {} } }],
    ['POST', `${db}/_partition/${key}/_explain`, { body: { selector: {} } }],
  ];

  test('are a 400 in a non-partitioned database', async () => {
    const db = await server.createDatabase({}, [...TREES, designDoc('d')]);
    for (const route of routes(db, 'oak')) assertError(await server.request(...route), 400);
  });

  test('are a 400 for a key that no partition can have', async () => {
    const db = await crowdedDatabase(designDoc('d'));
    for (const route of [...routes(db, '_oak'), ...routes(db, 'oak:1')])
      assertError(await server.request(...route), 400);
  });

  test('info counts that partition alone, and an unused key is empty', async () => {
    const db = await crowdedDatabase({ _id: 'oak:gone', _deleted: true });
    const { sizes, ...info } = await server.get(`${db}/_partition/oak`);
    assert.deepEqual(
      [info.db_name, info.partition, info.doc_count, info.doc_del_count],
      [db.slice(1), 'oak', 4, 1],
    );
    assert.ok(sizes.active > 0);
    const unused = await server.get(`${db}/_partition/unused`);
    assert.deepEqual(
      [unused.doc_count, unused.doc_del_count, unused.sizes],
      [0, 0, { active: 0, external: 0 }],
    );
  });
});

describe('nothing of another partition shows', () => {
  test('through the range, total or offset of _all_docs', async () => {
    const path = `${await crowdedDatabase()}/_partition/oak/_all_docs`;
    const summary = async (query) => {
      const answer = await server.get(path, query);
      return [answer.total_rows, answer.offset, idsOf(answer)];
    };
    assert.deepEqual(await summary({}), [4, 0, OAKS]);
    assert.deepEqual(await summary({ start_key: 'a', end_key: 'z' }), [4, 0, OAKS]);
    assert.deepEqual(await summary({ start_key: 'oak:3' }), [4, 2, ['oak:3', 'oak:4']]);
    assert.deepEqual(await summary({ start_key: 'z', descending: true, skip: 3 }), [
      4,
      3,
      ['oak:1'],
    ]);
    assert.deepEqual(await summary({ start_key: 'oaks' }), [4, 4, []]);
    assert.deepEqual(await summary({ key: 'elm:1' }), [4, 0, []]);
  });

  test('through the rows, keys, total, offset or reduction of a view', async () => {
    const path = `${await crowdedDatabase(designDoc('d', { reduce: '_sum' }))}/_partition/oak/_design/d/_view/v`;
    const answer = await server.get(path, { reduce: false, start_key: 'y' });
    assert.deepEqual([answer.total_rows, answer.offset, idsOf(answer)], [4, 2, ['oak:3', 'oak:4']]);
    assert.deepEqual(
      idsOf(await server.get(path, { reduce: false, descending: true })),
      [...OAKS].reverse(),
    );
    assert.deepEqual(idsOf(await server.post(path, { reduce: false, keys: ['x'] })), [
      'oak:1',
      'oak:2',
    ]);
    assert.deepEqual((await server.get(path)).rows, [{ key: null, value: 10 }]);
  });

  test('through linked documents', async () => {
    const map = 'function (doc) { (doc.links || []).forEach((id, n) => emit(n, {_id: id})); }';
    const db = await crowdedDatabase(designDoc('d', { map }), {
      _id: 'oak:links',
      links: ['oak:2', 'elm:1', '_design/d'],
    });
    const { rows } = await server.get(`${db}/_partition/oak/_design/d/_view/v`, {
      include_docs: true,
    });
    assert.deepEqual(
      rows.map((row) => row.doc && row.doc._id),
      ['oak:2', null, null],
    );
  });

  test('through _find, by scan, by id or by index', async () => {
    const db = await crowdedDatabase();
    const find = async (selector) =>
      idsOf(await server.post(`${db}/_partition/oak/_find`, { selector }));
    assert.deepEqual(await find({ k: 'x' }), ['oak:1', 'oak:2']);
    assert.deepEqual(await find({ _id: { $in: ['elm:1', 'oak:3'] } }), ['oak:3']);
    assert.deepEqual(await find({ _id: { $gt: null } }), OAKS);
    await server.post(`${db}/_index`, { index: { fields: ['k'] }, name: 'by-k' });
    assert.equal(
      (await server.post(`${db}/_partition/oak/_explain`, { selector: { k: 'x' } })).index.name,
      'by-k',
    );
    assert.deepEqual(await find({ k: 'x' }), ['oak:1', 'oak:2']);
  });
});

describe("an index's scope", () => {
  test('is its options.partitioned, or else that of its database', async () => {
    const db = await crowdedDatabase(
      designDoc('yes', { partitioned: true }),
      designDoc('no', { partitioned: false }),
      designDoc('unsaid'),
    );
    assert.deepEqual(await scopeStatuses(db, 'yes'), PARTITIONED);
    assert.deepEqual(await scopeStatuses(db, 'no'), GLOBAL);
    assert.deepEqual(await scopeStatuses(db, 'unsaid'), PARTITIONED);
  });

  test('decides which _find may use a Mango index', async () => {
    const db = await crowdedDatabase();
    await server.post(`${db}/_index`, { index: { fields: ['n'] }, ddoc: 'local', name: 'local' });
    await server.post(`${db}/_index`, {
      index: { fields: ['n'] },
      ddoc: 'global',
      name: 'global',
      partitioned: false,
    });
    const selector = { n: { $gt: 3, $lt: 50 } };
    for (const [scope, name, ids] of [
      [`${db}/_partition/oak`, 'local', ['oak:4']],
      [db, 'global', ['oak:4', 'elm:1']],
    ]) {
      assert.equal((await server.post(`${scope}/_explain`, { selector })).index.name, name);
      assert.deepEqual(idsOf(await server.post(`${scope}/_find`, { selector })), ids);
    }
    assertError(
      await server.request('POST', `${db}/_partition/oak/_find`, {
        body: { selector, use_index: 'global' },
      }),
      400,
    );
    assertError(
      await server.request('POST', `${db}/_find`, { body: { selector, use_index: 'local' } }),
      400,
    );
  });

  test('cannot be partitioned in a non-partitioned database', async () => {
    const db = await server.createDatabase();
    assertError(
      await server.request('POST', db, { body: designDoc('d', { partitioned: true }) }),
      400,
      'invalid_design_doc',
    );
    assertError(
      await server.request('POST', `${db}/_index`, {
        body: { index: { fields: ['n'] }, partitioned: true },
      }),
      400,
    );
    assert.equal((await server.get(db)).doc_count, 0);
  });

  test('defaults to global in databases created while the setting says so, for good', async () => {
    const earlier = await crowdedDatabase();
    const during = await server.withSetting(SCOPE_SETTING, 'global', async () => {
      await server.save(earlier, [designDoc('unsaid')]);
      return crowdedDatabase(designDoc('yes', { partitioned: true }));
    });
    await server.restart();
    await server.save(during, [designDoc('unsaid')]);
    assert.deepEqual(await scopeStatuses(earlier, 'unsaid'), PARTITIONED);
    assert.deepEqual(await scopeStatuses(during, 'unsaid'), GLOBAL);
    assert.deepEqual(await scopeStatuses(during, 'yes'), PARTITIONED);
  });

  test('cannot be changed by an edit, and the refusal says to create a new one', async () => {
    for (const [from, to] of [
      [true, false],
      [false, true],
      [undefined, false],
      [false, undefined],
    ]) {
      const db = await crowdedDatabase();
      const { rev } = await server.post(db, designDoc('d', { partitioned: from }));
      const reply = await server.request('POST', db, {
        body: { ...designDoc('d', { partitioned: to }), _rev: rev },
      });
      assertError(reply, 400, 'invalid_design_doc');
      assert.match(reply.body.reason, /create a new/i);
      assert.deepEqual(await scopeStatuses(db, 'd'), from === false ? GLOBAL : PARTITIONED);
    }
  });

  test('may be spelled out by an edit, or changed after a deletion', async () => {
    const db = await crowdedDatabase();
    const first = await server.post(db, designDoc('d'));
    const second = await server.post(db, {
      ...designDoc('d', { partitioned: true }),
      _rev: first.rev,
    });
    await server.delete(`${db}/_design/d`, { rev: second.rev });
    await server.post(db, designDoc('d', { partitioned: false }));
    assert.deepEqual(await scopeStatuses(db, 'd'), GLOBAL);
  });
});

test("a database's info counts its partitioned indexes, Mango's among the views", async () => {
  const twoViews = designDoc('two');
  twoViews.views.w = { map: 'function (doc) { emit(doc.n); }' };
  const db = await crowdedDatabase(twoViews, designDoc('global', { partitioned: false }));
  await server.post(`${db}/_index`, { index: { fields: ['n'] } });
  const { count, indexes, limit } = (await server.get(db)).partitioned_indexes;
  assert.deepEqual([count, indexes.view, indexes.search ?? 0, limit], [3, 3, 0, 10]);
  assert.equal((await server.get(await server.createDatabase())).partitioned_indexes, undefined);
});
