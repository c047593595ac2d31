import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { CloudantV1, CouchdbSessionAuthenticator } from '@ibm-cloud/cloudant';
import nano from 'nano';
import {
  ADMIN,
  assertError,
  clientAs,
  cookieOf,
  createUser,
  editUser,
  logIn,
  nameOf,
  PASSWORD,
  serverForFile,
  serverForTest,
  statusOf,
} from '../support/index.js';

const server = await serverForFile();
await createUser(server, 'ada', ['staff']);
const anonymous = clientAs(server);

test('a login is JSON or a form, with name or username', async () => {
  const form = { 'content-type': 'application/x-www-form-urlencoded; charset=UTF-8' };
  for (const options of [
    { body: { name: 'ada', password: PASSWORD } },
    { body: { username: 'ada', password: PASSWORD } },
    { body: Buffer.from(`name=%61da&password=${PASSWORD}`), headers: form },
  ]) {
    const reply = await anonymous.request('POST', '/_session', options);
    assert.deepEqual(reply.body, { ok: true, name: 'ada', roles: ['staff'] });
    assert.match(reply.headers['set-cookie'][0], /; Max-Age=600; Path=\/; HttpOnly; SameSite=Lax$/);
    assert.equal(await nameOf(server, `theme=dark; ${cookieOf(reply)}; other=1`), 'ada');
  }
});

test("a login's misspelt field is named, and a form's own fields are ignored", async () => {
  const form = { 'content-type': 'application/x-www-form-urlencoded' };
  for (const [options, meant] of [
    [{ body: { name: 'ada', passwrd: PASSWORD } }, '`password`'],
    [{ body: Buffer.from(`user_name=ada&password=${PASSWORD}`), headers: form }, '`username`'],
  ]) {
    const reply = await anonymous.request('POST', '/_session', options);
    assertError(reply, 400, 'bad_request');
    assert.ok(reply.body.reason.includes(meant), reply.text);
  }
  await anonymous.post('/_session', { name: 'ada', password: PASSWORD, password2: PASSWORD });
});

test('a failed login and a logout clear the cookie, even a damaged one', async () => {
  const headers = { cookie: 'AuthSession=damaged' };
  assertError(await anonymous.request('GET', '/_session', { headers }), 400, 'bad_request');
  const body = { name: 'ada', password: 'wrong' };
  const failed = await anonymous.request('POST', '/_session', { body, headers });
  assertError(failed, 401, 'unauthorized');
  assert.equal(cookieOf(failed), 'AuthSession=');
  assert.equal(
    cookieOf(await anonymous.request('DELETE', '/_session', { headers })),
    'AuthSession=',
  );
});

test('a cookie with another name, time or signature is nobody', async () => {
  const token = Buffer.from((await logIn(server, 'ada')).split('=')[1], 'base64url').toString(
    'latin1',
  );
  for (const forged of [
    token.replace('ada', 'admin'),
    token.replace(/:[0-9A-F]+:/, ':FFFFFFFFFFF:'),
    token.slice(0, -1),
  ]) {
    const cookie = `AuthSession=${Buffer.from(forged, 'latin1').toString('base64url')}`;
    assert.equal(await nameOf(server, cookie), null);
  }
});

test("a new password ends a user's or an admin's sessions, and new roles do not", async () => {
  await createUser(server, 'bob');
  await server.configure('admins/root', PASSWORD);
  const [bob, root] = [await logIn(server, 'bob'), await logIn(server, 'root')];
  await editUser(server, 'bob', { roles: ['staff'] });
  assert.deepEqual([await nameOf(server, bob), await nameOf(server, root)], ['bob', 'root']);
  await editUser(server, 'bob', { password: 'other' });
  await server.configure('admins/root', 'other');
  assert.deepEqual([await nameOf(server, bob), await nameOf(server, root)], [null, null]);
});

test('a session is renewed as it ages, and ends when it is too old', async () => {
  const cookie = await logIn(server, 'ada');
  const use = () => anonymous.request('GET', '/', { headers: { cookie } });
  assert.equal(cookieOf(await use()), undefined);
  await sleep(1100);
  const renewed = await server.withSetting('chttpd_auth/timeout', 10, async () =>
    cookieOf(await use()),
  );
  assert.notEqual(renewed, cookie);
  assert.equal(await nameOf(server, renewed), 'ada');
  assert.equal(
    await server.withSetting('chttpd_auth/timeout', 1, () => nameOf(server, cookie)),
    null,
  );
});

test('sessions outlive a restart, but not a new secret', async (t) => {
  const own = await serverForTest(t);
  await createUser(own, 'ada');
  const cookies = [await logIn(own, 'ada'), await logIn(own, ADMIN.user, ADMIN.password)];
  const names = () => Promise.all(cookies.map((cookie) => nameOf(own, cookie)));
  await own.restart('SIGKILL');
  assert.deepEqual(await names(), ['ada', ADMIN.user]);
  assert.equal(await statusOf(own, 'PUT', '/_node/_local/_config/chttpd_auth/secret', ''), 400);
  await own.configure('chttpd_auth/secret', 'another secret');
  assert.deepEqual(await names(), [null, null]);
});

test('after a login, next leads only to this server', async () => {
  const body = { name: 'ada', password: PASSWORD };
  const reply = await anonymous.request('POST', '/_session?next=/db/doc', { body });
  assert.deepEqual([reply.status, reply.headers.location], [302, `${server.url}/db/doc`]);
  for (const next of ['//example.invalid', '@example.invalid', 'http://example.invalid']) {
    assertError(await anonymous.request('POST', '/_session', { body, query: { next } }), 400);
  }
});

test('require_valid_user leaves only logging in and out open, and if asked /_up', async () => {
  for (const [setting, upStatus] of [
    ['require_valid_user', 401],
    ['require_valid_user_except_for_up', 200],
  ]) {
    await server.withSetting(`chttpd/${setting}`, true, async () => {
      const reply = await anonymous.request('GET', '/');
      assertError(reply, 401, 'unauthorized');
      assert.match(reply.headers['www-authenticate'], /^Basic /);
      assert.equal(await statusOf(anonymous, 'GET', '/_up'), upStatus);
      const cookie = await logIn(server, 'ada');
      assert.equal(await nameOf(server, cookie), 'ada');
      assert.equal(await statusOf(anonymous, 'HEAD', '/_session', undefined, { cookie }), 200);
      const logout = await anonymous.request('DELETE', '/_session', { headers: { cookie } });
      assert.deepEqual([logout.status, cookieOf(logout)], [200, 'AuthSession=']);
    });
  }
});

test("Cloudant's SDK logs in by session, makes an API key and grants it a role", async () => {
  const connect = (username, password) =>
    new CloudantV1({
      authenticator: new CouchdbSessionAuthenticator({ username, password }),
      serviceUrl: server.url,
    });
  const admin = connect(ADMIN.user, ADMIN.password);
  const db = (await server.createDatabase({}, [{ _id: 'a', n: 1 }])).slice(1);
  const { result: apiKey } = await admin.postApiKeys();
  const reader = connect(apiKey.key, apiKey.password);
  assert.equal((await reader.getSessionInformation()).result.info.authenticated, 'cookie');
  await assert.rejects(reader.getDocument({ db, docId: 'a' }), { status: 403 });

  const cloudant = { [apiKey.key]: ['_reader'] };
  await admin.putCloudantSecurityConfiguration({ db, cloudant });
  assert.deepEqual((await admin.getSecurity({ db })).result.cloudant, cloudant);
  assert.equal((await reader.getDocument({ db, docId: 'a' })).result.n, 1);
  await assert.rejects(reader.postDocument({ db, document: {} }), { status: 403 });
});

test('nano logs in and keeps its cookie', async () => {
  const db = await server.createDatabase();
  await server.put(`${db}/_security`, { members: { roles: ['staff'] } });
  const couch = nano(server.url);
  await assert.rejects(couch.use(db.slice(1)).insert({}), { statusCode: 401 });
  await couch.auth('ada', PASSWORD);
  assert.equal((await couch.session()).userCtx.name, 'ada');
  assert.equal((await couch.use(db.slice(1)).insert({}, 'a')).id, 'a');
});
