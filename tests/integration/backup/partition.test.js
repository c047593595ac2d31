import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { test } from 'node:test';
import { backedUp, backingUpTo, filesIn, newDestination, restoring } from '../support/backup.js';
import {
  refuses,
  replicated,
  serverForFile,
  serverForTest,
  succeeds,
  sum,
  times,
  TREES,
} from '../support/index.js';
import {
  assertAgrees,
  deleteDocuments,
  deletePartition,
  liveIds,
  newDevice,
  PAST,
  untilTombstones,
} from '../support/lifecycle.js';
import { attachment, leavesOf } from '../support/replication.js';

const folder = newDestination();
const server = await serverForFile(backingUpTo(folder));
const PARTITIONED = { partitioned: true };

/** The winners of a partition, without their partition and their revisions. */
async function contentOf(db, key) {
  const query = { include_docs: true, attachments: true };
  const { rows } = await server.get(`${db}/_partition/${key}/_all_docs`, query);
  return rows.map(({ doc }) => ({
    ...doc,
    _id: doc._id.slice(key.length),
    _rev: undefined,
    _attachments: Object.entries(doc._attachments ?? {}).map(([name, { data }]) => [name, data]),
  }));
}

const edit = async (db, id, members) =>
  server.save(db, [{ ...(await server.get(`${db}/${id}`)), ...members }]);

test('a partition comes back as it was, in new revisions, while the others are written to', async () => {
  const files = { small: attachment('a leaf'), large: attachment(randomBytes(1_500_000)) };
  const db = await server.createDatabase(PARTITIONED, [
    ...TREES,
    { _id: 'oak:files', _attachments: files },
    { _id: 'oaks:1' },
  ]);
  const before = await contentOf(db, 'oak');
  const untouched = await server.get(`${db}/oak:4`);
  const at = await backedUp(server, db);
  await edit(db, 'oak:1', { ruined: true });
  await edit(db, 'oak:files', { _attachments: {} });
  await edit(db, 'oaks:1', { kept: true });
  await deleteDocuments(server, db, ['oak:2', 'elm:1']);
  const docs = [replicated('oak:3', 'abc', { rival: true })];
  await server.post(`${db}/_bulk_docs`, { docs, new_edits: false });
  await server.save(db, [{ _id: 'oak:new' }]);

  const args = restoring(folder, server, { db, at, partition: 'oak' });
  const ruined = await leavesOf(server, db);
  const dryRun = await succeeds([...args, '--dry-run']);
  assert.match(dryRun.stdout, /Would put back 4 documents and delete 1 /);
  assert.deepEqual(await leavesOf(server, db), ruined);

  let isDone = false;
  const running = succeeds(args).finally(() => (isDone = true));
  let written = 0;
  while (!isDone) await server.put(`${db}/fir:${written++}`, {});
  await running;
  assert.deepEqual(await contentOf(db, 'oak'), before);
  assert.match((await server.get(`${db}/oak:1`))._rev, /^3-/);
  assert.equal((await server.get(`${db}/oak:3`, { conflicts: true }))._conflicts, undefined);
  assert.deepEqual(await server.get(`${db}/oak:4`), untouched);
  assert.equal((await server.get(`${db}/oaks:1`)).kept, true);
  assert.deepEqual(await liveIds(server, `${db}/_partition/elm`), []);
  assert.equal((await server.get(`${db}/_partition/fir`)).doc_count, written);
  assert.match((await succeeds(args)).stdout, /Put back 0 documents and deleted 0 /);
});

test('it can land under another key, also in another database', async () => {
  const files = { large: attachment(randomBytes(700_000)) };
  const source = await server.createDatabase(PARTITIONED, [
    ...TREES,
    { _id: 'oak:files', _attachments: files },
  ]);
  await backedUp(server, source);
  const leaves = await leavesOf(server, source);
  const db = await server.createDatabase({ ...PARTITIONED, q: 3 }, TREES);
  await succeeds(restoring(folder, server, { db, source, partition: 'oak', as: 'elm' }));
  assert.deepEqual(await contentOf(db, 'elm'), await contentOf(source, 'oak'));
  assert.equal((await server.get(`${db}/_partition/oak`)).doc_count, 4);
  assert.deepEqual(await leavesOf(server, source), leaves);
});

test('devices follow, also those that were offline and have conflicts', async () => {
  const files = { note: attachment('a leaf') };
  const db = await server.createDatabase(PARTITIONED, [
    ...TREES,
    { _id: 'oak:files', _attachments: files },
  ]);
  const devices = [newDevice(), newDevice()];
  const syncAll = async () => {
    for (const device of [...devices, ...devices]) await device.sync(server.adminUrl + db);
  };
  await syncAll();
  const before = await contentOf(db, 'oak');
  const at = await backedUp(server, db);
  for (const [by, device] of devices.entries())
    await device.put({ ...(await device.get('oak:1')), by });
  await edit(db, 'oak:files', { _attachments: {} });
  await devices[0].remove(await devices[0].get('oak:2'));
  await syncAll();
  for (const device of devices) await device.compact();
  await devices[1].put({ _id: 'oak:offline' });

  await succeeds(restoring(folder, server, { db, at, partition: 'oak' }));
  await syncAll();
  for (const device of devices) {
    await assertAgrees(device, server, db);
    assert.equal(String(await device.getAttachment('oak:files', 'note')), 'a leaf');
  }
  assert.deepEqual((await contentOf(db, 'oak')).slice(0, -1), before);
});

test('expiry is paused only if it would take what came back', async () => {
  const db = await server.createDatabase(PARTITIONED, [...TREES, { _id: 'fir:1', at: PAST }]);
  const at = await backedUp(server, db);
  await server.put(`${db}/_expiry`, { rules: [{ field: 'at' }] });
  await deleteDocuments(server, db, ['oak:1']);
  await untilTombstones(server, db, 2);
  await succeeds(restoring(folder, server, { db, at, partition: 'oak' }));
  assert.notEqual((await server.get(`${db}/_expiry`)).paused, true);
  const { stderr } = await succeeds(restoring(folder, server, { db, at, partition: 'fir' }));
  assert.match(stderr, /Expiry is paused/);
  assert.equal((await server.get(`${db}/_expiry`)).paused, true);
  assert.equal((await server.get(db)).doc_count, TREES.length + 1);
});

test('an erased partition, a mistyped key and a plain database are refused', async () => {
  const db = await server.createDatabase(PARTITIONED, TREES);
  const plain = await server.createDatabase({}, TREES);
  const at = await backedUp(server, db, plain);
  await deletePartition(server, db, 'oak', { erase: true });
  const leaves = await leavesOf(server, db);
  for (const [options, message] of [
    [{ partition: 'oak' }, /The partition "oak" is closed\. To open it/],
    [{ partition: 'oka', as: 'elm' }, /no document in the partition "oka"/],
    [{ partition: 'elm', source: plain }, /not partitioned in the backup/],
    [{ partition: 'elm', source: db, db: plain }, /partitioned/],
    [{ partition: '_elm' }, /underscore|_/],
    [{ as: 'elm' }, /--as requires --partition/],
  ]) {
    await refuses(restoring(folder, server, { db, at, ...options }), message);
  }
  assert.deepEqual(await leavesOf(server, db), leaves);
  await server.put(`${db}/_quotas/oak`, { access: 'open' });
  await succeeds(restoring(folder, server, { db, at, partition: 'oak' }));
  assert.equal((await server.get(db)).doc_count, TREES.length);
});

test('one partition of 1,000 is read from under 5% of the backup, even of one shard', async (t) => {
  const destination = newDestination();
  const own = await serverForTest(t, backingUpTo(destination));
  const db = await own.createDatabase({ ...PARTITIONED, q: 1 });
  for (let round = 0; round < 10; round++) {
    await own.save(
      db,
      times(1000, (n) => ({ _id: `p${n}:${round}`, text: randomBytes(150).toString('hex') })),
    );
  }
  await backedUp(own, db);
  const { stdout } = await succeeds(restoring(destination, own, { db, partition: 'p7', as: 'q' }));
  assert.match(stdout, /Put back 10 documents/);
  const read = Number(/Read ([\d,]+) bytes/.exec(stdout)[1].replaceAll(',', ''));
  const whole = sum(filesIn(destination, /\/data\//).map((file) => statSync(file).size));
  assert.ok(read < whole / 20, `${read} of ${whole} bytes`);
});
