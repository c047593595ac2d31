import assert from 'node:assert/strict';
import { createHash, pbkdf2Sync } from 'node:crypto';
import http from 'node:http';
import { test } from 'node:test';
import {
  assertError,
  basicAuth,
  clientAs,
  createUser,
  editUser,
  PASSWORD,
  serverForFile,
  serverForTest,
  statusOf,
  userDoc,
  userPath,
} from '../support/index.js';

const server = await serverForFile();
const EDITABLE = { settings: { 'couchdb/users_db_security_editable': true } };

const loginStatus = (name, password) =>
  statusOf(clientAs(server, name, password), 'GET', '/_session');

test('a password is stored as a salted hash, and logs its user in', async () => {
  const ada = await createUser(server, 'ada', ['staff']);
  const { password, derived_key, salt, iterations } = await server.get(userPath('ada'));
  assert.equal(password, undefined);
  assert.equal(derived_key, pbkdf2Sync(PASSWORD, salt, iterations, 32, 'sha256').toString('hex'));
  assert.deepEqual((await ada.get('/_session')).userCtx, { name: 'ada', roles: ['staff'] });
  assert.equal(await loginStatus('ada', 'wrong'), 401);
  assertError(await ada.request('GET', '/_all_dbs'), 401, 'unauthorized');
});

test('new roles, a new password and deletion count from the next request', async () => {
  const bob = await createUser(server, 'bob');
  for (let n = 0; n < 20; n++) {
    await editUser(server, 'bob', { roles: [`role${n}`] });
    assert.deepEqual((await bob.get('/_session')).userCtx.roles, [`role${n}`]);
  }
  const { rev } = await editUser(server, 'bob', { password: 'other' });
  assert.equal(await loginStatus('bob', PASSWORD), 401);
  assert.equal(await loginStatus('bob', 'other'), 200);
  await server.delete(userPath('bob'), { rev });
  assert.equal(await loginStatus('bob', 'other'), 401);
});

test('a deleted _users takes its logins with it, and a new one serves', async (t) => {
  const own = await serverForTest(t);
  const ada = await createUser(own, 'ada');
  await ada.get('/_session');
  await own.delete('/_users');
  assert.equal(await statusOf(ada, 'GET', '/_session'), 401);
  await own.put('/_users');
  assert.equal(await statusOf(ada, 'GET', '/_session'), 401);
  await createUser(own, 'ada');
  await ada.get('/_session');
});

test("users and admins with CouchDB's hashes log in", async () => {
  const salt = 'a1b2';
  const sha = createHash('sha1').update(`old${salt}`).digest('hex');
  const key = (digest, size) => pbkdf2Sync('old', salt, 10, size, digest).toString('hex');
  const pbkdf2 = { password_scheme: 'pbkdf2', iterations: 10 };
  const hashes = {
    bare: { password_sha: sha },
    simple: { password_scheme: 'simple', password_sha: sha },
    sha1: { ...pbkdf2, derived_key: key('sha1', 20) },
    sha512: { ...pbkdf2, pbkdf2_prf: 'sha512', derived_key: key('sha512', 64) },
  };
  const docs = Object.entries(hashes).map(([name, hash]) => ({
    _id: `org.couchdb.user:${name}`,
    _rev: '3-abc',
    ...userDoc(name, { password: undefined, salt, ...hash }),
  }));
  assert.deepEqual(await server.post('/_users/_bulk_docs', { docs, new_edits: false }), []);
  await server.configure('admins/hashed', `-hashed-${sha},${salt}`);
  await server.configure('admins/derived', `-pbkdf2-${key('sha1', 20)},${salt},10`);
  for (const name of [...Object.keys(hashes), 'hashed', 'derived']) {
    assert.equal(await loginStatus(name, 'new'), 401, name);
    assert.equal(await loginStatus(name, 'old'), 200, name);
  }
});

test('a user whose document has conflicts cannot log in', async () => {
  const eve = await createUser(server, 'eve');
  await server.put(userPath('eve'), userDoc('eve', { _rev: '1-0' }), { new_edits: false });
  assert.match((await eve.request('GET', '/_session')).body.reason, /conflicts/);
});

test('a malformed user is refused, even from an admin', async () => {
  const slow = { password_scheme: 'pbkdf2', derived_key: 'a', salt: 'b', iterations: 1e9 };
  for (const members of [
    { type: 'robot' },
    { name: 'other' },
    { name: undefined },
    { roles: undefined },
    { roles: [1] },
    { roles: ['_admin'] },
    { password: 3 },
    { password: undefined, password_sha: 'a' },
    { password: undefined, ...slow },
  ]) {
    const reply = await server.request('PUT', userPath('odd'), { body: userDoc('odd', members) });
    assertError(reply, 403, 'forbidden');
  }
  for (const name of ['_odd', 'o:dd']) {
    assert.equal(await statusOf(server, 'PUT', userPath(name), userDoc(name)), 403);
  }
});

test('_users is closed by default, and its security object is fixed', async () => {
  const dan = await createUser(server, 'dan');
  assert.equal(await statusOf(dan, 'GET', userPath('dan')), 403);
  assert.equal(await statusOf(clientAs(server), 'PUT', userPath('new'), userDoc('new')), 401);
  assert.equal(await statusOf(server, 'PUT', '/_users/_security', {}), 403);
});

test('in an open _users, people sign up and keep to their own documents', async (t) => {
  const own = await serverForTest(t, EDITABLE);
  await own.put('/_users/_security', {});
  await createUser(own, 'boss', ['staff']);
  const boss = await own.get(userPath('boss'));
  const anonymous = clientAs(own);
  const withRole = userDoc('ada', { roles: ['staff'] });
  assert.equal(await statusOf(anonymous, 'PUT', userPath('ada'), withRole), 403);
  await anonymous.put(userPath('ada'), userDoc('ada'));
  await editUser(clientAs(own, 'ada'), 'ada', { password: 'mine' });

  const ada = clientAs(own, 'ada', 'mine');
  const mine = await ada.get(userPath('ada'));
  const stolen = { ...boss, password: 'stolen' };
  for (const [status, method, path, body] of [
    [403, 'PUT', userPath('ada'), { ...mine, roles: ['staff'] }],
    [403, 'PUT', `${userPath('ada')}?new_edits=false`, { ...mine, _rev: '9-f' }],
    [404, 'GET', userPath('boss')],
    [404, 'GET', `${userPath('boss')}?open_revs=all`],
    [404, 'PUT', userPath('boss'), stolen],
    [404, 'PUT', `${userPath('boss')}?new_edits=false`, { ...stolen, _rev: '9-f' }],
    [404, 'DELETE', `${userPath('boss')}?rev=${boss._rev}`],
    [401, 'COPY', userPath('boss')],
    [401, 'GET', '/_users/_all_docs'],
    [401, 'GET', '/_users/_changes'],
    [401, 'POST', '/_users/_bulk_get', { docs: [{ id: boss._id }] }],
  ]) {
    assertError(await ada.request(method, path, { body }), status);
  }
  assert.equal((await ada.post('/_users/_bulk_docs', { docs: [stolen] }))[0].error, 'not_found');
  assert.equal(await statusOf(anonymous, 'GET', userPath('ada')), 404);
  assert.deepEqual(await own.get(userPath('boss'), { conflicts: true }), boss);
  await ada.delete(userPath('ada'), { rev: mine._rev });
});

test('a flood of wrong passwords is held back, and spares other addresses and names', async () => {
  await createUser(server, 'target');
  const bystander = await createUser(server, 'bystander');
  const from = (localAddress, password) =>
    new Promise((resolve, reject) => {
      const headers = { authorization: basicAuth('target', password) };
      http
        .get(`${server.url}/_session`, { localAddress, headers, agent: false })
        .on('response', (response) => resolve(response.resume().statusCode))
        .on('error', reject);
    });
  assert.equal(await from('127.0.0.2', PASSWORD), 200);

  const guesses = Array.from({ length: 100 }, (_, n) => from('127.0.0.1', `guess${n}`));
  await Promise.any(guesses.map(async (guess) => assert.equal(await guess, 429)));
  assert.equal(await from('127.0.0.2', PASSWORD), 200);
  await bystander.get('/_session');
  assert.deepEqual(new Set(await Promise.all(guesses)), new Set([401, 429]));
  assert.equal(await from('127.0.0.1', PASSWORD), 200);
});
