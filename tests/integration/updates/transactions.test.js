import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ACCOUNTS, audit, createBank } from '../support/accounts.js';
import {
  assertError,
  createUser,
  Random,
  replicated,
  revOf,
  serverForFile,
  times,
} from '../support/index.js';
import { liveIds } from '../support/lifecycle.js';
import { attachment } from '../support/replication.js';
import {
  assertAborted,
  bodyOf,
  INCREMENT,
  OPEN_TO_MEMBERS,
  PARTITIONED,
  transact,
  validator,
} from '../support/updates.js';

const server = await serverForFile();

async function shop(...more) {
  const docs = [
    { _id: 'ann:wallet', cents: 700 },
    { _id: 'ann:cart' },
    { _id: 'ann:profile', blocked: false },
  ];
  const db = await server.createDatabase(PARTITIONED, [...docs, ...more]);
  return { db, ann: `${db}/_partition/ann` };
}

const purchase = (order) => [
  {
    op: 'patch',
    id: 'ann:wallet',
    update: { $inc: { cents: -500 } },
    if: { cents: { $gte: 500 } },
  },
  { op: 'put', doc: { _id: order, cents: 500 } },
  { op: 'delete', id: 'ann:cart' },
  { op: 'check', id: 'ann:profile', if: { blocked: false } },
  { op: 'get', id: 'ann:wallet' },
];

test('a transaction commits all its operations, or none', async () => {
  const { db, ann } = await shop();
  const { status, body } = await transact(server, ann, purchase('ann:order-7'));
  assert.deepEqual([status, body.ok], [201, true]);
  const wallet = await server.get(`${db}/ann:wallet`);
  assert.equal(wallet.cents, 200);
  assert.deepEqual(body.results[4], { ok: true, id: 'ann:wallet', rev: wallet._rev, doc: wallet });
  assert.deepEqual(
    body.results.map(({ rev }) => rev[0]),
    ['2', '1', '2', '1', '2'],
  );
  assert.deepEqual(await liveIds(server, db), ['ann:order-7', 'ann:profile', 'ann:wallet']);

  await server.patch(`${db}/ann:wallet`, { update: { $set: { cents: 900 } } });
  const before = (await server.get(db)).update_seq;
  assertAborted(await transact(server, ann, purchase('ann:order-8')), [
    'aborted',
    'aborted',
    'not_found',
    'aborted',
    'aborted',
  ]);
  assert.equal((await server.get(db)).update_seq, before);
});

test('each operation sees those before it', async () => {
  const { db, ann } = await shop();
  const id = 'ann:new';
  const { body } = await transact(server, ann, [
    { op: 'check', id, exists: false },
    { op: 'get', id },
    { op: 'put', doc: { _id: id, n: 1, _attachments: { f: attachment('bytes') } } },
    { op: 'patch', id, ...INCREMENT },
    { op: 'get', id },
    { op: 'delete', id: 'ann:cart' },
    { op: 'patch', id: 'ann:cart', ...INCREMENT, upsert: true },
    { op: 'put', doc: { _id: 'ann:wallet', cents: 0 }, overwrite: true },
    { op: 'put', doc: { made: true } },
  ]);
  assert.deepEqual([body.results[1].doc, body.results[4].doc.n], [null, 2]);
  assert.equal((await server.request('GET', `${db}/${id}/f`)).text, 'bytes');
  assert.equal((await server.get(`${db}/ann:cart`, { revs: true }))._revisions.ids.length, 3);
  assert.deepEqual(await bodyOf(server, `${db}/ann:wallet`), { cents: 0 });
  assert.deepEqual(await bodyOf(server, `${db}/${body.results[8].id}`), { made: true });
});

test('each way for an operation to fail aborts the transaction with its error', async () => {
  const { db, ann } = await shop();
  const id = 'ann:wallet';
  for (const [operation, error] of [
    [{ op: 'put', doc: { _id: id } }, 'conflict'],
    [{ op: 'put', doc: { _id: id, _rev: revOf('a') } }, 'conflict'],
    [{ op: 'delete', id, rev: revOf('a') }, 'conflict'],
    [{ op: 'check', id, rev: revOf('a') }, 'conflict'],
    [{ op: 'check', id, exists: false }, 'condition_failed'],
    [{ op: 'check', id, if: { cents: 1 } }, 'condition_failed'],
    [{ op: 'check', id: 'ann:none' }, 'not_found'],
    [{ op: 'patch', id: 'ann:none', ...INCREMENT }, 'not_found'],
    [{ op: 'patch', id, update: { $push: { cents: 1 } } }, 'bad_request'],
  ]) {
    assertAborted(await transact(server, ann, [{ op: 'delete', id: 'ann:cart' }, operation]), [
      'aborted',
      error,
    ]);
  }
  const { _rev: rev } = await server.get(`${db}/${id}`);
  const named = [
    { op: 'check', id, rev },
    { op: 'delete', id, rev },
    { op: 'check', id: 'ann:cart' },
  ];
  assert.equal((await transact(server, ann, named)).status, 201);
});

test('a malformed transaction is refused whole, with the place of its fault', async () => {
  const { db, ann } = await shop();
  const get = { op: 'get', id: 'ann:cart' };
  for (const [operation, named] of [
    [{ op: 'delte', id: 'ann:cart' }, /operations\[1\].*`delete`/],
    [{ id: 'ann:cart' }, /`op`/],
    [{ op: 'get' }, /`id`/],
    [{ op: 'get', id: 'ann:cart', iff: {} }, /`iff`/],
    [{ op: 'put', doc: { _id: 'ann:1', _odd: 1 } }, /_odd/],
    [{ op: 'patch', id: 'ann:cart', update: { $sett: {} } }, /`\$set`/],
    [{ op: 'get', id: 'bob:1' }, /bob:1 is outside/],
    [{ op: 'put', doc: { _id: '_design/x' } }, /no design or local/],
    [{ op: 'put', doc: { _id: '_local/x' } }, /no design or local/],
    [7, /`op`/],
  ]) {
    const reply = await transact(server, ann, [{ op: 'delete', id: 'ann:cart' }, operation]);
    assertError(reply, 400);
    assert.match(reply.body.reason, named);
  }
  assertError(
    await transact(
      server,
      ann,
      times(1001, () => get),
    ),
    413,
  );
  assert.equal(
    (
      await transact(
        server,
        ann,
        times(1000, () => get),
      )
    ).status,
    201,
  );
  assert.deepEqual((await transact(server, ann, [])).body, { ok: true, results: [] });
  assert.equal((await server.get(db)).doc_count, 3);
});

test('a transaction that would read too much is refused', async () => {
  const { ann } = await shop({ _id: 'ann:large', text: 'x'.repeat(2_000_000) });
  const reply = await transact(
    server,
    ann,
    times(100, () => ({ op: 'get', id: 'ann:large' })),
  );
  assert.equal(reply.status, 409);
  assert.ok(reply.body.results.some(({ error }) => error === 'too_large'));
});

test('a delete without a revision takes the conflicts too', async () => {
  const { db, ann } = await shop();
  const docs = ['ab', 'ac', 'd'].map((path) => replicated('ann:split', path));
  await server.post(`${db}/_bulk_docs`, { docs, new_edits: false });
  const { body } = await transact(server, ann, [
    { op: 'delete', id: 'ann:split' },
    { op: 'get', id: 'ann:split' },
  ]);
  assert.equal(body.results[1].doc, null);
  assertError(await server.request('GET', `${db}/ann:split`), 404);
});

test('a validation function sees every revision of a transaction, and can abort it', async () => {
  const { db, ann } = await shop(
    validator('if (doc.cents < 0 || (doc._deleted && old.cents)) throw {forbidden: "no"};'),
  );
  const add = (cents) => ({ op: 'patch', id: 'ann:wallet', update: { $inc: { cents } } });
  assertAborted(await transact(server, ann, [add(-500), add(-500), add(500)]), [
    'aborted',
    'forbidden',
    'aborted',
  ]);
  assertAborted(await transact(server, ann, [{ op: 'delete', id: 'ann:wallet' }]), ['forbidden']);
  assert.equal((await server.get(`${db}/ann:wallet`)).cents, 700);
  const { body } = await transact(server, ann, [
    add(-700),
    { op: 'get', id: 'ann:wallet' },
    { op: 'delete', id: 'ann:wallet' },
  ]);
  assert.equal(body.results[1].doc.cents, 0);
});

for (const [kind, designs] of [
  ['', []],
  [' under a validation function', [validator('')]],
]) {
  test(`racing transactions cannot both act on what the other changes${kind}`, async () => {
    const db = await server.createDatabase(PARTITIONED, designs);
    const leave = (own, other) => [
      { op: 'check', id: other, if: { on_call: true } },
      { op: 'patch', id: own, update: { $set: { on_call: false } } },
    ];
    for (let round = 0; round < 30; round++) {
      const ids = [`ward:${round}a`, `ward:${round}b`];
      await server.save(
        db,
        ids.map((_id) => ({ _id, on_call: true })),
      );
      const replies = await Promise.all(
        [ids, ids.toReversed()].map((pair) =>
          transact(server, `${db}/_partition/ward`, leave(...pair)),
        ),
      );
      assert.deepEqual(replies.map(({ status }) => status).sort(), [201, 409]);
    }
  });
}

test('no kind of read sees part of a transaction', async () => {
  const db = await createBank(server);
  const random = new Random();
  let running = 4;
  const moving = times(running, async () => {
    for (let n = 0; n < 60; n++) {
      const amount = random.int(1, 50);
      const operations = [-amount, amount].map((balance) => ({
        op: 'patch',
        id: `bank:${random.int(0, ACCOUNTS - 1)}`,
        update: { $inc: { balance } },
      }));
      assert.equal((await transact(server, `${db}/_partition/bank`, operations)).status, 201);
    }
  }).map((client) => client.finally(() => running--));
  await Promise.all([...moving, audit(server, db, () => running > 0)]);
});

test('a member has transactions in their partition alone, and a frozen partition can still be read in one', async () => {
  const { db, ann } = await shop({ _id: 'bob:1' });
  await server.put(`${db}/_security`, OPEN_TO_MEMBERS);
  const member = await createUser(server, 'ann');
  assert.equal((await transact(member, ann, purchase('ann:order'))).status, 201);
  assertError(await transact(member, `${db}/_partition/bob`, [{ op: 'get', id: 'bob:1' }]), 403);
  await server.put(`${db}/_quotas/ann`, { access: 'read_only' });
  const get = { op: 'get', id: 'ann:order' };
  assert.equal((await transact(member, ann, [get])).status, 201);
  assertAborted(await transact(member, ann, [get, { op: 'delete', id: 'ann:order' }]), [
    'aborted',
    'forbidden',
  ]);
});
