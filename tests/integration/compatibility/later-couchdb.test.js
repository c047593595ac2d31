// Parts of the API that few clients use, or that came after CouchDB 3.3.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertError,
  createUser,
  differentialForFile,
  idsOf,
  NEEDS_COUCHDB,
  serverForFile,
  statusOf,
  times,
} from '../support/index.js';
import { until } from '../support/replication.js';

const server = await serverForFile();
const both = differentialForFile(server);
const viewOf = (field) => ({ map: `function (doc) { emit(doc.${field}); }` });

test('an unknown route is not called a missing database', async () => {
  for (const path of ['/_nonsense', '/_node/_local/_nonsense']) {
    const reply = await server.request('GET', path);
    assertError(reply, 404, 'not_found');
    assert.match(reply.body.reason, /no such route/);
  }
  assert.equal(
    (await server.request('GET', '/_global_changes')).body.reason,
    'Database does not exist.',
  );
});

test("a client's request id is echoed if it is harmless", async () => {
  const echoOf = async (id) =>
    (await server.request('GET', '/', { headers: { 'x-couch-request-id': id } })).headers[
      'x-couch-request-id'
    ];
  assert.equal(await echoOf('Order-17_b'), 'Order-17_b');
  for (const id of ['two words', 'x'.repeat(37)]) assert.match(await echoOf(id), /^[0-9a-f]{10}$/);
});

test('_versions names the collator that the views use', async () => {
  const db = await server.createDatabase({}, [{ _id: '_design/d', views: { v: viewOf('n') } }]);
  const { collation_driver } = await server.get('/_node/_local/_versions');
  assert.deepEqual(
    [collation_driver.collator_version],
    (await server.get(`${db}/_design/d/_info`)).view_index.collator_versions,
  );
});

test('Base64 that is wrapped in lines gives the same attachment', async () => {
  const db = await server.createDatabase();
  const text = 'leaf '.repeat(50);
  const data = `${Buffer.from(text).toString('base64').replace(/.{76}/g, '$&\r\n')}\n`;
  await server.put(`${db}/a`, { _attachments: { a: { content_type: 'text/plain', data } } });
  assert.equal((await server.request('GET', `${db}/a/a`)).text, text);
});

test('with autoupdate off, an index takes in writes only for a query', async () => {
  const db = await server.createDatabase({ q: 1 }, [
    {
      _id: '_design/lazy',
      autoupdate: false,
      language: 'javascript_quickjs',
      views: { v: viewOf('n') },
    },
    { _id: '_design/eager', views: { v: viewOf('m') } },
  ]);
  const staleIds = async (name) =>
    idsOf(await server.get(`${db}/_design/${name}/_view/v`, { update: false }));
  const ids = [];
  for (const id of ['a', 'b']) {
    await server.put(`${db}/${id}`, {});
    await until(async () => assert.deepEqual(await staleIds('eager'), [...ids, id]));
    assert.deepEqual(await staleIds('lazy'), ids);
    ids.push(id);
    assert.deepEqual(idsOf(await server.get(`${db}/_design/lazy/_view/v`)), ids);
  }
  await server.put(`${db}/c`, {});
  await server.get(`${db}/_design/lazy/_view/v`, { update: 'lazy' });
  await until(async () => assert.deepEqual(await staleIds('lazy'), ['a', 'b', 'c']));
  await server.put(`${db}/d`, {});
  await server.put(`${db}/_design/lazy`, {
    ...(await server.get(`${db}/_design/lazy`)),
    autoupdate: true,
  });
  await until(async () => assert.equal((await staleIds('lazy')).length, 4));
});

test('equal indexes count once against the limit', async () => {
  const viewsFrom = (first) =>
    Object.fromEntries(times(6, (n) => [`v${n}`, viewOf(`f${first + n}`)]));
  const db = await server.createDatabase({ partitioned: true }, [
    { _id: '_design/a', views: viewsFrom(0) },
  ]);
  await server.put(`${db}/_design/b`, { views: viewsFrom(1) });
  assertError(
    await server.request('PUT', `${db}/_design/c`, { body: { views: viewsFrom(5) } }),
    400,
    'too_many_indexes',
  );
});

const CHANGED = [
  { _id: 'a', n: 1, deep: { x: 1, y: 2 } },
  { _id: 'b', n: 2 },
];
const PROJECTED = { selector: { n: 1 }, fields: ['_id', 'deep.y', 'absent'] };

test('a feed with a selector shows only the `fields` of its documents', async () => {
  const db = await server.createDatabase({}, CHANGED);
  const path = `${db}/_changes?filter=_selector&include_docs=true`;
  const { results } = await server.post(path, PROJECTED);
  assert.deepEqual(
    results.map(({ doc }) => doc),
    [{ _id: 'a', deep: { y: 2 } }],
  );
  assert.equal(await statusOf(server, 'POST', path, { ...PROJECTED, fields: 'n' }), 400);
});

test('`fields` on a feed answers as CouchDB does', NEEDS_COUCHDB, async () => {
  const db = await both.createDatabase({ q: 1 }, CHANGED);
  for (const query of [{ filter: '_selector', include_docs: true }, { include_docs: true }]) {
    await both.same('POST', `${db}/_changes`, { query, body: PROJECTED });
  }
});

test('a selector validates writes and patches', async () => {
  const validate_doc_update = {
    'newDoc.year': { $type: 'number' },
    $or: [{ oldDoc: null }, { 'oldDoc.locked': false }],
  };
  const db = await server.createDatabase({}, [
    { _id: '_design/rules', language: 'query', validate_doc_update },
  ]);
  assertError(await server.request('PUT', `${db}/a`, { body: { year: 'soon' } }), 403, 'forbidden');
  const { rev } = await server.put(`${db}/a`, { year: 1999, locked: false });
  const locked = await server.put(`${db}/a`, { _rev: rev, year: 2000, locked: true });
  assert.equal(await statusOf(server, 'PUT', `${db}/a`, { _rev: locked.rev, year: 2001 }), 403);
  assert.equal(
    await statusOf(server, 'PATCH', `${db}/a`, { update: { $set: { year: 2001 } } }),
    403,
  );
  const body = { language: 'query', validate_doc_update: { $nope: 1 } };
  assertError(
    await server.request('PUT', `${db}/_design/bad`, { body }),
    400,
    'invalid_design_doc',
  );
});

test('a view and _all_docs keep their ETag until their own answer changes', async () => {
  const db = await server.createDatabase({ partitioned: true, q: 1 }, [
    { _id: 'oak:1' },
    { _id: '_design/d', views: { v: viewOf('n') } },
  ]);
  for (const [index, route] of ['_all_docs', '_design/d/_view/v'].entries()) {
    const path = `${db}/_partition/oak/${route}`;
    const headers = { 'if-none-match': (await server.request('GET', path)).headers.etag };
    await server.put(`${db}/elm:${index}`, {});
    const unchanged = await server.request('GET', path, { headers });
    assert.deepEqual(
      [unchanged.status, unchanged.text, unchanged.headers.etag],
      [304, '', headers['if-none-match']],
    );
    await server.put(`${db}/oak:new${index}`, {});
    assert.equal(await statusOf(server, 'GET', path, undefined, headers), 200);
  }
});

test('a streamed view or _all_docs keeps its ETag until its scope or its design changes', async () => {
  const long = times(60, (n) => ({ _id: `oak:${n}`, n, text: 'x'.repeat(10_000) }));
  const db = await server.createDatabase({ partitioned: true }, [
    ...long,
    { _id: '_design/d', views: { v: viewOf('n') } },
  ]);
  const tags = new Map();
  const statuses = async () => {
    const found = [];
    for (const route of [
      '_partition/oak/_all_docs',
      '_partition/oak/_design/d/_view/v',
      '_all_docs',
    ]) {
      const headers = { 'if-none-match': tags.get(route) ?? '"none"' };
      const answer = await server.request('GET', `${db}/${route}?include_docs=true`, { headers });
      if (answer.status === 200) assert.equal(answer.headers['transfer-encoding'], 'chunked');
      tags.set(route, answer.headers.etag);
      found.push(answer.status);
    }
    return found;
  };
  assert.deepEqual(await statuses(), [200, 200, 200]);
  assert.deepEqual(await statuses(), [304, 304, 304]);
  await server.put(`${db}/elm:1`, {});
  assert.deepEqual(await statuses(), [304, 304, 200]);
  await server.put(`${db}/_design/d`, {
    ...(await server.get(`${db}/_design/d`)),
    views: { v: viewOf('_id') },
  });
  assert.deepEqual(await statuses(), [304, 200, 200]);
  await server.post(`${db}/_purge`, { 'oak:7': [(await server.get(`${db}/oak:7`))._rev] });
  assert.deepEqual(await statuses(), [200, 200, 200]);
});

test('the role _metrics reads the metrics, and nothing else', async () => {
  const scraper = await createUser(server, 'scraper', ['_metrics']);
  for (const route of ['_prometheus', '_stats', '_stats/couchdb', '_system'])
    assert.equal(await statusOf(scraper, 'GET', `/_node/_local/${route}`), 200, route);
  const db = await server.createDatabase();
  for (const path of ['/_node/_local/_config', '/_all_dbs', '/_active_tasks'])
    assert.equal(await statusOf(scraper, 'GET', path), 401, path);
  assert.equal(await statusOf(scraper, 'GET', db), 403);
  assert.equal(
    await statusOf(await createUser(server, 'other'), 'GET', '/_node/_local/_stats'),
    401,
  );
});
