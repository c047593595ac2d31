// `POST /_replicate` between Sectional databases.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import http from 'node:http';
import { once } from 'node:events';
import { test } from 'node:test';
import {
  TREES,
  assertError,
  clientAs,
  createUser,
  idsOf,
  replicated,
  revOf,
  serverForFile,
  serverForTest,
  times,
  uniqueName,
  urlAs,
} from '../support/index.js';
import {
  VARIETY_LEAVES,
  attachment,
  fillWithVariety,
  leavesOf,
  proxyForTest,
  until,
} from '../support/replication.js';

const server = await serverForFile();
const other = await serverForFile();

const nameOf = (db) => db.slice(1);
const attempt = (body, client = server) => client.request('POST', '/_replicate', { body });
const replicate = (source, target, options = {}) =>
  server.post('/_replicate', { source: nameOf(source), target: nameOf(target), ...options });
const idsIn = async (db) => idsOf(await server.get(`${db}/_all_docs`));

test('push, pull, remote to remote and local to local each copy every leaf', async () => {
  const first = await server.createDatabase();
  await fillWithVariety(server, first);
  const [b, c, d, e] = times(4, () => `/${uniqueName()}`);
  const auth = { basic: { username: 'admin', password: 'secret' } };
  const headers = { Authorization: other.authorization };
  for (const [source, target] of [
    [nameOf(first), other.adminUrl + b],
    [
      { url: other.url + b, auth },
      { url: `${other.url}${c}/`, headers },
    ],
    [other.adminUrl + c, nameOf(d)],
    [nameOf(d), nameOf(e)],
  ]) {
    const body = { source, target, create_target: true, worker_batch_size: 16 };
    const { history } = await server.post('/_replicate', body);
    assert.equal(history[0].docs_written, VARIETY_LEAVES);
  }
  assert.deepEqual(await leavesOf(server, e), await leavesOf(server, first));
});

test('a second run reads nothing, and a third only what has changed', async () => {
  const [source, target] = [await server.createDatabase({}, TREES), await server.createDatabase()];
  const first = await replicate(source, target);
  assert.equal(first.source_last_seq, (await server.get(source)).update_seq);
  assert.deepEqual(await replicate(source, target), { ...first, no_changes: true });

  await server.put(`${source}/oak:5`, {});
  const { history } = await replicate(source, target);
  assert.deepEqual(history.slice(1), first.history);
  assert.equal(history[0].start_last_seq, first.source_last_seq);
  assert.deepEqual([history[0].missing_checked, history[0].docs_written], [1, 1]);
  for (const db of [source, target]) {
    const { rows } = await server.get(`${db}/_local_docs`, { include_docs: true });
    assert.deepEqual(
      rows.map((row) => row.doc.history),
      [history],
    );
  }
});

test('a target that has gone back in time gets again what came since', async () => {
  const [source, target] = [await server.createDatabase({}, TREES), await server.createDatabase()];
  await replicate(source, target);
  const [{ doc: old }] = (await server.get(`${target}/_local_docs`, { include_docs: true })).rows;
  await server.put(`${source}/oak:5`, {});
  await replicate(source, target);
  await server.put(`${target}/${old._id}`, old);
  assert.equal((await replicate(source, target)).history[0].missing_checked, 1);

  await server.delete(target);
  await server.put(target);
  assert.equal((await replicate(source, target)).history[0].docs_written, 6);
});

test('since_seq skips what came before, and use_checkpoints false stores nothing', async () => {
  const [source, target] = [await server.createDatabase({}, TREES), await server.createDatabase()];
  const { update_seq } = await server.get(source);
  await server.put(`${source}/late`, {});
  await replicate(source, target, { since_seq: update_seq, use_checkpoints: false });
  assert.deepEqual(await idsIn(target), ['late']);
  for (const db of [source, target])
    assert.deepEqual(idsOf(await server.get(`${db}/_local_docs`)), []);
});

test('filters choose the documents, and a changed filter function starts over', async () => {
  const filters = { byK: 'function (doc, req) { return doc.k === req.query.k; }' };
  const source = await server.createDatabase({}, [...TREES, { _id: '_design/f', filters }]);
  const byFunction = { filter: 'f/byK', query_params: { k: 'y' } };
  let target;
  for (const [options, ids] of [
    [{ doc_ids: ['oak:2', 'absent'] }, ['oak:2']],
    [{ selector: { n: { $gt: 3 } } }, ['elm:1', 'oak:4']],
    [byFunction, ['oak:3']],
  ]) {
    target = await server.createDatabase();
    await replicate(source, target, options);
    assert.deepEqual(await idsIn(target), ids);
  }
  const design = await server.get(`${source}/_design/f`);
  await server.save(source, [{ ...design, filters: { byK: filters.byK.replace('===', '>=') } }]);
  await replicate(source, target, byFunction);
  assert.deepEqual(await idsIn(target), ['oak:3', 'oak:4']);
});

test('winning_revs_only leaves the conflicts behind', async () => {
  const [source, target] = [await server.createDatabase(), await server.createDatabase()];
  const docs = [replicated('a', 'ab'), replicated('a', 'ac')];
  await server.post(`${source}/_bulk_docs`, { docs, new_edits: false });
  await replicate(source, target, { winning_revs_only: true });
  assert.deepEqual(Object.keys(await leavesOf(server, target)), [`a ${revOf('ac')}`]);
});

test('a created target is partitioned like its source, unless the parameters differ', async () => {
  const partitioned = await server.createDatabase({ partitioned: true }, TREES);
  const plain = await server.createDatabase({}, TREES);
  for (const [source, create_target_params, expected] of [
    [partitioned, undefined, [true, 8, 5]],
    [partitioned, { q: 3 }, [true, 3, 5]],
    [partitioned, { partitioned: false }, [false, 8, 5]],
    [`${partitioned}/_partition/oak`, undefined, [true, 8, 4]],
    [plain, undefined, [false, 8, 5]],
    [plain, { partitioned: true }, [true, 8, 5]],
  ]) {
    const target = `/${uniqueName()}`;
    await replicate(source, target, { create_target: true, create_target_params });
    const { props, cluster, doc_count } = await server.get(target);
    assert.deepEqual([props.partitioned === true, cluster.q, doc_count], expected);
  }
});

test('refused documents are counted, and the rest go on', async () => {
  const _attachments = { a: attachment('x') };
  const source = await server.createDatabase({}, [
    ...TREES,
    { _id: 'stray' },
    { _id: 'oak:bad', bad: true },
    { _id: 'oak:bad-file', bad: true, _attachments },
    { _id: 'oak:big', text: 'x'.repeat(30_000) },
  ]);
  const validate_doc_update = 'function (doc) { if (doc.bad) throw { forbidden: "bad" }; }';
  const target = await other.createDatabase({ partitioned: true }, [
    { _id: '_design/rules', validate_doc_update },
  ]);
  const { history } = await other.withSetting('chttpd/max_http_request_size', 20_000, () =>
    server.post('/_replicate', { source: nameOf(source), target: other.adminUrl + target }),
  );
  assert.deepEqual([history[0].docs_written, history[0].doc_write_failures], [5, 4]);
  assert.equal((await other.get(target)).doc_count, 6);
});

test('an attachment that the target has is not sent again', async (t) => {
  const _attachments = { big: attachment(Buffer.alloc(100_000)) };
  const source = await server.createDatabase({}, [{ _id: 'a', _attachments }]);
  const target = await other.createDatabase();
  const proxy = await proxyForTest(t, other);
  const job = { source: nameOf(source), target: proxy.as('admin', 'secret') + target };
  await server.post('/_replicate', job);
  await server.save(source, [{ ...(await server.get(`${source}/a`)), edited: true }]);
  await server.post('/_replicate', job);
  const uploads = proxy.requests.filter(({ url }) => url.includes('new_edits=false'));
  assert.deepEqual(
    uploads.map(({ headers }) => headers['content-length'] > 100_000),
    [true, false],
  );
  assert.deepEqual(await leavesOf(other, target), await leavesOf(server, source));
});

test('a large attachment and large documents pass through in little memory', async (t) => {
  const megabytes = Number(process.env.ATTACHMENT_MB ?? 128);
  const middle = await serverForTest(t);
  const docs = times(48, (n) => ({ _id: `large${n}`, text: 'x'.repeat(1 << 20) }));
  const [source, target] = [await other.createDatabase({}, docs), await other.createDatabase()];
  const block = Buffer.from(times(1 << 20, (n) => n % 253));
  const digest = createHash('md5');
  times(megabytes, () => digest.update(block));
  const upload = http.request(`${other.adminUrl}${source}/file/data`, { method: 'PUT' });
  Readable.from(times(megabytes, () => block)).pipe(upload);
  assert.equal((await once(upload, 'response'))[0].resume().statusCode, 201);

  const before = middle.peakMegabytes();
  await middle.post('/_replicate', {
    source: other.adminUrl + source,
    target: other.adminUrl + target,
  });
  const growth = middle.peakMegabytes() - before;
  t.diagnostic(`the replicator's peak memory grew by ${growth.toFixed(0)} MB`);
  if (!process.env.SECTIONAL_SANITIZED) assert.ok(growth < 48, `it grew by ${growth} MB`);
  assert.equal((await other.get(target)).doc_count, 49);
  const { data } = (await other.get(`${target}/file`))._attachments;
  assert.deepEqual([data.length, data.digest], [megabytes << 20, `md5-${digest.digest('base64')}`]);
});

test('a continuous job follows writes, shows in status, and is cancelled by body or by id', async () => {
  const [source, target] = [await server.createDatabase({}, TREES), await server.createDatabase()];
  const job = {
    source: nameOf(source),
    target: nameOf(target),
    continuous: true,
    checkpoint_interval: 50,
  };
  const started = await attempt(job);
  assert.equal(started.status, 202);
  const id = started.body._local_id;
  assert.deepEqual((await attempt(job)).body, started.body);
  await until(() => server.get(`${target}/elm:1`));
  await server.put(`${source}/late`, {});
  const { update_seq } = await server.get(source);
  const status = await until(async () => {
    const found = await server.get(`/_scheduler/jobs/${id}`);
    assert.equal(found.info.checkpointed_source_seq, update_seq);
    return found;
  });
  assert.deepEqual([status.user, status.doc_id, status.info.docs_written], ['admin', null, 6]);
  assert.deepEqual(
    status.history.map((event) => event.type),
    ['started', 'added'],
  );
  assert.deepEqual(
    (await server.get('/_scheduler/jobs')).jobs.map((each) => each.id),
    [id],
  );
  const [task] = (await server.get('/_active_tasks')).filter(({ type }) => type === 'replication');
  assert.deepEqual([task.replication_id, task.continuous, task.docs_written], [id, true, 6]);

  assert.deepEqual(await server.post('/_replicate', { ...job, cancel: true }), started.body);
  assertError(await attempt({ ...job, cancel: true }), 404, 'not_found');
  await attempt(job);
  await server.post('/_replicate', { replication_id: id, cancel: true });
  assertError(await server.request('GET', `/_scheduler/jobs/${id}`), 404, 'not_found');
});

test('a name is used with the rights of the caller, and no more', async () => {
  const [ann, bob] = [await createUser(server, 'ann'), await createUser(server, 'bob')];
  const secret = nameOf(await server.createDatabase({}, TREES));
  const [own, copy] = [await server.createDatabase({}, TREES), await server.createDatabase()];
  for (const db of [own, copy])
    await server.put(`${db}/_security`, { members: { names: ['ann'] } });
  const job = { source: nameOf(own), target: nameOf(copy) };

  assertError(await attempt(job, clientAs(server)), 401, 'unauthorized');
  assertError(await attempt({ ...job, source: secret }, ann), 403, 'forbidden');
  assertError(await attempt({ ...job, source: secret, user_ctx: { roles: ['_admin'] } }, ann), 403);
  assertError(await attempt({ ...job, target: secret }, ann), 403, 'forbidden');
  assertError(await attempt({ ...job, target: 'made', create_target: true }, ann), 401);
  assert.deepEqual(await idsIn(copy), []);
  assert.equal((await ann.post('/_replicate', job)).history[0].docs_written, 5);

  const { _local_id } = await ann.post('/_replicate', { ...job, continuous: true });
  assertError(await attempt({ replication_id: _local_id, cancel: true }, bob), 401, 'unauthorized');
  await ann.post('/_replicate', { replication_id: _local_id, cancel: true });
});

test('a continuous job that is asked for again with another password takes the new one', async () => {
  const [source, target] = [await other.createDatabase({}, TREES), await server.createDatabase()];
  const start = (password) =>
    server.post('/_replicate', {
      source: urlAs(other, 'admin', password) + source,
      target: nameOf(target),
      continuous: true,
    });
  const { _local_id } = await start('mistyped');
  assert.equal((await start('secret'))._local_id, _local_id);
  await until(() => server.get(`${target}/elm:1`));
  await server.post('/_replicate', { replication_id: _local_id, cancel: true });
});

test('a login that may not write fails the job, and no document is passed over', async () => {
  const { key, password } = await other.post('/_api/v2/api_keys');
  for (const doc of [{}, { _attachments: { a: attachment('x') } }]) {
    const [source, target] = [await server.createDatabase({}, [doc]), await other.createDatabase()];
    const job = { source: nameOf(source), target: urlAs(other, key, password) + target };
    const grant = (...roles) => other.put(`${target}/_security`, { cloudant: { [key]: roles } });
    await grant('_reader', '_replicator');
    assertError(await attempt(job), 403, 'forbidden');
    await grant('_reader', '_writer');
    assert.equal((await server.post('/_replicate', job)).history[0].docs_written, 1);
  }
});

test('logins in headers each have their own checkpoint', async () => {
  const mine = 'function (doc, req) { return doc._id.startsWith(req.userCtx.name); }';
  const source = await other.createDatabase({}, [
    ...TREES,
    { _id: '_design/f', filters: { mine } },
  ]);
  await other.put(`${source}/_security`, { members: { names: ['oak', 'elm'] } });
  const target = await server.createDatabase();
  for (const name of ['oak', 'elm']) {
    const { authorization } = await createUser(other, name);
    await server.post('/_replicate', {
      source: { url: other.url + source, headers: { authorization } },
      target: nameOf(target),
      filter: 'f/mine',
    });
  }
  assert.equal((await idsIn(target)).length, TREES.length);
});

test('a bad request gets a 4xx that names the member', async () => {
  const db = nameOf(await server.createDatabase());
  const url = `${server.url}/${db}`;
  for (const [members, named] of [
    [{ source: undefined }, 'source'],
    [{ target: 7 }, 'target'],
    [{ source: url.replace('http', 'ftp') }, 'source'],
    [{ source: server.url }, 'source'],
    [{ source: `${url}?a=b` }, 'source'],
    [{ source: { url, headers: { 'X-A': 'a\r\nX-B: b' } } }, 'source.headers'],
    [{ target: { url, auth: { iam: {} } } }, 'target.auth'],
    [{ continuous: 'yes' }, 'continuous'],
    [{ cancel: 1 }, 'cancel'],
    [{ doc_ids: [1] }, 'doc_ids'],
    [{ doc_ids: [], selector: {} }, 'selector'],
    [{ selector: { a: { $nope: 1 } } }, '$nope'],
    [{ filter: 'plain' }, 'filter'],
    [{ since_seq: 'nonsense' }, '_changes'],
    [{ checkpoint_interval: 0 }, 'checkpoint_interval'],
    [{ create_target_params: [] }, 'create_target_params'],
    [{ source_proxy: 'ftp://127.0.0.1' }, 'source_proxy'],
  ]) {
    const reply = await attempt({ source: db, target: db, ...members });
    assertError(reply, 400);
    assert.ok(reply.body.reason.includes(named), reply.text);
  }
  assertError(await attempt({ source: 'absent', target: db }), 404, 'db_not_found');
  assertError(await attempt({ source: db, target: 'absent' }), 404, 'db_not_found');
});
