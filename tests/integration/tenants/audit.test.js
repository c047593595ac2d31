import assert from 'node:assert/strict';
import { test } from 'node:test';
import { backedUp, backingUpTo, moment, newDestination, restoring } from '../support/backup.js';
import { assertSound } from '../support/faults.js';
import {
  ADMIN,
  assertError,
  clientAs,
  createUser,
  designDoc,
  PASSWORD,
  serverForFile,
  serverForTest,
  succeeds,
  times,
  TREES,
  uniqueName,
  userDoc,
  userPath,
} from '../support/index.js';
import { until } from '../support/replication.js';

const server = await serverForFile();
const admin = ADMIN.user;
const rowsOf = async (client, query) =>
  (await client.get('/_audit', { descending: false, limit: 10_000, ...query })).rows;
const brief = ({ user, action, target, status }) => [user, action, target, status];

async function rowsDuring(action) {
  const since = await moment();
  await action();
  return rowsOf(server, { since });
}

test('changes to databases, security, users, settings, design documents and rules are logged, and nothing else', async () => {
  const db = `/${uniqueName()}`;
  const rules = [{ field: 'at', after_seconds: 60 }];
  const began = Date.now();
  const rows = await rowsDuring(async () => {
    const step = async (method, path, body) => {
      const reply = await server.request(method, path, { body });
      assert.ok(reply.status < 300, reply.text);
      await moment();
      return reply.body;
    };
    await step('PUT', `${db}?partitioned=true`);
    await step('PUT', `${db}/_security`, { partition_members: { own: true } });
    const [, design] = await step('POST', `${db}/_bulk_docs`, { docs: [TREES[0], designDoc('d')] });
    await step('PUT', `${db}/oak:2`, {});
    await step('GET', `${db}/_design/d`);
    await step('DELETE', `${db}/_design/d?rev=${design.rev}`);
    await step('POST', `${db}/_index`, { index: { fields: ['k'] }, ddoc: 'by-k' });
    await step('PUT', userPath('logged'), userDoc('logged'));
    await step('PATCH', userPath('logged'), { update: { $push: { roles: 'staff' } } });
    await step('PUT', '/_node/_local/_config/log/slow_query_ms', '2000');
    await step('PUT', `${db}/_expiry?dry_run=true`, { rules });
    await step('PUT', `${db}/_expiry`, { rules });
    await step('PUT', `${db}/_quotas/oak`, { access: 'read_only' });
    await step('DELETE', `${db}/_partition/elm`);
    await step('DELETE', db);
  });
  assert.deepEqual(rows.map(brief), [
    [admin, 'create_database', db, 201],
    [admin, 'set_security', `${db}/_security`, 200],
    [admin, 'write_design', `${db}/_design/d`, 201],
    [admin, 'delete_design', `${db}/_design/d`, 200],
    [admin, 'write_design', `${db}/_design/by-k`, 201],
    [admin, 'write_user', userPath('logged'), 201],
    [admin, 'write_user', userPath('logged'), 201],
    [admin, 'set_setting', '/_node/_local/_config/log/slow_query_ms', 200],
    [admin, 'set_expiry', `${db}/_expiry`, 200],
    [admin, 'set_quotas', `${db}/_quotas/oak`, 200],
    [admin, 'delete_partition', `${db}/_partition/elm`, 200],
    [admin, 'delete_database', db, 200],
  ]);
  for (const { time, address } of rows) {
    assert.ok(Date.parse(time) >= began && Date.parse(time) <= Date.now());
    assert.equal(address, '127.0.0.1');
  }
});

test('failed logins and refused changes are logged, and no secret is', async () => {
  const db = await server.createDatabase();
  await server.put(`${db}/_security`, { members: { names: ['ann'] } });
  const ann = await createUser(server, 'ann');
  let key;
  const rows = await rowsDuring(async () => {
    const logIn = (name, password) =>
      clientAs(server).request('POST', '/_session', { body: { name, password } });
    await logIn('ann', PASSWORD);
    await logIn('ann', 'wrong-guess');
    await logIn(PASSWORD, 'ann');
    await clientAs(server, 'ann', 'wrong-guess').request('GET', `${db}/doc?token=in-the-query`);
    await clientAs(server).request('DELETE', db);
    await ann.request('PUT', `${db}/_design/d`, { body: {} });
    await ann.request('PUT', userPath('ann'), { body: userDoc('ann', { roles: ['boss'] }) });
    await server.configure('admins/second', 'admin-password');
    key = await server.post('/_api/v2/api_keys', {});
  });
  assert.deepEqual(
    rows.map(brief).sort(),
    [
      ['ann', 'login', '/_session', 401],
      [null, 'login', '/_session', 401],
      ['ann', 'login', `${db}/doc`, 401],
      [null, 'delete_database', db, 401],
      ['ann', 'write_design', `${db}/_design/d`, 403],
      ['ann', 'write_user', userPath('ann'), 403],
      [admin, 'set_setting', '/_node/_local/_config/admins/second', 200],
      [admin, 'write_user', userPath(key.key), 201],
    ].sort(),
  );
  const text = JSON.stringify(await rowsOf(server));
  for (const secret of [PASSWORD, 'wrong-guess', 'in-the-query', 'admin-password', key.password])
    assert.ok(!text.includes(secret), secret);
});

test('it pages in both directions, and no other route shows or changes it', async () => {
  await server.save(
    '/_users',
    times(12, (n) => ({ _id: `org.couchdb.user:paged${n}`, ...userDoc(`paged${n}`) })),
  );
  const all = await rowsOf(server);
  for (const descending of [undefined, false]) {
    const paged = [];
    let bookmark;
    do {
      const page = await server.get('/_audit', { limit: 5, descending, bookmark });
      paged.push(...page.rows);
      ({ bookmark } = page);
    } while (bookmark);
    assert.deepEqual(descending === false ? paged : paged.reverse(), all);
  }
  for (const query of [{ limit: 0 }, { since: 'yesterday' }, { bookmark: 'x' }])
    assertError(await server.request('GET', '/_audit', { query }), 400);

  for (const method of ['PUT', 'POST', 'DELETE'])
    assertError(await server.request(method, '/_audit'), 405);
  for (const [method, path] of [
    ['GET', '/_all_docs'],
    ['PUT', '/forged'],
    ['POST', '/_purge'],
    ['PUT', '/_security'],
    ['PUT', '/_expiry'],
  ]) {
    assertError(
      await server.request(method, `/_audit${path}`, { body: method === 'GET' ? undefined : {} }),
      404,
    );
  }
  assert.ok(!(await server.get('/_all_dbs')).includes('_audit'));
  assert.ok(!(await server.get('/_db_updates')).results.some((row) => row.db_name === '_audit'));
});

test('a flood of refusals takes bounded room, says how many are left out, and hides no change', async (t) => {
  const own = await serverForTest(t, { sticky: true });
  const anyone = clientAs(own);
  const began = Date.now();
  await Promise.all(
    times(20, async () => {
      for (let n = 0; n < 75; n++) await anyone.request('PUT', '/flood');
    }),
  );
  const db = await own.createDatabase();
  let sent = 1500;
  await until(async () => {
    await anyone.request('PUT', '/last');
    sent++;
    assert.equal((await own.get('/_audit', { limit: 1 })).rows[0].target, '/last');
  });
  const rows = await rowsOf(own);
  const refusals = rows.filter(({ status }) => status === 401);
  assert.ok(refusals.length <= 1001 + (Date.now() - began) / 1000);
  assert.equal(
    refusals.reduce((count, row) => count + 1 + (row.omitted_before ?? 0), 0),
    sent,
  );
  assert.ok(rows.some(({ target }) => target === db));
});

test('it survives kill -9, comes back with a restored server, and forgets rows past their retention', async (t) => {
  const folder = newDestination();
  const own = await serverForTest(t, backingUpTo(folder));
  const db = await own.createDatabase({}, TREES);
  await own.restart('SIGKILL');
  const rows = await rowsOf(own);
  assert.deepEqual(rows.map(brief), [[admin, 'create_database', db, 201]]);

  const at = await backedUp(own, db, '/_users', '/_replicator', '/_audit');
  const fresh = await serverForTest(t);
  await succeeds(restoring(folder, fresh, { all: true, at }));
  assert.deepEqual((await rowsOf(fresh))[0], rows[0]);

  await own.configure('audit/retention_days', 0.00001);
  const stored = async () =>
    Object.values((await own.get('/_audit/_shards', { stats: true })).stats)[0].doc_count;
  await until(async () => assert.equal(await stored(), 0));
  await own.stop();
  await assertSound(own.dataDir);
});
