import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { urlAs } from './access.js';
import { replicated, times } from './data.js';
import { patience } from './patience.js';

const PATIENCE_MS = patience(60_000);

/** Calls `check` until it stops throwing, and resolves to its result. */
export async function until(check, limit = PATIENCE_MS) {
  const deadline = Date.now() + limit;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(25);
    }
  }
}

/** Waits until the replication document at `path` is in this state, and resolves to its status. */
export const schedulerState = (client, path, state) =>
  until(async () => {
    const status = await client.get(`/_scheduler/docs${path}`);
    assert.equal(status.state, state, JSON.stringify(status));
    return status;
  });

export const documentPath = (db, id) =>
  `${db}/${encodeURIComponent(id).replace(/^_design%2F/, '_design/')}`;

/** Every leaf of every document, with its history and a hash of each attachment's bytes. */
export async function leavesOf(client, db) {
  const { results } = await client.get(`${db}/_changes`, { style: 'all_docs' });
  const docs = results.flatMap(({ id, changes }) => changes.map(({ rev }) => ({ id, rev })));
  const found = await client.post(`${db}/_bulk_get`, { docs }, { revs: true, attachments: true });
  const leaves = {};
  for (const { ok: leaf } of found.results.flatMap((result) => result.docs)) {
    for (const [name, { content_type, data }] of Object.entries(leaf._attachments ?? {})) {
      const hash = createHash('sha256').update(Buffer.from(data, 'base64')).digest('hex');
      leaf._attachments[name] = { content_type, hash };
    }
    leaves[`${leaf._id} ${leaf._rev}`] = leaf;
  }
  assert.equal(Object.keys(leaves).length, docs.length);
  return leaves;
}

export const attachment = (bytes, content_type = 'application/octet-stream') => ({
  content_type,
  data: Buffer.from(bytes).toString('base64'),
});

/** How many leaves `fillWithVariety` makes. */
export const VARIETY_LEAVES = 42;

/** Writes what replication can get wrong. Every id is legal in a partitioned database. */
export async function fillWithVariety(client, db, { shortest = '' } = {}) {
  const binary = Buffer.from(times(300_000, (n) => (n * n) % 251));
  const [edited, deleted] = await client.save(db, [
    { _id: 'oak:edited', _attachments: { kept: attachment(binary), dropped: attachment('old') } },
    { _id: 'oak:deleted' },
    { _id: 'oak:a/b+c d?e#f%g&é😀', _attachments: { 'dir/é.bin': attachment('\r\n--\r\n') } },
    { _id: 'elm:text', _attachments: { 'a.txt': attachment('leaf '.repeat(999), 'text/plain') } },
    { _id: 'elm:empty', _attachments: { nothing: attachment(shortest) } },
    { _id: '_design/trees', views: { v: { map: 'function (doc) { emit(doc.n); }' } } },
    { _id: '_design/files', _attachments: { 'index.html': attachment('<p>', 'text/html') } },
    ...times(30, (n) => ({ _id: `p${n % 7}:${n}`, n, nested: { list: [n, null, 'é"\\'] } })),
  ]);
  await client.save(db, [
    {
      _id: edited.id,
      _rev: edited.rev,
      _attachments: { kept: { stub: true }, added: attachment('new') },
    },
    { _id: deleted.id, _rev: deleted.rev, _deleted: true, why: 'felled' },
  ]);
  const branches = [
    replicated('oak:conflict', 'abc', { side: 1 }),
    replicated('oak:conflict', 'abd', { side: 2, _attachments: { loser: attachment('two') } }),
    replicated('oak:conflict', 'aef1', { _deleted: true }),
    replicated('elm:roots', 'a'),
    replicated('elm:roots', 'b'),
  ];
  assert.deepEqual(await client.post(`${db}/_bulk_docs`, { docs: branches, new_edits: false }), []);
}

/** Answers a mock's request with JSON. Returns true, for an `intercept` to return. */
export function respond(response, status, body, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(JSON.stringify(body));
  return true;
}

/**
 * A loopback proxy in front of `upstream` that lasts until the test `t` ends. Its `intercept`, which
 * may be changed, sees each request first and returns true if it has dealt with it. `requests` lists
 * `{method, url, headers}`. With `tls`, a key and a certificate, it serves HTTPS.
 */
export async function proxyForTest(t, upstream, { intercept = undefined, tls = undefined } = {}) {
  const proxy = { intercept, requests: [], url: '', as: undefined };
  const forward = (request, response) => {
    const { method, url, headers } = request;
    proxy.requests.push({ method, url, headers });
    if (proxy.intercept?.(request, response)) return;
    const onward = http.request(upstream.url, { method, path: url, headers }, (reply) => {
      response.writeHead(reply.statusCode, reply.headers);
      reply.pipe(response);
    });
    onward.on('error', () => response.destroy());
    response.on('close', () => onward.destroy());
    request.pipe(onward);
  };
  const listener = tls ? https.createServer(tls, forward) : http.createServer(forward);
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    listener.close();
    listener.closeAllConnections();
  });
  const { port } = /** @type {import('node:net').AddressInfo} */ (listener.address());
  proxy.url = `${tls ? 'https' : 'http'}://127.0.0.1:${port}`;
  proxy.as = (user, password) => urlAs(proxy, user, password);
  return proxy;
}
