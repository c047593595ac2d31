import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { cpuSeconds } from '../../../scripts/lib/cpu.js';
import {
  ADMIN,
  assertError,
  basicAuth,
  designDoc,
  serverForFile,
  serverForTest,
  TREES,
} from '../support/index.js';

const server = await serverForFile({ sticky: true });
const NO_ADMIN = { COUCHDB_USER: undefined, COUCHDB_PASSWORD: undefined };

/** The status of an admin-only route for this login. */
async function statusAs(target, user, password) {
  const headers = { authorization: basicAuth(user, password) };
  return (await target.request('GET', '/_all_dbs', { headers })).status;
}

test('/ and /_up need no login', async () => {
  for (const path of ['/', '/_up']) {
    const reply = await server.request('GET', path, { headers: { authorization: undefined } });
    assert.equal(reply.status, 200, path);
  }
});

test('a malformed Authorization header passes at /, and nowhere else', async () => {
  for (const authorization of ['Basic', 'Basic !!!', `Basic ${btoa('no colon')}`, 'Bearer x', '']) {
    const headers = { authorization };
    assert.equal((await server.request('GET', '/', { headers })).status, 200, authorization);
    assertError(await server.request('GET', '/_all_dbs', { headers }), 401, 'unauthorized');
  }
});

test('without the right login, no route shows or changes data', async () => {
  const db = await server.createDatabase({ partitioned: true }, [...TREES, designDoc('d')]);
  const before = await server.get(db);
  const { _rev } = await server.get(`${db}/oak:1`);
  const routes = [
    ['GET', '/_all_dbs'],
    ['POST', '/_dbs_info', { keys: [db.slice(1)] }],
    ['GET', '/_membership'],
    ['GET', '/_node/_local/_config'],
    ['PUT', '/_node/_local/_config/admins/intruder', 'password'],
    ['PUT', '/intruded'],
    ['GET', db],
    ['DELETE', db],
    ['POST', db, { _id: 'oak:9' }],
    ['GET', `${db}/oak:1`],
    ['PUT', `${db}/oak:9`, {}],
    ['DELETE', `${db}/oak:1?rev=${_rev}`],
    ['COPY', `${db}/oak:1`],
    ['POST', `${db}/_bulk_docs`, { docs: [{ _id: 'oak:9' }] }],
    ['POST', `${db}/_bulk_get`, { docs: [{ id: 'oak:1' }] }],
    ['POST', `${db}/_revs_diff`, {}],
    ['GET', `${db}/_all_docs`],
    ['GET', `${db}/_design_docs`],
    ['GET', `${db}/_local_docs`],
    ['PUT', `${db}/_local/a`, {}],
    ['GET', `${db}/_changes`],
    ['GET', `${db}/_shards`],
    ['PUT', `${db}/_revs_limit`, 1],
    ['GET', `${db}/_design/d`],
    ['POST', `${db}/_index`, { index: { fields: ['n'] } }],
    ['POST', `${db}/_find`, { selector: {} }],
    ['GET', `${db}/_partition/oak`],
    ['GET', `${db}/_partition/oak/_all_docs`],
    ['POST', `${db}/_partition/oak/_find`, { selector: {} }],
    ['GET', `${db}/_partition/oak/_design/d/_view/v`],
  ];
  for (const [method, path, body] of routes) {
    const headers = { authorization: undefined, destination: 'oak:9' };
    assertError(await server.request(method, path, { body, headers }), 401, 'unauthorized');
  }
  assert.deepEqual(await server.get(db), before);
  assertError(await server.request('GET', '/intruded'), 404);
});

test('a wrong password or name is refused, also right after a good login', async () => {
  assert.equal(await statusAs(server, ADMIN.user, ADMIN.password), 200);
  for (const password of ['', 'wrong', `${ADMIN.password} `, ADMIN.password.slice(0, -1)]) {
    assert.equal(await statusAs(server, ADMIN.user, password), 401, password);
  }
  assert.equal(await statusAs(server, 'nobody', ADMIN.password), 401);
});

test('an admin added, changed or removed through the settings takes effect at once', async () => {
  await server.configure('admins/ada', 'first:wörd');
  assert.equal(await statusAs(server, 'ada', 'first:wörd'), 200);
  await server.configure('admins/ada', 'second');
  assert.equal(await statusAs(server, 'ada', 'first:wörd'), 401);
  assert.equal(await statusAs(server, 'ada', 'second'), 200);
  await server.delete('/_node/_local/_config/admins/ada');
  assert.equal(await statusAs(server, 'ada', 'second'), 401);
});

test('passwords are kept only as salted hashes', async (t) => {
  const password = 'correct-horse-battery';
  const own = await serverForTest(t, { settings: { 'admins/ada': password } });
  await own.configure('admins/bob', password);
  const { ada, bob } = await own.get('/_node/_local/_config/admins');
  assert.match(ada, /^-pbkdf2/);
  assert.match(bob, /^-pbkdf2/);
  assert.notEqual(ada, bob);

  const { output } = await own.stop();
  assert.ok(!output.includes(password));
  for (const name of readdirSync(own.dataDir, { recursive: true })) {
    const path = join(own.dataDir, name);
    assert.ok(statSync(path).isDirectory() || !readFileSync(path).includes(password), name);
  }
  await own.start();
  assert.equal(await statusAs(own, 'bob', password), 200);
});

test('by default a password is hashed with 600,000 iterations', async (t) => {
  const own = await serverForTest(t, { settings: { 'chttpd_auth/iterations': undefined } });
  assert.match(await own.get(`/_node/_local/_config/admins/${ADMIN.user}`), /^-pbkdf2.*,600000$/);
});

test('the slow hash is computed once for a login, not once a request', async () => {
  await server.withSetting('chttpd_auth/iterations', 1_000_000, () =>
    server.configure('admins/slow', 'right'),
  );
  const cpuFor = async (password, requests, status) => {
    const start = cpuSeconds(server.run.child.pid);
    for (let n = 0; n < requests; n++)
      assert.equal(await statusAs(server, 'slow', password), status);
    return cpuSeconds(server.run.child.pid) - start;
  };
  const oneHash = await cpuFor('wrong', 1, 401);
  assert.ok((await cpuFor('right', 30, 200)) < 10 * oneHash);
});

test('with no admin given, the first start makes a password and prints it once', async (t) => {
  const own = await serverForTest(t, { env: NO_ADMIN });
  const [, password] = await own.run.waitForOutput(/password: (\S+)\s/);
  assert.ok(password.length >= 16, password);
  assert.equal(await statusAs(own, 'admin', password), 200);
  assertError(
    await own.request('GET', '/_all_dbs', { headers: { authorization: undefined } }),
    401,
  );

  await own.restart();
  assert.equal(await statusAs(own, 'admin', password), 200);
  assert.doesNotMatch((await own.stop()).output, /password: /);
});

test('an admin from the settings stands in for the generated one', async (t) => {
  const own = await serverForTest(t, { env: NO_ADMIN, settings: { 'admins/ada': 'lovelace' } });
  assert.equal(await statusAs(own, 'ada', 'lovelace'), 200);
  assert.doesNotMatch((await own.stop()).output, /password: /);
});

test('removing the last admin never opens the server', async (t) => {
  const own = await serverForTest(t);
  await own.request('DELETE', `/_node/_local/_config/admins/${ADMIN.user}`);
  assertError(await own.request('PUT', '/opened', { headers: { authorization: undefined } }), 401);
});
