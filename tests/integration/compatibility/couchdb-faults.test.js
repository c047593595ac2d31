// Answers that CouchDB 3.3.1 gets wrong, each with the right one. A number is a report in the
// apache/couchdb repository.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Feed } from '../support/feed.js';
import {
  assertError,
  designDoc,
  idsOf,
  replicated,
  revOf,
  serverForFile,
  TREES,
} from '../support/index.js';

const server = await serverForFile();
const trees = (...more) => server.createDatabase({ partitioned: true }, [...TREES, ...more]);

test("keys on a partition's _all_docs do not reach another partition (2496)", async () => {
  const answer = await server.post(`${await trees()}/_partition/oak/_all_docs`, {
    keys: ['oak:1', 'elm:1'],
    include_docs: true,
  });
  assert.equal(answer.total_rows, 4);
  assert.equal(answer.rows[0].doc.n, 1);
  assert.deepEqual(answer.rows[1], { key: 'elm:1', error: 'not_found' });
});

test('keys with group work in a partition (3321)', async () => {
  const db = await trees(designDoc('d', { reduce: '_sum' }));
  const { rows } = await server.post(`${db}/_partition/oak/_design/d/_view/v`, {
    keys: ['x', 'z'],
    group: true,
  });
  assert.deepEqual(rows, [
    { key: 'x', value: 3 },
    { key: 'z', value: 4 },
  ]);
});

test('a JavaScript reducer works in a partition (3955)', async () => {
  const db = await trees(
    designDoc('d', { reduce: 'function (keys, values) { return sum(values); }' }),
  );
  assert.deepEqual((await server.get(`${db}/_partition/oak/_design/d/_view/v`)).rows, [
    { key: null, value: 10 },
  ]);
});

test('a reduction over a list of one key needs no group (2243)', async () => {
  const db = await trees(designDoc('d', { reduce: '_sum', partitioned: false }));
  assert.deepEqual((await server.post(`${db}/_design/d/_view/v`, { keys: ['x'] })).rows, [
    { key: null, value: 13 },
  ]);
});

test("COPY checks its destination's id (5117)", async () => {
  for (const partitioned of [true, false]) {
    const db = await server.createDatabase({ partitioned }, TREES);
    assertError(
      await server.request('COPY', `${db}/oak:1`, { headers: { destination: '_odd' } }),
      400,
      'illegal_docid',
    );
    assert.equal((await server.get(db)).doc_count, TREES.length);
  }
});

test('a descending feed checks since (2733)', async () => {
  assertError(
    await server.request('GET', `${await trees()}/_changes?descending=true&since=nonsense`),
    400,
  );
});

test('a descending feed, which cannot grow, does not wait (5203)', async (t) => {
  const query = { feed: 'continuous', descending: true, limit: 9, heartbeat: true };
  const feed = await Feed.open(t, server, `${await trees()}/_changes`, query);
  const rows = (await feed.rest()).map((line) => JSON.parse(line));
  assert.equal(rows.pop().pending, 0);
  assert.deepEqual(idsOf({ rows }).sort(), TREES.map((doc) => doc._id).sort());
});

test('one bad id in _bulk_docs fails that document alone', async () => {
  const db = await trees();
  const results = await server.post(`${db}/_bulk_docs`, {
    docs: [{ _id: 'ash:1' }, { _id: 'plain' }, { _id: 'ash:2' }],
  });
  assert.deepEqual(
    results.map(({ id, error }) => [id, error]),
    [
      ['ash:1', undefined],
      ['plain', 'illegal_docid'],
      ['ash:2', undefined],
    ],
  );

  const refused = await server.post(`${db}/_bulk_docs`, {
    new_edits: false,
    docs: [replicated('plain', 'a'), replicated('ash:3', 'a')],
  });
  assert.deepEqual(
    refused.map(({ id, error }) => [id, error]),
    [['plain', 'forbidden']],
  );
  assert.deepEqual(idsOf(await server.get(`${db}/_partition/ash/_all_docs`)), [
    'ash:1',
    'ash:2',
    'ash:3',
  ]);
});

test('one bad id in _revs_diff, _bulk_get or keys does not fail the rest', async () => {
  const db = await trees();
  const diff = await server.post(`${db}/_revs_diff`, {
    plain: [revOf('a')],
    'ash:1': [revOf('a')],
  });
  assert.deepEqual(diff['ash:1'], { missing: [revOf('a')] });

  const { results } = await server.post(`${db}/_bulk_get`, {
    docs: [{ id: 'plain' }, { id: 'oak:2' }],
  });
  assert.equal(results[0].docs[0].error.id, 'plain');
  assert.equal(results[1].docs[0].ok.n, 2);

  const { rows } = await server.post(`${db}/_all_docs`, { keys: ['plain', 'oak:2'] });
  assert.deepEqual(
    rows.map((row) => row.error ?? row.id),
    ['not_found', 'oak:2'],
  );
});
