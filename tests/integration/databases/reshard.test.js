import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import http from 'node:http';
import { once } from 'node:events';
import { test } from 'node:test';
import {
  assertError,
  designDoc,
  differentialForFile,
  idsOf,
  NEEDS_COUCHDB,
  serverForFile,
  serverForTest,
  times,
} from '../support/index.js';
import { fillWithVariety, leavesOf, until } from '../support/replication.js';
import { completionOf, endOf, rangesOf, reaching, resize, startJob } from '../support/reshard.js';

const server = await serverForFile();
const both = differentialForFile(server);

/** All that a client can see of a database, but for its shards. */
async function contentsOf(client, db, partitioned) {
  const { cluster: _cluster, sizes, ...info } = await client.get(db);
  const scope = partitioned ? `${db}/_partition/oak` : db;
  return {
    info: { ...info, external: sizes.external, active: sizes.active },
    leaves: await leavesOf(client, db),
    changes: await client.get(`${db}/_changes`, { style: 'all_docs' }),
    page: await client.get(`${db}/_all_docs`, { start_key: 'p3', limit: 4 }),
    view: await client.get(`${scope}/_design/trees/_view/v`),
    local: await client.get(`${db}/_local_docs`, { include_docs: true }),
    ownLocal: await client.get(`${scope}/_local/own`),
    scopeInfo: (await client.get(scope)).update_seq,
    security: await client.get(`${db}/_security`),
    limits: [await client.get(`${db}/_revs_limit`), await client.get(`${db}/_purged_infos_limit`)],
    partitions: partitioned && (await client.get(`${db}/_partitions`)),
  };
}

for (const partitioned of [true, false]) {
  test(`resizing up and down changes nothing else (partitioned=${partitioned})`, async (t) => {
    const own = await serverForTest(t);
    const db = await own.createDatabase({ partitioned, q: 3 });
    await fillWithVariety(own, db);
    await own.put(`${db}/_local/checkpoint`, { seq: 5 });
    await own.put(`${db}${partitioned ? '/_partition/oak' : ''}/_local/own`, { seq: 6 });
    await own.put(`${db}/_security`, { members: { names: ['ann'] } });
    await own.put(`${db}/_revs_limit`, 77);
    await own.put(`${db}/_purged_infos_limit`, 88);
    const old = await own.put(`${db}/oak:history`, { version: 1 });
    await own.put(`${db}/oak:history`, { _rev: old.rev, version: 2 });
    const purged = await own.put(`${db}/oak:purged`, {});
    await own.post(`${db}/_purge`, { [purged.id]: [purged.rev] });
    const before = await contentsOf(own, db, partitioned);

    for (const q of [23, 1, 1, 8]) {
      await resize(own, db, q);
      assert.deepEqual(await contentsOf(own, db, partitioned), before, `q=${q}`);
    }
    assert.equal((await own.get(`${db}/oak:history`, { rev: old.rev })).version, 1);
    await own.restart('SIGKILL');
    assert.deepEqual(await contentsOf(own, db, partitioned), before);
    assert.deepEqual(
      await rangesOf(own, db),
      await rangesOf(own, await own.createDatabase({ q: 8 })),
    );
    await own.put(`${db}/oak:later`, {});
    const since = before.info.update_seq;
    assert.deepEqual(idsOf(await own.get(`${db}/_changes`, { since })), ['oak:later']);
  });
}

test('a split halves one shard, or each, and a resize evens them again', async () => {
  const db = await server.createDatabase({ partitioned: true, q: 2 });
  await fillWithVariety(server, db);
  const leaves = await leavesOf(server, db);
  const path = await startJob(server, db, { type: 'split', range: '80000000-ffffffff' });
  const job = await completionOf(server, path);
  const halves = ['80000000-bfffffff', 'c0000000-ffffffff'];
  assert.deepEqual(await rangesOf(server, db), ['00000000-7fffffff', ...halves]);
  assert.deepEqual(
    job.target.map((name) => name.split('/')[1]),
    halves,
  );

  const [byName] = await server.post('/_reshard/jobs', { type: 'split', shard: job.target[1] });
  await completionOf(server, `/_reshard/jobs/${byName.id}`);
  const each = await server.post('/_reshard/jobs', { type: 'split', db: db.slice(1) });
  for (const { id } of each) await completionOf(server, `/_reshard/jobs/${id}`);
  assert.deepEqual([each.length, (await rangesOf(server, db)).length], [4, 8]);
  assert.deepEqual(await leavesOf(server, db), leaves);
  await resize(server, db, 4);
  assert.deepEqual(await leavesOf(server, db), leaves);
});

test('an upload that spans a resize arrives whole', async () => {
  const db = await server.createDatabase({ partitioned: true, q: 2 });
  const bytes = randomBytes(2_000_000);
  const headers = { authorization: server.authorization, 'content-type': 'image/png' };
  const upload = http.request(`${server.url}${db}/oak:1/file`, { method: 'PUT', headers });
  for (const [n, q] of [5, 3].entries()) {
    const part = bytes.subarray(n * 800_000, (n + 1) * 800_000);
    await new Promise((resolve) => upload.write(part, resolve));
    await resize(server, db, q);
  }
  const [response] = await once(upload.end(bytes.subarray(1_600_000)), 'response');
  assert.equal(response.resume().statusCode, 201);
  const { _attachments } = await server.get(`${db}/oak:1`, { attachments: true });
  assert.ok(Buffer.from(_attachments.file.data, 'base64').equals(bytes));
});

/** A database whose index takes seconds to build on new shards, with a job that waits for it. */
async function slowJob() {
  const map = 'function (doc) { for (var t = Date.now(); Date.now() < t + 20;); emit(doc._id); }';
  const docs = times(150, (n) => ({ _id: `p${n}:1` }));
  const db = await server.createDatabase({ partitioned: true, q: 2 }, docs);
  await server.save(db, [designDoc('slow', { map, partitioned: false })]);
  const path = await startJob(server, db, { type: 'resize', q: 5 });
  await reaching(server, path, 'build_indices');
  return { db, path };
}

test('a job shows in _active_tasks, can be stopped and started, and ends with its indexes built', async () => {
  const { db, path } = await slowJob();
  const task = (await server.get('/_active_tasks')).find(({ type }) => type === 'reshard');
  assert.deepEqual(
    [`/${task.database}`, task.phase, task.changes_done, task.total_changes, task.progress],
    [db, 'build_indices', 151, 151, 80],
  );
  const body = { type: 'resize', db: db.slice(1), q: 3 };
  assertError(await server.request('POST', '/_reshard/jobs', { body }), 409, 'conflict');

  const stopped = { state: 'stopped', reason: 'at night' };
  await server.put(`${path}/state`, stopped);
  assert.deepEqual(await server.get(`${path}/state`), stopped);
  await resize(server, await server.createDatabase(), 3);
  assert.equal((await server.get(db)).cluster.q, 2);

  await server.put(`${path}/state`, { state: 'running' });
  assert.equal((await completionOf(server, path)).progress, 100);
  const view = await server.get(`${db}/_design/slow/_view/v`, { update: 'false' });
  assert.deepEqual([view.rows.length, (await server.get(db)).cluster.q], [150, 5]);
});

test('a job that is deleted leaves the database as it was', async () => {
  const { db, path } = await slowJob();
  await server.delete(path);
  assertError(await server.request('GET', path), 404);
  await server.put(`${db}/oak:1`, {});
  await resize(server, await server.createDatabase(), 3);
  const { cluster, doc_count } = await server.get(db);
  assert.deepEqual([cluster.q, doc_count], [2, 152]);
  await server.delete(db);
});

test('a job whose database is deleted fails, and spares a new one of that name', async () => {
  const { db, path } = await slowJob();
  await server.delete(db);
  await server.put(db, undefined, { q: 3 });
  const job = await endOf(server, path);
  assert.deepEqual([job.job_state, job.state_info.reason], ['failed', 'The database was deleted.']);
  assert.equal((await server.get(db)).cluster.q, 3);
});

test('stopping all jobs holds across a restart', async (t) => {
  const own = await serverForTest(t);
  const db = await own.createDatabase({ q: 1 }, [{ _id: 'a' }]);
  await own.put('/_reshard/state', { state: 'stopped', reason: 'backup' });
  const path = await startJob(own, db, { type: 'resize', q: 2 });
  await own.restart();
  const counts = { completed: 0, failed: 0, running: 0, stopped: 1, total: 1 };
  assert.deepEqual(await own.get('/_reshard'), {
    state: 'stopped',
    state_reason: 'backup',
    ...counts,
  });
  await own.put('/_reshard/state', { state: 'running' });
  await completionOf(own, path);
  await own.restart();
  const { jobs } = await own.get('/_reshard/jobs');
  assert.deepEqual([jobs.length, jobs[0].job_state], [1, 'completed']);
});

test('a bad job is refused with its cause', async () => {
  const db = (await server.createDatabase({ q: 2 })).slice(1);
  for (const [body, status, reason] of [
    [{ type: 'merge', db }, 400, /`split` or `resize`/],
    [{ type: 'resize', q: 2 }, 400, /`db`/],
    [{ type: 'resize', db: 'absent', q: 2 }, 400, /`db`/],
    ...[undefined, 0, -1, 1.5, '4', 100_000].map((q) => [{ type: 'resize', db, q }, 400, /`q`/]),
    [{ type: 'resize', db, q: 4, range: '00000000-7fffffff' }, 400, /whole database/],
    [{ type: 'split', db, range: 'left' }, 400, /`range`/],
    [{ type: 'split', db, range: '00000000-3fffffff' }, 404, /no shard with the range/],
    [{ type: 'split', db, node: 'elsewhere' }, 400, /`node`/],
    [{ type: 'split', shard: 'shards/' }, 400, /`shard`/],
  ]) {
    const reply = await server.request('POST', '/_reshard/jobs', { body });
    assertError(reply, status);
    assert.match(reply.body.reason, reason);
  }
  assertError(await server.request('PUT', '/_reshard/state', { body: { state: 'paused' } }), 400);
});

test('compaction shows in _active_tasks and goes on after kill -9', async (t) => {
  const own = await serverForTest(t);
  const db = await own.createDatabase({ q: 300 });
  const first = await own.save(
    db,
    times(900, (n) => ({ _id: `d${n}` })),
  );
  await own.save(
    db,
    first.map(({ id, rev }) => ({ _id: id, _rev: rev })),
  );
  const oldBodies = async () => {
    const { results } = await own.post(`${db}/_bulk_get`, { docs: first });
    return results.filter((result) => result.docs[0].ok).map((result) => result.id);
  };
  const idle = () => until(async () => assert.equal((await own.get(db)).compact_running, false));

  const { groups } = await own.post(`${db}/_shards`, { ids: first.map(({ id }) => id) });
  await own.post(`${db}/_compact`, {}, { range: groups[0].range });
  await idle();
  const left = first.map(({ id }) => id).filter((id) => !groups[0].ids.includes(id));
  assert.deepEqual(await oldBodies(), left);

  await own.post(`${db}/_compact`, {});
  const [task] = await own.get('/_active_tasks');
  await own.restart('SIGKILL');
  assert.deepEqual([task.type, task.total_changes], ['database_compaction', 300]);
  await idle();
  assert.deepEqual(await oldBodies(), []);
});

test('_purged_infos_limit answers as CouchDB does', NEEDS_COUCHDB, async () => {
  const path = `${await both.createDatabase()}/_purged_infos_limit`;
  await both.same('GET', path);
  for (const body of [5, 0, 'many']) await both.same('PUT', path, { body });
  await both.same('GET', path);
});
