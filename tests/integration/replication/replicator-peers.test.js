// The replicator against peers that are old, failing, slow, behind TLS or wrong.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { TREES, assertError, basicAuth, serverForFile, serverForTest } from '../support/index.js';
import { makeCertificate } from '../support/certificate.js';
import { fillWithVariety, leavesOf, proxyForTest, respond, until } from '../support/replication.js';

const server = await serverForFile();

/** A pull through a proxy into a new database. `run` resolves to the reply, whatever its status. */
async function pullThrough(t, options) {
  const proxy = await proxyForTest(t, server, options);
  const [source, target] = [await server.createDatabase({}, TREES), await server.createDatabase()];
  const job = { source: proxy.as('admin', 'secret') + source, target: target.slice(1) };
  const run = (more = {}) => server.request('POST', '/_replicate', { body: { ...job, ...more } });
  const succeeds = async (more = {}) => {
    const reply = await run(more);
    assert.equal(reply.status, 200, reply.text);
    assert.deepEqual(await leavesOf(server, target), await leavesOf(server, source));
    return reply.body.history[0];
  };
  return { proxy, source, target, run, succeeds };
}

const afterLogin = (proxy) => proxy.requests.filter(({ url }) => url !== '/_session');

test('a login becomes a cookie, and is made again when the cookie is refused', async (t) => {
  let refusals = 0;
  const intercept = ({ url }, response) =>
    url.includes('_bulk_get') && refusals++ === 0 && respond(response, 401, {});
  const { proxy, succeeds } = await pullThrough(t, { intercept });
  await succeeds();
  assert.equal(proxy.requests.length - afterLogin(proxy).length, 2);
  for (const { headers } of afterLogin(proxy)) {
    assert.match(headers.cookie, /^AuthSession=/);
    assert.equal(headers.authorization, undefined);
  }
});

test('a peer without sessions or _bulk_get gets basic logins and single reads', async (t) => {
  const intercept = ({ url }, response) =>
    /_session|_bulk_get/.test(url) && respond(response, 404, {});
  const { proxy, source, succeeds } = await pullThrough(t, { intercept });
  await fillWithVariety(server, source);
  assert.equal((await succeeds()).bulk_get_docs, 0);
  for (const { headers } of afterLogin(proxy))
    assert.equal(headers.authorization, server.authorization);
});

test('a request is tried again after a 429, a 500, a cut connection and silence', async (t) => {
  const faults = new Map([
    ['_changes', (response) => respond(response, 429, {})],
    ['_bulk_get', (response) => response.writeHead(200).write('{"res', () => response.destroy())],
    ['_local', (response) => respond(response, 500, {})],
    ['_session', () => {}],
  ]);
  const intercept = ({ url }, response) => {
    const route = [...faults.keys()].find((name) => url.includes(name));
    faults.get(route)?.(response);
    return faults.delete(route);
  };
  const { succeeds } = await pullThrough(t, { intercept });
  await succeeds({ connection_timeout: 500 });
  assert.equal(faults.size, 0);
});

test("a target's own trouble with a document fails the job, and loses nothing", async (t) => {
  const proxy = await proxyForTest(t, server);
  const [source, target] = [await server.createDatabase({}, TREES), await server.createDatabase()];
  const body = { source: source.slice(1), target: proxy.as('admin', 'secret') + target };
  for (const error of ['os_process_error', 'too_many_requests', 'timeout']) {
    proxy.intercept = ({ url }, response) =>
      url.includes('_bulk_docs') && respond(response, 201, [{ id: 'oak:1', error, reason: 'no' }]);
    assertError(await server.request('POST', '/_replicate', { body }), 500, 'replication_failed');
  }
  proxy.intercept = undefined;
  assert.equal((await server.post('/_replicate', body)).history[0].docs_written, TREES.length);
});

test('a one-shot outlasts the request timeout', async (t) => {
  let held;
  const intercept = (request, response) => !held && (held = response);
  const { succeeds } = await pullThrough(t, { intercept });
  await server.configure('chttpd/request_timeout_ms', 200);
  const running = succeeds();
  await until(() => assert.ok(held));
  await sleep(400);
  await server.delete('/_node/_local/_config/chttpd/request_timeout_ms');
  respond(held, 404, {});
  await running;
});

test('a redirect is followed within the origin, and nothing goes to another', async (t) => {
  const elsewhere = await proxyForTest(t, server);
  const { proxy, source, run, succeeds } = await pullThrough(t);
  const movedTo = (origin) => (request, response) =>
    request.url.startsWith('/old') &&
    respond(response, 307, {}, { location: origin + request.url.replace('/old', source) });
  const old = { source: `${proxy.as('admin', 'secret')}/old` };

  proxy.intercept = movedTo(elsewhere.url);
  const refused = await run(old);
  assertError(refused, 500, 'replication_failed');
  assert.match(refused.body.reason, /redirects to another host/);
  assert.deepEqual(elsewhere.requests, []);
  proxy.intercept = movedTo('');
  await succeeds(old);
});

test('a proxy in the environment is not used', async (t) => {
  const proxy = await proxyForTest(t, server);
  const env = {
    http_proxy: proxy.url,
    ALL_PROXY: proxy.url,
    no_proxy: undefined,
    NO_PROXY: undefined,
  };
  const puller = await serverForTest(t, { env });
  const source = server.adminUrl + (await server.createDatabase({}, TREES));
  await puller.post('/_replicate', { source, target: 'copy', create_target: true });
  assert.deepEqual(proxy.requests, []);
});

test('HTTPS needs a trusted certificate for the right host', async (t) => {
  const trusting = (file, action) =>
    server.withSetting('replicator/ssl_trusted_certificates_file', file, action);
  const [right, wrong] = [makeCertificate(), makeCertificate({ name: 'DNS:other.invalid' })];
  const good = await pullThrough(t, { tls: right.tls });
  const misnamed = await pullThrough(t, { tls: wrong.tls });
  for (const reply of [await good.run(), await trusting(wrong.certFile, misnamed.run)]) {
    assertError(reply, 500, 'replication_failed');
    assert.match(reply.body.reason, /certificate/);
  }
  assert.deepEqual([...good.proxy.requests, ...misnamed.proxy.requests], []);
  await trusting(right.certFile, good.succeeds);
  await server.withSetting('replicator/verify_ssl_certificates', false, misnamed.succeeds);
});

test('answers that are not a database fail the job, and a reserved id is skipped', async (t) => {
  const { proxy, target, run } = await pullThrough(t);
  for (const text of ['<html>', '[]', '{"results":[{}],"last_seq":1}']) {
    proxy.intercept = ({ url }, response) => url.includes('_changes') && response.end(text);
    assertError(await run(), 500, 'replication_failed');
  }
  const results = ['_security', '_local/x', ''].map((id) => ({ id, changes: [{ rev: '1-a' }] }));
  proxy.intercept = ({ url }, response) =>
    url.includes('_changes') && respond(response, 200, { results, last_seq: 1, pending: 0 });
  assert.equal((await run()).body.history[0].doc_write_failures, 3);
  assert.equal((await server.get(target)).doc_count, 0);
});

test('credentials show in no answer, status or log, even where a peer echoes them', async (t) => {
  const watched = await serverForTest(t, { settings: { 'log/level': 'debug' } });
  const echoing = await proxyForTest(t, server, {
    intercept: ({ headers }, response) =>
      respond(response, 401, {
        error: 'no',
        reason: `${headers.authorization} ${headers['x-key']} hush-1`,
      }),
  });
  await server.configure('admins/mover', 'hush-2');
  const working =
    server.url.replace('//', '//mover:hush-2@') + (await server.createDatabase({}, TREES));
  const failing = [
    `${echoing.as('ann', 'hush-1')}/db`,
    {
      url: `${echoing.url}/db`,
      auth: { basic: { username: 'bob', password: 'hush-1' } },
      headers: { 'X-Key': 'hush-3' },
    },
    working.replace('hush-2', 'hush-4'),
  ];
  const host = new URL(echoing.url).host;
  const mistyped = [
    `ann:hush-5@${host}/db`,
    `http://ann:hush-6/x@${host}/db`,
    `http://${host}/hush-7@${host}/db`,
  ];

  const shown = [];
  const job = { target: 'copy', create_target: true };
  for (const source of [...failing, ...mistyped]) {
    const reply = await watched.request('POST', '/_replicate', { body: { ...job, source } });
    assertError(reply, failing.includes(source) ? 401 : 400);
    shown.push(reply.text);
  }
  const docs = [working, ...failing.slice(0, 2)].map((source, n) => ({
    _id: `d${n}`,
    ...job,
    source,
    continuous: true,
  }));
  await watched.save('/_replicator', docs);
  await until(async () => {
    const states = (await watched.get('/_scheduler/docs')).docs.map((doc) => doc.state);
    assert.deepEqual(states, ['running', 'crashing', 'crashing']);
    await watched.get('/copy/elm:1');
  });
  for (const path of [
    '/_scheduler/jobs',
    '/_scheduler/docs',
    '/_active_tasks',
    '/copy/_local_docs?include_docs=true',
  ]) {
    shown.push((await watched.request('GET', path)).text);
  }
  await watched.stop();
  assert.match(watched.log, /failed: unauthorized/);
  const tokens = ['ann', 'bob'].map((name) => basicAuth(name, 'hush-1').slice('Basic '.length));
  for (const text of [...shown, watched.log]) {
    for (const secret of ['hush', ...tokens]) assert.ok(!text.includes(secret), text);
  }
});
