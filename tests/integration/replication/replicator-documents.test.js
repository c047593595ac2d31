// The `_replicator` database and the scheduler.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  Client,
  TREES,
  alone,
  assertError,
  createUser,
  replicated,
  serverForFile,
  serverForTest,
  times,
  uniqueName,
  urlAs,
} from '../support/index.js';
import { proxyForTest, respond, schedulerState, until } from '../support/replication.js';

const server = await serverForFile({ sticky: true, settings: { 'replicator/min_backoff_ms': 40 } });
const [ann, bob] = [await createUser(server, 'ann'), await createUser(server, 'bob')];

async function newJob(options = {}, on = server) {
  const [source, target] = [await on.createDatabase({}, TREES), await on.createDatabase()];
  return { source: source.slice(1), target: target.slice(1), ...options };
}

/** Its members are `ann` and `bob`. */
async function newReplicatorDatabase() {
  const db = `/${uniqueName()}%2F_replicator`;
  await server.put(db);
  await server.put(`${db}/_security`, { members: { names: ['ann', 'bob'] } });
  return db;
}

const reaches = (state, path, on = server) => schedulerState(on, path, state);
const jobIds = async () => (await server.get('/_scheduler/jobs')).jobs.map((job) => job.doc_id);

test('a one-shot document is marked completed, and runs again when the mark is removed', async () => {
  const job = await newJob();
  await server.put('/_replicator/once', job);
  const status = await reaches('completed', '/_replicator/once');
  assert.deepEqual([status.id, status.source, status.info.docs_written], [null, job.source, 5]);
  const doc = await server.get('/_replicator/once');
  assert.deepEqual([doc.owner, doc._replication_state], ['admin', 'completed']);
  assert.equal(doc._replication_state_time, status.last_updated);
  assert.deepEqual(await jobIds(), []);

  await server.put(`/${job.source}/late`, {});
  await server.put('/_replicator/once', { ...doc, _replication_state: undefined });
  assert.equal((await reaches('completed', '/_replicator/once')).info.revisions_checked, 1);
  assert.equal((await server.get(`/${job.target}`)).doc_count, 6);
  const listed = (states) => server.get('/_scheduler/docs', { states });
  assert.equal((await listed('completed,failed')).docs[0].doc_id, 'once');
  assert.equal((await listed('running')).total_rows, 0);
});

test('an edit restarts a job; deleting its document or its database stops it', async () => {
  const db = await newReplicatorDatabase();
  const job = await newJob({ continuous: true });
  const first = await server.put(`${db}/a`, job);
  await until(() => server.get(`/${job.target}/elm:1`));
  const { id } = await reaches('running', `${db}/a`);
  const cancel = { replication_id: id, cancel: true };
  assertError(await server.request('POST', '/_replicate', { body: cancel }), 409, 'conflict');

  const moved = { ...job, target: uniqueName(), create_target: true };
  const second = await server.put(`${db}/a`, { ...moved, _rev: first.rev });
  await until(() => server.get(`/${moved.target}/elm:1`));
  assert.deepEqual(await jobIds(), ['a']);
  assert.notEqual((await server.get(`/_scheduler/docs${db.replace('%2F', '/')}/a`)).id, id);

  await server.delete(`${db}/a`, { rev: second.rev });
  assert.deepEqual(await jobIds(), []);
  assertError(await server.request('GET', `/_scheduler/docs${db}/a`), 404, 'not_found');
  await server.put(`${db}/b`, job);
  assert.deepEqual(await jobIds(), ['b']);
  await server.delete(db);
  assert.deepEqual(await jobIds(), []);
  assertError(await server.request('GET', `/_scheduler/docs${db}`), 404, 'not_found');
});

test('purging a document stops its job', async () => {
  const db = await newReplicatorDatabase();
  const { rev } = await server.put(`${db}/a`, await newJob({ continuous: true }));
  await server.put(`${db}/b`, await newJob({ continuous: true }));
  await reaches('running', `${db}/a`);
  await server.post(`${db}/_purge`, { a: [rev] });
  assert.deepEqual(await jobIds(), ['b']);
  assert.equal((await server.get(`/_scheduler/docs${db}`)).total_rows, 1);
  await server.delete(db);
});

test("a document takes over its author's continuous request", async () => {
  const db = await newReplicatorDatabase();
  const job = await newJob({ continuous: true });
  const { _local_id } = await server.post('/_replicate', job);
  await server.put(`${db}/a`, job);
  assert.equal((await reaches('running', `${db}/a`)).id, _local_id);
  assert.deepEqual(await jobIds(), ['a']);
  await server.delete(db);
});

test('a bad document is refused; a replicated one and a duplicate are marked failed', async () => {
  const db = await newReplicatorDatabase();
  const job = await newJob({ continuous: true });
  const refused = await server.request('PUT', `${db}/bad`, { body: { ...job, doc_ids: 'a' } });
  assertError(refused, 403, 'forbidden');
  assert.match(refused.body.reason, /doc_ids/);

  await server.post(`${db}/_bulk_docs`, { docs: [replicated('bad', 'a')], new_edits: false });
  await server.save(db, [{ _id: 'first', ...job }, { _id: '_design/ignored' }]);
  await server.put(`${db}/second`, job);
  assert.match((await reaches('failed', `${db}/bad`)).info.error, /source/);
  assert.match((await reaches('failed', `${db}/second`)).info.error, /document `first`/);
  assert.equal((await server.get(`${db}/second`))._replication_state, 'failed');
  const page = await server.get(`/_scheduler/docs${db}`, { skip: 1, limit: 1 });
  assert.deepEqual([page.total_rows, page.docs.map((doc) => doc.doc_id)], [3, ['first']]);
  await server.delete(db);
});

test("a member's document runs with their rights, and only they may change it", async () => {
  const db = await newReplicatorDatabase();
  const job = await newJob();
  const admin = { name: 'ann', roles: ['_admin'] };
  for (const claim of [{ owner: 'bob' }, { user_ctx: admin }, { user_ctx: { name: 'bob' } }]) {
    assertError(await ann.request('PUT', `${db}/a`, { body: { ...job, ...claim } }), 403);
  }
  const docs = [replicated('a', 'a', { ...job, owner: 'ann', user_ctx: admin })];
  const [result] = await ann.post(`${db}/_bulk_docs`, { docs, new_edits: false });
  assert.equal(result.error, 'forbidden');

  const { rev } = await ann.put(`${db}/a`, job);
  assert.match((await reaches('crashing', `${db}/a`)).info.error, /^forbidden/);
  assertError(await bob.request('DELETE', `${db}/a`, { query: { rev } }), 403, 'forbidden');
  for (const name of [job.source, job.target]) {
    await server.put(`/${name}/_security`, { members: { names: ['ann'] } });
  }
  assert.equal((await reaches('completed', `${db}/a`)).info.docs_written, 5);
});

test("an admin who saves a member's document lends it no rights", async () => {
  const db = await newReplicatorDatabase();
  const job = await newJob({ owner: 'ann' });
  await ann.put(`${db}/a`, replicated('a', 'a', job), { new_edits: false });
  await server.put(`${db}/a`, { ...(await server.get(`${db}/a`)), note: 'seen' });
  assert.deepEqual((await server.get(`${db}/a`)).user_ctx, { name: 'ann', roles: [] });
  assert.match((await reaches('crashing', `${db}/a`)).info.error, /^forbidden/);
  await server.delete(db);
});

test("only its owner and admins see a document's logins", async () => {
  const db = await newReplicatorDatabase();
  const auth = { basic: { username: 'ann', password: 'hush' } };
  const job = {
    source: `${urlAs(server, 'ann', 'hush')}/a`,
    target: { url: `${urlAs(server, 'ann', 'hush')}/b`, auth, headers: { 'X-Key': 'hush' } },
    _replication_state: 'completed',
  };
  const { rev } = await server.withSetting('replicator/allowed_hosts', '127.0.0.1', () =>
    ann.put(`${db}/a`, job),
  );
  const stored = await server.get(`${db}/a`);
  assert.deepEqual([stored.source, stored.target], [job.source, job.target]);
  assert.deepEqual(await ann.get(`${db}/a`), stored);
  const shown = { ...stored, source: `${server.url}/a`, target: { url: `${server.url}/b` } };
  assert.deepEqual(await bob.get(`${db}/a`), shown);

  for (const [method, path, body] of [
    ['GET', '/_all_docs?include_docs=true'],
    ['GET', '/_changes?include_docs=true'],
    ['POST', '/_bulk_get', { docs: [{ id: 'a' }] }],
    ['POST', '/_find', { selector: { source: { $regex: 'hush' } } }],
    ['COPY', '/a'],
  ]) {
    const headers = { destination: '_local/a' };
    assertError(await bob.request(method, db + path, { body, headers }), 401, 'unauthorized');
  }

  // Whoever owns the id now does not own its past.
  await ann.delete(`${db}/a`, { rev });
  await bob.put(`${db}/a`, { ...job, source: 'a', target: 'b' });
  assert.deepEqual(await bob.get(`${db}/a`, { rev }), shown);
  assert.deepEqual(await bob.get(`${db}/a`, { rev, attachments: true }), shown);
  assert.deepEqual(await bob.get(`${db}/a`, { open_revs: [rev] }), [{ ok: shown }]);

  const malformed = { ...job, source: 'ann:hush@host/a', proxy: 'http://ann:hush@host' };
  await server.put(`${db}/b`, replicated('b', 'a', malformed), { new_edits: false });
  assert.doesNotMatch(JSON.stringify(await bob.get(`${db}/b`)), /hush/);
  await server.put(`${db}/_security`, { admins: { names: ['bob'] } });
  assert.equal(
    (await bob.post(`${db}/_find`, { selector: { _id: 'b' } })).docs[0].proxy,
    malformed.proxy,
  );
});

test('a failing job waits twice as long each time, and recovers', async (t) => {
  const job = await newJob({ retries_per_request: 0, continuous: true });
  const tries = [];
  const proxy = await proxyForTest(t, server);
  proxy.intercept = (request, response) => {
    if (request.url !== '/_session') tries.push(performance.now());
    return respond(response, 503, { error: 'resting', reason: 'not now' });
  };
  const source = {
    url: `${proxy.url}/${job.source}`,
    headers: { authorization: server.authorization },
  };
  const { rev } = await server.put('/_replicator/flaky', { ...job, source });
  await until(() => assert.ok(tries.length >= 5));
  for (const [n, least] of [40, 80, 160, 320].entries())
    assert.ok(tries[n + 1] - tries[n] >= least);
  const { id, info, error_count } = await reaches('crashing', '/_replicator/flaky');
  assert.ok(error_count >= 4);
  assert.match(info.error, /503, resting: not now/);
  const { history } = await server.get(`/_scheduler/jobs/${encodeURIComponent(id)}`);
  assert.equal(history.find((event) => event.type === 'crashed').reason, info.error);

  proxy.intercept = undefined;
  await until(async () =>
    assert.equal((await reaches('running', '/_replicator/flaky')).error_count, 0),
  );
  assert.equal((await server.get(`/${job.target}`)).doc_count, 5);
  await server.delete('/_replicator/flaky', { rev });
});

test(
  'past max_jobs a job waits, until a continuous one has had its turn',
  alone('max_jobs counts on each node'),
  async (t) => {
    const small = await serverForTest(t, { settings: { 'replicator/max_jobs': 1 } });
    await small.put('/_replicator/first', await newJob({ continuous: true }, small));
    await reaches('running', '/_replicator/first', small);
    const second = await newJob({}, small);
    await small.put('/_replicator/second', second);
    await small.save(`/${second.source}`, [{ _id: 'late' }]);
    assert.equal((await small.get('/_scheduler/docs/_replicator/second')).state, 'pending');

    await small.configure('replicator/interval', 100);
    await reaches('completed', '/_replicator/second', small);
    const { id } = await reaches('running', '/_replicator/first', small);
    const { history } = await small.get(`/_scheduler/jobs/${id}`);
    assert.deepEqual(
      history.map((event) => event.type),
      ['started', 'stopped', 'started', 'added'],
    );
  },
);

test('after kill -9 a job resumes from its checkpoint, and a completed one stays so', async (t) => {
  const victim = await serverForTest(t);
  await victim.put('/_replicator/done', await newJob({}, victim));
  await reaches('completed', '/_replicator/done', victim);
  const done = await victim.get('/_replicator/done');

  const source = await server.createDatabase(
    {},
    times(100, (n) => ({ n })),
  );
  const target = await victim.createDatabase();
  let pages = 0;
  const intercept = (request) => request.url.includes('/_changes') && ++pages === 4;
  const proxy = await proxyForTest(t, server, { intercept });
  await victim.put('/_replicator/cut', {
    source: proxy.as('admin', 'secret') + source,
    target: target.slice(1),
    worker_batch_size: 10,
    checkpoint_interval: 1,
  });
  await until(() => assert.equal(pages, 4));
  assert.equal((await victim.get(target)).doc_count, 30);

  await victim.restart('SIGKILL');
  const { info } = await reaches('completed', '/_replicator/cut', victim);
  // The last page before the kill may have taken less than the interval.
  assert.ok([70, 80].includes(info.revisions_checked), JSON.stringify(info));
  assert.equal(info.docs_written, 70);
  assert.equal((await victim.get(target)).doc_count, 100);
  assert.deepEqual(await victim.get('/_replicator/done'), done);
});

test('a stop waits for no peer, and tells a waiting client why', async (t) => {
  const stopping = await serverForTest(t, {
    settings: { 'replicator/connection_timeout': 'infinity' },
  });
  const silent = await proxyForTest(t, server, { intercept: () => true });
  await stopping.put('/_replicator/live', await newJob({ continuous: true }, stopping));
  await reaches('running', '/_replicator/live', stopping);
  const body = { source: `${silent.url}/a`, target: 'b' };
  const waiting = new Client(stopping.adminUrl).request('POST', '/_replicate', { body });
  await until(() => assert.equal(silent.requests.length, 1));
  assert.equal((await stopping.stop()).code, 0);
  assertError(await waiting, 503, 'service_unavailable');
});
