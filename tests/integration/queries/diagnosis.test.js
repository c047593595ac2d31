// Finding out what queries and indexes do: running queries, uses, failures and conflicts.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertError,
  designDoc,
  idsOf,
  padded,
  replicated,
  revOf,
  serverForFile,
  serverForTest,
  times,
  TREES,
} from '../support/index.js';
import { addIndex } from '../support/queries.js';
import { until } from '../support/replication.js';
import { resize } from '../support/reshard.js';

const server = await serverForFile();

/** Many conditions on many elements: it takes seconds, in small steps. */
const LABORIOUS = {
  selector: { list: { $elemMatch: { $or: times(3000, (n) => ({ $lt: -n - 1 })) } } },
};

async function stopQuery(client, path, send) {
  const reply = send();
  const query = await until(async () => {
    const found = (await client.get('/_active_queries')).find((one) => one.path === path);
    assert.ok(found);
    return found;
  });
  assert.deepEqual(await client.delete(`/_active_queries/${query.id}`), { ok: true });
  assertError(await reply, 409, 'query_stopped');
  assert.deepEqual(await client.get('/_active_queries'), []);
  assertError(await client.request('DELETE', `/_active_queries/${query.id}`), 404);
  return query;
}

test('a query that works, or waits for an index, is listed and can be stopped', async (t) => {
  const own = await serverForTest(t, { settings: { 'partitions/query_timeout_ms': 60_000 } });
  const docs = times(300, (n) => ({ _id: `a:${padded(n)}`, list: times(2000, (m) => m) }));
  const db = await own.createDatabase({ partitioned: true }, docs);
  for (const [route, more] of [
    ['_partition/a/_find', {}],
    ['_aggregate', { compute: { n: { $count: {} } } }],
  ]) {
    const path = `${db}/${route}`;
    const query = await stopQuery(own, path, () =>
      own.request('POST', path, { body: { ...LABORIOUS, ...more } }),
    );
    assert.deepEqual([query.method, query.database, query.user], ['POST', db.slice(1), 'admin']);
    assert.deepEqual(query.query.selector.list.$elemMatch.$or[0], { $lt: '?' });
  }
  const map = 'function (doc) { for (const end = Date.now() + 100; Date.now() < end; ); }';
  await own.save(db, [designDoc('slow', { map, partitioned: false })]);
  const view = `${db}/_design/slow/_view/v`;
  await stopQuery(own, view, () => own.request('GET', view));
});

test('the log of slow queries has the index, the rows, and an index that would help', async (t) => {
  const own = await serverForTest(t, {
    sticky: true,
    settings: { 'log/format': 'json', 'log/slow_query_ms': 1 },
  });
  const docs = times(20_000, (n) => ({ _id: `p${n % 4}:${padded(n)}`, k: 1, n }));
  const db = await own.createDatabase({ partitioned: true }, docs);
  await addIndex(own, db, 'k', ['k']);
  await until(async () =>
    assert.equal((await own.get(`${db}/_index`)).indexes[1].build_progress, undefined),
  );
  const body = { selector: { k: 1, n: { $gte: 19_992 } } };
  // In a cluster, some of the partitions have their primaries on other nodes.
  for (let turn = 0; turn < 4; turn++) {
    const reply = await own.request('POST', `${db}/_partition/p${turn}/_find`, { body });
    assert.deepEqual([reply.body.docs.length, reply.headers['x-sectional-query']], [2, undefined]);
  }
  const lines = (await own.stop()).output.split('\n').filter((line) => line.includes('slow query'));
  assert.equal(lines.length, 4);
  for (const entry of lines.map((line) => JSON.parse(line))) {
    assert.deepEqual(
      [
        entry.index,
        entry.rows_examined,
        entry.rows_returned,
        entry.suggested_index.index,
        typeof entry.waited_ms,
      ],
      ['_design/k/k', 5000, 2, { fields: ['k', 'n'] }, 'number'],
    );
  }
});

test('an index counts its uses, and the documents that its function fails on', async () => {
  const map = 'function (doc) { if (doc.n > 3) throw new Error("too high: " + doc.n); emit(1); }';
  const index = 'function (doc) { index("k", doc.n === 1 ? null : doc.k); }';
  const db = await server.createDatabase({}, TREES.slice(0, 4));
  await server.save(db, [{ ...designDoc('d', { map }), indexes: { s: { index } } }]);
  await addIndex(server, db, 'k', ['k']);
  const infoAfterQuery = async () => {
    await server.get(`${db}/_design/d/_view/v`);
    return (await server.get(`${db}/_design/d/_info`)).indexes.find(({ type }) => type === 'view');
  };
  const failure = (id, n) => ({ id, reason: `The function threw Error: too high: ${n}` });
  const view = { name: 'v', type: 'view' };
  assert.deepEqual(await infoAfterQuery(), {
    ...view,
    uses: 1,
    failed_docs: 1,
    last_error: failure('oak:4', 4),
  });
  const { rev } = await server.put(`${db}/new`, { k: 'x', n: 9 });
  assert.deepEqual(await infoAfterQuery(), {
    ...view,
    uses: 2,
    failed_docs: 2,
    last_error: failure('new', 9),
  });
  await server.delete(`${db}/new`, { rev });
  await server.patch(`${db}/oak:4`, { update: { $set: { n: 0 } } });
  assert.deepEqual(await infoAfterQuery(), { ...view, uses: 3, failed_docs: 0 });

  await server.get(`${db}/_design/d/_search/s`, { q: 'k:x' });
  const { search_index } = await server.get(`${db}/_design/d/_search_info/s`);
  assert.deepEqual(
    [search_index.uses, search_index.failed_docs, search_index.last_error.id],
    [1, 1, 'oak:1'],
  );

  for (const route of ['_find', '_explain', '_find'])
    await server.post(`${db}/${route}`, { selector: { k: 'x' } });
  assert.deepEqual((await server.get(`${db}/_design/k/_info`)).indexes, [
    { name: 'k', type: 'json', uses: 2, failed_docs: 0 },
  ]);
});

test('conflicts are counted and listed until they are resolved, purged or erased', async () => {
  const db = await server.createDatabase({ partitioned: true, q: 2 }, TREES);
  const ids = ['ash:1', 'elm:8', 'elm:9', 'oak:8', 'yew:1'];
  const docs = ids.flatMap((id) => [replicated(id, 'ab'), replicated(id, 'ac')]);
  docs.push(replicated('oak:9', 'ab'), replicated('oak:9', 'ac', { _deleted: true }));
  await server.post(`${db}/_bulk_docs`, { docs, new_edits: false });
  const assertListed = async (listed) => {
    const answer = await server.get(`${db}/_conflicts`);
    const { doc_conflict_count } = await server.get(db);
    assert.deepEqual(
      [idsOf(answer), answer.total_rows, doc_conflict_count],
      [listed, listed.length, listed.length],
    );
  };
  await assertListed(ids);
  const own = await server.get(`${db}/_partition/elm/_conflicts`, { start_key: 'elm:9' });
  const value = { rev: revOf('ac'), conflicts: [revOf('ab')] };
  assert.deepEqual([own.total_rows, own.rows], [2, [{ id: 'elm:9', key: 'elm:9', value }]]);
  const last = await server.get(`${db}/_conflicts`, {
    descending: true,
    limit: 1,
    include_docs: true,
  });
  assert.equal(last.rows[0].doc._id, 'yew:1');

  await resize(server, db, 3);
  await assertListed(ids);
  await server.delete(`${db}/ash:1`, { rev: revOf('ab') });
  await server.post(`${db}/_purge`, { 'oak:8': [revOf('ac')] });
  await assertListed(['elm:8', 'elm:9', 'yew:1']);
  await server.delete(`${db}/_partition/elm`, { erase: true });
  await until(() => assertListed(['yew:1']));
});
