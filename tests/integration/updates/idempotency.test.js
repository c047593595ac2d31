import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { backedUp, backingUpTo, newDestination, restoreCopy } from '../support/backup.js';
import { assertSound } from '../support/faults.js';
import {
  alone,
  assertError,
  createUser,
  serverForFile,
  serverForTest,
  times,
} from '../support/index.js';
import { deletePartition, filesWith } from '../support/lifecycle.js';
import { resize } from '../support/reshard.js';
import { INCREMENT, OPEN_TO_MEMBERS, PARTITIONED, validator } from '../support/updates.js';

const server = await serverForFile();

/** A function that sends the same request, with the same key, each time that it is called. */
function repeatable(method, path, body, { headers, key = randomUUID() } = {}) {
  return (client = server, to = path) =>
    client.request(method, to, { body, headers: { 'idempotency-key': key, ...headers } });
}

function assertRepeats(again, first) {
  assert.deepEqual([again.status, again.text], [first.status, first.text], again.request);
  assert.deepEqual(
    [first.headers['idempotent-replayed'], again.headers['idempotent-replayed']],
    [undefined, 'true'],
  );
}

for (const [kind, designs] of [
  ['', []],
  [' under a validation function', [validator('')]],
]) {
  test(`a repeat of each kind of write gets the first answer and changes nothing${kind}`, async () => {
    const db = await server.createDatabase(PARTITIONED, designs);
    const [gone, edited, filed] = await server.save(
      db,
      ['gone', 'edited', 'filed', 'n'].map((name) => ({ _id: `p:${name}` })),
    );
    const operations = [
      { op: 'patch', id: 'p:n', ...INCREMENT },
      { op: 'put', doc: {} },
      { op: 'get', id: 'p:n' },
    ];
    const writes = [
      repeatable('PUT', `${db}/p:new`, { a: 1 }, { headers: { 'if-none-match': '*' } }),
      repeatable('PUT', `${db}/p:edited`, { _rev: edited.rev, a: 1 }),
      repeatable('PUT', `${db}/_local/mark`, { a: 1 }),
      repeatable('POST', db, { _id: 'p:posted' }),
      repeatable('POST', `${db}/_partition/p`, { a: 1 }),
      repeatable('COPY', `${db}/p:gone`, undefined, { headers: { destination: 'p:copy' } }),
      repeatable('DELETE', `${db}/p:gone?rev=${gone.rev}`),
      repeatable('PUT', `${db}/p:filed/f?rev=${filed.rev}`, Buffer.alloc(600_000, 'x'), {
        headers: { 'content-type': 'text/plain' },
      }),
      repeatable('PATCH', `${db}/p:n?include_doc=true`, INCREMENT),
      repeatable('POST', `${db}/_partition/p/_transaction`, { operations }),
      repeatable('POST', `${db}/_bulk_docs`, {
        docs: [{ _id: 'p:1' }, { _id: 'p:2' }],
        all_or_nothing: true,
      }),
    ];
    const firsts = [];
    for (const write of writes) firsts.push(await write());
    for (const first of firsts) assert.ok(first.status < 300, `${first.request} ${first.text}`);
    const before = (await server.get(db)).update_seq;
    for (const [n, write] of writes.entries()) assertRepeats(await write(), firsts[n]);
    assert.equal((await server.get(db)).update_seq, before);
  });
}

test('racing repeats are carried out once, also where the server makes the id', async () => {
  const db = await server.createDatabase({}, [{ _id: 'd', n: 0 }]);
  for (const write of [
    repeatable('PATCH', `${db}/d`, INCREMENT),
    repeatable('POST', db, { a: 1 }),
  ]) {
    const replies = await Promise.all(times(20, () => write()));
    assert.deepEqual(
      [...new Set(replies.map(({ status, text }) => status + text))],
      [201 + replies[0].text],
    );
  }
  assert.deepEqual([(await server.get(`${db}/d`)).n, (await server.get(db)).doc_count], [1, 2]);
});

test('a refusal is the first answer too, although the write would now succeed', async () => {
  const db = await server.createDatabase(PARTITIONED, [{ _id: 'p:d', n: 0 }]);
  const writes = [
    repeatable('PATCH', `${db}/p:d`, { ...INCREMENT, if: { n: 1 } }),
    repeatable('POST', `${db}/_partition/p/_transaction`, {
      operations: [{ op: 'delete', id: 'p:d', if: { n: 1 } }],
    }),
  ];
  const firsts = await Promise.all(writes.map((write) => write()));
  assert.deepEqual(
    firsts.map(({ status }) => status),
    [412, 409],
  );
  await server.patch(`${db}/p:d`, INCREMENT);
  for (const [n, write] of writes.entries()) assertRepeats(await write(), firsts[n]);
  assert.equal((await server.get(`${db}/p:d`)).n, 1);
});

test('the same key with another request is 422, and a key that cannot be honoured is 400', async () => {
  const db = await server.createDatabase(PARTITIONED, [{ _id: 'p:d', n: 0 }]);
  const key = 'order-17';
  assert.equal((await repeatable('PATCH', `${db}/p:d`, INCREMENT, { key })()).status, 201);
  for (const other of [
    repeatable('PATCH', `${db}/p:d`, { update: { $inc: { n: 2 } } }, { key }),
    repeatable('PUT', `${db}/p:other`, {}, { key }),
    repeatable('DELETE', `${db}/p:none`, undefined, { key }),
    repeatable(
      'POST',
      `${db}/_partition/p/_transaction`,
      { operations: times(2, () => ({ op: 'get', id: 'p:d' })) },
      { key },
    ),
  ]) {
    assertError(await other(), 422, 'idempotency_key_reused');
  }
  for (const unfit of [
    repeatable('POST', `${db}/_bulk_docs`, { docs: [{ _id: 'p:1' }] }),
    repeatable('POST', `${db}/_bulk_update`, { selector: {}, ...INCREMENT }),
    repeatable('PUT', `${db}/_design/x`, {}),
    repeatable('PATCH', `${db}/p:d`, INCREMENT, { key: 'k'.repeat(256) }),
  ]) {
    assertError(await unfit(), 400);
  }
  assert.deepEqual([(await server.get(`${db}/p:d`)).n, (await server.get(db)).doc_count], [1, 1]);
});

test("keys are each caller's own, and a member's answers are held to the partition's limit", async () => {
  const db = await server.createDatabase(PARTITIONED, [{ _id: 'ann:d', n: 0 }]);
  await server.put(`${db}/_security`, OPEN_TO_MEMBERS);
  const ann = await createUser(server, 'ann');
  const path = `${db}/_partition/ann/ann:d`;
  const write = repeatable('PATCH', path, INCREMENT);
  for (const client of [ann, server, ann, server]) assert.equal((await write(client)).status, 201);
  assert.equal((await server.get(path)).n, 2);
  await server.withSetting('couchdb/max_partition_size', 100, async () => {
    assertError(await repeatable('PATCH', path, INCREMENT)(ann), 403, 'partition_overflow');
    assert.equal((await write(ann)).status, 201);
  });
});

test('keys survive kill -9, resharding, compaction and a restore', async (t) => {
  const folder = newDestination();
  const own = await serverForTest(t, backingUpTo(folder));
  for (const query of [PARTITIONED, {}]) {
    const ids = times(20, (n) => `p${n}:d`);
    const db = await own.createDatabase(
      { ...query, q: 2 },
      ids.map((_id) => ({ _id, n: 0 })),
    );
    const writes = ids.map((id) => repeatable('PATCH', `${db}/${id}`, INCREMENT));
    const firsts = await Promise.all(writes.map((write) => write(own)));
    await own.restart('SIGKILL');
    await resize(own, db, 5);
    await own.post(`${db}/_compact`, {});
    for (const [n, write] of writes.entries()) assertRepeats(await write(own), firsts[n]);
    await backedUp(own, db);
    const copy = await restoreCopy(folder, own, db);
    for (const [n, write] of writes.entries())
      assertRepeats(await write(own, `${copy}/${ids[n]}`), firsts[n]);
  }
});

test('erasing a partition erases its answers', alone('it reads the folder'), async (t) => {
  const own = await serverForTest(t);
  const db = await own.createDatabase(PARTITIONED);
  const secret = randomUUID();
  await repeatable('PATCH', `${db}/p:d?include_doc=true`, {
    update: { $set: { secret } },
    upsert: true,
  })(own);
  await repeatable('PUT', `${db}/q:d`, {})(own);
  assert.notDeepEqual(filesWith(own.dataDir, secret), []);
  await deletePartition(own, db, 'p', { erase: true });
  assert.deepEqual(filesWith(own.dataDir, secret), []);
  await own.stop();
  await assertSound(own.dataDir);
});
