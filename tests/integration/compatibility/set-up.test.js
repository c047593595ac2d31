// What applications and operators do to a CouchDB before they use it.
import assert from 'node:assert/strict';
import { createHash, createHmac, pbkdf2Sync } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  ADMIN,
  assertError,
  clientAs,
  createUser,
  fileWith,
  nameOf,
  userDoc,
  userPath,
  Server,
  serverForTest,
  statusOf,
  temporaryFolder,
} from '../support/index.js';
import { until } from '../support/replication.js';

const CONFIG = '/_node/_local/_config';

async function serverAlone(t, options) {
  const server = await new Server(options).start();
  t.after(() => server.kill());
  return server;
}

test("Obsidian LiveSync's set-up goes through, and its check finds what it set", async (t) => {
  const server = await serverForTest(t);
  const login = { username: ADMIN.user, password: ADMIN.password };
  const setup = {
    action: 'enable_single_node',
    ...login,
    bind_address: '0.0.0.0',
    port: 5984,
    singlenode: true,
  };
  assert.equal(await statusOf(server, 'POST', '/_cluster_setup', setup), 201);
  const shown = {
    'chttpd/require_valid_user': 'true',
    'httpd/WWW-Authenticate': 'Basic realm="couchdb"',
    'chttpd/enable_cors': 'true',
    'chttpd/max_http_request_size': '4294967296',
    'couchdb/max_document_size': '50000000',
    'cors/credentials': 'true',
    'cors/origins': 'app://obsidian.md,capacitor://localhost,http://localhost',
  };
  const renamed = { 'chttpd_auth/require_valid_user': 'true', 'httpd/enable_cors': 'true' };
  for (const [name, value] of Object.entries({ ...shown, ...renamed }))
    await server.configure(name, value);
  const { body, headers } = await server.request('GET', CONFIG, {
    headers: { origin: 'app://obsidian.md' },
  });
  for (const [name, value] of Object.entries(shown)) {
    const [section, key] = name.split('/');
    assert.equal(body[section][key], value, name);
  }
  assert.ok(body.admins[ADMIN.user]);
  assert.equal(headers['access-control-allow-origin'], 'app://obsidian.md');
  assert.equal(headers['access-control-allow-credentials'], 'true');
  assert.equal(await statusOf(clientAs(server), 'GET', '/'), 401);
});

test('the set-up wizard makes an admin and databases, and says that nodes join through etcd', async (t) => {
  const server = await serverForTest(t);
  const ensure_dbs_exist = ['_users', '_global_changes'];
  assert.match(
    (await server.get('/_cluster_setup', { ensure_dbs_exist })).state,
    /^(single_node_disabled|cluster_enabled)$/,
  );
  await server.post('/_cluster_setup', {
    action: 'finish_cluster',
    username: 'ada',
    password: 'pw',
    ensure_dbs_exist,
  });
  const state = (await clientAs(server, 'ada', 'pw').get('/_cluster_setup', { ensure_dbs_exist }))
    .state;
  assert.match(state, /^(single_node_enabled|cluster_finished)$/);
  const added = await server.request('POST', '/_cluster_setup', {
    body: { action: 'add_node', host: 'b' },
  });
  assertError(added, 400);
  assert.match(added.body.reason, /--etcd/);
});

test("a folder of CouchDB's settings starts the server, and they are shown as given", async (t) => {
  const folder = temporaryFolder();
  writeFileSync(
    join(folder, '10-a.ini'),
    '[couchdb]\nmax_document_size = 4294967296 ; 4 GB\nuuid = first\n[log]\nlevel = warn\n',
  );
  writeFileSync(
    join(folder, '20-b.ini'),
    '[httpd]\nmax_http_request_size = 4294967296\n[couchdb]\nuuid = second\n',
  );
  writeFileSync(join(folder, 'README'), 'not settings');
  const server = await serverAlone(t, { args: ['--config', folder] });
  for (const node of ['_local', 'nonode@nohost', 'couchdb@127.0.0.1']) {
    assert.equal(
      await server.get(`/_node/${node}/_config/couchdb/max_document_size`),
      '4294967296',
    );
  }
  assert.equal((await server.get('/')).uuid, 'second');
  const headers = { 'content-length': 2 ** 31, expect: '100-continue' };
  assert.equal(
    await statusOf(server, 'POST', '/_dbs_info', undefined, {
      ...headers,
      'content-type': 'application/json',
    }),
    413,
  );
});

test('_reload and SIGHUP take up the files again, save nothing, and survive a fault in them', async (t) => {
  const file = fileWith('local.ini', '[uuids]\nmax_count = 1\n[cluster]\nq = 2\n');
  const server = await serverAlone(t, { args: ['--config', file] });
  await server.configure('cluster/q', 3);
  writeFileSync(file, '[uuids]\nmax_count = 2\n[cluster]\nq = 4\n[admins]\nada = pw\n');
  await server.post(`${CONFIG}/_reload`, {});
  assert.equal(await server.get(`${CONFIG}/uuids/max_count`), '2');
  assert.equal(await clientAs(server, 'ada', 'pw').get(`${CONFIG}/cluster/q`), '3');

  writeFileSync(file, '[uuids]\nmax_count = many\n[cors]\nmax_age = 1\n');
  assertError(await server.request('POST', `${CONFIG}/_reload`), 400);
  server.run.child.kill('SIGHUP');
  await server.run.waitForOutput(/uuids\/max_count must be/);
  assert.equal(await server.get(`${CONFIG}/cors/max_age`), '600');

  writeFileSync(file, '[uuids]\nmax_count = 5\n');
  server.run.child.kill('SIGHUP');
  await until(async () =>
    assert.equal(await statusOf(clientAs(server, 'ada', 'pw'), 'GET', CONFIG), 401),
  );
  assert.equal(await server.get(`${CONFIG}/uuids/max_count`), '5');
  writeFileSync(file, '[uuids]\nmax_count = 6\n');
  await server.restart();
  assert.equal(await server.get(`${CONFIG}/uuids/max_count`), '6');
});

test("CouchDB's own data folder, and its seed list without etcd, stop the start", async () => {
  const dataDir = temporaryFolder();
  writeFileSync(join(dataDir, '_dbs.couch'), '');
  await assert.rejects(new Server({ dataDir }).start(), /CouchDB's own files.*sectional migrate/);
  assert.equal(existsSync(join(dataDir, 'LOCK')), false);
  const file = fileWith('seedlist.ini', '[cluster]\nseedlist = couchdb@a,couchdb@b\n');
  await assert.rejects(new Server({ args: ['--config', file] }).start(), /each would run alone/);
});

test('uuids/algorithm shapes the ids of _uuids and of new documents', async (t) => {
  const server = await serverForTest(t, { sticky: true });
  const db = await server.createDatabase();
  await server.configure('uuids/utc_id_suffix', 'north');
  const shapes = {
    sequential: /^[0-9a-f]{32}$/,
    utc_random: /^0[6-9][0-9a-f]{30}$/,
    utc_id: /^0[6-9][0-9a-f]{12}north$/,
    uuid_v7: /^0[12][0-9a-f]{10}7[0-9a-f]{3}[89ab][0-9a-f]{15}$/,
  };
  for (const [algorithm, shape] of Object.entries(shapes)) {
    await server.configure('uuids/algorithm', algorithm);
    const { uuids } = await server.get('/_uuids', { count: 50 });
    assert.deepEqual(uuids, [...new Set(uuids)].sort(), algorithm);
    for (const { id } of [
      { id: uuids[0] },
      await server.post(db, {}),
      ...(await server.save(db, [{}])),
    ])
      assert.match(id, shape);
  }
  await server.configure('uuids/algorithm', 'random');
  const ids = (await server.save(db, [{}, {}])).map(({ id }) => id.slice(0, 12));
  assert.notEqual(ids[0], ids[1]);
});

test("cookies that cht-core signs in CouchDB's format count once that is allowed", async (t) => {
  const server = await serverForTest(t, { settings: { 'chttpd_auth/secret': 'shared' } });
  await createUser(server, 'ada');
  const { salt } = await server.get(userPath('ada'));
  const now = Math.floor(Date.now() / 1000);
  const cookieOf = (digest, key, time = now) => {
    const claim = `ada:${time.toString(16).toUpperCase()}`;
    const mac = createHmac(digest, key).update(claim).digest();
    return `AuthSession=${Buffer.concat([Buffer.from(`${claim}:`), mac]).toString('base64url')}`;
  };
  const cookie = cookieOf('sha1', `shared${salt}`);
  assert.equal(await nameOf(server, cookie), null);
  await server.configure('chttpd_auth/accept_couchdb_cookies', true);
  assert.equal(await nameOf(server, cookie), 'ada');
  assert.equal(await nameOf(server, cookieOf('sha256', `shared${salt}`)), 'ada');
  assert.equal(await nameOf(server, cookieOf('sha1', 'shared')), null);
  assert.equal(await nameOf(server, cookieOf('sha1', `shared${salt}`, now - 601)), null);
  await clientAs(server).request('DELETE', '/_session', { headers: { cookie } });
  assert.equal(await nameOf(server, cookie), null);
});

test('a user whose old hash CouchDB has wrapped in PBKDF2 logs in', async (t) => {
  const server = await serverForTest(t);
  const simple = createHash('sha1').update('pwsalt').digest('hex');
  const derived_key = pbkdf2Sync(simple, 'salt', 10, 32, 'sha256').toString('hex');
  const hash = {
    password_scheme: 'simple+pbkdf2',
    pbkdf2_prf: 'sha256',
    salt: 'salt',
    iterations: 10,
    derived_key,
  };
  await server.put(userPath('ada'), userDoc('ada', { password: undefined, ...hash }));
  assert.equal(await statusOf(clientAs(server, 'ada', 'pw'), 'GET', '/_session'), 200);
  assert.equal(await statusOf(clientAs(server, 'ada', simple), 'GET', '/_session'), 401);
});

test('an attachment may have an empty name, as one of Hyperledger Fabric has', async (t) => {
  const own = await serverForTest(t);
  const db = await own.createDatabase();
  const _attachments = { '': { content_type: 'text/plain', data: btoa('marble') } };
  await own.put(`${db}/marble`, { _attachments });
  const copy = await own.createDatabase();
  await own.post('/_replicate', { source: db.slice(1), target: copy.slice(1) });
  const read = await own.get(`${copy}/marble?attachments=true`);
  assert.equal(read._attachments[''].data, _attachments[''].data);
});
