import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { createGunzip, gunzipSync } from 'node:zlib';
import { createUser, serverForFile, times, userDoc, userPath } from '../support/index.js';
import { attachment } from '../support/replication.js';

const server = await serverForFile();
const DOCS = times(3000, (n) => ({ _id: `p${n % 3}:${n}`, text: `reading ${n} `.repeat(30) }));
const db = await server.createDatabase({ partitioned: true }, DOCS);

async function open(path, headers = {}, method = 'GET') {
  const all = { authorization: server.authorization, 'accept-encoding': 'gzip', ...headers };
  const [response] = await once(
    http.request(server.url + path, { method, headers: all, agent: false }).end(),
    'response',
  );
  assert.equal(response.statusCode, 200, path);
  return response;
}

async function isGzipped(...args) {
  const response = await open(...args);
  await buffer(response);
  return response.headers['content-encoding'] === 'gzip';
}

test('whole and streamed answers unzip to what is sent without gzip', async () => {
  const noise = await server.createDatabase(
    {},
    times(40, (n) => ({ _id: `n${n}`, text: randomBytes(300 * n * n + 2000).toString('base64') })),
  );
  for (const [path, share] of [
    [`${db}/_all_docs?include_docs=true&limit=20`, 0.25],
    [`${db}/_all_docs?include_docs=true&limit=300`, 0.25],
    [`${db}/_all_docs?include_docs=true`, 0.25],
    [`${db}/_partition/p1/_changes?include_docs=true`, 0.25],
    [`${noise}/_all_docs?include_docs=true`, 1],
    ...times(5, (n) => [`${noise}/n${n * 9}`, 1.01]),
  ]) {
    const plain = await buffer(await open(path, { 'accept-encoding': 'identity' }));
    const response = await open(path);
    const zipped = await buffer(response);
    assert.deepEqual(
      [response.headers['content-encoding'], response.headers.vary],
      ['gzip', 'Accept-Encoding'],
    );
    assert.ok(gunzipSync(zipped).equals(plain), path);
    assert.ok(zipped.length < share * plain.length, `${path}: ${zipped.length} of ${plain.length}`);
  }
});

test('only a client that accepts gzip gets it, and small answers and attachments stay as they are', async () => {
  const path = `${db}/_all_docs?limit=100`;
  for (const [header, expected] of Object.entries({
    'br, GZIP;q=0.5': true,
    '*': true,
    '': false,
    br: false,
    'gzip;q=0': false,
    'gzip; q=0.0, *': false,
  })) {
    assert.equal(await isGzipped(path, { 'accept-encoding': header }), expected, header);
  }
  const file = attachment(Buffer.from(JSON.stringify(DOCS)), 'application/json');
  const other = await server.createDatabase({}, [{ _id: 'a', _attachments: { file } }]);
  for (const plain of [
    `${db}/p0:0`,
    db,
    `${other}/a/file`,
    `${db}/_changes?feed=longpoll&since=now&timeout=1`,
  ])
    assert.equal(await isGzipped(plain), false, plain);
  assert.equal(await isGzipped(path, {}, 'HEAD'), false);
  await server.withSetting('chttpd/compress_responses', false, async () =>
    assert.equal(await isGzipped(path), false),
  );
});

test('each row and heartbeat of a live feed can be read as soon as it is sent', async () => {
  for (const feed of ['continuous', 'eventsource']) {
    const live = await server.createDatabase();
    const response = await open(`${live}/_changes?feed=${feed}&heartbeat=50&include_docs=true`);
    assert.equal(response.headers['content-encoding'], 'gzip');
    const lines = createInterface({ input: response.pipe(createGunzip()) })[Symbol.asyncIterator]();
    assert.match((await lines.next()).value, /^(event: heartbeat)?$/);
    for (const size of [0, 5000, 200_000]) {
      await server.put(`${live}/doc${size}`, { text: 'x'.repeat(size) });
      let line;
      do ({ value: line } = await lines.next());
      while (!line.includes('{'));
      assert.equal(JSON.parse(line.replace('data: ', '')).doc.text.length, size);
    }
    await server.delete(live);
    // The stream's checksum is verified at its end.
    while (!(await lines.next()).done);
  }
});

test('an answer is not compressed where its size could betray a secret', async () => {
  const note = 'x'.repeat(5000);
  await server.put(userPath('long'), userDoc('long', { note }));
  await server.put('/_replicator/_design/long', { note });
  await server.configure('vendor/note', note);
  for (const path of [userPath('long'), '/_replicator/_design/long', '/_node/_local/_config'])
    assert.equal(await isGzipped(path), false, path);

  const path = `${db}/_all_docs?limit=100`;
  assert.equal(await isGzipped(path, { 'sec-fetch-site': 'same-origin' }), true);
  assert.equal(await isGzipped(path, { 'sec-fetch-site': 'cross-site' }), false);
  const page = { origin: 'https://app.example.com', 'sec-fetch-site': 'cross-site' };
  await server.withSetting('cors/origins', page.origin, () =>
    server.withSetting('chttpd/enable_cors', true, async () =>
      assert.equal(await isGzipped(path, page), true),
    ),
  );

  const tenants = await server.createDatabase({ partitioned: true }, DOCS);
  await server.put(`${tenants}/_security`, { partition_members: { own: true } });
  const { authorization } = await createUser(server, 'p1');
  assert.equal(await isGzipped(`${tenants}/_changes`), false);
  assert.equal(await isGzipped(`${tenants}/_partition/p1/_changes`, { authorization }), true);
});
