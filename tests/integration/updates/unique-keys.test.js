import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  backedUp,
  backingUpTo,
  newDestination,
  restoreCopy,
  restoring,
} from '../support/backup.js';
import {
  assertError,
  createUser,
  groupBy,
  idsOf,
  padded,
  Random,
  refuses,
  replicated,
  revOf,
  serverForFile,
  serverForTest,
  succeeds,
  times,
} from '../support/index.js';
import { liveIds, newDevice } from '../support/lifecycle.js';
import { resize } from '../support/reshard.js';
import {
  assertAborted,
  bulkUpdate,
  OPEN_TO_MEMBERS,
  PARTITIONED,
  transact,
  uniqueIndex,
} from '../support/updates.js';

const server = await serverForFile();
const BY_EMAIL = { ...uniqueIndex(['email']), ddoc: 'unique', name: 'email' };
const setEmail = (email) => ({ update: { $set: { email } } });
const put = (client, path, body) => client.request('PUT', path, { body });

async function withUniqueEmail(client, docs = [], query = {}) {
  const db = await client.createDatabase({ ...PARTITIONED, ...query }, docs);
  await client.post(`${db}/_index`, BY_EMAIL);
  return db;
}

/** The keys that several documents of a partition have. */
async function duplicatesIn(client, db) {
  const { rows } = await client.get(`${db}/_all_docs`, { include_docs: true });
  const keys = rows
    .filter(({ doc }) => 'email' in doc)
    .map(({ id, doc }) => `${id.split(':')[0]} ${doc.email}`);
  return [...groupBy(keys, (key) => key)].filter(([, same]) => same.length > 1).map(([key]) => key);
}

test('no kind of write repeats a key within a partition', async () => {
  const db = await withUniqueEmail(server, [
    { _id: 'p:a', email: 'a' },
    { _id: 'p:b', email: 'b' },
  ]);
  const { indexes } = await server.get(`${db}/_index`);
  assert.equal(indexes[1].unique, true);
  assertError(await put(server, `${db}/p:c`, { email: 'a' }), 409, 'duplicate_key');
  assertError(
    await server.request('PATCH', `${db}/p:b`, { body: setEmail('a') }),
    409,
    'duplicate_key',
  );
  assertError(
    await server.request('COPY', `${db}/p:a`, { headers: { destination: 'p:c' } }),
    409,
    'duplicate_key',
  );
  const docs = [
    { _id: 'p:c', email: 'c' },
    { _id: 'p:d', email: 'c' },
    { _id: 'q:a', email: 'a' },
    { _id: 'p:e' },
    { _id: 'p:f' },
    { _id: 'p:g', email: 'A' },
  ];
  const results = await server.post(`${db}/_bulk_docs`, { docs });
  assert.deepEqual(
    results.map(({ error }) => error ?? 'ok'),
    ['ok', 'duplicate_key', 'ok', 'ok', 'ok', 'ok'],
  );
  const atomic = {
    docs: [
      { _id: 'p:h', email: 'h' },
      { _id: 'p:i', email: 'h' },
    ],
    all_or_nothing: true,
  };
  assertAborted(await server.request('POST', `${db}/_bulk_docs`, { body: atomic }), [
    'aborted',
    'duplicate_key',
  ]);
  const counts = await bulkUpdate(server, db, {
    selector: { email: { $exists: false } },
    ...setEmail('z'),
  });
  assert.deepEqual(counts, { matched: 2, changed: 1, failed: 1 });
  assert.deepEqual(await duplicatesIn(server, db), []);
  assert.deepEqual(
    idsOf(
      await server.post(`${db}/_partition/p/_find`, {
        selector: { email: 'a' },
        use_index: 'unique',
        allow_fallback: false,
      }),
    ),
    ['p:a'],
  );
});

test('a key is free again once its document changes, is deleted or is purged, or the index is gone', async () => {
  const db = await withUniqueEmail(
    server,
    times(4, (n) => ({ _id: `p:${n}`, email: n })),
  );
  const revOfDoc = async (n) => (await server.get(`${db}/p:${n}`))._rev;
  await server.patch(`${db}/p:0`, setEmail('other'));
  await server.delete(`${db}/p:1`, { rev: await revOfDoc(1) });
  await server.post(`${db}/_purge`, { 'p:2': [await revOfDoc(2)] });
  await server.save(
    db,
    times(3, (n) => ({ _id: `p:new${n}`, email: n })),
  );
  await server.patch(`${db}/p:3`, { update: { $set: { name: 'keeps its key' } } });
  assertError(await put(server, `${db}/p:x`, Buffer.from('{"email":3.0}')), 409, 'duplicate_key');
  await server.delete(`${db}/_index/unique/json/email`);
  await server.put(`${db}/p:x`, { email: 3 });
});

test('a transaction is checked at its commit, so it can swap two keys', async () => {
  const db = await withUniqueEmail(server, [
    { _id: 'p:a', email: 'a' },
    { _id: 'p:b', email: 'b' },
  ]);
  const swap = [
    { op: 'patch', id: 'p:a', ...setEmail('b') },
    { op: 'patch', id: 'p:b', ...setEmail('a') },
  ];
  assertAborted(await transact(server, `${db}/_partition/p`, swap.slice(0, 1)), ['duplicate_key']);
  assert.equal((await transact(server, `${db}/_partition/p`, swap)).status, 201);
  assertError(await put(server, `${db}/p:c`, { email: 'a' }), 409, 'duplicate_key');
});

test('a key can have several fields, and a filter', async () => {
  const db = await server.createDatabase(PARTITIONED);
  await server.post(
    `${db}/_index`,
    uniqueIndex(['room', 'slot.day'], { partial_filter_selector: { active: true } }),
  );
  const booking = (day, active = true) => ({ room: 1, slot: { day }, active });
  await server.save(
    db,
    [booking(1), booking(2), booking(1, false)].map((doc, n) => ({ _id: `p:${n}`, ...doc })),
  );
  const reply = await server.request('PATCH', `${db}/p:2`, {
    body: { update: { $set: { active: true } } },
  });
  assertError(reply, 409, 'duplicate_key');
  assert.match(reply.body.reason, /`room` and `slot\.day`/);
});

test('only a partitioned JSON index can be unique, and not over duplicates', async () => {
  const db = await server.createDatabase(
    PARTITIONED,
    ['p:a', 'p:b', 'q:a'].map((_id) => ({ _id, email: 'x' })),
  );
  const create = (body, at = db) => server.request('POST', `${at}/_index`, { body });
  assertError(await create({ ...BY_EMAIL, partitioned: false }), 400, 'invalid_index');
  assertError(await create({ index: {}, type: 'text', unique: true }), 400, 'invalid_index');
  assertError(await create(uniqueIndex(['_rev'])), 400, 'invalid_index');
  assertError(await create(BY_EMAIL, await server.createDatabase()), 400, 'invalid_index');
  const refused = await create(BY_EMAIL);
  assertError(refused, 409, 'duplicate_key');
  assert.match(refused.body.reason, /p:a and p:b both have \["x"\]\.$/);
  assert.equal((await server.get(`${db}/_index`)).total_rows, 1);
  await server.put(`${db}/q:b`, { email: 'x' });
});

test('of racing writers of one key, exactly one succeeds', async () => {
  const db = await withUniqueEmail(server);
  for (let round = 0; round < 40; round++) {
    const replies = await Promise.all(
      times(8, (n) => put(server, `${db}/p:${round}-${n}`, { email: round })),
    );
    assert.deepEqual(replies.map(({ status }) => status).sort(), [201, ...times(7, () => 409)]);
  }
});

test('while an index is built, a duplicate either stops it or is refused', async () => {
  const outcomes = [];
  for (const delay of [0, 3, 10, 30, 100, 300, 1000]) {
    const db = await server.createDatabase(
      { ...PARTITIONED, q: 2 },
      times(5000, (n) => ({ _id: `p${n % 4}:${padded(n)}`, email: n })),
    );
    const creating = server.request('POST', `${db}/_index`, { body: BY_EMAIL });
    for (let n = 0; n < delay; n += 10)
      await server.patch(`${db}/p0:${padded(0)}`, { update: { $inc: { n: 1 } } });
    const [written, created] = await Promise.all([
      put(server, `${db}/p0:late`, { email: 0 }),
      creating,
    ]);
    outcomes.push(`${created.status} ${written.status}`);
  }
  assert.deepEqual(
    outcomes.filter((outcome) => !['200 409', '409 201'].includes(outcome)),
    [],
  );
});

test('random writes meet the same refusals as a model, through kill -9 and resharding', async (t) => {
  const own = await serverForTest(t);
  const db = await withUniqueEmail(own, [], { q: 2 });
  const random = new Random();
  const emails = new Map();
  async function changeOne(partition) {
    const [id, email] = [`${partition}:${random.int(0, 9)}`, random.int(0, 11)];
    const isTaken = [...emails].some(
      ([other, has]) => other !== id && other.startsWith(partition) && has === email,
    );
    const { status } = await own.request('PATCH', `${db}/${id}`, {
      body: { ...setEmail(email), upsert: true },
    });
    assert.equal(status, isTaken ? 409 : 201, `${id} ${email}`);
    if (!isTaken) emails.set(id, email);
  }
  const changeMany = () =>
    Promise.all(
      [...'abcd'].map(async (partition) => {
        for (let n = 0; n < 150; n++) await changeOne(partition);
      }),
    );
  await changeMany();
  await own.restart('SIGKILL');
  await Promise.all([changeMany(), resize(own, db, 3)]);
  await changeMany();
});

test('a replicated duplicate is forbidden, for that document alone', async () => {
  const db = await withUniqueEmail(server, [
    { _id: 'p:a', email: 'a' },
    { _id: 'p:b', email: 'b' },
  ]);
  const device = newDevice();
  await device.replicate.from(`${server.adminUrl}${db}`);
  await device.put({ _id: 'p:takes-b', email: 'b' });
  await device.put({ ...(await device.get('p:b')), email: 'moved' });
  await device.bulkDocs([
    { _id: 'p:twin', email: 'a' },
    { _id: 'p:fine', email: 'c' },
  ]);
  const result = await device.replicate.to(`${server.adminUrl}${db}`);
  assert.deepEqual([result.ok, result.doc_write_failures], [true, 1]);
  assert.deepEqual(await liveIds(server, `${db}/_partition/p`), [
    'p:a',
    'p:b',
    'p:fine',
    'p:takes-b',
  ]);

  const target = await server.createDatabase(
    PARTITIONED,
    ['q:1', 'q:2'].map((_id) => ({ _id, email: 'x' })),
  );
  const { history } = await server.post('/_replicate', {
    source: db.slice(1),
    target: target.slice(1),
  });
  assert.deepEqual([history[0].docs_written, history[0].doc_write_failures], [4, 1]);
});

test('a losing leaf holds no key, and cannot become the winner with one that is taken', async () => {
  const db = await withUniqueEmail(server, [{ _id: 'p:a', email: 'a' }]);
  const docs = [replicated('p:b', 'ac', { email: 'b' }), replicated('p:b', 'ab', { email: 'a' })];
  assert.deepEqual(await server.post(`${db}/_bulk_docs`, { docs, new_edits: false }), []);
  assertError(await server.request('DELETE', `${db}/p:b?rev=${revOf('ac')}`), 409, 'duplicate_key');
  await server.request('POST', `${db}/_purge`, { body: { 'p:b': [revOf('ac')] } });
  assert.deepEqual(await duplicatesIn(server, db), []);
  assert.equal(
    (await transact(server, `${db}/_partition/p`, [{ op: 'delete', id: 'p:b' }])).status,
    201,
  );
});

test("a member learns nothing of another partition's keys", async () => {
  const db = await withUniqueEmail(server, [{ _id: 'bob:1', email: 'b' }]);
  await server.put(`${db}/_security`, OPEN_TO_MEMBERS);
  const ann = await createUser(server, 'ann');
  await ann.post(`${db}/_partition/ann`, { email: 'b' });
  assertError(
    await ann.request('POST', `${db}/_partition/ann`, { body: { email: 'b' } }),
    409,
    'duplicate_key',
  );
});

test('a restore brings the index back, and a partition whose keys have changed hands', async (t) => {
  const folder = newDestination();
  const own = await serverForTest(t, backingUpTo(folder));
  const db = await own.createDatabase(
    PARTITIONED,
    [...'abcd'].map((name) => ({ _id: `p:${name}`, email: name === 'd' ? 'c' : name })),
  );
  const withDuplicate = await backedUp(own, db);
  await own.patch(`${db}/p:d`, setEmail('d'));
  await own.post(`${db}/_index`, BY_EMAIL);
  const at = await backedUp(own, db);
  const copy = await restoreCopy(folder, own, db);
  assertError(await put(own, `${copy}/p:x`, { email: 'a' }), 409, 'duplicate_key');

  await transact(own, `${db}/_partition/p`, [
    { op: 'patch', id: 'p:a', ...setEmail('b') },
    { op: 'patch', id: 'p:b', ...setEmail('a') },
    { op: 'delete', id: 'p:c' },
    { op: 'put', doc: { _id: 'p:z', email: 'c' } },
  ]);
  await refuses(restoring(folder, own, { db, partition: 'p', at: withDuplicate }), /same `email`/);
  await succeeds(restoring(folder, own, { db, partition: 'p', at }));
  const { rows } = await own.get(`${db}/_partition/p/_all_docs`, { include_docs: true });
  assert.deepEqual(
    rows.map(({ id, doc }) => id + doc.email),
    ['p:aa', 'p:bb', 'p:cc', 'p:dd'],
  );
});
