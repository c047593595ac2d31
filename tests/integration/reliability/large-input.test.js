// Input far past a limit, or made to cost much more than its size. Each test has a server of its own, so that its peak
// memory is that input's. databases/limits.test.js tries the limits' edges, and tests/soak/scaling.js how the cost grows.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { assertError, designDoc, serverForTest, times, TREES } from '../support/index.js';
import { assertPeakBelow } from '../support/load.js';
import { multipartRequest } from '../support/multipart.js';
import { Connection } from '../support/socket.js';

/** Items that fill nearly all that a request may have. */
const filling = (item, bytes = 60e6) => `${item},`.repeat(bytes / (item.length + 1)) + item;

async function setUp(t, settings) {
  const server = await serverForTest(t, { settings });
  const db = await server.createDatabase({}, [...TREES, designDoc('d')]);
  const post = (path, text, headers) =>
    server.request('POST', db + path, { body: Buffer.from(text), headers });
  return { server, db, post };
}

test('a query of 30 million values is refused before any is read', async (t) => {
  const { server, post } = await setUp(t);
  const list = `[${filling('1')}]`;
  for (const [path, text] of [
    ['/_design/d/_view/v', `{"keys":${list}}`],
    ['/_find', `{"selector":{"a":{"$in":${list}}}}`],
    ['/_revs_diff', `{"a":${list}}`],
  ]) {
    assertError(await post(path, text), 413, 'too_large');
  }
  assertPeakBelow(t, server, 300);
});

test('a batch of millions of empty documents is refused, and stores none', async (t) => {
  const { server, db, post } = await setUp(t);
  assertError(await post('/_bulk_docs', `{"docs":[${filling('{}', 15e6)}]}`), 413, 'too_large');
  assert.equal((await server.get(db)).doc_count, 6);
  assertPeakBelow(t, server, 500);
});

test('so are millions of ancestors or attachments, in one document or in many', async (t) => {
  const { server, post } = await setUp(t);
  const history = (bytes) => `{"_revisions":{"start":99000000,"ids":[${filling('""', bytes)}]}}`;
  assertError(await post('', history(15e6)), 400, 'doc_validation');
  const histories = times(5, () => history(2.9e6));
  assertError(await post('/_bulk_docs', `{"new_edits":false,"docs":[${histories}]}`), 413);
  const attachments = times(1e6, (n) => `"${n}":{"data":""}`);
  assertError(await post('', `{"_attachments":{${attachments}}}`), 413);
  assertPeakBelow(t, server, 500);
});

test('300 MB in a small gzip body is refused once it passes its limit', async (t) => {
  const { server, db, post } = await setUp(t, { 'couchdb/max_attachment_size': 10e6 });
  const bomb = gzipSync(Buffer.alloc(300e6, ' '), { level: 1 });
  const headers = { 'content-encoding': 'gzip' };
  assertError(await post('/_bulk_docs', bomb, headers), 413, 'too_large');
  const upload = await server.request('PUT', `${db}/a/file`, { body: bomb, headers });
  assertError(upload, 413, 'attachment_too_large');
  const related = { ...headers, 'content-type': 'multipart/related; boundary=b' };
  assertError(await server.request('PUT', `${db}/a`, { body: bomb, headers: related }), 400);
  assertPeakBelow(t, server, 250);
});

test('the small attachments of a multipart body count against its memory', async (t) => {
  const { server, db } = await setUp(t, { 'chttpd/max_request_memory': 32 << 20 });
  const put = (id, count) => {
    const _attachments = { ...times(count, () => ({ follows: true })) };
    const files = times(count, () => Buffer.alloc(200_000));
    return server.request('PUT', `${db}/${id}`, multipartRequest({ _attachments }, files));
  };
  assert.equal((await put('few', 30)).status, 201);
  assertError(await put('many', 300), 413, 'too_large');
  assertPeakBelow(t, server, 150);
});

test('numbers and lists far past their limits are refused, and cost nothing', async (t) => {
  const { server, db, post } = await setUp(t);
  const keys = times(100_000, (n) => n);
  const longId = JSON.stringify({ keys, startkey_docid: 'x'.repeat(1e6) });
  assertError(await post('/_design/d/_view/v', longId), 400, 'query_parse_error');
  const revisions = (count) => JSON.stringify({ a: times(count, (n) => `1-${n}`) });
  assert.equal((await post('/_purge', revisions(1000))).status, 201);
  assertError(await post('/_purge', revisions(1001)), 400);

  const search = { _id: '_design/s', indexes: { i: { index: 'function () {}' } } };
  const parted = await server.createDatabase({ partitioned: true }, [designDoc('d'), search]);
  await server.save(db, [search]);
  for (const huge of ['1000000000000', '9'.repeat(30)]) {
    assertError(await server.request('PUT', `/wide?q=${huge}`), 400);
    assertError(await server.request('GET', `${db}/_design/s/_search/i?q=a&limit=${huge}`), 400);
    for (const route of ['_all_docs?', '_design/d/_view/v?', '_design/s/_search/i?q=a&']) {
      assertError(await server.request('GET', `${parted}/_partition/a/${route}limit=${huge}`), 400);
    }
    const body = Buffer.from(`{"selector":{},"limit":${huge}}`);
    assertError(await server.request('POST', `${parted}/_partition/a/_find`, { body }), 400);
  }
  const views = { ...times(5000, (n) => ({ map: `function () { emit(${n}); }` })) };
  const design = await server.request('PUT', `${parted}/_design/many`, { body: { views } });
  assertError(design, 400, 'too_many_indexes');

  const client = await Connection.open(t, server);
  await client.write(client.head('PUT', `${db}/a/file`, { 'Content-Length': 1e15 }));
  assertError(await client.read(), 413, 'attachment_too_large');
  assertPeakBelow(t, server, 150);
});

test('a document seven times too large is refused', async (t) => {
  const { server, post } = await setUp(t);
  assertError(await post('', `{"a":"${'x'.repeat(56e6)}"}`), 413, 'document_too_large');
  assertPeakBelow(t, server, 400);
});
