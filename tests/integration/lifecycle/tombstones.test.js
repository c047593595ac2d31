import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { assertSound, recordKinds, untilApplied } from '../support/faults.js';
import { Feed } from '../support/feed.js';
import {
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
import { assertAgrees, deleteDocuments, newDevice, untilTombstones } from '../support/lifecycle.js';
import { attachment, until } from '../support/replication.js';
import { resize } from '../support/reshard.js';

const server = await serverForFile();
const removeAfter = (client, db, deleted_document_ttl, more) =>
  client.put(`${db}/_auto_purge`, { deleted_document_ttl, ...more });
const heldBy = async (db) => (await server.get(`${db}/_auto_purge`)).held_by;
/** Longer than the remover's turns take to come round. */
const A_TURN_MS = 1500;

test('it is off by default, and takes seconds or the periods of CouchDB', async () => {
  const db = await server.createDatabase();
  const path = `${db}/_auto_purge`;
  assert.deepEqual(await server.get(path), {});
  assert.equal(
    (await server.request('PUT', path, { body: { deleted_document_ttl: 60 } })).status,
    201,
  );
  const settings = { deleted_document_ttl: 60, checkpoint_ttl: 30 * 86_400, held_by: [] };
  assert.deepEqual(await server.get(path), settings);
  await server.put(path, settings);
  await removeAfter(server, db, '2_weeks', { checkpoint_ttl: '1_hour' });
  assert.deepEqual(await server.get(path), {
    deleted_document_ttl: 14 * 86_400,
    checkpoint_ttl: 3600,
    held_by: [],
  });
  for (const deleted_document_ttl of [-1, 1.5, '60', 'day', '3_eons', null, 1e11]) {
    assertError(await server.request('PUT', path, { body: { deleted_document_ttl } }), 400);
  }
  const misspelled = await server.request('PUT', path, { body: { ttl_of_deleted_documents: 1 } });
  assert.match(misspelled.body.reason, /Did you mean `deleted_document_ttl`/);
  for (const off of [{ deleted_document_ttl: 'infinity' }, {}]) {
    await removeAfter(server, db, 1);
    await server.put(path, off);
    assert.deepEqual(await server.get(path), {});
  }
});

test('a tombstone goes without a trace, and its index rows with it', async (t) => {
  const own = await serverForTest(t);
  const _attachments = { file: attachment(Buffer.alloc(40_000, 'x')) };
  const db = await own.createDatabase({ partitioned: true }, [
    ...TREES,
    { _id: 'ash:1', _attachments },
    designDoc('d', { partitioned: false }),
  ]);
  await own.post(`${db}/_bulk_docs`, {
    docs: [
      replicated('oak:9', 'ab', { _deleted: true, note: 1 }),
      replicated('oak:9', 'ac', { _deleted: true }),
    ],
    new_edits: false,
  });
  await own.get(`${db}/_design/d/_view/v`);
  await removeAfter(own, db, 0);
  await deleteDocuments(own, db, ['ash:1', 'oak:1']);
  const { update_seq } = await own.get(db);
  await untilTombstones(own, db, 0);

  assert.equal((await own.get(db)).update_seq, update_seq);
  assert.deepEqual(idsOf(await own.get(`${db}/_changes`)).sort(), [
    '_design/d',
    'elm:1',
    'oak:2',
    'oak:3',
    'oak:4',
  ]);
  assert.deepEqual(idsOf(await own.get(`${db}/_design/d/_view/v`)), [
    'elm:1',
    'oak:2',
    'oak:3',
    'oak:4',
  ]);
  assert.equal((await own.request('GET', `${db}/oak:1`)).body.reason, 'missing');
  assert.deepEqual(
    (await own.get(`${db}/_partitions`)).rows.map((row) => row.partition),
    ['elm', 'oak'],
  );
  await untilApplied(own, db);
  await own.stop();
  await assertSound(own.dataDir);
  const { tombstone, tombstone_time, conflict_body, old_body, chunk } = await recordKinds(
    own.dataDir,
  );
  assert.deepEqual([tombstone, tombstone_time, conflict_body, old_body, chunk], [0, 0, 0, 0, 0]);
});

test("a tombstone's age counts from its deletion, through resharding and a restart", async (t) => {
  const own = await serverForTest(t);
  const db = await own.createDatabase({ q: 2 }, [{ _id: 'old' }, { _id: 'young' }]);
  await deleteDocuments(own, db, ['old']);
  const deleted = Date.now();
  await sleep(3000);
  await resize(own, db, 3);
  await own.restart('SIGKILL');
  const age = Math.floor((Date.now() - deleted) / 1000);
  const before = Date.now();
  await deleteDocuments(own, db, ['young']);
  await removeAfter(own, db, age);
  await until(async () => assert.ok((await own.get(db)).doc_del_count < 2));
  assert.deepEqual(idsOf(await own.get(`${db}/_changes`)), ['young']);
  await untilTombstones(own, db, 0);
  assert.ok(Date.now() - before >= age * 1000);
});

test('a phone that is offline holds tombstones back, and learns of the deletions', async () => {
  const db = await server.createDatabase({}, [
    { _id: 'seen' },
    { _id: 'unseen' },
    { _id: 'edited' },
  ]);
  await deleteDocuments(server, db, ['seen']);
  const phone = newDevice();
  await phone.sync(server.adminUrl + db);
  await deleteDocuments(server, db, ['unseen', 'edited']);
  await phone.put({ ...(await phone.get('edited')), offline: true });
  await removeAfter(server, db, 0);
  await untilTombstones(server, db, 2);
  await sleep(A_TURN_MS);
  assert.equal((await server.get(db)).doc_del_count, 2);
  const [hold, ...others] = await heldBy(db);
  assert.deepEqual(others, []);
  assert.equal(
    (await server.get(`${db}/_local/${encodeURIComponent(hold.id.slice(7))}`)).last_seq,
    hold.seq,
  );
  assert.ok(Math.abs(Date.parse(hold.checkpointed) - Date.now()) < 600_000);

  await phone.sync(server.adminUrl + db);
  await phone.sync(server.adminUrl + db);
  await untilTombstones(server, db, 0);
  assert.deepEqual(await heldBy(db), []);
  assert.deepEqual(idsOf(await phone.allDocs()), ['edited']);
  await assertAgrees(phone, server, db);
});

test("the server's own replicator holds them too, until its checkpoint is too old", async () => {
  const [db, target] = [
    await server.createDatabase({}, [{ _id: 'a' }]),
    await server.createDatabase(),
  ];
  await server.post('/_replicate', {
    source: server.adminUrl + db,
    target: server.adminUrl + target,
  });
  await deleteDocuments(server, db, ['a']);
  await deleteDocuments(server, target, ['a']);
  for (const each of [db, target]) await removeAfter(server, each, 0);
  // The target's checkpoint has a sequence of another database.
  await untilTombstones(server, target, 0);
  await sleep(A_TURN_MS);
  assert.equal((await server.get(db)).doc_del_count, 1);
  assert.equal((await heldBy(db)).length, 1);
  await removeAfter(server, db, 0, { checkpoint_ttl: 1 });
  await untilTombstones(server, db, 0);
});

test("a member's checkpoint holds only its own partition, and its feed hears only of that", async () => {
  const db = await server.createDatabase({ partitioned: true, q: 1 }, TREES);
  await server.put(`${db}/_security`, {
    members: { roles: ['_admin'] },
    partition_members: { own: true },
  });
  const member = await createUser(server, 'oak');
  const scope = `${db}/_partition/oak`;
  const phone = newDevice();
  await phone.sync(urlAs(server, 'oak') + scope);
  const { last_seq: since } = await member.get(`${scope}/_changes`);
  await deleteDocuments(server, db, ['oak:1']);
  await deleteDocuments(server, db, ['elm:1']);
  await removeAfter(server, db, 0);
  await untilTombstones(server, `${db}/_partition/elm`, 0);
  assert.deepEqual(
    (await heldBy(db)).map((hold) => hold.partition),
    ['oak'],
  );
  const feed = await member.get(`${scope}/_changes`, { since });
  assert.deepEqual([idsOf(feed), feed.missed_deletions], [['oak:1'], undefined]);

  await phone.sync(urlAs(server, 'oak') + scope);
  await untilTombstones(server, db, 0);
  await assertAgrees(phone, server, scope);
  assert.equal((await member.get(`${scope}/_changes`, { since })).missed_deletions, true);
});

test('a feed from before a removed tombstone says so, also after resharding', async (t) => {
  const db = await server.createDatabase({ q: 1 }, [{ _id: 'a' }, { _id: 'b' }]);
  const { update_seq: before } = await server.get(db);
  await deleteDocuments(server, db, ['a']);
  const { update_seq: after } = await server.get(db);
  await server.save(db, [{ _id: 'c' }]);
  await removeAfter(server, db, 0);
  await untilTombstones(server, db, 0);
  await server.put(`${db}/_auto_purge`, {});
  for (const q of [1, 3]) {
    await resize(server, db, q);
    const missed = async (since) =>
      (await server.get(`${db}/_changes`, { since })).missed_deletions;
    assert.deepEqual(
      [
        await missed(before),
        await missed(after),
        await missed('now'),
        await missed('0'),
        await missed(),
      ],
      [true, undefined, undefined, undefined, undefined],
    );
  }
  const live = await Feed.open(t, server, `${db}/_changes`, { feed: 'continuous', since: before });
  const { id, missed_deletions } = await live.row();
  assert.deepEqual([id, missed_deletions], ['c', true]);
});

test('an id that is created again reaches a device that has its old history, also after resharding', async () => {
  const docs = times(12, (n) => ({ _id: padded(n), same: true }));
  const db = await server.createDatabase({ q: 1 }, docs);
  await deleteDocuments(server, db, idsOf({ docs }));
  const phone = newDevice();
  await phone.replicate.from(server.adminUrl + db);
  await removeAfter(server, db, 0);
  await untilTombstones(server, db, 0);
  await resize(server, db, 4);
  await server.save(db, docs);
  await phone.replicate.from(server.adminUrl + db);
  assert.deepEqual(idsOf(await phone.allDocs()), idsOf({ docs }));
  await assertAgrees(phone, server, db);
});

test('a document that comes back to life just as its tombstone is removed stays', async () => {
  const docs = times(3000, (n) => ({ _id: padded(n) }));
  const db = await server.createDatabase({ q: 1 }, docs);
  await deleteDocuments(server, db, idsOf({ docs }));
  await removeAfter(server, db, 0);
  for (let n = 0; n < docs.length; n += 50) await server.save(db, docs.slice(n, n + 50));
  await sleep(A_TURN_MS);
  const { doc_count, doc_del_count } = await server.get(db);
  assert.deepEqual([doc_count, doc_del_count], [3000, 0]);
});
