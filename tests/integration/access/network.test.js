import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, readFileSync } from 'node:fs';
import https from 'node:https';
import net from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { makeCertificate } from '../support/certificate.js';
import {
  ADMIN,
  clientAs,
  Server,
  serverForFile,
  serverForTest,
  temporaryFolder,
} from '../support/index.js';

/** The settings for a new self-signed certificate, whose key has a password. */
function tlsSettings() {
  const { certFile, keyFile } = makeCertificate({ password: 'locked' });
  return {
    'ssl/enable': true,
    'ssl/port': 0,
    'ssl/cert_file': certFile,
    'ssl/key_file': keyFile,
    'ssl/password': 'locked',
  };
}

const APP = 'https://app.example';
const TLS = tlsSettings();
const server = await serverForFile({
  settings: { ...TLS, 'chttpd/enable_cors': true, 'cors/origins': APP },
});
const [, secureUrl] = /TLS on (\S+)/.exec(server.run.output);
const anonymous = clientAs(server);

async function secure(method, path, body, options) {
  const request = https.request(secureUrl + path, {
    method,
    ca: readFileSync(TLS['ssl/cert_file']),
    auth: `${ADMIN.user}:${ADMIN.password}`,
    headers: { 'content-type': 'application/json' },
    ...options,
  });
  const [response] = await once(request.end(body && JSON.stringify(body)), 'response');
  return { headers: response.headers, body: JSON.parse(await text(response)), request };
}

test('TLS 1.2 and 1.3 carry large requests and streamed answers on one connection', async () => {
  for (const maxVersion of ['TLSv1.2', 'TLSv1.3']) {
    const options = { agent: new https.Agent({ keepAlive: true, maxSockets: 1, maxVersion }) };
    const db = await server.createDatabase();
    const docs = ['a', 'b', 'c'].map((_id) => ({
      _id,
      data: randomBytes(500_000).toString('hex'),
    }));
    const first = await secure('POST', `${db}/_bulk_docs`, { docs }, options);
    const all = await secure('GET', `${db}/_all_docs?include_docs=true`, undefined, options);
    assert.ok(
      all.body.rows.length === 3 && all.body.rows.every(({ doc }, n) => doc.data === docs[n].data),
    );
    assert.equal(all.request.socket, first.request.socket);
    options.agent.destroy();
  }
});

test('Location and cookies follow the scheme', async () => {
  assert.equal((await secure('PUT', '/over_tls')).headers.location, `${secureUrl}/over_tls`);
  const login = { name: ADMIN.user, password: ADMIN.password };
  assert.match((await secure('POST', '/_session', login)).headers['set-cookie'][0], /; Secure/);
  const forwarded = await server.request('PUT', '/forwarded', {
    headers: { 'x-forwarded-proto': 'https' },
  });
  assert.equal(forwarded.headers.location, `https://127.0.0.1:${server.port}/forwarded`);
});

test('plain text on the TLS port gets no answer, and does no harm', async () => {
  const socket = net.connect(new URL(secureUrl).port, '127.0.0.1');
  socket.write('GET / HTTP/1.1\r\nHost: a\r\n\r\n');
  assert.doesNotMatch(await text(socket), /HTTP/);
  assert.equal((await secure('GET', '/_up')).body.status, 'ok');
});

test('a missing, locked or unrelated key stops the start, and the message names the setting', async () => {
  for (const [change, message] of [
    [{ 'ssl/cert_file': undefined }, /needs ssl\/cert_file/],
    [{ 'ssl/cert_file': join(temporaryFolder(), 'none.pem') }, /ssl\/cert_file.*No such file/],
    [{ 'ssl/verify_ssl_certificates': true }, /needs ssl\/cacert_file/],
    [{ 'ssl/fail_if_no_peer_cert': true }, /needs ssl\/verify_ssl_certificates/],
    [{ 'ssl/password': undefined }, /Cannot use ssl\/key_file/],
    [{ 'ssl/key_file': tlsSettings()['ssl/key_file'] }, /Cannot use ssl\/key_file/],
  ]) {
    await assert.rejects(new Server({ settings: { ...TLS, ...change } }).start(), message);
  }
});

test('a renewed certificate is served once its key is there too', async (t) => {
  const [settings, renewed] = [tlsSettings(), tlsSettings()];
  const [oldAuthority, newAuthority] = [settings, renewed].map((each) =>
    readFileSync(each['ssl/cert_file']),
  );
  const own = await serverForTest(t, { settings });
  const [, url] = /TLS on (\S+)/.exec(own.run.output);
  const statusTrusting = async (ca) => {
    const [response] = await once(https.get(`${url}/_up`, { ca, agent: false }), 'response');
    return response.resume().statusCode;
  };
  copyFileSync(renewed['ssl/cert_file'], settings['ssl/cert_file']);
  assert.equal(await statusTrusting(oldAuthority), 200);
  await own.run.waitForOutput(/old TLS certificate stays in use/);
  copyFileSync(renewed['ssl/key_file'], settings['ssl/key_file']);
  assert.equal(await statusTrusting(newAuthority), 200);
});

async function startedWith(t, settings, args) {
  const own = new Server({ settings: { ...TLS, ...settings }, args });
  t.after(() => own.kill());
  await own.start();
  return [own.url, /TLS on (\S+)/.exec(own.run.output)[1]];
}

test('with TLS on, plain HTTP is served only on loopback unless it is asked for', async (t) => {
  const hostsWith = async (settings) =>
    (await startedWith(t, settings, ['--bind', '0.0.0.0'])).map((url) => new URL(url).hostname);
  assert.deepEqual(await hostsWith({}), ['127.0.0.1', '0.0.0.0']);
  assert.deepEqual(await hostsWith({ 'ssl/allow_plain_http': true }), ['0.0.0.0', '0.0.0.0']);
});

test('the server can insist on a client certificate from an authority that it trusts', async (t) => {
  const trusted = makeCertificate();
  const [, url] = await startedWith(t, {
    'ssl/cacert_file': trusted.certFile,
    'ssl/verify_ssl_certificates': true,
    'ssl/fail_if_no_peer_cert': true,
  });
  const agent = new https.Agent({ ca: readFileSync(TLS['ssl/cert_file']) });
  const statusShowing = async (tls) => {
    const [response] = await once(https.get(`${url}/_up`, { agent, ...tls }), 'response');
    await text(response);
    return response.statusCode;
  };
  // The second resumes the TLS session of the first.
  assert.deepEqual(
    [await statusShowing(trusted.tls), await statusShowing(trusted.tls)],
    [200, 200],
  );
  await assert.rejects(statusShowing({}));
  await assert.rejects(statusShowing(makeCertificate().tls));
});

const preflight = (origin, method, headers) =>
  anonymous.request('OPTIONS', '/any/doc', {
    headers: {
      origin,
      'access-control-request-method': method,
      'access-control-request-headers': headers,
    },
  });
const headersFor = async (origin) =>
  (await anonymous.request('GET', '/_all_dbs', { headers: { origin } })).headers;

test('a preflight passes for a listed origin, method and headers, without a login', async () => {
  const { status, headers } = await server.withSetting('chttpd/require_valid_user', true, () =>
    preflight(APP, 'PUT', 'Content-Type,authorization'),
  );
  assert.equal(status, 204);
  assert.equal(headers['access-control-allow-origin'], APP);
  assert.equal(headers['access-control-allow-headers'], 'Content-Type,authorization');
  assert.match(headers['access-control-allow-methods'], /PUT/);
  for (const refused of [
    [`${APP}.evil`, 'PUT'],
    [APP, 'TRACE'],
    [APP, 'PUT', 'x-odd'],
  ]) {
    assert.equal((await preflight(...refused)).headers['access-control-allow-methods'], undefined);
  }
});

test('answers, errors too, are opened to listed origins as the settings say', async () => {
  const allowed = await headersFor(APP);
  assert.equal(allowed['access-control-allow-origin'], APP);
  assert.equal(allowed['access-control-allow-credentials'], undefined);
  assert.equal(allowed.vary, 'Origin');
  assert.match(allowed['access-control-expose-headers'], /etag/);
  assert.equal((await headersFor('null'))['access-control-allow-origin'], undefined);

  await server.configure('cors/credentials', true);
  await server.configure('cors/origins', '*');
  const other = await headersFor('http://other.example');
  assert.equal(other['access-control-allow-origin'], 'http://other.example');
  assert.equal(other['access-control-allow-credentials'], 'true');
  await server.delete('/_node/_local/_config/chttpd/enable_cors');
  assert.equal((await headersFor(APP))['access-control-allow-origin'], undefined);
});

test("the settings that PouchDB's add-cors-to-couchdb sends open the server", async (t) => {
  const own = await serverForTest(t);
  await own.configure('httpd/enable_cors', true);
  await own.configure('cors/origins', '*');
  const { headers } = await own.request('GET', '/', { headers: { origin: APP } });
  assert.equal(headers['access-control-allow-origin'], APP);
  assert.equal(await own.get('/_node/_local/_config/httpd/enable_cors'), 'true');
});
