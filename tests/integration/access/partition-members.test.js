// What a partition's member can store past the limit, or learn of other partitions: nothing.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertError,
  createUser,
  designDoc,
  idsOf,
  replicated,
  serverForFile,
  times,
} from '../support/index.js';

const LIMIT = 100_000;
const server = await serverForFile({ settings: { 'couchdb/max_partition_size': LIMIT } });
const ann = await createUser(server, 'ann');

async function tenants() {
  const db = await server.createDatabase({ partitioned: true, q: 1 });
  await server.put(`${db}/_security`, { partition_members: { own: true } });
  return [db, `${db}/_partition/ann`];
}

test("a member's local documents count toward the partition's limit", async () => {
  const [db, own] = await tenants();
  const body = { text: 'x'.repeat(30_000) };
  const writing = (id, doc = body) => ann.request('PUT', `${own}/${id}`, { body: doc });
  for (let n = 0; n < 4; n++) await ann.put(`${own}/_local/${n}`, body);
  assertError(await writing('_local/4'), 403, 'partition_overflow');
  assertError(await writing('ann:doc'), 403, 'partition_overflow');
  const results = await ann.post(`${own}/_bulk_docs`, {
    docs: [{ _id: '_local/5' }],
    new_edits: false,
  });
  assert.equal(results[0].error, 'partition_overflow');
  const { sizes } = await ann.get(own);
  assert.deepEqual(
    [sizes.external, sizes.local],
    [0, 4 * ('_local/0' + JSON.stringify(body)).length],
  );
  assert.deepEqual((await server.get(`${db}/_partitions`)).rows, []);

  // A checkpoint that does not grow is still saved, and deleting makes room.
  await ann.put(`${own}/_local/0`, body);
  await ann.delete(`${own}/_local/1`);
  await ann.put(`${own}/ann:doc`, {});
});

test('a member cannot store without end in ids, tombstones and histories, and can still delete', async () => {
  const [, own] = await tenants();
  const { rev } = await ann.put(`${own}/ann:real`, { n: 1 });
  let stored = 0;
  for (let isRefused = false; !isRefused;) {
    const docs = times(50, () =>
      replicated(`ann:${stored++}${'x'.repeat(7000)}`, 'ab', { _deleted: true }),
    );
    const refusals = await ann.post(`${own}/_bulk_docs`, { docs, new_edits: false });
    isRefused = refusals.some(({ error }) => error === 'partition_overflow');
    assert.ok(stored < 1000);
  }
  assert.ok((await ann.get(own)).sizes.active < 4 * LIMIT + 2 ** 20 + 50 * 7100);
  await ann.delete(`${own}/ann:real`, { rev });
});

test("a member's sequences do not show how often other partitions are written", async () => {
  const [db, own] = await tenants();
  await server.save(db, [
    {
      ...designDoc('d'),
      filters: { seq: '(doc, req) => { throw new Error(req.info.update_seq); }' },
    },
  ]);
  await ann.put(`${own}/ann:1`, {});
  const first = (await ann.get(own)).update_seq;
  await server.save(
    db,
    times(300, (n) => ({ _id: `bob:${n}` })),
  );
  await ann.put(`${own}/ann:2`, {});

  const { results, last_seq } = await ann.get(`${own}/_changes`);
  assert.deepEqual(
    results.map(({ seq }) => seq),
    [first, last_seq],
  );
  assert.match(`${first} ${last_seq}`, /^1-[\w-]{23} 1-[\w-]{23}$/);
  assert.equal((await ann.get(own)).update_seq, last_seq);
  assert.equal(
    (await ann.get(`${own}/_design/d/_view/v`, { update_seq: true })).update_seq,
    last_seq,
  );
  const thrown = await ann.request('GET', `${own}/_changes`, { query: { filter: 'd/seq' } });
  assert.ok(thrown.text.includes(last_seq), thrown.text);

  // Either form of a token works for either caller.
  const plain = (await server.get(`${own}/_changes`)).results[0].seq;
  assert.notEqual(plain, first);
  for (const [client, since] of [
    [ann, first],
    [ann, plain],
    [server, first],
  ]) {
    assert.deepEqual(idsOf(await client.get(`${own}/_changes`, { since })), ['ann:2']);
  }
});
