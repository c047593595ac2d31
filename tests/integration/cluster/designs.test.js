// Design documents are in the catalog, so a shard that is down affects only its own partitions.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { clusterForTest } from '../support/cluster.js';
import { assertError, times } from '../support/index.js';
import { until } from '../support/load.js';

const guarded = (_id, more) => ({
  _id,
  validate_doc_update: '(doc) => { if (doc.bad) throw { forbidden: "No." }; }',
  views: { v: { map: '(doc) => emit(doc.n)' } },
  ...more,
});

/** A database with one shard on each node, and for each node a design document's id and a partition that it holds. */
async function spreadDatabase(cluster) {
  const [a] = cluster.nodes;
  const db = await a.createDatabase({ partitioned: true, q: cluster.nodes.length, n: 1 });
  const ids = times(60, (n) => [`_design/d${n}`, `p${n}:doc`]).flat();
  const { groups } = await a.post(`${db}/_shards`, { ids });
  const on = cluster.nodes.map(({ url }) => {
    const own = groups.find(({ primary }) => primary === url).ids;
    return {
      design: own.find((id) => id.startsWith('_')),
      partition: own.find((id) => id.startsWith('p')).split(':')[0],
    };
  });
  return { db, on };
}

test('a node that missed a change of the design documents serves its partitions while their shard is down', async (t) => {
  const cluster = await clusterForTest(t, 3);
  const [a, b, c] = cluster.nodes;
  const { db, on } = await spreadDatabase(cluster);
  const { partition } = on[0];
  await a.put(`${db}/${partition}:old`, { n: 1 });

  await a.stop();
  // It is larger than a request to etcd may be.
  await b.put(`${db}/${on[2].design}`, guarded(on[2].design, { notes: 'x'.repeat(3_000_000) }));
  assert.deepEqual(
    (await b.get(`${db}/_partition/${on[1].partition}/${on[2].design}/_view/v`)).rows,
    [],
  );
  await c.stop();
  await a.start();

  await a.put(`${db}/${partition}:new`, { n: 2 });
  assertError(await a.request('PUT', `${db}/${partition}:bad`, { body: { bad: true } }), 403);
  const keysIn = async (design) =>
    (await a.get(`${db}/_partition/${partition}/${design}/_view/v`)).rows.map(({ key }) => key);
  assert.deepEqual(await keysIn(on[2].design), [1, 2]);
  await a.put(`${db}/${on[1].design}`, { views: { v: { map: '(doc) => emit(-doc.n)' } } });
  assert.deepEqual(await keysIn(on[1].design), [-2, -1]);
  assertError(await a.request('PUT', `${db}/${on[2].partition}:doc`, { body: {} }), 503);
});

test('a design document that reached its shard but not the catalog takes effect on every node', async (t) => {
  const cluster = await clusterForTest(t, 2);
  const [a, b] = cluster.nodes;
  const { db, on } = await spreadDatabase(cluster);
  const key = `/sectional/default/databases${db}`;
  const before = await cluster.etcd.get(key);
  await a.put(`${db}/${on[1].design}`, guarded(on[1].design));

  // This is what a writer leaves that dies between its two steps.
  await b.stop();
  await cluster.etcd.put(key, before);
  const view = `${db}/_partition/${on[0].partition}/${on[1].design}/_view/v`;
  await until(async () => (await a.request('GET', view)).status === 404, 'the catalog lacks it');
  await b.start();
  await until(async () => (await a.request('GET', view)).status === 200, 'the catalog has it');
  assertError(await a.request('PUT', `${db}/${on[0].partition}:bad`, { body: { bad: true } }), 403);
});
