import assert from 'node:assert/strict';
import { test } from 'node:test';
import { audit, createBank, TOTAL, transfer } from '../support/accounts.js';
import {
  assertError,
  idsOf,
  Random,
  replicated,
  SEED,
  serverForFile,
  serverForTest,
  sum,
  times,
} from '../support/index.js';
import { attachment } from '../support/replication.js';

const server = await serverForFile();
const createDatabase = (docs) => server.createDatabase({ partitioned: true }, docs);
const batch = (path, docs, more) =>
  server.request('POST', `${path}/_bulk_docs`, { body: { docs, all_or_nothing: true, ...more } });

/** Asserts that the batch fails with these errors, and changes nothing. */
async function assertAborts(db, docs, errors, more) {
  const before = await server.get(db);
  const reply = await batch(db, docs, more);
  assertError(reply, 409, 'aborted');
  assert.deepEqual(
    reply.body.results.map(({ id, error }) => [id, error]),
    docs.map((doc, i) => [doc._id, errors[i]]),
  );
  assert.equal((await server.get(db)).update_seq, before.update_seq);
}

test('a sound batch is written whole, on either route', async () => {
  const db = await createDatabase();
  for (const [n, path] of [db, `${db}/_partition/oak`].entries()) {
    const docs = [{ _id: `oak:a${n}` }, { _id: `oak:b${n}`, _attachments: { f: attachment('x') } }];
    const reply = await batch(path, docs);
    assert.equal(reply.status, 201, reply.text);
    for (const { ok, id, rev } of reply.body) {
      assert.deepEqual([ok, rev], [true, (await server.get(`${db}/${id}`))._rev]);
    }
  }
  assert.equal((await server.get(db)).doc_count, 4);
  assert.deepEqual((await batch(db, [])).body, []);
});

test('a conflict, a bad id or a missing stub aborts the rest', async () => {
  const db = await createDatabase([{ _id: 'oak:1' }]);
  await assertAborts(db, [{ _id: 'oak:2' }, { _id: 'oak:1' }], ['aborted', 'conflict']);
  await assertAborts(db, [{ _id: 'oak:2' }, { _id: 'oak:2' }], ['aborted', 'conflict']);
  await assertAborts(db, [{ _id: 'oak' }, { _id: 'oak:2' }], ['illegal_docid', 'aborted']);
  const stub = { _id: 'oak:3', _attachments: { f: { stub: true } } };
  await assertAborts(db, [{ _id: 'oak:2' }, stub], ['aborted', 'missing_stub']);
});

test('a validation function that refuses one document aborts the rest, replicated or not', async () => {
  const validate_doc_update = 'function (doc) { if (doc.bad) throw {forbidden: "bad"}; }';
  const db = await createDatabase([{ _id: '_design/rules', validate_doc_update }]);
  const errors = ['aborted', 'forbidden'];
  await assertAborts(db, [{ _id: 'oak:1' }, { _id: 'oak:2', bad: true }], errors);
  const copies = [replicated('oak:1', 'a'), replicated('oak:2', 'a', { bad: true })];
  await assertAborts(db, copies, errors, { new_edits: false });
  const reply = await batch(db, [copies[0], replicated('oak:2', 'a')], { new_edits: false });
  assert.deepEqual([reply.status, (await server.get(db)).doc_count], [201, 3]);
  const history = [replicated('oak:3', 'a'), replicated('oak:3', 'ab')];
  assert.equal((await batch(db, history, { new_edits: false })).status, 201);
  assert.match((await server.get(`${db}/oak:3`))._rev, /^2-/);
});

test('the size limit judges what the batch as a whole adds', async () => {
  const text = 'x'.repeat(600);
  const db = await createDatabase();
  await server.withSetting('couchdb/max_partition_size', 1000, async () => {
    const three = times(3, (n) => ({ _id: `oak:${n}`, text }));
    await assertAborts(db, three, Array(3).fill('partition_overflow'));
    const { status, body } = await batch(db, three.slice(0, 2));
    assert.equal(status, 201);

    const removal = { _id: body[0].id, _rev: body[0].rev, _deleted: true };
    const growing = [removal, { _id: 'oak:new', text: `${text}y` }];
    await assertAborts(db, growing, ['aborted', 'partition_overflow']);
    assert.equal((await batch(db, [{ _id: 'oak:new', text }, removal])).status, 201);
  });
});

test('a batch that is not of one partition is refused with 417 and the cause', async () => {
  const db = await createDatabase();
  const cases = [
    [db, ['oak:1', 'elm:1'], /both oak and elm/],
    [`${db}/_partition/oak`, ['oak:1', 'elm:1'], /both oak and elm/],
    [db, ['oak:1', '_design/d'], /design or local/],
    [db, ['oak:1', '_local/l'], /design or local/],
    [await server.createDatabase(), ['oak:1'], /partitioned database/],
  ];
  for (const [path, ids, reason] of cases) {
    const reply = await batch(
      path,
      ids.map((_id) => ({ _id })),
    );
    assertError(reply, 417);
    assert.match(reply.body.reason, reason);
  }
  assertError(await batch(db, [{ _id: 'oak:1' }], { all_or_nothing: 'yes' }), 400);
  assert.deepEqual(idsOf(await server.get(`${db}/_all_docs`)), []);
});

test('during concurrent transfers, every read of the partition sees the same total', async () => {
  const db = await createBank(server);
  let made = 0;
  let failed = false;
  const goesOn = () => made < 400 && !failed;
  const writers = times(4, async (n) => {
    const random = new Random(SEED + n);
    while (goesOn()) {
      if (await transfer(server, db, random)) made++;
      await server.post(db, { _id: `other${random.int(0, 99)}:${random.string(9)}` });
    }
  });
  const readers = audit(server, db, goesOn).finally(() => (failed = true));
  await Promise.all([readers, ...writers]);
});

test('an index that is read as it stands shows no part of a batch', async () => {
  const db = await createBank(server);
  const view = `${db}/_partition/bank/_design/local/_view/v`;
  await server.get(view);
  const random = new Random();
  for (let round = 0; round < 100; round++) {
    await transfer(server, db, random);
    const query = { update: 'false', reduce: false, include_docs: true };
    const { rows } = await server.get(view, query);
    assert.equal(sum(rows.map((row) => row.value)), TOTAL);
    assert.equal(sum(rows.map((row) => row.doc.balance)), TOTAL);
  }
});

test('kill -9 during transfers leaves no part of one', async (t) => {
  const own = await serverForTest(t);
  const db = await createBank(own);
  for (let crash = 0; crash < 3; crash++) {
    let made = 0;
    const writers = times(4, async (n) => {
      const random = new Random(SEED + 10 * crash + n);
      for (;;) if ((await transfer(own, db, random)) && ++made === 40) await own.kill();
    });
    await Promise.allSettled(writers);
    assert.ok(made >= 40);
    await own.start();
    await audit(own, db, () => false);
  }
});
