// The settings and the options that decide who has an account, and with what password.
import assert from 'node:assert/strict';
import { pbkdf2Sync } from 'node:crypto';
import { test } from 'node:test';
import {
  assertError,
  clientAs,
  createUser,
  editUser,
  PASSWORD,
  serverForFile,
  statusOf,
  userDoc,
  userPath,
} from '../support/index.js';

const server = await serverForFile();
const CONFIG = '/_node/_local/_config';
const contextOf = async (client) => (await client.get('/_session')).userCtx;

function hashedUser(name, iterations, members = {}) {
  const derived_key = pbkdf2Sync(PASSWORD, 'salt', iterations, 20, 'sha1').toString('hex');
  const hash = { password_scheme: 'pbkdf2', salt: 'salt', iterations, derived_key };
  return userDoc(name, { password: undefined, ...hash, ...members });
}

test('authentication_db names the database that hashes, guards and logs in users', async () => {
  const before = await createUser(server, 'before');
  const db = await server.createDatabase();
  const pathOf = (name) => `${db}/org.couchdb.user:${name}`;
  await server.put(`${db}/_security`, {});
  await before.put(pathOf('eve'), hashedUser('eve', 10, { roles: ['_admin', 'staff'] }));
  await server.withSetting('chttpd_auth/authentication_db', db.slice(1), async () => {
    await server.put(pathOf('ada'), userDoc('ada'));
    const stored = await server.get(pathOf('ada'));
    assert.ok(stored.derived_key && !('password' in stored));
    const ada = clientAs(server, 'ada');
    assert.equal((await contextOf(ada)).name, 'ada');
    assert.deepEqual((await contextOf(clientAs(server, 'eve'))).roles, ['staff']);
    assert.equal(await statusOf(before, 'GET', '/_session'), 401);
    assert.equal(await statusOf(ada, 'GET', pathOf('eve')), 404);
    assert.equal(await statusOf(ada, 'GET', `${db}/_all_docs`), 401);
    assert.equal(await statusOf(server, 'PUT', `${db}/_security`, {}), 403);
    const { key, password } = await server.post('/_api/v2/api_keys');
    assert.equal((await server.get(pathOf(key))).api_key, true);
    assert.equal((await contextOf(clientAs(server, key, password))).name, key);
  });
  assert.equal((await contextOf(before)).name, 'before');
  assert.equal(
    await statusOf(server, 'PUT', `${CONFIG}/chttpd_auth/authentication_db`, 'A B'),
    400,
  );
});

test('a database whose name ends like that of users stores no password in the clear', async () => {
  await server.withSetting('couchdb/users_db_suffix', 'people', async () => {
    for (const db of ['/shop%2F_users', '/shop%2Fpeople']) {
      await server.put(db);
      await server.put(`${db}/org.couchdb.user:kim`, userDoc('kim'));
      assert.equal((await server.get(`${db}/org.couchdb.user:kim`)).password, undefined);
    }
  });
  assert.equal(await statusOf(clientAs(server, 'kim'), 'GET', '/_session'), 401);
});

test('a new password must match every pattern of password_regexp', async () => {
  await createUser(server, 'old');
  const rules = String.raw`[{".{12,}", "Use 12 {or more}."}, "\\d"]`;
  await server.withSetting('chttpd_auth/password_regexp', rules, async () => {
    for (const [password, reason] of [
      ['short1', 'Password does not conform to requirements. Use 12 {or more}.'],
      ['long but without digits', 'Password does not conform to requirements.'],
    ]) {
      const reply = await server.request('PUT', userPath('new'), {
        body: userDoc('new', { password }),
      });
      assert.deepEqual([reply.status, reply.body], [400, { error: 'bad_request', reason }]);
    }
    await server.put(userPath('new'), userDoc('new', { password: 'long, with 1 digit' }));
    await editUser(server, 'old', { roles: ['staff'] });
  });
  for (const body of ['.{10,}', '["("]', '[1]', '[{"a", "b", "c"}]', String.raw`["\d"]`]) {
    const reply = await server.request('PUT', `${CONFIG}/chttpd_auth/password_regexp`, { body });
    assertError(reply, 400, 'bad_request');
    assert.match(reply.body.reason, /password_regexp/);
  }
});

test('min_iterations keeps out a user with a weaker hash, until it is made anew', async () => {
  await server.put(userPath('weak'), hashedUser('weak', 10));
  const { key, password } = await server.post('/_api/v2/api_keys');
  await server.withSetting('chttpd_auth/min_iterations', 2000, async () => {
    assertError(await clientAs(server, 'weak').request('GET', '/_session'), 403, 'forbidden');
    assert.equal((await contextOf(clientAs(server, key, password))).name, key);
    await editUser(server, 'weak', { password: PASSWORD });
    assert.equal((await contextOf(clientAs(server, 'weak'))).name, 'weak');
  });
});

test('a misspelt password is not stored, unless it is replicated', async () => {
  const body = userDoc('typo', { password: undefined, pasword: PASSWORD });
  const reply = await server.request('PUT', userPath('typo'), { body });
  assertError(reply, 400, 'bad_request');
  assert.match(reply.body.reason, /`pasword`.*`password`/);
  await server.put(userPath('typo'), { ...body, _rev: '1-a' }, { new_edits: false });
  await editUser(server, 'typo', { roles: ['staff'] });
});

test('an API key has the roles and the end that were asked for, and cannot change them', async () => {
  const expires = '2999-01-31T12:00:00+01:00';
  const { key, password } = await server.post('/_api/v2/api_keys', {
    roles: ['staff'],
    expires,
    note: 1,
  });
  const client = clientAs(server, key, password);
  assert.deepEqual(await contextOf(client), { name: key, roles: ['staff'] });
  await server.withSetting('couchdb/users_db_security_editable', true, async () => {
    await server.put('/_users/_security', { members: { names: [key] } });
  });
  const doc = await client.get(userPath(key));
  assert.equal(doc.expires, expires);
  for (const change of [{ expires: undefined }, { expires: '3000-01-01' }, { api_key: false }]) {
    assert.equal(await statusOf(client, 'PUT', userPath(key), { ...doc, ...change }), 403);
  }
  assert.equal(await statusOf(server, 'PUT', userPath(key), { ...doc, expires: 'soon' }), 400);
});

test('no API key is made for a request that it would not meet', async () => {
  const { doc_count } = await server.get('/_users');
  for (const [body, named, query] of [
    [{ role: ['staff'] }, '`roles`'],
    [{ roles: 'staff' }, '`roles`'],
    [{ roles: ['_reader'] }, '`cloudant`'],
    [{ expiers: '2999-01-01' }, '`expires`'],
    [{ expires_in: 3600 }, '`expires`'],
    [{ expires: 3600 }, '`expires`'],
    [{ expires: Date.now() + 1000 }, '`expires`'],
    [{ expires: 'tomorrow' }, '`expires`'],
    [undefined, '`expires`', { expires: '2999-01-01' }],
  ]) {
    const reply = await server.request('POST', '/_api/v2/api_keys', { body, query });
    assertError(reply, 400, 'bad_request');
    assert.ok(reply.body.reason.includes(named), reply.text);
  }
  assert.equal((await server.get('/_users')).doc_count, doc_count);
});
