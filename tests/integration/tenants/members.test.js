// A partition's members on the routes that ordinary clients use.
import { BasicAuthenticator, CloudantV1 } from '@ibm-cloud/cloudant';
import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import connect from 'nano';
import {
  assertError,
  createUser,
  idsOf,
  PASSWORD,
  replicated,
  serverForFile,
  times,
  TREES,
  urlAs,
} from '../support/index.js';
import { newDevice } from '../support/lifecycle.js';
import { attachment } from '../support/replication.js';

const server = await serverForFile();
const ann = await createUser(server, 'ann', ['edits-oak']);
const viewer = await createUser(server, 'viewer', ['sees-oak']);
const both = await createUser(server, 'both', ['edits-oak', 'edits-ash', 'sees-elm']);
const partition_members = { role_prefix: 'edits-', reader_role_prefix: 'sees-' };

async function tenants(docs = TREES) {
  const db = await server.createDatabase({ partitioned: true, q: 2 }, docs);
  await server.put(`${db}/_security`, { partition_members });
  return db;
}

const errorsOf = (results) => results.map(({ error }) => error);

test("the Cloudant SDK reads and writes a member's documents, attachments and batches", async () => {
  const db = (await tenants()).slice(1);
  const authenticator = new BasicAuthenticator({ username: 'ann', password: PASSWORD });
  const sdk = new CloudantV1({ authenticator, serviceUrl: server.url });
  assert.equal((await sdk.getDocument({ db, docId: 'oak:2' })).result.n, 2);
  assert.equal((await sdk.headDocument({ db, docId: 'oak:2' })).status, 200);
  const docId = 'oak:new';
  let { rev } = (await sdk.postDocument({ db, document: { _id: docId } })).result;
  ({ rev } = (await sdk.putDocument({ db, docId, rev, document: { n: 5 } })).result);
  const file = { db, docId, attachmentName: 'note.txt' };
  ({ rev } = (
    await sdk.putAttachment({
      ...file,
      rev,
      attachment: Buffer.from('hello'),
      contentType: 'text/plain',
    })
  ).result);
  assert.equal(await text((await sdk.getAttachment(file)).result), 'hello');
  ({ rev } = (await sdk.deleteAttachment({ ...file, rev })).result);
  await sdk.deleteDocument({ db, docId, rev });

  const written = await sdk.postBulkDocs({
    db,
    bulkDocs: { docs: [{ _id: 'oak:5' }, { _id: 'elm:5' }] },
  });
  assert.deepEqual(errorsOf(written.result), [undefined, 'forbidden']);
  const { results } = (await sdk.postBulkGet({ db, docs: [{ id: 'oak:1' }, { id: 'elm:1' }] }))
    .result;
  assert.deepEqual(
    results.map(({ docs: [{ ok, error }] }) => ok?.n ?? error.error),
    [1, 'forbidden'],
  );
  const { rows } = (await sdk.postPartitionAllDocs({ db, partitionKey: 'oak' })).result;
  assert.equal(rows.length, 5);
  await assert.rejects(sdk.getDocument({ db, docId: 'elm:1' }), { status: 403 });
  await assert.rejects(sdk.postDocument({ db, document: { _id: 'elm:2' } }), { status: 403 });
  await assert.rejects(sdk.getDatabaseInformation({ db }), { status: 403 });
});

test('nano does the same', async () => {
  const db = connect(urlAs(server, 'ann')).use((await tenants()).slice(1));
  const doc = await db.get('oak:1');
  let { rev } = await db.insert({ ...doc, n: 7 });
  ({ rev } = await db.attachment.insert('oak:1', 'a.txt', 'hello', 'text/plain', { rev }));
  assert.equal(String(await db.attachment.get('oak:1', 'a.txt')), 'hello');
  await db.destroy('oak:1', rev);
  await db.insert({}, 'oak:named');
  assert.deepEqual(errorsOf(await db.bulk({ docs: [{ _id: 'elm:6' }, { _id: 'oak:6' }] })), [
    'forbidden',
    undefined,
  ]);
  assert.deepEqual(idsOf(await db.partitionedFind('oak', { selector: { k: 'x' } })), ['oak:2']);
  await assert.rejects(db.get('elm:1'), { statusCode: 403 });
  await assert.rejects(db.list(), { statusCode: 403 });
});

test("a member of several partitions has each one's rights in one batch, and none outside them", async () => {
  const db = await tenants([
    ...TREES,
    { _id: 'yew:1' },
    { _id: '_design/d' },
    { _id: '_local/shared' },
  ]);
  const ids = ['oak:7', 'ash:7', 'elm:7', 'yew:7', '_design/e', '_local/e', 'bare'];
  const written = await both.post(`${db}/_bulk_docs`, { docs: ids.map((_id) => ({ _id })) });
  assert.deepEqual(errorsOf(written), [undefined, undefined, ...times(5, () => 'forbidden')]);
  const asked = ['oak:1', 'elm:1', 'yew:1', '_design/d', '_local/shared'];
  const { results } = await both.post(`${db}/_bulk_get`, { docs: asked.map((id) => ({ id })) });
  assert.deepEqual(
    results.map(({ docs }) => docs[0].error?.error),
    [undefined, undefined, ...times(3, () => 'forbidden')],
  );
  for (const id of ['_design/d', '_local/shared'])
    assertError(await both.request('GET', `${db}/${id}`), 403);

  const copying = (destination) =>
    both.request('COPY', `${db}/oak:1`, { headers: { destination } });
  assert.equal((await copying('ash:copy')).status, 201);
  for (const destination of ['elm:copy', 'yew:copy', '_local/copy'])
    assertError(await copying(destination), 403);
  await both.patch(`${db}/ash:copy`, { update: { $inc: { n: 1 } } });
  assert.equal((await server.get(`${db}/ash:copy`)).n, 2);

  await server.put(`${db}/_quotas/oak`, { access: 'closed' });
  assertError(await both.request('GET', `${db}/oak:1`), 403);
  const afterClosing = await both.post(`${db}/_bulk_get`, {
    docs: [{ id: 'oak:1' }, { id: 'ash:7' }],
  });
  assert.deepEqual(
    afterClosing.results.map(({ docs }) => docs[0].error?.error),
    ['forbidden', undefined],
  );
  assertError(await ann.request('POST', `${db}/_bulk_get`, { body: { docs: [] } }), 403);
});

test('a member gets the same bytes whatever other partitions hold, and uses none of their quota', async () => {
  const own = times(40, (n) => ({ _id: `oak:${n}`, text: `secret-${n} `.repeat(20) }));
  const foreign = own.map((doc) => ({
    ...doc,
    _id: doc._id.replace('oak', 'elm'),
    _attachments: { a: attachment(Buffer.from('x')) },
  }));
  const ids = [...own, ...foreign].map(({ _id }) => ({ id: _id }));
  const key = { 'idempotency-key': 'k' };
  const requests = [
    ['GET', '/elm:1'],
    ['GET', '/elm:1/a'],
    ['GET', '/oak:1?local_seq=true'],
    ['PUT', '/elm:1', { body: {} }],
    ['DELETE', '/elm:1'],
    ['PATCH', '/elm:1', { body: { update: { $inc: { n: 1 } } } }],
    ['COPY', '/oak:1', { headers: { destination: 'elm:1' } }],
    ['POST', '', { body: { _id: 'elm:1' } }],
    ['POST', '', { body: { _id: 'elm:1' }, headers: key }],
    [
      'POST',
      '/_bulk_docs',
      { body: { docs: [{ _id: 'elm:1', _attachments: { a: { stub: true } } }] } },
    ],
    ['POST', '/_bulk_docs', { body: { docs: [replicated('elm:1', 'ab')], new_edits: false } }],
    [
      'POST',
      '/_bulk_docs',
      { body: { docs: [{ _id: 'elm:1' }], all_or_nothing: true }, headers: key },
    ],
    ['POST', '/_bulk_get?local_seq=true', { body: { docs: ids } }],
    ['POST', '/_partition/oak/_copy', { body: { partition: 'elm' } }],
    ['GET', '/_partition/elm/_usage'],
    ['GET', '/_partition/oak/_usage'],
    ['GET', '/_partition/oak/_consumers'],
  ];
  async function answersIn(db) {
    const answers = [];
    for (const [method, path, options] of requests) {
      const { status, text: body } = await ann.request(method, db + path, options);
      answers.push([method, path, status, body]);
    }
    const zipped = await fetch(`${server.url}${db}/_bulk_get`, {
      method: 'POST',
      headers: { authorization: ann.authorization, 'content-type': 'application/json' },
      body: JSON.stringify({ docs: ids }),
    });
    assert.equal(zipped.headers.get('content-encoding'), 'gzip');
    await zipped.arrayBuffer();
    return [answers, zipped.headers.get('content-length')];
  }
  const crowded = await tenants([...foreign, ...own]);
  await server.put(`${crowded}/_quotas/elm`, { requests_per_second: 1, max_bytes: 1 });
  const before = await server.get(`${crowded}/_partition/elm/_usage`);
  assert.deepEqual(await answersIn(crowded), await answersIn(await tenants(own)));
  assert.deepEqual(await server.get(`${crowded}/_partition/elm/_usage`), before);
  await server.get(`${crowded}/elm:1`);
});

test('a member who only reads can query and pull with PouchDB, and changes no document', async () => {
  const db = await tenants();
  const oak = `${db}/_partition/oak`;
  const { _rev } = await viewer.get(`${db}/oak:1`);
  assert.deepEqual(idsOf(await viewer.post(`${oak}/_find`, { selector: { k: 'y' } })), ['oak:3']);
  const { update_seq } = await server.get(db);
  for (const [method, path, body] of [
    ['PUT', `${db}/oak:9`, {}],
    ['PUT', `${oak}/oak:9`, {}],
    ['DELETE', `${db}/oak:1?rev=${_rev}`],
    ['PATCH', `${oak}/oak:1`, { update: { $inc: { n: 1 } } }],
    ['POST', db, { _id: 'oak:9' }],
    ['POST', `${db}/_bulk_docs`, { docs: [{ _id: 'oak:9' }] }],
    ['POST', `${oak}/_bulk_update`, { selector: {}, delete: true }],
    ['POST', `${oak}/_copy`, { partition: 'ash' }],
  ]) {
    assertError(await viewer.request(method, path, { body }), 403, 'forbidden');
  }
  await viewer.put(`${oak}/_local/note`, {});
  assertError(
    await viewer.request('COPY', `${oak}/_local/note`, { headers: { destination: 'oak:9' } }),
    403,
  );

  const device = newDevice();
  const remote = `${urlAs(server, 'viewer')}${oak}`;
  assert.equal((await device.replicate.from(remote)).docs_written, 4);
  assert.equal((await device.replicate.from(remote)).docs_read, 0);
  await device.put({ _id: 'oak:mine' });
  await assert.rejects(device.replicate.to(remote), { status: 403 });
  assert.equal((await server.get(db)).update_seq, update_seq);
});

test('a member who only reads cannot fill the partition with checkpoints', async () => {
  const db = await tenants();
  await server.put(`${db}/_quotas/oak`, { max_bytes: 100_000 });
  const writing = (n) =>
    viewer.request('PUT', `${db}/_partition/oak/_local/${n}`, { body: { text: 'x'.repeat(4000) } });
  for (const n of [1, 2, 1]) assert.equal((await writing(n)).status, 201);
  assertError(await writing(3), 403, 'partition_overflow');
  await ann.put(`${db}/_partition/oak/_local/3`, { text: 'x'.repeat(40_000) });
});

test('prefixes by which one role would open two partitions are refused', async () => {
  const db = await tenants();
  for (const [role_prefix, reader_role_prefix] of [
    ['t-', 't-ro-'],
    ['t-rw-', 't-'],
    ['', 'ro-'],
    ['t-', 't-'],
  ]) {
    const body = { partition_members: { role_prefix, reader_role_prefix } };
    const reply = await server.request('PUT', `${db}/_security`, { body });
    assertError(reply, 400);
    assert.match(reply.body.reason, /may start with the other/);
  }
});

test('a user can list their own partitions, but for those that are closed', async () => {
  const db = await tenants();
  const listOf = async (user) =>
    (await user.get(`${db}/_memberships`)).rows.map(({ partition, writable }) => [
      partition,
      writable,
    ]);
  assert.deepEqual(await listOf(both), [
    ['ash', true],
    ['elm', false],
    ['oak', true],
  ]);
  await server.put(`${db}/_quotas`, {
    partitions: { ash: { access: 'closed' }, oak: { access: 'read_only' } },
  });
  assert.deepEqual(await listOf(both), [
    ['elm', false],
    ['oak', false],
  ]);
  await server.put(`${db}/_security`, { members: { names: ['ann'] } });
  assert.deepEqual(await listOf(both), []);
});
