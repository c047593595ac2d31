import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { clusterForTest } from '../support/cluster.js';
import { assertSound } from '../support/faults.js';
import {
  alone,
  assertError,
  createUser,
  designDoc,
  idsOf,
  padded,
  replicated,
  serverForFile,
  serverForTest,
  times,
  TREES,
  urlAs,
} from '../support/index.js';
import {
  assertAgrees,
  deleteDocuments,
  deletePartition,
  filesWith,
  liveIds,
  newDevice,
  taskOf,
} from '../support/lifecycle.js';
import { attachment, until } from '../support/replication.js';
import { resize } from '../support/reshard.js';

const server = await serverForFile();
const PARTITIONED = { partitioned: true };
const ERASE = { erase: true };
const OPEN_TO_MEMBERS = { members: { roles: ['_admin'] }, partition_members: { own: true } };

async function fillLarge(client, count) {
  const db = await client.createDatabase({ ...PARTITIONED, q: 2 }, TREES);
  for (let first = 0; first < count; first += 5000) {
    await client.save(
      db,
      times(5000, (n) => ({ _id: `big:${padded(first + n)}` })),
    );
  }
  return db;
}

test('deleting a partition deletes every leaf with no body, and nothing else', async () => {
  const db = await server.createDatabase(PARTITIONED, [...TREES, { _id: 'oaks:1' }]);
  const docs = [replicated('oak:9', 'ab', { secret: 1 }), replicated('oak:9', 'ac', { secret: 2 })];
  await server.post(`${db}/_bulk_docs`, { docs, new_edits: false });
  await deleteDocuments(server, db, ['oak:4']);
  const reply = await server.request('DELETE', `${db}/_partition/oak`);
  assert.deepEqual([reply.status, reply.body], [200, { ok: true, deleted: 4 }]);
  assert.deepEqual(await liveIds(server, db), ['elm:1', 'oaks:1']);
  const leaves = await server.get(`${db}/oak:9`, { open_revs: 'all' });
  assert.deepEqual(
    leaves.map(({ ok }) => Object.keys(ok).sort()),
    times(2, () => ['_deleted', '_id', '_rev']),
  );
  assert.deepEqual(await server.delete(`${db}/_partition/oak`), { ok: true, deleted: 0 });
  await server.save(db, [{ _id: 'oak:1' }]);
});

test('a request that may have been meant otherwise deletes nothing', async () => {
  const db = await server.createDatabase(PARTITIONED, TREES);
  for (const options of [
    { query: { rev: '1-abc' } },
    { headers: { 'if-match': '"1-abc"' } },
    { query: { erase: 'yes' } },
    { query: { dry_run: true } },
  ]) {
    assertError(await server.request('DELETE', `${db}/_partition/oak`, options), 400);
  }
  assertError(
    await server.request('DELETE', `${await server.createDatabase()}/_partition/oak`),
    400,
  );
  assert.equal((await server.get(db)).doc_count, TREES.length);
});

test('a large partition is a job that survives kill -9, and keeps what is written after the request', async (t) => {
  const own = await serverForTest(t);
  const db = await fillLarge(own, 40_000);
  const last = await own.get(`${db}/big:${padded(39_999)}`);
  const reply = await own.request('DELETE', `${db}/_partition/big`);
  const { job, ...rest } = reply.body;
  assert.deepEqual([reply.status, rest], [202, { ok: true, deleted: 40_000 }]);
  const task = await taskOf(own, job);
  assert.deepEqual([task.type, task.partition, task.erase], ['partition_deletion', 'big', false]);
  await own.save(db, [{ ...last, edited: true }, { _id: 'big:new' }]);

  await own.restart('SIGKILL');
  await resize(own, db, 3);
  await until(async () => assert.equal(await taskOf(own, job), undefined));
  assert.deepEqual(await liveIds(own, `${db}/_partition/big`), [last._id, 'big:new']);
  assert.equal((await own.get(db)).doc_count, TREES.length + 2);
});

test('devices that were offline, with conflicts, agree with the server after a deletion', async () => {
  const db = await server.createDatabase(PARTITIONED, TREES);
  const devices = [newDevice(), newDevice()];
  const syncAll = async () => {
    for (const device of [...devices, ...devices]) await device.sync(server.adminUrl + db);
  };
  await syncAll();
  for (const [by, device] of devices.entries())
    await device.put({ ...(await device.get('oak:1')), by });
  await syncAll();
  await devices[0].put({ ...(await devices[0].get('oak:2')), offline: true });
  await server.delete(`${db}/_partition/oak`);
  await syncAll();
  assert.deepEqual(await liveIds(server, db), ['elm:1', 'oak:2']);
  for (const device of devices) await assertAgrees(device, server, db);
});

/**
 * Puts a marker into every kind of record of the partition `gone`, between other partitions' rows in each index. The
 * marker is random, so a compressed file still has one whole occurrence of it in each block.
 */
async function fillWithMarker(client, q) {
  const marker = randomBytes(12).toString('hex');
  const map = 'function (doc) { emit(doc.k, doc.k); }';
  const db = await client.createDatabase({ ...PARTITIONED, q }, [
    designDoc('global', { map, reduce: '_count', partitioned: false }),
    designDoc('local', { map }),
    {
      _id: '_design/search',
      indexes: { s: { index: 'function (doc) { index("k", doc.k, {store: true}); }' } },
    },
  ]);
  await client.put(`${db}/_expiry`, { rules: [{ field: 'at' }] });
  const large = Buffer.concat([randomBytes(300_000), Buffer.from(marker), randomBytes(1000)]);
  const docs = times(300, (n) => ({
    _id: `gone:${marker}${padded(n)}`,
    k: `${marker}${padded(n)}`,
    at: 4e9,
  }));
  docs[0]._attachments = { large: attachment(large), small: attachment(Buffer.from(marker)) };
  const others = ['a', 'z'].map((key) => ({
    _id: `${key}:1`,
    k: key === 'a' ? 0 : [],
    _attachments: { large: attachment(randomBytes(300_000)) },
  }));
  const written = await client.save(db, [...docs, ...others]);
  await client.save(db, [
    { _id: written[1].id, _rev: written[1].rev, k: 'edited' },
    { _id: written[2].id, _rev: written[2].rev, _deleted: true, marker },
  ]);
  await client.post(`${db}/_purge`, { [written[3].id]: [written[3].rev] });
  await client.post(`${db}/_bulk_docs`, {
    docs: [replicated(written[4].id, 'a', { marker })],
    new_edits: false,
  });
  await client.put(`${db}/_partition/gone/_local/${marker}`, { marker });
  await client.get(`${db}/_design/global/_view/v`);
  await client.save(db, [{ _id: 'zz:1', k: {} }]);
  return { db, marker };
}

async function assertOnlyOthersLeft(client, db) {
  const { doc_count, doc_del_count } = await client.get(`${db}/_partition/gone`);
  assert.deepEqual([doc_count, doc_del_count], [0, 0]);
  assert.deepEqual((await client.get(`${db}/_partition/gone/_local_docs`)).rows, []);
  assert.deepEqual(idsOf(await client.get(`${db}/_design/global/_view/v`, { reduce: false })), [
    'a:1',
    'z:1',
    'zz:1',
  ]);
  assert.equal((await client.get(`${db}/_all_docs`, { start_key: 'z' })).offset, 4);
  assert.equal(
    (await client.request('GET', `${db}/z:1/large`)).headers['content-length'],
    '300000',
  );
}

for (const [state, prepare] of Object.entries({
  'in the log': () => {},
  'in table files': (own) => own.restart(),
  'in shards that resharding has dropped': async (own, db) => {
    await own.restart();
    await resize(own, db, 2);
  },
})) {
  test(
    `an erased partition's bytes are in no file, when they were ${state}`,
    alone('It looks into one folder.'),
    async (t) => {
      const own = await serverForTest(t);
      const { db, marker } = await fillWithMarker(own, 1);
      await prepare(own, db);
      assert.notDeepEqual(filesWith(own.dataDir, marker), []);
      assert.equal((await deletePartition(own, db, 'gone', ERASE)).deleted, 298);
      assert.deepEqual(filesWith(own.dataDir, marker), []);
      await assertOnlyOthersLeft(own, db);
      await own.kill();
      await assertSound(own.dataDir);
    },
  );
}

test(
  'an erasure waits for a node that is down, and then no node has the bytes',
  alone('It has its own cluster.'),
  async (t) => {
    const cluster = await clusterForTest(t, 3, { settings: { 'cluster/lease_s': 2 } });
    const [a, , c] = cluster.nodes;
    const { db, marker } = await fillWithMarker(a, 2);
    await cluster.assertIdenticalCopies(db, 3);
    await c.stop();
    const { job } = await a.delete(`${db}/_partition/gone`, ERASE);
    await until(async () => assert.ok((await taskOf(a, job)).waiting_for.includes('c')));
    assert.notDeepEqual(filesWith(c.dataDir, marker), []);
    assertError(await a.request('PUT', `${db}/_quotas/gone`, { body: { access: 'open' } }), 409);

    await c.start();
    await cluster.settled();
    await until(async () => assert.equal(await taskOf(a, job), undefined));
    assert.deepEqual(
      cluster.nodes.flatMap((node) => filesWith(node.dataDir, marker)),
      [],
    );
    await assertOnlyOthersLeft(c, db);
    await cluster.assertIdenticalCopies(db, 3);
  },
);

test('a large erasure survives kill -9', async (t) => {
  const own = await serverForTest(t);
  const db = await fillLarge(own, 20_000);
  const { job } = await own.delete(`${db}/_partition/big`, ERASE);
  await own.restart('SIGKILL');
  await until(async () => assert.equal(await taskOf(own, job), undefined));
  assert.deepEqual(idsOf(await own.get(`${db}/_changes`)).sort(), idsOf({ docs: TREES }).sort());
});

test('an erased partition is closed, so that no device brings it back, until an admin opens it', async () => {
  const db = await server.createDatabase(PARTITIONED, TREES);
  await server.put(`${db}/_security`, OPEN_TO_MEMBERS);
  const member = await createUser(server, 'oak');
  const scope = `${db}/_partition/oak`;
  const phone = newDevice();
  await phone.sync(urlAs(server, 'oak') + scope);
  const { update_seq: since } = await server.get(db);
  await deletePartition(server, db, 'oak', ERASE);

  assert.deepEqual(await server.get(`${db}/_quotas`), {
    partitions: { oak: { access: 'closed' } },
  });
  assertError(await member.request('GET', `${scope}/_all_docs`), 403, 'forbidden');
  await assert.rejects(phone.sync(urlAs(server, 'oak') + scope));
  await phone.replicate.to(server.adminUrl + db);
  assertError(await server.request('PUT', `${db}/oak:1`, { body: {} }), 403, 'forbidden');
  assertError(await server.request('PUT', `${scope}/_local/a`, { body: {} }), 403, 'forbidden');
  assert.deepEqual(await liveIds(server, db), ['elm:1']);
  assert.equal((await server.get(`${db}/_changes`, { since })).missed_deletions, true);

  await server.put(`${db}/_quotas/oak`, { access: 'open' });
  assert.deepEqual(await server.get(`${db}/_quotas`), { partitions: {} });
  await member.put(`${scope}/oak:new`, {});
});

test('a read-only partition refuses every write but checkpoints, and can still be pulled', async () => {
  const db = await server.createDatabase(PARTITIONED, TREES);
  await server.put(`${db}/_quotas`, { partitions: { oak: { access: 'read_only' } } });
  assert.deepEqual(await server.get(`${db}/_quotas/oak`), { access: 'read_only' });
  const doc = await server.get(`${db}/oak:1`);
  const errorsOf = async (body) =>
    (await server.request('POST', `${db}/_bulk_docs`, { body })).body.map((one) => one.error);
  assert.deepEqual(await errorsOf({ docs: [doc, { _id: 'elm:2' }] }), ['forbidden', undefined]);
  assert.deepEqual(await errorsOf({ docs: [replicated('oak:7', 'a')], new_edits: false }), [
    'forbidden',
  ]);
  for (const [method, path, body] of [
    ['DELETE', `oak:1?rev=${doc._rev}`],
    ['PUT', `oak:1/file?rev=${doc._rev}`, Buffer.from('x')],
    ['POST', '_purge', { 'oak:1': [doc._rev] }],
  ]) {
    assertError(await server.request(method, `${db}/${path}`, { body }), 403, 'forbidden');
  }
  const batch = await server.request('POST', `${db}/_bulk_docs`, {
    body: { docs: [doc], all_or_nothing: true },
  });
  assert.match(batch.text, /forbidden/);
  const phone = newDevice();
  await phone.replicate.from(`${server.adminUrl}${db}/_partition/oak`);
  await assertAgrees(phone, server, `${db}/_partition/oak`);
  assert.deepEqual(await server.get(`${db}/oak:1`), doc);

  for (const body of [
    { partitions: { oak: { access: 'frozen' } } },
    { partitions: { _x: {} } },
    { partition: {} },
  ]) {
    assertError(await server.request('PUT', `${db}/_quotas`, { body }), 400);
  }
  const partitions = Object.fromEntries(
    times(6000, (n) => [`${n}`.padEnd(100, 'x'), { access: 'closed' }]),
  );
  assertError(await server.request('PUT', `${db}/_quotas`, { body: { partitions } }), 413);
});
