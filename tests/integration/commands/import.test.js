import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { test } from 'node:test';
import {
  csv,
  fileWith,
  jsonLines,
  onTerminal,
  refuses,
  sectional,
  serverForFile,
  succeeds,
  uniqueName,
} from '../support/index.js';
import { orders } from '../support/samples.js';

const server = await serverForFile();
const BY_CUSTOMER = ['--partition-by', 'customer_id', '--id', 'order_id'];

const newPath = () => `/${uniqueName()}`;
const at = (db, url = server.adminUrl) => ['--url', url, '--db', db.slice(1)];
const linesFile = (records) => fileWith('a.jsonl', jsonLines(records));
const parseLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

async function idsOf(db) {
  return (await server.get(`${db}/_all_docs`)).rows.map((row) => row.id);
}

/** The live documents with their attachments, but for their revisions. */
async function contentOf(db) {
  const { rows } = await server.get(`${db}/_all_docs`, { include_docs: true, attachments: true });
  return rows.map((row) => ({ ...row.doc, _rev: undefined }));
}

/**
 * A URL that leads to the server. `intercept` sees each batch's documents, and may return a status to
 * answer with instead.
 */
async function proxyFor(t, intercept) {
  const proxy = http.createServer(async (request, response) => {
    const chunks = [];
    for await (const chunk of request) chunks.push(chunk);
    const body = Buffer.concat(chunks);
    const status = request.url.endsWith('/_bulk_docs') && intercept(JSON.parse(String(body)).docs);
    const reply = status
      ? { status, text: '{"error":"trouble","reason":"On purpose."}' }
      : await server.request(request.method, request.url, { body });
    response.writeHead(reply.status).end(reply.text);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  t.after(() => proxy.close());
  return `http://127.0.0.1:${Object(proxy.address()).port}`;
}

test('a table becomes a partitioned database, and a second run adds nothing', async () => {
  const db = newPath();
  const records = orders(10_000);
  const command = ['import', fileWith('a.csv', csv(records)), ...at(db), ...BY_CUSTOMER];
  const first = await succeeds(command);
  assert.match(first.stdout, /^Imported 10,000 documents into/);
  assert.doesNotMatch(first.stdout + first.stderr, /Warning|secret/);
  const { rows } = await server.get(`${db}/_partition/c7/_all_docs`, { include_docs: true });
  assert.deepEqual(
    rows.map((row) => ({ ...row.doc, _rev: undefined })),
    records
      .filter((order) => order.customer_id === 'c7')
      .map((order) => ({ _id: `c7:${order.order_id}`, _rev: undefined, ...order })),
  );

  const before = await server.get(db);
  assert.match((await succeeds(command)).stdout, /Imported 0 .* Found 10,000 already there/);
  const after = await server.get(db);
  assert.deepEqual([after.doc_count, after.update_seq], [10_000, before.update_seq]);
});

test('each batch goes to one shard', async (t) => {
  const db = await server.createDatabase({ partitioned: true, q: 5 });
  const batches = [];
  const url = await proxyFor(t, (docs) => void batches.push(docs.map((doc) => doc._id)));
  await succeeds(['import', linesFile(orders(7000)), ...at(db, url), ...BY_CUSTOMER]);
  assert.equal(batches.flat().length, 7000);
  assert.ok(batches.length <= 12, `${batches.length} batches`);
  for (const ids of batches) {
    assert.equal((await server.post(`${db}/_shards`, { ids })).groups.length, 1);
  }
});

test('a busy server is tried again, and after a failure a second run completes the work', async (t) => {
  const db = newPath();
  const statuses = [503, undefined, 500];
  const url = await proxyFor(t, () => statuses.shift());
  const command = ['import', linesFile(orders(3000)), ...at(db, url), ...BY_CUSTOMER];
  const { stderr } = await refuses(command, /answered 500 trouble: On purpose/);
  const stored = (await server.get(db)).doc_count;
  assert.ok(stored > 0);
  assert.match(stderr, new RegExp(`Stopped before the end. Imported ${stored} documents`));
  await succeeds(command);
  assert.equal((await server.get(db)).doc_count, 3000);
});

test('a key may join fields, in any letter case, and ids are made where none is named', async () => {
  const db = newPath();
  const path = fileWith('a.csv', 'Store ID,TILL\nnorth,1\nnorth,1\n');
  const { stderr } = await succeeds(['import', path, ...at(db), '--partition-by', 'store_id,till']);
  assert.match((await idsOf(db)).join(), /^north-1:[0-9a-f]{32},north-1:[0-9a-f]{32}$/);
  assert.match(stderr, /key looks poor.*\n {2}few_partitions/);
});

test('a stored document that differs is kept, unless --overwrite is given', async () => {
  const db = await server.createDatabase({}, [
    { _id: 'a', n: 0 },
    { _id: 'b', n: 2, id: 'b' },
  ]);
  const path = linesFile(['a', 'b', 'c'].map((id, i) => ({ id, n: i + 1 })));
  const kept = await sectional(['import', path, ...at(db), '--id', 'id']);
  assert.equal(kept.code, 1);
  assert.match(kept.stderr, /line 1: A different document has the id "a"/);
  assert.match(kept.stdout, /Imported 1 document .* Found 1 already there. Left out 1 bad row/);
  assert.equal((await server.get(`${db}/a`)).n, 0);
  await succeeds(['import', path, ...at(db), '--id', 'id', '--overwrite']);
  assert.equal((await server.get(`${db}/a`)).n, 1);
});

test('each record that cannot be stored is reported by line, and the rest go in', async () => {
  const db = await server.createDatabase({ partitioned: true, q: 1 }, [
    {
      _id: '_design/rules',
      validate_doc_update: 'function (doc) { if (doc.banned) throw {forbidden: "No entry"}; }',
    },
  ]);
  const path = linesFile([
    { key: 'k', id: 1 },
    { id: 2 },
    { key: 'a:b', id: 3 },
    { key: 'k' },
    { key: 'k', id: '_5' },
    { key: 'k', id: 6, _private: true },
    { key: 'k', id: 7, text: 'x'.repeat(2000) },
    { key: 'k', id: 8, banned: true },
    { key: 'k', id: 1, again: true },
    { key: 'k', id: 10 },
  ]);
  const { code, stderr } = await server.withSetting('couchdb/max_document_size', 1000, () =>
    sectional(['import', path, ...at(db), '--partition-by', 'key', '--id', 'id']),
  );
  assert.equal(code, 1);
  assert.deepEqual(await idsOf(db), ['_design/rules', 'k:1', 'k:10']);
  for (const message of [
    /line 2: The record has no text or number in "key"/,
    /line 3: "a:b" cannot be a partition key.*colon/,
    /line 4: The record has no text or number in "id"/,
    /line 5: The id "_5" must not start with an underscore/,
    /line 6: Bad special document member: _private/,
    /line 7: .*document_too_large/,
    /line 8: .*forbidden: No entry/,
    /line 9: A different document has the id "k:1"/,
  ]) {
    assert.match(stderr, message);
  }
});

for (const partitioned of [true, false]) {
  test(`import reads back the export of a ${partitioned ? '' : 'non-'}partitioned database`, async () => {
    const prefix = (i) => (partitioned ? `p${i % 7}:` : '');
    const file = { content_type: 'image/png', data: Buffer.from([0, 255, 27]).toString('base64') };
    const db = await server.createDatabase({ partitioned }, [
      ...Array.from({ length: 2500 }, (_, i) => ({ _id: `${prefix(i)}é/"${i}+&`, i })),
      { _id: `${prefix(0)}file`, text: 'two\nlines', _attachments: { 'a.png': file } },
      { _id: `${prefix(0)}gone`, _deleted: true },
    ]);
    await server.put(`${db}/_design/closed`, {
      validate_doc_update: 'function () { throw {forbidden: "Closed"}; }',
    });
    const { stdout } = await succeeds(['export', ...at(db)]);
    assert.equal(parseLines(stdout).length, 2502);
    const copy = newPath();
    await succeeds(['import', '-', ...at(copy)], stdout);
    assert.deepEqual(await contentOf(copy), await contentOf(db));
    assert.deepEqual((await server.get(copy)).props, (await server.get(db)).props);
  });
}

test('ids that have their key keep it, and numbers keep their spelling', async () => {
  const db = newPath();
  const body = '"key":"k","big":12345678901234567890123,"price":1.50';
  const attached = '"_attachments":{"a":{"content_type":"text/plain","data":"aGk="}}';
  const path = fileWith(
    'a.jsonl',
    `{"_id":"k:a",${body}}\n{"_id":"b","_rev":"3-abc","key":"k",${attached}}`,
  );
  const command = ['import', path, ...at(db), '--partition-by', 'key'];
  await succeeds(command);
  assert.deepEqual(await idsOf(db), ['k:a', 'k:b']);
  assert.ok((await succeeds(['export', ...at(db)])).stdout.includes(body));
  assert.match((await succeeds(command)).stdout, /Found 2 already there/);
});

test("a partition is exported whole, past the server's limit of rows", async () => {
  const docs = Array.from({ length: 2300 }, (_, i) => ({ _id: `a b:${1000 + i}` }));
  const db = await server.createDatabase({ partitioned: true }, [...docs, { _id: 'a b2:x' }]);
  const exportedIds = async () => {
    const { stdout } = await succeeds(['export', ...at(db), '--partition', 'a b']);
    return parseLines(stdout).map(({ _id }) => ({ _id }));
  };
  assert.deepEqual(await exportedIds(), docs);
  const limit = 'query_server_config/partition_query_limit';
  assert.deepEqual(await server.withSetting(limit, 50, exportedIds), docs);
});

test('export names a document that is too large for a line, and goes on', async () => {
  const db = await server.createDatabase({}, [{ _id: 'a' }, { _id: 'c' }]);
  const headers = { 'content-type': 'application/octet-stream' };
  await server.request('PUT', `${db}/b/film`, { body: Buffer.alloc(49_000_000), headers });
  const { code, stdout, stderr } = await sectional(['export', ...at(db)]);
  assert.deepEqual([code, parseLines(stdout).map((doc) => doc._id)], [1, ['a', 'c']]);
  assert.match(stderr, /"b" is left out: .* 64 MB/);
});

test("a terminal shows progress, and no document's escape sequences", async () => {
  const db = newPath();
  const path = linesFile([{ text: '\x1b[31m\x9b2J' }]);
  assert.match(await onTerminal(['import', path, ...at(db)]), /Importing \[[#.]+\] \d+%/);
  assert.match(await onTerminal(['export', ...at(db)]), /"text":"\\u001b\[31m\\u009b2J"/);
});

test('bad arguments get a message that names the cause, and make no database', async (t) => {
  const db = newPath();
  const path = linesFile([{ id: 1 }]);
  const flat = await server.createDatabase();
  const partitioned = await server.createDatabase({ partitioned: true });
  await refuses(['import', path, '--db', 'a'], /--url is required/);
  await refuses(['import', path, ...at(db, '127.0.0.1')], /--url takes a server's address/);
  await refuses(['import', path, ...at('/Orders')], /'Orders'.* Only lowercase/);
  await refuses(['import', path, ...at(db, server.url)], /answered 401 .* Put a login in --url/);
  await refuses(['import', path, ...at(db), '--id', 'di'], /field "di". The first record has "id"/);
  await refuses(['import', path, ...at(flat), '--partition-by', 'id'], /is not partitioned/);
  await refuses(['import', path, ...at(partitioned)], /is partitioned. Name the key's field/);
  await refuses(['export', ...at(db)], /answered 404 not_found/);
  await refuses(['export', ...at(flat), '--partition', 'a'], /not partitioned/);
  await refuses(['export', ...at(partitioned), '--partition', 'a:b'], /colon/);
  assert.equal((await server.request('GET', db)).status, 404);

  const rude = http.createServer((request) => request.socket.destroy());
  await once(rude.listen(0, '127.0.0.1'), 'listening');
  t.after(() => rude.close());
  const url = `http://me:hunter2@127.0.0.1:${Object(rude.address()).port}`;
  const { stderr } = await refuses(['export', ...at(db, url)], /No answer from http:\/\/127/);
  assert.doesNotMatch(stderr, /hunter2/);
});
