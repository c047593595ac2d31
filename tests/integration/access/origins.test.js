// What a page of another site can make a visitor's browser do.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ADMIN, assertError, clientAs, logIn, serverForFile } from '../support/index.js';

const server = await serverForFile();
const anonymous = clientAs(server);
const cookie = await logIn(server, ADMIN.user, ADMIN.password);
const db = await server.createDatabase();
const APP = 'https://app.example';
const FORM = { 'content-type': 'application/x-www-form-urlencoded' };
const JSON_TYPE = { 'content-type': 'application/json' };

const makeKey = async (headers) =>
  (await anonymous.request('POST', '/_api/v2/api_keys', { headers })).status;

test("no route that may change something takes a cookie from another origin's page", async () => {
  const { paths } = await server.get('/_openapi.json');
  const operations = Object.entries(paths).flatMap(([path, item]) =>
    ['post', 'put', 'delete']
      .filter((method) => item[method])
      .map((method) => [method.toUpperCase(), path]),
  );
  assert.ok(operations.length > 50);
  for (const [method, template] of [...operations, ['COPY', '/{db}/a']]) {
    // A logout takes no login, and a browser asks before it sends a DELETE.
    if (`${method} ${template}` === 'DELETE /_session') continue;
    const path = template.replace('/{db}', db).replace(/\{\w+\}/g, 'x');
    const reply = await anonymous.request(method, path, {
      headers: { cookie, origin: APP, ...FORM },
    });
    assertError(reply, 403, 'forbidden');
    assert.match(reply.body.reason, /another origin/, reply.request);
  }
  assert.equal(
    (await anonymous.request('GET', db, { headers: { cookie, origin: APP } })).status,
    200,
  );
});

test("the server's own pages are told from others, also behind a proxy", async () => {
  for (const [status, headers] of [
    [201, {}],
    [201, { origin: server.url }],
    [201, { origin: 'https://db.example', host: 'DB.example:443' }],
    [201, { origin: 'https://db.example', 'x-forwarded-host': 'db.example, inner' }],
    [201, { origin: 'https://db.example', 'sec-fetch-site': 'same-origin' }],
    [403, { origin: 'null' }],
    [403, { origin: 'http://127.0.0.1:1' }],
    [403, { origin: `${server.url}.example` }],
    [403, { origin: server.url, 'x-forwarded-proto': 'https' }],
    [403, { 'sec-fetch-site': 'same-site' }],
  ]) {
    assert.equal(await makeKey({ cookie, ...headers }), status, JSON.stringify(headers));
  }
});

test('a form cannot use a password that the browser remembers, but a program may send one', async () => {
  const headers = { authorization: server.authorization, origin: APP };
  for (const type of [undefined, 'text/plain', 'multipart/form-data; boundary=a']) {
    assert.equal(await makeKey({ ...headers, 'content-type': type }), 403, type);
  }
  assert.equal(await makeKey({ ...headers, ...JSON_TYPE }), 201);
});

test('a listed origin may use the cookie only with cors/credentials, which lifts SameSite', async () => {
  const login = (headers) =>
    anonymous.request('POST', '/_session', {
      body: Buffer.from(`name=${ADMIN.user}&password=${ADMIN.password}`),
      headers: { ...FORM, ...headers },
    });
  const sameSite = async () => /SameSite=(\w+)/.exec((await login()).headers['set-cookie'][0])?.[1];
  await server.configure('chttpd/enable_cors', true);
  await server.configure('cors/origins', APP);
  assert.equal((await login({ origin: APP })).status, 200);
  assert.equal(await makeKey({ cookie, origin: APP }), 403);
  assert.equal(await sameSite(), 'Lax');

  await server.configure('cors/credentials', true);
  assert.equal(await makeKey({ cookie, origin: APP }), 201);
  assert.equal(await makeKey({ cookie, origin: 'https://other.example' }), 403);
  assert.equal(await sameSite(), undefined);
  await server.configure('chttpd_auth/same_site', 'strict');
  assert.equal(await sameSite(), 'Strict');
});
