import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import {
  backedUp,
  backingUpTo,
  moment,
  newDestination,
  remember,
  restoreCopy,
  restoring,
  verifying,
  windowOf,
} from '../support/backup.js';
import {
  assertError,
  clientAs,
  createUser,
  designDoc,
  idsOf,
  onTerminal,
  refuses,
  Run,
  serverForFile,
  serverForTest,
  statusOf,
  succeeds,
  temporaryFolder,
  times,
  TREES,
  uniqueName,
} from '../support/index.js';
import {
  assertAgrees,
  deleteDocuments,
  deletePartition,
  liveIds,
  newDevice,
  PAST,
  untilLive,
  untilTombstones,
} from '../support/lifecycle.js';
import {
  fillWithVariety,
  leavesOf,
  proxyForTest,
  schedulerState,
  until,
} from '../support/replication.js';
import { resize } from '../support/reshard.js';

const folder = newDestination();
const server = await serverForFile(backingUpTo(folder));
const PARTITIONED = { partitioned: true };

test('_backups shows each window, which grows while its database is idle, to admins only', async (t) => {
  const before = await moment();
  const db = await server.createDatabase({}, TREES);
  await backedUp(server, db);
  const first = await windowOf(server, db);
  assert.deepEqual(Object.keys(first), ['earliest', 'latest', 'deleted']);
  assert.ok(before < first.earliest && first.earliest <= first.latest, JSON.stringify(first));
  await backedUp(server, db);
  const { destination, error, databases } = await server.get('/_backups');
  const later = databases[db.slice(1)];
  assert.deepEqual([destination, error, later.deleted], [folder, null, false]);
  assert.ok(later.earliest === first.earliest && later.latest > first.latest);
  assertError(await (await createUser(server, uniqueName())).request('GET', '/_backups'), 401);

  const without = await serverForTest(t);
  assert.deepEqual(await without.get('/_backups'), {
    destination: null,
    error: null,
    databases: {},
  });
});

test('every moment comes back whole: leaves, attachments, purges and local documents', async () => {
  const db = await server.createDatabase({ ...PARTITIONED, q: 3 });
  const moments = [await remember(server, db)];
  await fillWithVariety(server, db, { shortest: 'p:' });
  await server.put(`${db}/_local/checkpoint`, { n: 1 });
  moments.push(await remember(server, db));
  const [first] = await server.save(db, TREES);
  await server.request('PUT', `${db}/oak:film/reel`, { body: randomBytes(3 << 20) });
  moments.push(await remember(server, db));
  await server.post(`${db}/_purge`, { [first.id]: [first.rev] });
  await deleteDocuments(server, db, ['oak:film', 'elm:1']);
  await server.put(`${db}/_local/checkpoint`, { _rev: '0-1', n: 2 });
  moments.push(await remember(server, db));
  await backedUp(server, db);

  for (const { assertRestored } of moments) await assertRestored(folder, server);
  const checkpointAt = async (at) =>
    (await server.get(`${await restoreCopy(folder, server, db, at)}/_local/checkpoint`)).n;
  assert.deepEqual([await checkpointAt(moments[2].at), await checkpointAt(undefined)], [1, 2]);
});

test('a moment under load has every write acknowledged before it, and none sent after it', async () => {
  const db = await server.createDatabase({ q: 4 });
  const writes = [];
  await Promise.all(
    times(4, async (writer) => {
      for (let n = 0; n < 150; n++) {
        const [id, sent] = [`${writer}-${n}`, Date.now()];
        await server.put(`${db}/${id}`, {});
        writes.push({ id, sent, acknowledged: Date.now() });
      }
    }),
  );
  await backedUp(server, db);
  for (const { sent: at } of [writes[100], writes[300], writes[500]]) {
    const copy = await restoreCopy(folder, server, db, new Date(at).toISOString());
    const ids = new Set(await liveIds(server, copy));
    const isWrong = ({ id, sent, acknowledged }) => (ids.has(id) ? sent > at : acknowledged < at);
    assert.deepEqual(writes.filter(isWrong), []);
    assert.ok(ids.size > 0 && ids.size < writes.length);
  }
});

test('a database has the definitions of its moment, and its expiry is paused', async () => {
  const old = { _id: 'oak:old', at: PAST };
  const db = await server.createDatabase({ ...PARTITIONED, q: 3 }, [...TREES, old]);
  const security = { members: { names: ['ann'] } };
  await server.put(`${db}/_security`, security);
  await server.put(`${db}/_revs_limit`, 77);
  await server.put(`${db}/_auto_purge`, { deleted_document_ttl: 86_400 });
  await server.put(`${db}/_quotas/elm`, { access: 'read_only' });
  await server.save(db, [designDoc('d', { map: 'function (doc) { emit(doc._id) }' })]);
  const rules = [{ field: 'at' }];
  await server.put(`${db}/_expiry`, { rules, paused: true });
  const at = await backedUp(server, db);
  await server.put(`${db}/_security`, { members: { names: ['bob'] } });
  await server.put(`${db}/_expiry`, { rules });
  await until(async () => assert.equal(await statusOf(server, 'GET', `${db}/oak:old`), 404));
  await backedUp(server, db);

  const copy = `/${uniqueName()}`;
  const { stderr } = await succeeds(restoring(folder, server, { db: copy, source: db, at }));
  assert.match(stderr, /Expiry is paused\. To resume it, PUT/);
  assert.deepEqual(await server.get(`${copy}/_security`), security);
  assert.equal(await server.get(`${copy}/_revs_limit`), 77);
  assert.equal((await server.get(`${copy}/_auto_purge`)).deleted_document_ttl, 86_400);
  assert.equal((await server.get(`${copy}/_quotas/elm`)).access, 'read_only');
  assert.equal((await server.get(copy)).cluster.q, 3);
  const ids = idsOf(await server.get(`${copy}/_partition/oak/_design/d/_view/v`));
  assert.ok(ids.includes('oak:old'));
  assert.equal((await server.get(`${await restoreCopy(folder, server, db)}/_expiry`)).paused, true);
  await server.put(`${copy}/_expiry`, { rules });
  await untilLive(server, `${copy}/_partition/oak`, ids.slice(0, -1));
});

test('a deleted database comes back under its name, and so does each that had the name', async () => {
  const db = await server.createDatabase({}, TREES);
  const first = await remember(server, db);
  await server.delete(db);
  await until(async () => assert.ok((await windowOf(server, db)).latest >= first.at));
  assert.equal((await windowOf(server, db)).deleted, true);
  const between = await moment();
  await succeeds(restoring(folder, server, { db }));
  assert.deepEqual(await leavesOf(server, db), first.leaves);

  await server.save(db, [{ _id: 'second life' }]);
  const second = await remember(server, db);
  await backedUp(server, db);
  assert.equal((await windowOf(server, db)).deleted, false);
  for (const { assertRestored } of [first, second]) await assertRestored(folder, server);
  await refuses(restoring(folder, server, { db: '/x', source: db, at: between }), /outside/);
});

test('moments before, during and after reshardings come back', async () => {
  const db = await server.createDatabase({ ...PARTITIONED, q: 2 });
  let written = 0;
  const write = () =>
    server.save(
      db,
      times(20, (n) => ({ _id: `p${n}:${written++}` })),
    );
  const moments = [];
  for (const q of [5, 3, 1]) {
    await write();
    let isDone = false;
    const resizing = resize(server, db, q).finally(() => (isDone = true));
    do await write();
    while (!isDone && written % 100 !== 0);
    moments.push(await remember(server, db));
    await resizing;
    await write();
    moments.push(await remember(server, db));
    await backedUp(server, db);
  }
  assert.equal((await windowOf(server, db)).gaps, undefined);
  for (const { assertRestored } of moments) await assertRestored(folder, server);
});

test('what expiry, the removal of tombstones and an erasure took is there only before they did', async () => {
  const db = await server.createDatabase(PARTITIONED, [...TREES, { _id: 'fir:1', at: PAST }]);
  const moments = [await remember(server, db)];
  await server.put(`${db}/_expiry`, { rules: [{ field: 'at' }] });
  await untilTombstones(server, db, 1);
  moments.push(await remember(server, db));
  await server.put(`${db}/_auto_purge`, { deleted_document_ttl: 0 });
  await untilTombstones(server, db, 0);
  await server.put(`${db}/_auto_purge`, {});
  moments.push(await remember(server, db));
  await deletePartition(server, db, 'oak', { erase: true });
  moments.push(await remember(server, db));
  await backedUp(server, db);
  for (const { assertRestored } of moments) await assertRestored(folder, server);
});

test('a backup that is turned on later starts from snapshots, and goes on through kill -9', async (t) => {
  const [own, destination] = [await serverForTest(t), newDestination()];
  const db = await own.createDatabase({ q: 2 });
  await fillWithVariety(own, db);
  await own.request('PUT', `${db}/film/reel`, { body: randomBytes(2 << 20) });
  const early = await moment();
  await own.configure('backup/interval_s', 1);
  await own.configure('backup/destination', destination);
  await backedUp(own, db);
  const moments = [];
  for (const signal of ['SIGKILL', 'SIGTERM', 'SIGKILL']) {
    await own.save(db, [{}, {}, {}]);
    moments.push(await remember(own, db));
    await own.restart(signal);
  }
  await backedUp(own, db);
  assert.equal((await windowOf(own, db)).gaps, undefined);
  for (const { assertRestored } of moments) await assertRestored(destination, own);
  await refuses(restoring(destination, own, { db: '/x', source: db, at: early }), /outside/);
  assert.match((await succeeds(verifying(destination))).stdout, /found 0 problems/);
});

test('a drill restores a whole server elsewhere: users log in, and no replication starts', async (t) => {
  const destination = newDestination();
  const [production, drill] = [
    await serverForTest(t, backingUpTo(destination)),
    await serverForTest(t),
  ];
  await createUser(production, 'ann');
  await production.configure('admins/second', 'another secret');
  await production.configure('couchdb/max_document_size', 123_456);
  const db = await production.createDatabase(PARTITIONED, TREES);
  await production.put(`${db}/_security`, { members: { names: ['ann'] } });
  const gone = await production.createDatabase({}, TREES);
  await production.delete(gone);
  const peer = await server.createDatabase(PARTITIONED);
  const job = { source: db.slice(1), target: server.adminUrl + peer, continuous: true };
  await production.put('/_replicator/push', job);
  await untilLive(server, peer, await liveIds(production, db));
  await backedUp(production, db, '/_users', '/_replicator');
  await production.kill();

  const all = restoring(destination, drill, { all: true });
  assert.match((await succeeds([...all, '--dry-run'])).stdout, /Would restore 3 databases/);
  assert.deepEqual(await drill.get('/_all_dbs'), ['_replicator', '_users']);
  assert.match((await succeeds(all)).stderr, /Replications are paused\. To resume them, PUT false/);
  assert.deepEqual(await drill.get('/_all_dbs'), ['_replicator', '_users', db.slice(1)]);
  assert.equal((await clientAs(drill, 'ann').get(db)).doc_count, TREES.length);
  assert.equal(
    await statusOf(clientAs(drill, 'second', 'another secret'), 'GET', '/_backups'),
    200,
  );
  assert.equal(await drill.get('/_node/_local/_config/couchdb/max_document_size'), '123456');
  assert.equal((await drill.get('/_backups')).destination, null);

  await drill.save(db, [{ _id: 'oak:drill' }]);
  await drill.restart();
  assert.equal(await drill.get('/_replicator/_paused'), true);
  assert.deepEqual((await drill.get('/_scheduler/jobs')).jobs, []);
  assert.equal(await statusOf(server, 'GET', `${peer}/oak:drill`), 404);
  await drill.put('/_replicator/_paused', false);
  await schedulerState(drill, '/_replicator/push', 'running');
  await untilLive(server, peer, await liveIds(drill, db));
  await refuses(restoring(destination, drill, { all: true }), /is not empty/);
});

test('devices that are ahead of a restored database, with conflicts, end up agreeing with it', async () => {
  const db = await server.createDatabase(PARTITIONED, TREES);
  const devices = [newDevice(), newDevice()];
  const syncAll = async () => {
    for (const device of [...devices, ...devices]) await device.sync(server.adminUrl + db);
  };
  await syncAll();
  const at = await backedUp(server, db);
  for (const [by, device] of devices.entries())
    await device.put({ ...(await device.get('oak:1')), by });
  await server.save(db, [{ _id: 'oak:later' }]);
  await syncAll();
  await devices[1].put({ _id: 'oak:offline' });
  await server.delete(db);
  await succeeds(restoring(folder, server, { db, at }));
  await server.save(db, [{ _id: 'oak:since' }]);

  await syncAll();
  for (const device of devices) await assertAgrees(device, server, db);
  assert.equal((await server.get(db)).doc_count, TREES.length + 3);
});

test('a terminal shows progress, and a dry run changes nothing', async () => {
  const source = await server.createDatabase({}, TREES);
  await backedUp(server, source);
  const db = `/${uniqueName()}`;
  const args = restoring(folder, server, { db, source });
  assert.match((await succeeds([...args, '--dry-run'])).stdout, /Would restore 5 documents/);
  assert.equal(await statusOf(server, 'GET', db), 404);
  assert.match(await onTerminal(args), /Checking.*%[^]*Restoring.*%[^]*Restored 5 documents/);
});

test('a restore that is interrupted leaves no copy of the data in TMPDIR', async (t) => {
  const source = await server.createDatabase({}, TREES);
  await backedUp(server, source);
  const stuck = await proxyForTest(t, server, { intercept: ({ method }) => method === 'POST' });
  const scratch = temporaryFolder();
  const args = restoring(
    folder,
    { adminUrl: stuck.as('admin', 'secret') },
    { db: `/${uniqueName()}`, source },
  );
  const run = new Run(args, { TMPDIR: scratch });
  await until(() => assert.ok(stuck.requests.some(({ method }) => method === 'POST')));
  assert.equal(readdirSync(scratch).length, 1);
  run.child.kill('SIGINT');
  assert.equal((await run.exited).code, 130);
  assert.deepEqual(readdirSync(scratch), []);
});

test("one database's saved folder has its policies too, and can be verified", async () => {
  const source = await server.createDatabase({}, [{ _id: 'old', at: PAST }]);
  await server.put(`${source}/_expiry`, { rules: [{ field: 'at', after_seconds: 1e9 }] });
  const saved = temporaryFolder();
  await succeeds(['backup', '--url', server.adminUrl, '--db', source.slice(1), '--to', saved]);
  assert.match((await succeeds(verifying(saved))).stdout, /found 0 problems/);
  const db = `/${uniqueName()}`;
  await refuses(restoring(saved, server, { db, at: await moment() }), /one database at one moment/);
  await succeeds(restoring(saved, server, { db }));
  const expected = { ...(await server.get(`${source}/_expiry`)), paused: true };
  assert.deepEqual(await server.get(`${db}/_expiry`), expected);
});
