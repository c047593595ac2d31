import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { extname, join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { assertError, clientAs, serverForFile } from '../support/index.js';

const FOLDER = fileURLToPath(new URL('../../../http/dashboard/assets', import.meta.url));
const TYPES = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};
const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
  "form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const server = await serverForFile();
const anyone = clientAs(server);

test('every file of the folder is served to anyone, as it is and under the policy', async () => {
  const names = readdirSync(FOLDER, { recursive: true }).filter(
    (name) => extname(name) in TYPES && statSync(join(FOLDER, name)).isFile(),
  );
  assert.ok(names.includes('index.html'));
  for (const name of names) {
    const { status, text, headers } = await anyone.request('GET', `/_utils/${name}`);
    assert.equal(status, 200, name);
    assert.equal(text, readFileSync(join(FOLDER, name), 'utf8'), name);
    assert.equal(headers['content-type'], TYPES[extname(name)]);
    assert.equal(headers['content-security-policy'], POLICY);
    assert.equal(headers['x-content-type-options'], 'nosniff');
  }
});

test('/_utils leads to /_utils/, which is the page', async () => {
  const moved = await anyone.request('GET', '/_utils?from=/');
  assert.deepEqual([moved.status, moved.headers.location], [301, `${server.url}/_utils/`]);
  const page = await anyone.request('GET', '/_utils/');
  assert.equal(page.text, readFileSync(join(FOLDER, 'index.html'), 'utf8'));
});

test('a browser that has a file gets 304, and one that has another version the file', async () => {
  const { etag } = (await anyone.request('GET', '/_utils/')).headers;
  const ask = (tag) => anyone.request('GET', '/_utils/', { headers: { 'if-none-match': tag } });
  const kept = await ask(etag);
  assert.deepEqual([kept.status, kept.text, kept.headers.etag], [304, '', etag]);
  assert.equal((await ask('"older"')).status, 200);
});

test('nothing else is served, and nothing can be written', async () => {
  for (const path of ['none.js', '../CMakeLists.txt', '..%2F..%2Froutes.cpp', 'index.html/x']) {
    assertError(await anyone.request('GET', `/_utils/${path}`), 404, 'not_found');
  }
  assertError(await server.request('PUT', '/_utils/index.html', { body: {} }), 405);
});

test('the page loads where a login is required, and with a stale one', async () => {
  await server.withSetting('chttpd/require_valid_user', true, async () => {
    assert.equal((await anyone.request('GET', '/_utils/')).status, 200);
    assert.equal((await clientAs(server, 'gone').request('GET', '/_utils/')).status, 200);

    const direct = await anyone.request('GET', '/_session');
    assert.deepEqual([direct.status, 'www-authenticate' in direct.headers], [401, true]);
    const headers = { referer: `${server.url}/_utils/` };
    const fromPage = await anyone.request('GET', '/_session', { headers });
    assert.deepEqual([fromPage.status, 'www-authenticate' in fromPage.headers], [401, false]);
  });
});
