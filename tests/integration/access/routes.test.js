import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { clientAs, createUser, serverForFile, TREES } from '../support/index.js';

// Who may use each route besides a server admin. `oak` is a member of the partition that is asked
// for, and `viewer` one who only reads. They count only under that partition's path, and on the
// routes that take its ids. `elm` is the member of another.
const ANYONE = ['anonymous', 'elm', 'oak', 'viewer', 'reader', 'writer', 'manager'];
const LOGGED_IN = ANYONE.slice(1);
const NO_ONE = [];
const MANAGER = ['manager'];
const READERS = ['oak', 'viewer', 'reader', 'manager'];
const WRITERS = ['oak', 'writer', 'manager'];
const CHECKPOINTERS = [...WRITERS, 'viewer'];
const EITHER = [...READERS, 'writer'];
const BOTH = ['oak', 'manager'];

const TAKES_IDS = /^POST \/\{db\}$|\/\{scope\}\/(\{name\}|_bulk_docs$|_bulk_get$)/;
/** Any partition's member gets into these, and is refused each foreign document: see tenants/members.test.js. */
const TAKES_BATCH = /_bulk_(docs|get)$/;

const EXPECTED = {
  'GET /': ANYONE,
  'GET /_up': ANYONE,
  'GET /_uuids': ANYONE,
  'GET /_utils': ANYONE,
  'GET /_utils/{...}': ANYONE,
  'GET /_openapi.json': ANYONE,
  'GET POST DELETE /_session': ANYONE,
  'POST /_api/v2/api_keys': NO_ONE,
  'GET PUT /_api/v2/db/{db}/_security': MANAGER,
  'POST /_search_analyze': LOGGED_IN,
  'POST /_nouveau_analyze': LOGGED_IN,
  'GET POST /_cluster_setup': NO_ONE,
  'GET /_node/{name}/_versions': NO_ONE,
  'POST /_node/{name}/_config/_reload': NO_ONE,
  'GET /_membership': NO_ONE,
  'POST /_membership/_accept_loss': NO_ONE,
  'GET /_active_tasks': NO_ONE,
  'GET /_active_queries': NO_ONE,
  'DELETE /_active_queries/{name}': NO_ONE,
  'GET /_all_dbs': NO_ONE,
  'GET POST /_dbs_info': NO_ONE,
  'GET /_node/{name}': NO_ONE,
  'GET /_node/{name}/_prometheus': NO_ONE,
  'GET /_node/{name}/_stats': NO_ONE,
  'GET /_node/{name}/_stats/{...}': NO_ONE,
  'GET /_node/{name}/_system': NO_ONE,
  'POST DELETE /_node/{name}/_drain': NO_ONE,
  'GET /_node/{name}/_config': NO_ONE,
  'GET /_node/{name}/_config/{name}': NO_ONE,
  'GET PUT DELETE /_node/{name}/_config/{name}/{name}': NO_ONE,

  'GET /{db}': EITHER,
  'PUT DELETE /{db}': NO_ONE,
  'POST /{db}': WRITERS,
  'GET /{partition}': READERS,
  'GET /{db}/_shards': READERS,
  'POST /{db}/_shards/{name}/_move': NO_ONE,
  'GET /{db}/_copies': NO_ONE,
  'GET /{db}/_shards/{...}': READERS,
  'GET /{db}/_revs_limit': READERS,
  'PUT /{db}/_revs_limit': MANAGER,
  'GET PUT /{db}/_security': MANAGER,
  'POST /{db}/_view_cleanup': MANAGER,
  'POST /{db}/_search_cleanup': MANAGER,
  'POST /{db}/_nouveau_cleanup': MANAGER,

  'POST /{scope}/_bulk_docs': WRITERS,
  'POST /{scope}/_bulk_get': READERS,
  'GET POST /{scope}/_changes': READERS,

  'GET POST /{scope}/_all_docs': READERS,
  'POST /{scope}/_all_docs/queries': READERS,
  'GET POST /{db}/_design_docs': READERS,
  'POST /{db}/_design_docs/queries': READERS,
  'GET POST /{scope}/{ddoc}/_view/{name}': READERS,
  'POST /{scope}/{ddoc}/_view/{name}/queries': READERS,
  'GET /{db}/{ddoc}/_info': READERS,
  'GET POST /{scope}/{ddoc}/_search/{name}': READERS,
  'GET /{db}/{ddoc}/_search_info/{name}': READERS,
  'GET /{db}/{ddoc}/_search_disk_size/{name}': READERS,
  'GET POST /{scope}/{ddoc}/_nouveau/{name}': READERS,
  'GET /{db}/{ddoc}/_nouveau_info/{name}': READERS,
  'POST PUT /{db}/{ddoc}/_update/{name}': BOTH,
  'POST PUT /{db}/{ddoc}/_update/{name}/{...}': BOTH,
  'GET POST /{db}/{ddoc}/_show/{...}': READERS,
  'GET POST /{db}/{ddoc}/_list/{...}': READERS,
  'GET POST PUT DELETE /{db}/{ddoc}/_rewrite': READERS,
  'GET POST PUT DELETE /{db}/{ddoc}/_rewrite/{...}': READERS,

  'POST /{scope}/_find': READERS,
  'POST /{scope}/_explain': READERS,
  'POST /{scope}/_aggregate': READERS,
  'GET /{scope}/_conflicts': READERS,
  'GET /{db}/_index': READERS,
  'POST /{db}/_index': MANAGER,
  'POST /{db}/_index/_bulk_delete': MANAGER,
  'DELETE /{db}/_index/{name}/{name}/{name}': MANAGER,
  'DELETE /{db}/_index/_design/{name}/{name}/{name}': MANAGER,

  'GET /{scope}/{local}': EITHER,
  'PUT DELETE COPY /{scope}/{local}': CHECKPOINTERS,
  'GET /{scope}/{name}': READERS,
  'PUT DELETE /{scope}/{name}': WRITERS,
  'COPY PATCH /{scope}/{name}': BOTH,
  'POST /{partition}': WRITERS,
  'POST /{partition}/_transaction': BOTH,
  'POST /{scope}/_bulk_update': BOTH,
  'GET DELETE /{scope}/_bulk_update/{name}': BOTH,
  'GET /{scope}/{name}/{...}': READERS,
  'PUT DELETE /{scope}/{name}/{...}': WRITERS,

  'POST /{scope}/_revs_diff': EITHER,
  'POST /{scope}/_missing_revs': EITHER,
  'POST /{scope}/_ensure_full_commit': EITHER,
  'GET POST /{scope}/_local_docs': READERS,
  'POST /{scope}/_local_docs/queries': READERS,
  'POST /{db}/_shards': READERS,
  'POST /{db}/_compact': MANAGER,
  'POST /{db}/_compact/{name}': MANAGER,
  'POST /{db}/_purge': MANAGER,
  'GET /_db_updates': NO_ONE,
  'GET /_reshard': NO_ONE,
  'GET PUT /_reshard/state': NO_ONE,
  'GET POST /_reshard/jobs': NO_ONE,
  'GET DELETE /_reshard/jobs/{name}': NO_ONE,
  'GET PUT /_reshard/jobs/{name}/state': NO_ONE,
  'GET /{db}/_purged_infos': READERS,
  'GET /{db}/_purged_infos_limit': READERS,
  'PUT /{db}/_purged_infos_limit': MANAGER,
  'GET /{db}/_partitions': READERS,
  'GET /{db}/_partition_health': READERS,
  'DELETE /{partition}': MANAGER,
  'GET PUT DELETE /{db}/_expiry': MANAGER,
  'GET PUT /{db}/_auto_purge': MANAGER,
  'GET PUT /{db}/_quotas': MANAGER,
  'GET PUT /{db}/_paused': MANAGER,
  'GET /_backups': NO_ONE,
  'POST /_backups/_restore': NO_ONE,
  'GET /{db}/_memberships': LOGGED_IN,
  'GET /_audit': NO_ONE,
  'GET /{partition}/_usage': READERS,
  'POST /{partition}/_copy': READERS,
  'GET /{scope}/_consumers': READERS,
  'DELETE /{scope}/_consumers/{name}': CHECKPOINTERS,
  'GET PUT /{db}/_quotas/{name}': MANAGER,
  'GET /{db}/_backup': NO_ONE,
  'POST /{db}/_restore': NO_ONE,
  'POST /_replicate': LOGGED_IN,
  'GET /_scheduler/jobs': NO_ONE,
  'GET /_scheduler/jobs/{name}': NO_ONE,
  'GET /_scheduler/docs': NO_ONE,
  'GET /_scheduler/docs/{...}': NO_ONE,
};

const SECURITY = {
  partition_members: { own: true, reader_role_prefix: 'sees-' },
  cloudant: { reader: ['_reader'], writer: ['_writer'], manager: ['_admin'] },
};

const eachMethod = (methods, pattern) => methods.split(' ').map((method) => `${method} ${pattern}`);

const table = readFileSync(new URL('../../../http/routing/routes.cpp', import.meta.url), 'utf8');
const routes = [...table.matchAll(/\{\s*"([A-Z ]+)",\s*"([^"]+)"/g)].flatMap(
  ([, methods, pattern]) => eachMethod(methods, pattern),
);
const expected = new Map(
  Object.entries(EXPECTED).flatMap(([line, callers]) =>
    eachMethod(...line.split(/ (?=\/)/)).map((route) => [route, callers]),
  ),
);

const server = await serverForFile();
const callers = { anonymous: clientAs(server) };
for (const name of LOGGED_IN)
  callers[name] = await createUser(server, name, name === 'viewer' ? ['sees-oak'] : []);
const db = await server.createDatabase({ partitioned: true }, [...TREES, { _id: '_design/d' }]);
await server.put(`${db}/_security`, SECURITY);

/** The paths that a pattern stands for. */
function pathsOf(pattern) {
  const path = pattern
    .replace('/{db}', db)
    .replace('/{partition}', `${db}/_partition/oak`)
    .replace('{ddoc}', '_design/d')
    .replace('{local}', '_local/a')
    .replace('{...}', 'oak:1')
    .replaceAll('{name}', 'oak:1');
  if (!path.startsWith('/{scope}')) return [path];
  return [db, `${db}/_partition/oak`].map((scope) => path.replace('/{scope}', scope));
}

/** A body with which nothing but the caller's rights gives 401 or 403. */
function bodyFor(method, path) {
  if (method !== 'PUT' && method !== 'POST') return undefined;
  return path.endsWith('/_security') ? SECURITY : { _id: 'oak:1' };
}

/** With `own`, every user is a member of the partition that has their name. */
function isLetIn(name, route, allowed, inPartition) {
  if (allowed.includes('elm') || inPartition) return allowed.includes(name);
  if (name !== 'anonymous' && TAKES_BATCH.test(route)) return true;
  const isMember = name === 'oak' || name === 'viewer';
  return allowed.includes(name) && (!isMember || TAKES_IDS.test(route));
}

test('every route has an expectation, and every expectation a route', () => {
  const unexpected = routes.filter((route) => !expected.has(route));
  const gone = [...expected.keys()].filter((route) => !routes.includes(route));
  assert.deepEqual({ unexpected, gone }, { unexpected: [], gone: [] });
});

for (const [name, client] of Object.entries(callers)) {
  test(`${name} is let into the expected routes, and refused by all others`, async () => {
    const surprises = [];
    for (const [route, allowed] of expected) {
      const [method, pattern] = route.split(' ');
      for (const path of pathsOf(pattern)) {
        const inPartition = path.includes('/_partition/');
        const mayUse = isLetIn(name, route, allowed, inPartition);
        const reply = await client.request(method, path, {
          body: bodyFor(method, path),
          headers: { destination: pattern.includes('{local}') ? '_local/b' : 'oak:copy' },
          // No route may take this for the caller's own partition.
          query: {
            partition: !inPartition && !mayUse && route !== 'POST /{db}' ? name : undefined,
          },
        });
        const refusals = name === 'anonymous' ? [401] : [401, 403];
        const isFault = reply.status === 405 || reply.status === 500;
        if (isFault || refusals.includes(reply.status) === mayUse) {
          surprises.push(`${reply.request}: ${reply.status} ${reply.text}`);
        }
      }
    }
    assert.deepEqual(surprises, []);
  });
}
