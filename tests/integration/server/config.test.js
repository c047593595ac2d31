import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { clusterForTest } from '../support/cluster.js';
import {
  assertError,
  fileWith,
  Server,
  serverForFile,
  serverForTest,
  statusOf,
  temporaryFolder,
} from '../support/index.js';

const server = await serverForFile();
const CONFIG = '/_node/_local/_config';
const SIZE = `${CONFIG}/couchdb/max_document_size`;

async function statusOfWriting(target, bytes) {
  const db = await target.createDatabase();
  return (await target.request('PUT', `${db}/a`, { body: { text: 'x'.repeat(bytes) } })).status;
}

test('a change takes effect at once, and deleting it brings the default back', async () => {
  await server.put(SIZE, '1000');
  assert.equal(await statusOfWriting(server, 2000), 413);
  await server.delete(SIZE);
  assert.equal(await statusOfWriting(server, 2000), 201);
});

test('PUT and DELETE answer with the previous value', async () => {
  await server.put(SIZE, '1000');
  assert.equal(await server.put(SIZE, '2000'), '1000');
  assert.equal(await server.delete(SIZE), '2000');
});

test('a setting reads the same alone, in its section and in the whole', async () => {
  await server.withSetting('partitions/max_indexes', 7, async () => {
    assert.equal(await server.get(`${CONFIG}/partitions/max_indexes`), '7');
    assert.equal((await server.get(`${CONFIG}/partitions`)).max_indexes, '7');
    assert.equal((await server.get(CONFIG)).partitions.max_indexes, '7');
  });
});

test('the node answers to the name in _membership, and to no other', async () => {
  const [name] = (await server.get('/_membership')).all_nodes;
  await server.put(`/_node/${name}/_config/couchdb/max_document_size`, '3000');
  assert.equal(await server.delete(SIZE), '3000');
  assertError(await server.request('GET', '/_node/stranger@nowhere/_config'), 404);
});

test('a key that was never set is a 404', async () => {
  assertError(await server.request('GET', `${CONFIG}/couchdb/no_such_key`), 404, 'not_found');
  assertError(await server.request('DELETE', `${CONFIG}/couchdb/no_such_key`), 404, 'not_found');
});

test('a bad value is a 400 that names the setting, and the old value stays', async () => {
  const bad = {
    'couchdb/max_document_size': ['big', '-1', '1.5', '', '10 apples', '9'.repeat(30)],
    'cluster/max_q': ['0'],
    'partitions/default_index_scope': ['sideways'],
    'log/level': ['loud'],
  };
  const before = await server.get(CONFIG);
  for (const [setting, values] of Object.entries(bad)) {
    for (const body of values) {
      const reply = await server.request('PUT', `${CONFIG}/${setting}`, { body });
      assertError(reply, 400);
      assert.ok(reply.body.reason.includes(setting.split('/')[1]), reply.text);
    }
  }
  for (const body of [1000, null, {}, Buffer.from('"unclosed')]) {
    assertError(await server.request('PUT', SIZE, { body }), 400);
  }
  assert.deepEqual(await server.get(CONFIG), before);
});

test('changes and deletions outlive kill -9', async (t) => {
  const own = await serverForTest(t);
  await own.put(SIZE, '1000');
  await own.restart('SIGKILL');
  assert.equal(await own.get(SIZE), '1000');
  assert.equal(await statusOfWriting(own, 2000), 413);
  await own.delete(SIZE);
  await own.restart('SIGKILL');
  assert.equal(await statusOfWriting(own, 2000), 201);
});

test('a value with a line break cannot smuggle in another setting', async (t) => {
  const own = await serverForTest(t);
  await own.request('PUT', `${CONFIG}/vendor/name`, {
    body: 'x\n[couchdb]\nmax_document_size = 1000',
  });
  await own.restart();
  assert.equal(await statusOfWriting(own, 2000), 201);
});

test('--config loads an INI file, and --set overrides it', async (t) => {
  const file = join(temporaryFolder(), 'sectional.ini');
  writeFileSync(
    file,
    '; A comment\n[couchdb]\nmax_document_size = 1000\n\n[cluster]\nmax_q = 20\n',
  );
  const own = await serverForTest(t, {
    args: ['--config', file],
    settings: { 'cluster/max_q': 30 },
  });
  assert.equal(await statusOfWriting(own, 2000), 413);
  assert.equal(await own.get(`${CONFIG}/cluster/max_q`), '30');
});

test('every --config file counts, and of two values the later', async (t) => {
  const first = fileWith('a.ini', '[cluster]\nmax_q = 20\nq = 2\n[chttpd_auth]\ntimeout = 7\n');
  const second = fileWith('b.ini', '[cluster]\nq = 3\n[couch_httpd_auth]\ntimeout = 5\n');
  const own = await serverForTest(t, { args: ['--config', first, '--config', second] });
  const { cluster, chttpd_auth } = await own.get(CONFIG);
  assert.deepEqual([cluster.max_q, cluster.q, chttpd_auth.timeout], ['20', '3', '7']);
});

test('a misnamed or unsupported setting is refused, and the answer says why', async () => {
  const before = await server.get(CONFIG);
  for (const [setting, body, reason] of [
    ['partitions/max_index', '5', /partitions\/max_indexes\?/],
    ['partition/max_indexes', '5', /partitions\/max_indexes\?/],
    ['admin/root', 'secret', /admins\/root\?/],
    ['couch_httpd_auth/time_out', '5', /chttpd_auth\/timeout\?/],
    ['httpd/require_valid_user', 'true', /chttpd\/require_valid_user\?/],
    ['couchdb/enable_database_recovery', 'true', /enable_database_recovery is not supported/],
    ['ssl/tls_versions', "['tlsv1.3']", /tls_versions is not supported/],
    ['vhosts/db.example', '/one', /not supported/],
  ]) {
    const reply = await server.request('PUT', `${CONFIG}/${setting}`, { body });
    assertError(reply, 400, 'bad_request');
    assert.match(reply.body.reason, reason);
  }
  assert.deepEqual(await server.get(CONFIG), before);
});

test('a slip of any setting in the example file is recognised', async () => {
  const ini = readFileSync(new URL('../../../config/sectional.ini', import.meta.url), 'utf8');
  let section;
  for (const [, heading, key] of ini.matchAll(/^(?:\[(\w+)\]|;([a-z]\w*) =)/gm)) {
    section = heading ?? section;
    if (!key) continue;
    const reply = await server.request('PUT', `${CONFIG}/${section}/${key.toUpperCase()}`, {
      body: '1',
    });
    assert.ok(
      reply.body.reason?.endsWith(`${section}/${key}?`),
      `${section}/${key}: ${reply.text}`,
    );
  }
});

test("CouchDB's harmless settings are taken, as are values that ask for nothing new", async () => {
  for (const [setting, value] of Object.entries({
    'httpd/WWW-Authenticate': 'Basic realm="couchdb"',
    'httpd/bind_address': '127.0.0.1',
    'couchdb/max_dbs_open': '500',
    'couchdb/enable_database_recovery': 'false',
    'replicator/valid_endpoint_protocols': 'http, https',
    'my_app/max_indexes': '1',
  })) {
    assert.equal(
      await server.withSetting(setting, value, () => server.get(`${CONFIG}/${setting}`)),
      value,
    );
  }
});

test("a file's faulty settings are named in the log, and a flag's stop the start", async (t) => {
  const file = fileWith('a.ini', '[partitions]\nmax_index = 5\n[couch_peruser]\nenable = true\n');
  const own = await serverForTest(t, { args: ['--config', file] });
  assert.match(
    own.run.output,
    /no setting partitions\/max_index\. Did you mean partitions\/max_indexes/,
  );
  assert.match(own.run.output, /couch_peruser\/enable is not supported/);
  await assert.rejects(
    new Server({ settings: { 'partitions/max_index': 5 } }).start(),
    /Did you mean/,
  );
});

test('config_whitelist limits what a request may change', async () => {
  await server.withSetting(
    'chttpd/config_whitelist',
    '[{chttpd, config_whitelist}, cors]',
    async () => {
      await server.configure('cors/max_age', 5);
      assertError(
        await server.request('PUT', SIZE, { body: '1000' }),
        400,
        'modification_not_allowed',
      );
      assertError(await server.request('DELETE', SIZE), 400, 'modification_not_allowed');
    },
  );
  assert.equal(await statusOf(server, 'PUT', `${CONFIG}/chttpd/config_whitelist`, 'cors'), 400);
});

test('maintenance_mode makes /_up a 404 on that node alone, which serves on', async (t) => {
  const [a, b] = (await clusterForTest(t, 2)).nodes;
  for (const [mode, status] of [
    ['true', 'maintenance_mode'],
    ['nolb', 'nolb'],
  ]) {
    await a.put('/_node/b/_config/couchdb/maintenance_mode', mode);
    const reply = await b.request('GET', '/_up');
    assert.deepEqual([reply.status, reply.body], [404, { status }]);
    await Promise.all([a.get('/_up'), b.get('/_all_dbs')]);
  }
  await b.configure('couchdb/maintenance_mode', false);
  await b.get('/_up');
});

test("a file may use CouchDB's former section names, and the current ones win", async (t) => {
  const file = join(temporaryFolder(), 'local.ini');
  const former = '[couch_httpd_auth]\nrequire_valid_user = true\ntimeout = 5\n';
  writeFileSync(file, `[chttpd_auth]\ntimeout = 7\n${former}`);
  const own = await serverForTest(t, { args: ['--config', file] });
  assertError(await own.request('GET', '/', { headers: { authorization: undefined } }), 401);
  assert.equal(await own.get(`${CONFIG}/chttpd_auth/timeout`), '7');
});

test('at the debug level, the log has each request under the id that its response carries', async () => {
  const idOf = async (path) => (await server.request('GET', path)).headers['x-couch-request-id'];
  const quiet = await idOf('/_all_dbs');
  await server.withSetting('log/level', 'debug', async () => {
    const id = await idOf('/_membership');
    const [line] = await server.run.waitForOutput(new RegExp(`.*${id}.*\n`));
    assert.match(line, /GET \/_membership/);
  });
  assert.ok(!server.run.output.includes(quiet));
});
