import assert from 'node:assert/strict';
import { test } from 'node:test';
import { designDoc, idsOf, replicated, revOf, serverForFile } from '../support/index.js';

const server = await serverForFile();

/** A database with a view, a Mango index and a search index, and a function that asks each in `oak`. */
async function indexedDatabase(docs) {
  const search = { _id: '_design/s', indexes: { i: { index: '(doc) => index("n", doc.n)' } } };
  const db = await server.createDatabase({ partitioned: true }, [
    designDoc('d', { reduce: '_sum' }),
    search,
  ]);
  await server.post(`${db}/_index`, { index: { fields: ['n'] } });
  await server.post(`${db}/_bulk_docs`, { docs, new_edits: false });
  const oak = `${db}/_partition/oak`;
  const indexed = async () => ({
    sum: (await server.get(`${oak}/_design/d/_view/v`)).rows[0].value,
    found: idsOf(
      await server.post(`${oak}/_find`, { selector: { n: { $gt: 5 } }, fields: ['_id'] }),
    ),
    hits: idsOf(await server.get(`${oak}/_design/s/_search/i`, { q: 'n:[5 TO 99]' })),
  });
  return { db, oak, indexed };
}

test('a purge leaves no trace in documents, counters, the feed or an index', async () => {
  const docs = [replicated('oak:1', 'a', { n: 10 }), replicated('oak:2', 'a', { n: 1 })];
  const { db, oak, indexed } = await indexedDatabase(docs);
  assert.deepEqual(await indexed(), { sum: 11, found: ['oak:1'], hits: ['oak:1'] });

  const { purged } = await server.post(`${db}/_purge`, { 'oak:1': [revOf('a'), '9-x'] });
  assert.deepEqual(purged, { 'oak:1': [revOf('a')] });
  await server.restart('SIGKILL');
  assert.deepEqual(await indexed(), { sum: 1, found: [], hits: [] });
  assert.equal((await server.request('GET', `${db}/oak:1`)).body.reason, 'missing');
  assert.deepEqual(idsOf(await server.get(`${oak}/_changes`)), ['oak:2']);
  const { doc_count, doc_del_count, sizes } = await server.get(oak);
  assert.deepEqual([doc_count, doc_del_count, sizes.external], [1, 0, '{"n":1}'.length]);
  const designs = (await server.get(`${db}/_design_docs`)).rows.length;
  assert.equal((await server.get(`${db}/_all_docs`, { startkey: 'oak:2' })).offset, designs);
});

test('purging the winner promotes the loser, in the feed and in each index', async () => {
  const docs = [replicated('oak:1', 'ab', { n: 10 }), replicated('oak:1', 'ac', { n: 1 })];
  const { db, oak, indexed } = await indexedDatabase(docs);
  assert.deepEqual(await indexed(), { sum: 1, found: [], hits: [] });
  const since = (await server.get(oak)).update_seq;

  await server.post(`${db}/_purge`, { 'oak:1': [revOf('ac')] });
  assert.deepEqual(await indexed(), { sum: 10, found: ['oak:1'], hits: ['oak:1'] });
  const { results } = await server.get(`${oak}/_changes`, { since, style: 'all_docs' });
  assert.deepEqual(
    results.map(({ changes }) => changes),
    [[{ rev: revOf('ab') }]],
  );
});

test('an index that had not caught up follows a purge all the same', async () => {
  const { db, indexed } = await indexedDatabase([replicated('oak:2', 'a', { n: 1 })]);
  for (let round = 0; round < 10; round++) {
    const { rev } = await server.put(`${db}/oak:1`, { n: 10 });
    await server.post(`${db}/_purge`, { 'oak:1': [rev] });
  }
  assert.deepEqual(await indexed(), { sum: 1, found: [], hits: [] });
});
