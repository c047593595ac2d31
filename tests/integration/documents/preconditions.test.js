import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertError, serverForFile } from '../support/index.js';

const server = await serverForFile();
const read = (path, headers) => server.request('GET', path, { headers });
const upload = (path, text, headers, query) =>
  server.request('PUT', path, {
    body: Buffer.from(text),
    headers: { 'content-type': 'text/plain', ...headers },
    query,
  });

/** A document whose attachment has been replaced once. Each version has its `rev` and its `etag`. */
async function replacedAttachment() {
  const doc = `${await server.createDatabase()}/a`;
  const versions = [];
  for (const text of ['old version', 'new version']) {
    const { rev } = (await upload(`${doc}/file`, text, {}, { rev: versions[0]?.rev })).body;
    versions.push({ rev, etag: (await read(`${doc}/file`)).headers.etag });
  }
  return { doc, file: `${doc}/file`, stale: versions[0], current: versions[1] };
}

test('a range is sent only of the version that If-Range names', async () => {
  const { file, stale, current } = await replacedAttachment();
  const resume = async (condition) => {
    const { status, text } = await read(file, { range: 'bytes=4-', 'if-range': condition });
    return `${status} ${text}`;
  };
  assert.equal(await resume(current.etag), '206 version');
  for (const condition of [stale.etag, `W/${current.etag}`, '*', new Date().toUTCString()]) {
    assert.equal(await resume(condition), '200 new version', condition);
  }
  assert.equal((await read(file, { range: 'bytes=50-' })).status, 416);
  assert.equal((await read(file, { range: 'bytes=50-', 'if-range': stale.etag })).status, 200);
});

test('a read of an attachment with a stale If-Match is a 412', async () => {
  const { file, stale, current } = await replacedAttachment();
  const resume = (condition) => read(file, { range: 'bytes=4-', 'if-match': condition });
  for (const condition of [stale.etag, stale.rev, `W/${current.etag}`]) {
    assertError(await resume(condition), 412, 'precondition_failed');
  }
  for (const condition of [current.etag, current.rev, `${stale.etag}, ${current.etag}`, '*']) {
    assert.equal((await resume(condition)).status, 206, condition);
  }
  assert.equal((await read(file, { 'if-none-match': `"x", W/${current.etag}` })).status, 304);
});

test('a read of a document with a stale If-Match is a 412', async () => {
  const { doc, stale, current } = await replacedAttachment();
  for (const query of ['', '?revs=true', '?conflicts=true', '?attachments=true']) {
    assertError(await read(doc + query, { 'if-match': `"${stale.rev}"` }), 412);
    assert.equal((await read(doc + query, { 'if-match': `"${current.rev}"` })).status, 200);
  }
  const cached = await read(`${doc}?attachments=true`, { 'if-none-match': `"${current.rev}"` });
  assert.deepEqual([cached.status, cached.text], [304, '']);
  assertError(await read(`${doc}-missing`, { 'if-match': '*' }), 404);
});

test("a write of an attachment takes the attachment's own tag as its condition", async () => {
  const { doc, file, stale, current } = await replacedAttachment();
  const { rev } = current;
  assertError(await upload(file, 'lost', { 'if-match': stale.etag }), 412);
  assertError(await upload(file, 'lost', { 'if-none-match': '*' }, { rev }), 412);
  assertError(await upload(`${doc}/other`, 'lost', { 'if-match': '*' }, { rev }), 412);
  assertError(await server.request('DELETE', file, { headers: { 'if-match': stale.etag } }), 412);
  assert.equal((await upload(file, 'third', { 'if-match': current.etag })).status, 201);
  assert.equal((await read(file)).text, 'third');
});

test('a write with If-None-Match: * creates a document, and replaces none', async () => {
  const db = await server.createDatabase();
  for (const id of ['a', '_local/a']) {
    const create = (body) =>
      server.request('PUT', `${db}/${id}`, { body, headers: { 'if-none-match': '*' } });
    const { rev } = (await create({ n: 1 })).body;
    assertError(await create({ n: 2 }), 412, 'precondition_failed');
    assertError(await create({ n: 2, _rev: rev }), 412, 'precondition_failed');
    assert.equal((await server.get(`${db}/${id}`)).n, 1);
  }
});
