import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertError,
  designDoc,
  idsOf,
  replicated,
  serverForFile,
  uniqueName,
} from '../support/index.js';

const server = await serverForFile();
const MAP = 'function (doc) { emit(doc.k); }';
const INDEX = 'function (doc) { index("default", doc._id); }';
const db = await server.createDatabase({}, [
  { _id: 'a', k: 1 },
  {
    ...designDoc('d'),
    indexes: { i: { index: INDEX } },
    filters: { f: 'function (doc, req) { return doc._id === req.query.views; }' },
    updates: { u: 'function (doc, req) { return [null, req.query.partition]; }' },
  },
]);

async function assertSuggests(meant, method, path, body) {
  const reply = await server.request(method, path, { body });
  assertError(reply, 400);
  assert.ok(reply.body.reason.includes(`Did you mean \`${meant}\`?`), reply.text);
}

test('a misspelled option in the query string is a 400 that gives the right name', async () => {
  const name = `/${uniqueName()}`;
  await assertSuggests('partitioned', 'PUT', `${name}?partition=true`);
  assertError(await server.request('GET', name), 404);
  await assertSuggests('include_docs', 'GET', `${db}/_all_docs?includeDocs=true`);
  await assertSuggests('descending', 'GET', `${db}/_design/d/_view/v?decending=true`);
  await assertSuggests('limit', 'GET', `${db}/_design/d/_search/i?q=a&limt=1`);
  await assertSuggests('conflicts', 'GET', `${db}/a?conflict=true`);
  await assertSuggests('new_edits', 'PUT', `${db}/b?new_edit=false`, {});
  await assertSuggests('since', 'GET', `${db}/_changes?sinse=now`);
  await assertSuggests('partition', 'POST', `${db}/_find?partiton=a`, { selector: {} });
  await assertSuggests('range', 'POST', `${db}/_compact?ranges=0`, {});
  await assertSuggests('limit', 'GET', '/_all_dbs?limits=1');
});

test('so is one in a body', async () => {
  const post = (meant, route, body) => assertSuggests(meant, 'POST', `${db}/${route}`, body);
  await post('all_or_nothing', '_bulk_docs', { docs: [{ _id: 'b' }], all_or_nothng: true });
  assertError(await server.request('GET', `${db}/b`), 404);
  await post('keys', '_all_docs', { keyss: ['a'] });
  await post('reduce', '_design/d/_view/v/queries', { queries: [{}, { reduse: false }] });
  await post('partition', '_all_docs/queries', { queries: [], partiton: 'a' });
  await post('bookmark', '_design/d/_search/i', { q: 'a', bookmarks: 'b' });
  await post('rev', '_bulk_get', { docs: [{ id: 'a', _rev: '1-a' }] });
  await post('doc_ids', '_changes', { docids: ['a'] });
  await post('use_index', '_find', { selector: {}, useindex: 'a' });
  await post('partitioned', '_index', { index: { fields: ['k'] }, partitoned: false });
  await post('enabled', '_index', { type: 'text', index: { default_field: { enable: false } } });
  await assertSuggests('range', 'POST', '/_reshard/jobs', {
    type: 'split',
    db: db.slice(1),
    ranges: ['00000000-7fffffff'],
  });
  await assertSuggests('stopwords', 'POST', '/_search_analyze', {
    analyzer: { name: 'standard', stop_words: [] },
    text: 'a',
  });
});

test('every option that the API describes is guarded', async () => {
  const api = await server.get('/_openapi.json');
  const values = { db: db.slice(1), ddoc: 'd', node: '_local' };
  let checked = 0;
  for (const [template, item] of Object.entries(api.paths)) {
    if (template.includes('{partition}')) continue;
    const path = template.replace(/\{(\w+)\}/g, (_, name) => values[name] ?? 'x');
    for (const method of ['get', 'put', 'post']) {
      for (const { name, in: place } of item[method]?.parameters ?? []) {
        if (place !== 'query') continue;
        const reply = await server.request(method.toUpperCase(), `${path}?${name.toUpperCase()}=1`);
        assertError(reply, 400, 'bad_request');
        assert.match(reply.body.reason, /Did you mean/, reply.request);
        checked++;
      }
    }
  }
  assert.ok(checked > 100, `Only ${checked} options were found`);
});

test("clients' own options are ignored, and a design function may read any", async () => {
  assert.equal((await server.get(`${db}/a?w=2&r=1&n=3&_nonce=17&_=4&binary=true;`)).k, 1);
  const body = { keys: ['a'], use_index: null, include_docs: true, includeDocs: true };
  assert.deepEqual(idsOf(await server.post(`${db}/_all_docs`, body)), ['a']);
  assert.deepEqual(idsOf(await server.get(`${db}/_changes?filter=d/f&views=a&partition=b`)), ['a']);
  assert.equal((await server.request('POST', `${db}/_design/d/_update/u?partition=b`)).text, 'b');
});

test('all_or_nothing holds when it is in the query string', async () => {
  const bank = await server.createDatabase({ partitioned: true }, [{ _id: 'ann:1' }]);
  const body = { docs: [{ _id: 'ann:1' }, { _id: 'ann:2' }] };
  assertError(
    await server.request('POST', `${bank}/_bulk_docs?all_or_nothing=true`, { body }),
    409,
  );
  assertError(await server.request('GET', `${bank}/ann:2`), 404);
});

test('a misspelled member of a design document is refused, unless it is replicated', async () => {
  const own = await server.createDatabase({ partitioned: true });
  const slips = Object.entries({
    partitioned: { options: { partitoned: false } },
    options: { option: { partitioned: false } },
    views: { view: { v: { map: MAP } } },
    reduce: { views: { v: { map: MAP, reduse: '_count' } } },
    validate_doc_update: { validate_doc_updates: 'function () {}' },
    analyzer: { indexes: { i: { index: INDEX, analyser: 'german' } } },
    partial_filter_selector: {
      language: 'query',
      views: { v: { map: { fields: { k: 'asc' }, partial_filter_selecter: { k: 1 } } } },
    },
  });
  for (const [meant, body] of slips) await assertSuggests(meant, 'PUT', `${own}/_design/d`, body);
  const stray = await server.request('PUT', `${own}/_design/d`, { body: { partitioned: false } });
  assertError(stray, 400);
  assert.match(stray.body.reason, /`options`/);

  await server.put(`${own}/_design/own`, { updated: '2024-03-01', languages: ['de'], vendor: {} });
  const docs = slips.map(([meant, body]) => replicated(`_design/${meant}`, 'a', body));
  assert.deepEqual(await server.post(`${own}/_bulk_docs`, { docs, new_edits: false }), []);
  assert.equal((await server.get(`${own}/_design_docs`)).rows.length, slips.length + 1);
});

test('a member that is like no known one gets the list of them, and not a wrong guess', async () => {
  const tenants = await server.createDatabase({ partitioned: true });
  const body = { default: { access: 'read_only' } };
  const reply = await server.request('PUT', `${tenants}/_quotas`, { body });
  assert.match(reply.body.reason, /The known ones are `requests_per_second`, `max_bytes`\./);
});
