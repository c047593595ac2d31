import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  alone,
  assertError,
  designDoc,
  differentialForFile,
  idsOf,
  IN_CLUSTER,
  NEEDS_COUCHDB,
  serverForFile,
  times,
  TREES,
} from '../support/index.js';

const server = await serverForFile();
const both = differentialForFile(server);

/** Its values tell one build from another. */
const STAMPED = 'function (doc) { emit(doc._id, Math.random()); }';

/** It takes `doc.ms` milliseconds. */
const SLOW = 'function (doc) { for (var end = Date.now() + doc.ms; Date.now() < end; ); emit(1); }';

/** Polls until `probe` gives something. */
async function eventually(probe) {
  for (let attempt = 0; attempt < 3000; attempt++) {
    const result = await probe();
    if (result) return result;
    await sleep(20);
  }
  assert.fail(`Never came true: ${probe}`);
}

async function edit(path, change) {
  const doc = await server.get(path);
  change(doc);
  await server.put(path, doc);
}

const infoOf = async (design) => (await server.get(`${design}/_info`)).view_index;

test('an unchanged view is not rebuilt by an edit, a rename, a copy or a restart', async () => {
  const db = await server.createDatabase({}, [...TREES, designDoc('d', { map: STAMPED })]);
  const design = `${db}/_design/d`;
  const built = await server.get(`${design}/_view/v`);

  await edit(design, (doc) => {
    doc.comment = 'edited';
    doc.views.lib = { unused: 'exports.one = 1;' };
    doc.views.other = designDoc('d').views.v;
  });
  assert.deepEqual(await server.get(`${design}/_view/v`), built);

  await edit(design, (doc) => (doc.views = { renamed: doc.views.v }));
  assert.deepEqual(await server.get(`${design}/_view/renamed`), built);

  const copied = await server.request('COPY', design, { headers: { destination: '_design/copy' } });
  assert.equal(copied.status, 201);
  await server.delete(design, { rev: (await server.get(design))._rev });
  await server.post(`${db}/_view_cleanup`, {});
  assert.deepEqual(await server.get(`${db}/_design/copy/_view/renamed`), built);

  // Another copy may lead after a restart, and it has its own stamps.
  if (IN_CLUSTER) return;
  await server.restart();
  assert.deepEqual(await server.get(`${db}/_design/copy/_view/renamed`), built);
});

test('a write maps only its own document again', async () => {
  const db = await server.createDatabase({ q: 1 }, [...TREES, designDoc('d', { map: STAMPED })]);
  const before = await server.get(`${db}/_design/d/_view/v`);
  await edit(`${db}/oak:2`, () => {});
  const { rows } = await server.get(`${db}/_design/d/_view/v`);
  const changed = rows.filter((row, n) => row.value !== before.rows[n].value);
  assert.deepEqual(idsOf({ rows: changed }), ['oak:2']);
});

test('a change to a module, a reducer or an option takes effect', async () => {
  const map = 'function (doc) { emit(doc.k, require("views/lib/m").n); }';
  const db = await server.createDatabase({}, [
    ...TREES,
    { _id: '_design/d', views: { lib: { m: 'exports.n = 1;' }, v: { map, reduce: '_sum' } } },
  ]);
  const design = `${db}/_design/d`;
  for (const [change, value] of [
    [() => {}, 5],
    [(doc) => (doc.views.lib.m = 'exports.n = 2;'), 10],
    [(doc) => (doc.options = { include_design: true }), 12],
    [(doc) => (doc.views.v.reduce = '_top_1'), [2]],
  ]) {
    await edit(design, change);
    assert.deepEqual((await server.get(`${design}/_view/v`)).rows, [{ key: null, value }]);
  }
});

test('an index that no design document defines is erased', async () => {
  const db = await server.createDatabase({}, [...TREES, designDoc('d', { map: STAMPED })]);
  const design = `${db}/_design/d`;
  const built = await server.get(`${design}/_view/v`);
  await eventually(async () => {
    await server.delete(design, { rev: (await server.get(design))._rev });
    const cleanup = await server.request('POST', `${db}/_view_cleanup`, { body: {} });
    assert.deepEqual([cleanup.status, cleanup.body], [202, { ok: true }]);
    assertError(await server.request('GET', `${design}/_view/v`), 404, 'not_found');
    await server.save(db, [designDoc('d', { map: STAMPED })]);
    const { rows } = await server.get(`${design}/_view/v`);
    return rows.every((row, n) => row.value !== built.rows[n].value);
  });
});

test('a build runs without a query, and shows its progress in _active_tasks and _info', async () => {
  const db = await server.createDatabase(
    { q: 1 },
    times(600, () => ({ ms: 5 })),
  );
  await server.save(db, [designDoc('slow', { map: SLOW })]);
  const taskOf = async () =>
    (await server.get('/_active_tasks')).find((task) => task.database.includes(db.slice(1)));
  const taskPast = (done) =>
    eventually(async () => {
      const task = await taskOf();
      return task?.changes_done > done && task;
    });

  const early = await taskPast(0);
  assert.equal(early.type, 'indexer');
  assert.equal(early.design_document, '_design/slow');
  assert.equal(early.total_changes, 601);
  const busy = await infoOf(`${db}/_design/slow`);
  assert.equal(busy.updater_running, true);
  assert.ok(busy.updates_pending.total > 0);
  assert.ok((await taskPast(early.changes_done + 10)).progress > early.progress);

  await eventually(async () => !(await taskOf()));
  assert.equal((await server.get(`${db}/_design/slow/_view/v?update=false`)).total_rows, 600);
  const done = await infoOf(`${db}/_design/slow`);
  assert.deepEqual([done.updater_running, done.updates_pending.total], [false, 0]);
  assert.ok(done.update_seq > busy.update_seq);
  assert.ok(done.sizes.active > busy.sizes.active);
  assert.equal(done.signature, busy.signature);
});

test('update=false and its kin answer from the index as it stands', async () => {
  const db = await server.createDatabase({ q: 1 }, [
    { _id: 'a', ms: 0 },
    designDoc('d', { map: SLOW }),
  ]);
  const view = `${db}/_design/d/_view/v`;
  await server.get(view);
  await server.put(`${db}/b`, { ms: 3000 });
  for (const query of ['update=false', 'update=lazy', 'stale=ok', 'stale=update_after']) {
    const answer = await server.get(`${view}?${query}&update_seq=true`);
    assert.deepEqual(idsOf(answer), ['a']);
    assert.deepEqual(idsOf(await server.get(`${db}/_changes`, { since: answer.update_seq })), [
      'b',
    ]);
  }
  assert.deepEqual(idsOf(await server.get(view)), ['a', 'b']);
});

test(
  'a build that kill -9 cuts short goes on from its checkpoint',
  alone('each copy has its own stamps'),
  async () => {
    const map = SLOW.replace('emit(1)', 'emit(doc._id, Math.random())');
    const docs = times(400, (n) => ({ _id: `d${n}`, ms: 5 }));
    const db = await server.createDatabase({ q: 2 }, [
      ...docs,
      designDoc('d', { map, reduce: '_stats' }),
    ]);
    const view = `${db}/_design/d/_view/v`;
    const partial = await eventually(async () => {
      const { rows } = await server.get(`${view}?reduce=false&update=false`);
      return rows.length > 0 && rows;
    });
    // A synced write makes what precedes it in the log durable.
    await server.put(`${db}/_local/sync`, {});
    await server.restart('SIGKILL');

    const keys = partial.map((row) => row.key);
    assert.deepEqual((await server.post(view, { keys, reduce: false })).rows, partial);
    assert.equal((await server.get(view)).rows[0].value.count, 400);
  },
);

test('_info and _view_cleanup answer as in CouchDB', NEEDS_COUCHDB, async () => {
  const db = await both.createDatabase({ q: 1 }, [...TREES, designDoc('d')]);
  await both.same('GET', `${db}/_design/d/_view/v`);
  const normalize = ({ name, view_index: index }) => [
    name,
    index.language,
    Object.entries(index)
      .map(([member, value]) => `${member}: ${typeof value}`)
      .sort(),
  ];
  await both.sameForAll([
    ['GET', `${db}/_design/d/_info`, { normalize }],
    ['GET', `${db}/_design/absent/_info`],
    ['POST', `${db}/_view_cleanup`, { body: {} }],
  ]);
});

test('the sequence of a view that is not updated never goes back', async () => {
  const db = await server.createDatabase({ q: 4 }, [designDoc('d')]);
  const sequenceOf = async (query) =>
    parseInt(
      (await server.get(`${db}/_design/d/_view/v`, { update_seq: true, ...query })).update_seq,
    );
  for (let n = 0; n < 12; n++) {
    const fresh = await sequenceOf({});
    await server.put(`${db}/${n}`, { k: n });
    const stale = await sequenceOf({ update: false });
    const { view_index: info } = await server.get(`${db}/_design/d/_info`);
    assert.ok(stale >= fresh, `${fresh}, and then ${stale}`);
    // A shard's first document starts its build.
    assert.ok(
      info.update_seq === 0 || info.update_seq >= fresh,
      `${fresh}, and ${info.update_seq}`,
    );
  }
});
