import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertError,
  clientAs,
  createUser,
  serverForFile,
  serverForTest,
  statusOf,
  TREES,
  uniqueName,
  userPath,
} from '../support/index.js';

const server = await serverForFile();
const anonymous = clientAs(server);
const ada = await createUser(server, 'ada', ['staff', 'tenant-elm']);
const oak = await createUser(server, 'oak');

async function databaseWith(security) {
  const db = await server.createDatabase({ partitioned: true }, [...TREES, { _id: '_design/d' }]);
  await server.put(`${db}/_local/seen`, {});
  if (security) await server.put(`${db}/_security`, security);
  return db;
}

/** The names of what a client can do under `security`. Whatever it cannot do must be 401 or 403. */
async function abilities(client, security) {
  const db = await databaseWith(security);
  const attempts = {
    read: ['GET', '/oak:1'],
    write: ['PUT', '/oak:new', {}],
    readDesign: ['GET', '/_design/d'],
    design: ['PUT', '/_design/new', {}],
    checkpoint: ['PUT', '/_local/new', {}],
    maintain: ['PUT', '/_revs_limit', 5],
    readSecurity: ['GET', '/_security'],
    secure: ['PUT', '/_security', security ?? {}],
    drop: ['DELETE', ''],
  };
  const able = [];
  for (const [name, [method, path, body]] of Object.entries(attempts)) {
    const status = await statusOf(client, method, db + path, body);
    if (status < 300) able.push(name);
    else assert.ok(status === 401 || status === 403, `${name}: ${status}`);
  }
  return able.join(' ');
}

const MEMBER = 'read write readDesign checkpoint readSecurity';
const DATABASE_ADMIN = 'read write readDesign design checkpoint maintain readSecurity secure';

test('a new database is for admins, and an empty security object makes it public', async () => {
  assert.equal(await abilities(ada), '');
  assert.equal(await abilities(anonymous), '');
  assert.equal(await abilities(anonymous, {}), MEMBER);
});

test('only an object that says so makes a database public', async () => {
  const admins = { names: ['ada'] };
  for (const members of [{}, { names: [], roles: [] }]) {
    assert.equal(await abilities(anonymous, { admins, members }), MEMBER);
  }
  for (const security of [
    { admins },
    { admins: { names: [], roles: [] } },
    { users: ['ada'] },
    { cloudant: { ada: ['_reader'] }, couchdb_auth_only: true },
  ]) {
    assert.equal(await abilities(anonymous, security), '', JSON.stringify(security));
  }
  assert.equal(await abilities(oak, { admins }), '');
  assert.equal(await abilities(ada, { admins }), DATABASE_ADMIN);
});

test("a slip is refused by name, and an application's own members are kept", async () => {
  const db = await server.createDatabase();
  for (const [body, named] of [
    [{ member: { names: ['ada'] } }, /`member`.*`members`/],
    [{ members: { name: ['ada'] } }, /`members.name`.*`members.names`/],
    [{ members: { names: ['ada'], Roles: ['staff'] } }, /`members.Roles`/],
    [{ members: { users: ['ada'] } }, /`members.users`/],
    [{ members: {}, roles: ['staff'] }, /`roles`/],
    [{ members: {}, partition_member: { own: true } }, /`partition_members`/],
    [{ members: { names: ['x'] }, admins: { role: ['staff'] } }, /`admins.role`/],
  ]) {
    for (const path of [`${db}/_security`, `/_api/v2/db${db}/_security`]) {
      const reply = await server.request('PUT', path, { body });
      assertError(reply, 400, 'bad_request');
      assert.match(reply.body.reason, named);
    }
  }
  const own = { _id: '_security', members: { names: ['ada'], comment: 1 }, leaders: ['ada'] };
  await server.put(`${db}/_security`, own);
  assert.deepEqual(await ada.get(`${db}/_security`), own);
});

test('If-Match keeps a stale security object from replacing a newer one', async () => {
  const path = `${await server.createDatabase()}/_security`;
  const put = (name, etag) =>
    server.request('PUT', path, {
      body: { members: { names: [name] } },
      headers: { 'if-match': etag },
    });
  const { etag } = (await server.request('GET', path)).headers;
  const first = await put('ada', etag);
  assertError(await put('oak', etag), 412, 'precondition_failed');
  assert.equal((await put('oak', first.headers.etag)).status, 200);
});

test('members and admins are chosen by name or by role', async () => {
  for (const group of [{ names: ['ada'] }, { roles: ['staff'] }]) {
    assert.equal(await abilities(ada, { members: group }), MEMBER);
    assert.equal(await abilities(oak, { members: group }), '');
    assert.equal(
      await abilities(ada, { admins: group, members: { names: ['x'] } }),
      DATABASE_ADMIN,
    );
  }
  assert.equal(await abilities(ada, { members: { names: ['staff'], roles: ['ada'] } }), '');
});

test("each of Cloudant's roles gives an API key its rights and no others", async () => {
  const { key, password } = await server.post('/_api/v2/api_keys');
  const client = clientAs(server, key, password);
  for (const [role, expected] of Object.entries({
    _reader: 'read readDesign',
    _writer: 'write checkpoint',
    _design: 'readDesign design',
    _replicator: 'checkpoint',
    _security: 'readSecurity secure',
    _admin: DATABASE_ADMIN,
  })) {
    assert.equal(await abilities(client, { cloudant: { [key]: [role] } }), expected, role);
  }
  assert.equal(await abilities(anonymous, { cloudant: { [key]: ['_admin'] } }), '');
  await server.delete(userPath(key), { rev: (await server.get(userPath(key)))._rev });
  assert.equal(await statusOf(client, 'GET', '/_session'), 401);
});

test('nobody means anonymous callers only, and couchdb_auth_only turns the grants off', async () => {
  const cloudant = { nobody: ['_reader'] };
  assert.equal(await abilities(anonymous, { cloudant }), 'read readDesign');
  assert.equal(await abilities(await createUser(server, 'nobody'), { cloudant }), '');
  assert.equal(
    await abilities(anonymous, { cloudant, couchdb_auth_only: true, members: { names: ['ada'] } }),
    '',
  );
});

test('a batch or a copy writes no design document for a member', async () => {
  const db = await databaseWith({ members: { names: ['ada'] } });
  const results = await ada.post(`${db}/_bulk_docs`, {
    docs: [{ _id: '_design/x' }, { _id: 'oak:9' }],
  });
  assert.deepEqual(
    results.map(({ error }) => error),
    ['forbidden', undefined],
  );
  assert.equal(
    await statusOf(ada, 'COPY', `${db}/oak:1`, undefined, { destination: '_design/x' }),
    403,
  );
});

test('the right to design documents copies none into a local document', async () => {
  const db = await databaseWith({ cloudant: { ada: ['_design'] } });
  const headers = { destination: '_local/seen' };
  assert.equal(await statusOf(ada, 'COPY', `${db}/_design/d`, undefined, headers), 403);
});

test('partition members reach their own partition and nothing else', async () => {
  const security = { partition_members: { own: true, role_prefix: 'tenant-' } };
  const db = await databaseWith(security);
  assert.equal((await oak.get(`${db}/_partition/oak/_all_docs`)).rows.length, 4);
  assert.equal((await ada.get(`${db}/_partition/elm/_all_docs`)).rows.length, 1);
  for (const path of ['/_partition/elm', '/_partition/oa', '/_all_docs?partition=oak', '']) {
    assertError(await oak.request('GET', db + path), 403, 'forbidden');
  }
  assertError(await oak.request('GET', `${db}/_partition/oak/_all_docs?partition=elm`), 400);
  assertError(await anonymous.request('GET', `${db}/_partition/oak`), 401, 'unauthorized');
  assert.equal(await abilities(oak, security), 'read write');

  await server.put(`${db}/_security`, { partition_members: { role_prefix: 'tenant-' } });
  assert.equal(await statusOf(oak, 'GET', `${db}/_partition/oak`), 403);
});

test('a malformed security object is refused, and the old one stays', async () => {
  const db = await server.createDatabase();
  const before = await server.get(`${db}/_security`);
  for (const body of [
    undefined,
    [],
    { members: [] },
    { members: { names: 'ada' } },
    { admins: { roles: [1] } },
    { cloudant: { ada: ['_raeder'] } },
    { partition_members: { onw: true } },
    { partition_members: { own: true } },
  ]) {
    assertError(await server.request('PUT', `${db}/_security`, { body }), 400, 'bad_request');
  }
  assert.deepEqual(await server.get(`${db}/_security`), before);
});

test('a security object outlives a crash, and not its database', async (t) => {
  const own = await serverForTest(t);
  const db = `/${uniqueName()}`;
  const security = { members: { names: [] }, note: 'kept' };
  await own.put(db);
  await own.put(`/_api/v2/db${db}/_security`, security);
  await own.put(`${db}/_revs_limit`, 7);
  await own.restart('SIGKILL');
  assert.deepEqual(await clientAs(own).get(`${db}/_security`), security);
  await own.put(`${db}/_security`, security);
  await own.restart('SIGKILL');
  assert.equal(await own.get(`${db}/_revs_limit`), 7);
  await own.delete(db);
  await own.put(db);
  assert.equal(await statusOf(clientAs(own), 'GET', db), 401);
});
