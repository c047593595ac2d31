import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { assertError, serverForFile, serverForTest } from '../support/index.js';
import { multipartRequest, parseMultipart } from '../support/multipart.js';

const server = await serverForFile();
const LARGE = Buffer.from(randomBytes(400_000).toString('hex'));
const digest = (bytes) => `md5-${createHash('md5').update(bytes).digest('base64')}`;

const upload = (path, body, headers) =>
  server.request('PUT', path, { body, headers: { 'content-type': 'text/html', ...headers } });
const download = async (path) => (await server.request('GET', path)).text;

async function compact(db) {
  await server.post(`${db}/_compact`, {});
  while ((await server.get(db)).compact_running) await sleep(20);
}

test('an attachment of several chunks comes back whole, by range and inline', async () => {
  const db = await server.createDatabase();
  const put = await upload(`${db}/a/dir/page`, gzipSync(LARGE), { 'content-encoding': 'gzip' });
  assert.equal(put.status, 201);
  const stub = { content_type: 'text/html', revpos: 1, digest: digest(LARGE) };
  assert.deepEqual((await server.get(`${db}/a`))._attachments, {
    'dir/page': { ...stub, length: LARGE.length, stub: true },
  });

  const whole = await server.request('GET', `${db}/a/dir%2Fpage`);
  assert.equal(whole.text, LARGE.toString());
  assert.equal(whole.headers['content-security-policy'], 'sandbox');
  const range = (value) => server.request('GET', `${db}/a/dir/page`, { headers: { range: value } });
  assert.equal((await range('bytes=261000-523000')).text, LARGE.toString('utf8', 261000, 523001));
  assert.equal((await range('bytes=-5')).text, LARGE.toString().slice(-5));
  assertError(await range(`bytes=${LARGE.length}-`), 416);

  const inline = { 'dir/page': { ...stub, data: LARGE.toString('base64') } };
  const options = { include_docs: true, attachments: true };
  assert.deepEqual((await server.get(`${db}/a`, options))._attachments, inline);
  assert.deepEqual((await server.get(`${db}/_all_docs`, options)).rows[0].doc._attachments, inline);
  const { results } = await server.get(`${db}/_changes`, options);
  assert.deepEqual(results[0].doc._attachments, inline);
});

test('stubs carry attachments over, atts_since leaves known ones out, and COPY copies them', async () => {
  const db = await server.createDatabase();
  const first = await server.put(`${db}/a`, { _attachments: { old: { data: btoa('one') } } });
  const doc = await server.get(`${db}/a`);
  doc._attachments.added = { data: btoa('two') };
  await server.put(`${db}/a`, doc);
  const { _attachments } = await server.get(`${db}/a`, { atts_since: [first.rev] });
  assert.deepEqual([_attachments.old.stub, _attachments.added.data], [true, btoa('two')]);
  const query = { open_revs: 'all', atts_since: [first.rev] };
  const mixed = await server.request('GET', `${db}/a`, {
    query,
    headers: { accept: 'multipart/mixed' },
  });
  const [, ...files] = parseMultipart(mixed.text)[0].body;
  assert.deepEqual(
    files.map(({ body }) => body),
    ['two'],
  );

  await server.request('COPY', `${db}/a`, { headers: { destination: 'b' } });
  assert.equal(await download(`${db}/b/old`), 'one');
  const body = { _attachments: { none: { stub: true } } };
  assertError(await server.request('PUT', `${db}/c`, { body }), 412, 'missing_stub');
});

test('a local document loses its inline attachments, and has no routes for them', async () => {
  const db = await server.createDatabase();
  const doc = { n: 1, _attachments: { file: { data: btoa('x') } } };
  await server.put(`${db}/_local/a`, doc);
  await server.save(db, [{ _id: '_local/b', ...doc }]);
  for (const _id of ['_local/a', '_local/b']) {
    assert.deepEqual(await server.get(`${db}/${_id}`), { _id, _rev: '0-1', n: 1 });
  }
  for (const method of ['GET', 'PUT', 'DELETE']) {
    assertError(await server.request(method, `${db}/_local/a/file`), 400, 'bad_request');
  }
});

test('a multipart write takes plain and gzipped parts, and multipart reads return them', async () => {
  const db = await server.createDatabase({}, [{ _id: 'plain' }]);
  const _attachments = {
    small: { follows: true, content_type: 'text/plain' },
    large: { follows: true, content_type: 'text/plain', encoding: 'gzip' },
  };
  const written = multipartRequest({ _attachments }, ['\r\n--', gzipSync(LARGE)]);
  assert.equal((await server.request('PUT', `${db}/a`, written)).status, 201);
  const assertWhole = ([{ body: doc }, ...files]) => {
    const names = Object.keys(doc._attachments);
    assert.deepEqual(Object.fromEntries(files.map(({ body }, n) => [names[n], body])), {
      small: '\r\n--',
      large: LARGE.toString(),
    });
    assert.equal(doc._attachments.large.digest, digest(LARGE));
  };
  const read = async (method, path, accept, body) => {
    const reply = await server.request(method, db + path, { body, headers: { accept } });
    assert.equal(reply.headers['content-type'].split(';')[0], accept);
    return parseMultipart(reply.text);
  };
  assertWhole(await read('GET', '/a?attachments=true', 'multipart/related'));
  assertWhole((await read('GET', '/a?open_revs=all', 'multipart/mixed'))[0].body);

  const docs = [{ id: 'a' }, { id: 'absent' }, { id: 'plain' }];
  const [files, absent, plain] = await read('POST', '/_bulk_get', 'multipart/mixed', { docs });
  assertWhole(files.body);
  assert.deepEqual(
    [files.headers['x-doc-id'], absent.body.error, plain.body._id],
    ['a', 'not_found', 'plain'],
  );
});

test('a multipart write with too few or too many parts, or no end, stores nothing', async () => {
  const db = await server.createDatabase();
  const doc = { _attachments: { file: { follows: true } } };
  const whole = multipartRequest(doc, ['one']);
  for (const options of [
    multipartRequest(doc, []),
    multipartRequest(doc, ['one', 'two']),
    { ...whole, body: whole.body.subarray(0, -5) },
  ]) {
    assertError(await server.request('PUT', `${db}/a`, options), 400, 'bad_request');
  }
  assert.equal((await server.get(db)).doc_count, 0);
});

test('an upload that does not match its Content-MD5 is refused', async () => {
  const db = await server.createDatabase();
  const headers = { 'content-md5': digest('sent').slice('md5-'.length) };
  assertError(await upload(`${db}/a/x`, Buffer.from('bent'), headers), 400, 'content_md5_mismatch');
  assert.equal((await upload(`${db}/a/x`, Buffer.from('sent'), headers)).status, 201);
});

test('an attachment past the limit is refused, and changes nothing', async () => {
  const db = await server.createDatabase();
  await server.withSetting('couchdb/max_attachment_size', 600_000, async () => {
    const zipped = await upload(`${db}/a/x`, gzipSync(LARGE), { 'content-encoding': 'gzip' });
    assertError(zipped, 413, 'attachment_too_large');
    const body = { _attachments: { x: { data: LARGE.toString('base64') } } };
    assertError(await server.request('PUT', `${db}/a`, { body }), 413, 'attachment_too_large');
  });
  assert.equal((await server.get(db)).doc_count, 0);
});

test("compaction discards an old revision's attachment, and keeps the leaf's", async () => {
  const db = await server.createDatabase();
  const first = (await upload(`${db}/a/gone`, LARGE)).body;
  const second = (await upload(`${db}/a/kept?rev=${first.rev}`, Buffer.from('kept'))).body;
  await server.delete(`${db}/a/gone`, { rev: second.rev });
  assert.equal(await download(`${db}/a/gone?rev=${first.rev}`), LARGE.toString());
  await compact(db);
  assertError(await server.request('GET', `${db}/a/gone?rev=${first.rev}`), 404);
  assert.equal(await download(`${db}/a/kept`), 'kept');
});

test('a large attachment comes and goes in little memory, in every form', async (t) => {
  const own = await serverForTest(t);
  const db = await own.createDatabase();
  const bytes = Buffer.concat(Array(160).fill(randomBytes(1 << 20)));
  const before = own.peakMegabytes();
  const headers = { 'content-type': 'image/png' };
  const doc = { _attachments: { file: { follows: true } } };
  await own.request('PUT', `${db}/a/file`, { body: bytes, headers });
  await own.request('PUT', `${db}/b`, multipartRequest(doc, [bytes]));
  for (const id of ['a', 'b']) {
    assert.equal((await own.get(`${db}/${id}`))._attachments.file.digest, digest(bytes));
  }
  for (const [path, accept] of [
    ['/a/file', '*/*'],
    ['/a?attachments=true', 'application/json'],
    ['/a?attachments=true', 'multipart/related'],
  ]) {
    const reply = await fetch(own.url + db + path, {
      headers: { accept, authorization: own.authorization },
    });
    let length = 0;
    for await (const piece of reply.body) length += piece.length;
    assert.ok(length >= bytes.length, `${path} as ${accept} sent ${length} bytes`);
  }
  const growth = own.peakMegabytes() - before;
  if (!process.env.SECTIONAL_SANITIZED) assert.ok(growth < 80, `the server grew by ${growth} MB`);
});

test('an upload in an encoding other than gzip is refused, not stored encoded', async () => {
  const db = await server.createDatabase();
  const options = { body: Buffer.from('x'), headers: { 'content-encoding': 'br' } };
  assertError(await server.request('PUT', `${db}/a/file`, options), 415, 'bad_content_type');
  assertError(await server.request('GET', `${db}/a`), 404);
});
