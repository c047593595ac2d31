import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertError,
  createUser,
  padded,
  replicated,
  serverForFile,
  serverForTest,
  times,
  TREES,
} from '../support/index.js';
import { liveIds, taskOf } from '../support/lifecycle.js';
import { until } from '../support/replication.js';
import { resize } from '../support/reshard.js';
import {
  bulkUpdate,
  endOfJob,
  INCREMENT,
  OPEN_TO_MEMBERS,
  PARTITIONED,
  SLOW_RULES,
  validator,
} from '../support/updates.js';

const server = await serverForFile();
const EVERY_INCREMENT = { selector: {}, ...INCREMENT };

const fill = (client, count, partitions, ...more) =>
  client
    .createDatabase(
      { ...PARTITIONED, q: 2 },
      times(count, (n) => ({ _id: `p${n % partitions}:${padded(n)}`, n: 0 })),
    )
    .then(async (db) => {
      if (more.length > 0) await client.save(db, more);
      return db;
    });

/** How many documents have each value of `n`. */
async function countsOf(client, db) {
  const counts = {};
  const { docs } = await client.post(`${db}/_find`, { selector: {}, fields: ['n'], limit: 1e6 });
  for (const { n } of docs) counts[n] = (counts[n] ?? 0) + 1;
  return counts;
}

test('a small update answers at once, and counts what matched, changed and failed', async () => {
  const docs = [{ v: 1 }, { v: 1, tags: ['new'] }, { v: 1, tags: 'text' }, { v: 2 }];
  const db = await server.createDatabase({}, [
    ...docs.map((doc, n) => ({ _id: `d${n}`, ...doc })),
    { _id: '_design/x', v: 1 },
  ]);
  const body = { selector: { v: 1 }, update: { $addToSet: { tags: 'new' } } };
  const before = (await server.get(db)).update_seq;
  const rehearsed = await server.post(`${db}/_bulk_update`, { ...body, dry_run: true });
  assert.equal((await server.get(db)).update_seq, before);
  const reply = await server.request('POST', `${db}/_bulk_update`, { body });
  const { failures, ...counts } = reply.body;
  assert.deepEqual(
    [reply.status, counts, rehearsed],
    [200, { matched: 3, changed: 1, failed: 1 }, reply.body],
  );
  assert.deepEqual(
    failures.map(({ id, error }) => [id, error]),
    [['d2', 'bad_request']],
  );
  assert.deepEqual(
    (await server.get(`${db}/_changes`, { since: before })).results.map(({ id }) => id),
    ['d0'],
  );
});

test('a bulk delete takes every leaf of what matches, within its scope', async () => {
  const db = await server.createDatabase(PARTITIONED, TREES);
  await server.post(`${db}/_bulk_docs`, {
    docs: ['ab', 'ac'].map((path) => replicated('oak:9', path)),
    new_edits: false,
  });
  const counts = await bulkUpdate(server, `${db}/_partition/oak`, {
    selector: { _id: { $ne: 'oak:1' } },
    delete: true,
  });
  assert.deepEqual(counts, { matched: 4, changed: 4, failed: 0 });
  assert.deepEqual(await liveIds(server, db), ['elm:1', 'oak:1']);
});

test('a request that may have been meant otherwise changes nothing', async () => {
  const db = await fill(server, 3, 1);
  for (const body of [
    INCREMENT,
    { selector: {} },
    { selector: {}, delete: false },
    { ...EVERY_INCREMENT, delete: true },
    { ...EVERY_INCREMENT, dryrun: true },
    { ...EVERY_INCREMENT, dry_run: 'true' },
    { selector: { $text: 'a' }, delete: true },
    { selector: {}, update: { $rename: { n: 'm' } } },
  ]) {
    assertError(await server.request('POST', `${db}/_bulk_update`, { body }), 400);
  }
  assertError(
    await server.request('POST', `${db}/_bulk_update?dry_run=true`, { body: EVERY_INCREMENT }),
    400,
  );
  assertError(await server.request('POST', '/_users/_bulk_update', { body: EVERY_INCREMENT }), 400);
  assert.deepEqual(await countsOf(server, db), { 0: 3 });
});

test('validation functions judge each document, as the user who asked', async () => {
  const rules = validator('if (doc._id.slice(-1) === "0") throw {forbidden: user.name};');
  const db = await fill(server, 2500, 3, rules);
  for (const dry_run of [true, false])
    assert.deepEqual(await bulkUpdate(server, db, { ...EVERY_INCREMENT, dry_run }), {
      matched: 2500,
      changed: 2250,
      failed: 250,
    });
  assert.deepEqual(await countsOf(server, db), { 0: 250, 1: 2250 });
  const { failures } = await server.post(`${db}/_bulk_update`, {
    selector: { n: 0 },
    delete: true,
  });
  assert.deepEqual([failures.length, failures[0].reason], [10, 'admin']);
});

test('a job changes each document once, through kill -9, resharding and other writes', async (t) => {
  const own = await serverForTest(t);
  const db = await fill(own, 12_000, 7, SLOW_RULES);
  const reply = await own.request('POST', `${db}/_bulk_update`, { body: EVERY_INCREMENT });
  assert.equal(reply.status, 202);
  const { job } = reply.body;
  assert.equal((await taskOf(own, job)).type, 'bulk_update');
  await own.restart('SIGKILL');
  const touching = times(50, (n) =>
    own.patch(`${db}/p6:${padded(6 + 7 * n)}`, { update: { $inc: { other: 1 } } }),
  );
  await Promise.all([resize(own, db, 3), ...touching]);
  await own.restart('SIGKILL');
  assert.deepEqual(await endOfJob(own, db, job), {
    job,
    state: 'completed',
    matched: 12_000,
    changed: 12_000,
    failed: 0,
  });
  assert.deepEqual(await countsOf(own, db), { 1: 12_000 });
  assert.equal(await taskOf(own, job), undefined);
});

test('a member runs, sees and cancels only the jobs of their partition', async () => {
  const db = await fill(server, 16_000, 2, SLOW_RULES);
  await server.put(`${db}/_security`, OPEN_TO_MEMBERS);
  const [first, second] = await Promise.all(['p0', 'p1'].map((name) => createUser(server, name)));
  assertError(await first.request('POST', `${db}/_bulk_update`, { body: EVERY_INCREMENT }), 403);
  const scope = `${db}/_partition/p0`;
  const { job } = await first.post(`${scope}/_bulk_update`, EVERY_INCREMENT);
  for (const method of ['GET', 'DELETE'])
    assertError(await second.request(method, `${db}/_partition/p1/_bulk_update/${job}`), 404);
  const stopped = await first.delete(`${scope}/_bulk_update/${job}`);
  assert.deepEqual([stopped.state, stopped.reason], ['stopped', 'It was cancelled.']);

  const next = await first.post(`${scope}/_bulk_update`, EVERY_INCREMENT);
  await server.put(`${db}/_security`, { members: { roles: ['_admin'] } });
  assert.match((await endOfJob(server, db, next.job)).reason, /no longer/);
  await until(async () => assert.equal(await taskOf(server, next.job), undefined));
  assert.ok((await countsOf(server, db))[0] > 8000);
});
