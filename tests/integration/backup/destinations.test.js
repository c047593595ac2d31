import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { test } from 'node:test';
import {
  backedUp,
  backingUpTo,
  backupError,
  backupWorks,
  filesIn,
  moment,
  newDestination,
  remember,
  restoring,
  takeAway,
  takeAwayFrom,
  verifying,
  windowOf,
} from '../support/backup.js';
import { copyOf } from '../support/faults.js';
import {
  alone,
  assertError,
  refuses,
  serverForTest,
  succeeds,
  sum,
  times,
  TREES,
} from '../support/index.js';
import { deletePartition, liveIds, taskOf, untilLive } from '../support/lifecycle.js';
import { Metrics } from '../support/metrics.js';
import { fillWithVariety, proxyForTest, until } from '../support/replication.js';
import { resize } from '../support/reshard.js';
import { minioForTest, NEEDS_MINIO, S3_KEYS } from '../support/s3.js';

Object.assign(process.env, S3_KEYS);
delete process.env.AWS_SESSION_TOKEN;

const BUCKET = 's3://backups/a prefix/ünï+code';
const backingUpToS3 = ({ url }, settings) =>
  backingUpTo(BUCKET, { 'backup/s3_endpoint': url, ...settings });
const fromS3 = ({ url }) => [BUCKET, '--s3-endpoint', url];

const metric = async (server, name) => (await Metrics.of(server)).value(`sectional_backup_${name}`);
const noise = (count) => times(count, () => ({ text: randomBytes(5000).toString('hex') }));

test('S3 keeps every moment, and gives back a database and a partition', NEEDS_MINIO, async (t) => {
  const minio = await minioForTest(t);
  const server = await serverForTest(t, backingUpToS3(minio));
  const db = await server.createDatabase({ partitioned: true, q: 2 }, TREES);
  await fillWithVariety(server, db, { shortest: 'p:' });
  await server.request('PUT', `${db}/oak:film/reel`, { body: randomBytes(20 << 20) });
  const { at, assertRestored } = await remember(server, db);
  const ids = await liveIds(server, db);
  await deletePartition(server, db, 'oak');
  await backedUp(server, db);
  await assertRestored(fromS3(minio), server);
  await succeeds(restoring(fromS3(minio), server, { db, at, partition: 'oak' }));
  assert.deepEqual(await liveIds(server, db), ids);
  assert.match((await succeeds(verifying(fromS3(minio)))).stdout, /found 0 problems/);
  const metrics = await Metrics.ofEveryNode(server);
  assert.ok(metrics.value('sectional_backup_written_bytes_total') > 20 << 20);

  await refuses(verifying(['s3://nothing/here', '--s3-endpoint', minio.url]), /NoSuchBucket/);
  await server.configure('backup/s3_access_key_id', S3_KEYS.AWS_ACCESS_KEY_ID);
  await server.configure('backup/s3_secret_access_key', 'mistyped secret');
  await backupError(server, /403 SignatureDoesNotMatch/);
  await server.configure('backup/s3_secret_access_key', S3_KEYS.AWS_SECRET_ACCESS_KEY);
  await backupWorks(server);
  assert.doesNotMatch(server.run.output, /mistyped secret|secret\/key/);
});

test('S3 lists more files than one answer holds', NEEDS_MINIO, async (t) => {
  const minio = await minioForTest(t);
  const proxy = await proxyForTest(t, minio);
  const server = await serverForTest(t, backingUpToS3(proxy));
  const db = await server.createDatabase({ q: 997, n: 1 }, noise(20));
  const { assertRestored } = await remember(server, db);
  await backedUp(server, db);
  assert.ok(proxy.requests.some(({ url }) => url.includes('continuation-token')));
  await assertRestored(fromS3(minio), await serverForTest(t));
});

test('S3 that is slow, full or away stops no write, and is caught up', NEEDS_MINIO, async (t) => {
  const minio = await minioForTest(t);
  const proxy = await proxyForTest(t, minio);
  const server = await serverForTest(t, backingUpToS3(proxy));
  const db = await server.createDatabase({ q: 2 }, TREES);
  await backedUp(server, db);
  const held = [];
  const FULL = '<Error><Code>XMinioStorageFull</Code><Message>No room.</Message></Error>';
  const faults = [
    {
      message: /is slow: the backup is more than 4 seconds behind/,
      begin: () => (proxy.intercept = (request, response) => held.push(response)),
      end: () => held.forEach((response) => response.destroy()),
    },
    {
      message: /507 XMinioStorageFull/,
      begin: () =>
        (proxy.intercept = ({ method }, response) =>
          method === 'PUT' && response.writeHead(507).end(FULL)),
      end: () => {},
    },
    { message: /No answer from/, begin: () => minio.kill(), end: () => minio.start() },
  ];
  const moments = [];
  for (const { message, begin, end } of faults) {
    await begin();
    await server.save(db, noise(10));
    await backupError(server, message);
    await until(async () => assert.equal(await metric(server, 'failing'), 1));
    await until(async () => assert.ok((await metric(server, 'lag_seconds')) > 1));
    await until(() => assert.match(server.run.output.replaceAll('\n', ' '), message));
    await server.save(db, noise(10));
    moments.push(await remember(server, db));
    proxy.intercept = undefined;
    await end();
    await backedUp(server, db);
    await backupWorks(server);
  }
  assert.equal(await metric(server, 'failing'), 0);
  assert.equal((await windowOf(server, db)).gaps, undefined);
  for (const { assertRestored } of moments) await assertRestored(fromS3(minio), server);
});

test('a folder that is away is caught up, over a restart, a resharding and a deletion', async (t) => {
  const folder = newDestination();
  const server = await serverForTest(t, backingUpTo(folder));
  const [db, doomed] = await Promise.all(times(2, () => server.createDatabase({ q: 2 }, TREES)));
  await backedUp(server, db, doomed);
  const bringBack = takeAway(folder);
  await server.save(db, noise(5));
  const moments = [await remember(server, db)];
  await backupError(server, /no longer there/);
  await until(() => assert.match(server.run.output, /cannot back up to/));
  await server.restart('SIGKILL');
  await backupError(server, /no longer there/);
  await resize(server, db, 3);
  for (const one of [db, doomed]) {
    await server.save(one, noise(5));
    moments.push(await remember(server, one));
  }
  await server.delete(doomed);
  bringBack();
  await backedUp(server, db);
  assert.equal((await windowOf(server, db)).gaps, undefined);
  for (const { assertRestored } of moments) await assertRestored(folder, server);
});

test('past the bound on the log there is a gap, which is reported and cannot be restored', async (t) => {
  const folder = newDestination();
  const server = await serverForTest(t, backingUpTo(folder, { 'backup/max_log_bytes': 1 << 20 }));
  const db = await server.createDatabase({ q: 1 }, TREES);
  const before = await remember(server, db);
  await backedUp(server, db);
  const bringBack = await takeAwayFrom(server, folder);
  await server.save(db, noise(10));
  const lost = await moment();
  for (let batch = 0; batch < 30; batch++) await server.save(db, noise(200));
  bringBack();
  await backedUp(server, db);
  const after = await remember(server, db);
  await backedUp(server, db);

  const [gap, ...others] = (await windowOf(server, db)).gaps;
  assert.ok(gap.from < lost && lost < gap.to && others.length === 0, JSON.stringify(gap));
  await refuses(restoring(folder, server, { db: '/x', source: db, at: lost }), /outside.*, and /);
  for (const { assertRestored } of [before, after]) await assertRestored(folder, server);
});

test('an erasure is not over while a log that it must scrub is kept for the backup', async (t) => {
  const folder = newDestination();
  const server = await serverForTest(t, backingUpTo(folder));
  const db = await server.createDatabase({ partitioned: true }, TREES);
  await backedUp(server, db);
  const bringBack = await takeAwayFrom(server, folder);
  const { job } = await server.delete(`${db}/_partition/oak`, { erase: true });
  await untilLive(server, db, ['elm:1']);
  await until(async () => assert.ok((await metric(server, 'lag_seconds')) > 3));
  assert.ok((await taskOf(server, job)).waiting_for.length > 0);
  bringBack();
  await until(async () => assert.equal(await taskOf(server, job), undefined));
});

test('a second server that is given the same destination is refused, and changes nothing', async (t) => {
  const folder = newDestination();
  const first = await serverForTest(t, backingUpTo(folder));
  const db = await first.createDatabase({}, TREES);
  const { assertRestored } = await remember(first, db);
  await backedUp(first, db);
  await first.stop();
  const contents = () => filesIn(folder).map((file) => [file, readFileSync(file, 'hex')]);
  const before = contents();
  const second = await serverForTest(t, backingUpTo(folder, { 'backup/retention_days': 0.00001 }));
  await second.put(db);
  await backupError(second, /holds the backup of another server/);
  assert.deepEqual(contents(), before);
  await assertRestored(folder, second);
});

test('so is one that runs on a copy of its data folder', alone('copies a folder'), async (t) => {
  const folder = newDestination();
  const first = await serverForTest(t, backingUpTo(folder));
  const db = await first.createDatabase({}, TREES);
  await first.stop();
  const dataDir = copyOf(first.dataDir);
  await first.start();
  await backedUp(first, db);
  const clone = await serverForTest(t, { ...backingUpTo(folder), dataDir });
  await clone.save(db, noise(3));
  await backupError(clone, /runs on a copy of this one's data folder/);

  // The copy does not take the backup over while the original is down either.
  await first.save(db, noise(2));
  await backedUp(first, db);
  await first.stop();
  await clone.restart();
  await backupError(clone, /runs on a copy of this one's data folder/);
  await first.start();
  const { assertRestored } = await remember(first, db);
  await backedUp(first, db);
  await assertRestored(folder, first);
});

test('files older than the retention go, and every moment within it stays', async (t) => {
  const folder = newDestination();
  const seconds = 4;
  const server = await serverForTest(t, backingUpTo(folder));
  const [db, doomed] = await Promise.all(times(2, () => server.createDatabase({ q: 2 }, TREES)));
  const first = await moment();
  await server.save(doomed, noise(200));
  await resize(server, db, 3);
  await backedUp(server, db, doomed);
  await server.delete(doomed);
  const size = () => sum(filesIn(folder).map((file) => statSync(file).size));
  assert.ok(size() > 1_000_000);

  await server.configure('backup/retention_days', seconds / 86_400);
  const moments = [];
  await until(async () => {
    await server.save(db, [{}]);
    moments.push(await remember(server, db));
    const { earliest } = await windowOf(server, db);
    assert.ok(earliest > moments[0].at && size() < 200_000);
    assert.equal(await windowOf(server, doomed), undefined);
  });
  await server.configure('backup/retention_days', 7);
  const cutoff = new Date(Date.now() - seconds * 1000).toISOString();
  await backedUp(server, db);
  assert.ok((await windowOf(server, db)).earliest <= cutoff);
  const kept = moments.filter(({ at }) => at >= cutoff);
  for (const one of [kept[0], kept.at(-1)]) await one?.assertRestored(folder, server);
  await refuses(restoring(folder, server, { db: '/x', source: db, at: first }), /outside/);
  assert.match((await succeeds(verifying(folder))).stdout, /found 0 problems/);
});

test('settings that cannot work are refused', async (t) => {
  const server = await serverForTest(t);
  for (const [key, body] of [
    ['destination', 'gs://bucket'],
    ['interval_s', '0'],
    ['retention_days', '-1'],
    ['retention_days', 'a week'],
    ['s3_endpoint', 'example.com'],
  ]) {
    assertError(await server.request('PUT', `/_node/_local/_config/backup/${key}`, { body }), 400);
  }
});
