import assert from 'node:assert/strict';
import { test } from 'node:test';
import { alone, assertError, Run, serverForFile, serverForTest } from '../support/index.js';

const server = await serverForFile();

test('the welcome has what clients look for, and the version that --version prints', async () => {
  const welcome = await server.get('/');
  assert.equal(welcome.couchdb, 'Welcome');
  assert.match(welcome.version, /^3\.\d+\.\d+/);
  assert.ok(welcome.features.includes('partitioned'));
  assert.ok(Array.isArray(welcome.features_flags));
  assert.equal(typeof welcome.vendor.name, 'string');
  assert.equal(typeof welcome.vendor.variant, 'string');

  const { code, output } = await new Run(['--version']).exited;
  assert.equal(code, 0);
  assert.match(welcome.vendor.version, /^\d+\.\d+\.\d+/);
  assert.ok(output.includes(welcome.vendor.version), output);
});

test("a server's uuid is its own, and outlives a restart", async (t) => {
  const other = await serverForTest(t);
  const { uuid } = await other.get('/');
  assert.match(uuid, /^[0-9a-f]{32}$/);
  assert.notEqual(uuid, (await server.get('/')).uuid);
  await other.restart();
  assert.equal((await other.get('/')).uuid, uuid);
});

test('_up says ok', async () => {
  assert.equal((await server.get('/_up')).status, 'ok');
});

test('_uuids gives as many distinct ids as asked for, up to a limit', async () => {
  assert.equal((await server.get('/_uuids')).uuids.length, 1);
  const { uuids } = await server.get('/_uuids', { count: 1000 });
  assert.equal(new Set(uuids).size, 1000);
  for (const uuid of uuids) assert.match(uuid, /^[0-9a-f]{32}$/);
  for (const count of [1001, -1, 'many']) {
    assertError(await server.request('GET', '/_uuids', { query: { count } }), 400);
  }
});

test(
  '_membership lists the one node, whose name is the same as _local',
  alone('a cluster has several'),
  async () => {
    const membership = await server.get('/_membership');
    const { name } = await server.get('/_node/_local');
    assert.deepEqual(membership, { all_nodes: [name], cluster_nodes: [name] });
  },
);

test('_all_dbs lists databases in order, by range and by page', async (t) => {
  const own = await serverForTest(t);
  for (const name of ['delta', 'alpha', 'gone', 'charlie', 'bravo']) await own.put(`/${name}`);
  await own.delete('/gone');
  const list = (query) => own.get('/_all_dbs', query);

  assert.deepEqual(await list({ start_key: 'a' }), ['alpha', 'bravo', 'charlie', 'delta']);
  assert.deepEqual(await list({ startkey: 'b', endkey: 'charlie' }), ['bravo', 'charlie']);
  assert.deepEqual(await list({ start_key: 'a', skip: 1, limit: 2 }), ['bravo', 'charlie']);
  assert.deepEqual(await list({ descending: true, limit: 2 }), ['delta', 'charlie']);
  assert.deepEqual(await list({ limit: 0 }), []);
  assertError(await own.request('GET', '/_all_dbs?limit=-1'), 400);
});

test('_dbs_info describes the databases asked for, and marks the missing ones', async () => {
  const db = await server.createDatabase({ q: 3 }, [{ _id: 'a' }]);
  const key = db.slice(1);
  assert.deepEqual(await server.post('/_dbs_info', { keys: ['absent', key] }), [
    { key: 'absent', error: 'not_found' },
    { key, info: await server.get(db) },
  ]);
  assert.deepEqual(await server.get('/_dbs_info', { start_key: key, end_key: key }), [
    { key, info: await server.get(db) },
  ]);
  for (const body of [{}, { keys: key }, []]) {
    assertError(await server.request('POST', '/_dbs_info', { body }), 400);
  }
});
