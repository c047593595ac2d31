import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { assertError, designDoc, idsOf, padded, serverForFile, times } from '../support/index.js';

const server = await serverForFile();

/** 16 MB in all, which is more than the sockets' buffers take while a client does not read. */
const DOCS = times(160, (n) => ({ _id: padded(n), k: n, filler: 'x'.repeat(100_000) }));
const IDS = idsOf({ docs: DOCS });
const SEARCH = {
  _id: '_design/s',
  indexes: { i: { index: 'function (doc) { index("k", doc.k); }' } },
};

/** Resolves to the response once its head has come. Its body is left unread. */
async function begin(path, body) {
  const request = http.request(`${server.adminUrl}${path}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    agent: false,
  });
  const [response] = await once(request.end(JSON.stringify(body)), 'response');
  assert.equal(response.statusCode, 200);
  return response;
}

async function remove(db, id) {
  await server.delete(`${db}/${id}`, { rev: (await server.get(`${db}/${id}`))._rev });
}

test('/queries finishes on the view that it began with, edited or deleted', async () => {
  const db = await server.createDatabase({ q: 3 }, [
    ...DOCS,
    designDoc('edited'),
    designDoc('deleted', { map: 'function (doc) { emit(doc.k, 1); }' }),
  ]);
  const queries = [{ include_docs: true }, { key: 7 }, { descending: true, limit: 1 }];
  const streams = [];
  for (const name of ['edited', 'deleted']) {
    streams.push(await begin(`${db}/_design/${name}/_view/v/queries`, { queries }));
  }
  await server.put(`${db}/_design/edited`, {
    ...(await server.get(`${db}/_design/edited`)),
    views: { v: { map: 'function (doc) { emit(-doc.k); }' } },
  });
  await remove(db, '_design/deleted');
  assert.deepEqual(idsOf(await server.get(`${db}/_design/edited/_view/v`, { key: -7 })), [IDS[7]]);
  for (const stream of streams) {
    assert.deepEqual((await json(stream)).results.map(idsOf), [IDS, [IDS[7]], [IDS.at(-1)]]);
  }
});

test('a slow client gets the rows of one snapshot, though keys move and indexes go', async () => {
  const db = await server.createDatabase({ q: 3 }, [...DOCS, designDoc('d'), SEARCH]);
  await server.post(`${db}/_index`, { index: { fields: ['k'] }, ddoc: 'json' });
  const streams = [
    await begin(`${db}/_design/d/_view/v`, { include_docs: true }),
    await begin(`${db}/_find`, { selector: { k: { $gte: 0 } }, sort: ['k'], limit: 200 }),
    await begin(`${db}/_design/s/_search/i`, {
      q: '*:*',
      sort: 'k',
      limit: 200,
      include_docs: true,
    }),
    await begin(`${db}/_all_docs`, { end_key: '9', include_docs: true }),
  ];
  const [first, last] = [
    await server.get(`${db}/${IDS[0]}`),
    await server.get(`${db}/${IDS[159]}`),
  ];
  await server.save(db, [
    { ...first, k: 1000 },
    { ...last, k: -1 },
  ]);
  await remove(db, IDS[158]);
  for (const name of ['json', 's']) await remove(db, `_design/${name}`);
  // After ten seconds, a waiting stream closes its iterators.
  await sleep(12_000);
  for (const stream of streams) {
    const { rows, docs } = await json(stream);
    assert.deepEqual(
      (docs ?? rows.map((row) => row.doc)).map((doc) => doc.k),
      DOCS.map((doc) => doc.k),
    );
  }
});

test('a fault in a query that follows a long answer is the status of the request', async () => {
  const db = await server.createDatabase({}, [...DOCS.slice(0, 10), designDoc('d')]);
  const queries = [{ include_docs: true }, { group: true }];
  assertError(
    await server.request('POST', `${db}/_design/d/_view/v/queries`, { body: { queries } }),
    400,
    'query_parse_error',
  );
});

test('a stream whose client leaves is logged', async () => {
  const db = await server.createDatabase({}, DOCS);
  const response = await begin(`${db}/_all_docs`, { include_docs: true });
  const id = response.headers['x-couch-request-id'];
  response.destroy();
  await server.run.waitForOutput(new RegExp(`${id} POST ${db}/_all_docs broke off`));
});
