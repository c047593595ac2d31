// What a partition's member can learn of, or do to, the other partitions: nothing.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createUser, designDoc, serverForFile, statusOf, TREES } from '../support/index.js';
import { attachment, leavesOf } from '../support/replication.js';

const server = await serverForFile();
const oak = await createUser(server, 'oak');

const DESIGN = {
  ...designDoc('d', { map: 'function (doc) { emit(doc.k, { _id: "elm:1" }); }', reduce: '_count' }),
  indexes: { s: { index: 'function (doc) { index("k", doc.k, { store: true, facet: true }); }' } },
  filters: { all: 'function () { return true; }' },
};
const OWN = TREES.filter(({ _id }) => _id.startsWith('oak:'));
const OTHERS = ['elm:1', 'oak2:1', 'oa:1', '_design/other'];

/** One shard holds everything, so that only the scope keeps the partitions apart. */
async function databaseWith(otherIds) {
  const others = otherIds.map((_id) => ({ _id, k: 'x', _attachments: { a: attachment('hush') } }));
  const db = await server.createDatabase({ partitioned: true, q: 1 }, [DESIGN, ...OWN]);
  await server.put(`${db}/_security`, { partition_members: { own: true } });
  if (others.length === 0) return { db };
  const [{ rev }] = await server.save(db, others);
  for (const scope of [db, `${db}/_partition/elm`]) await server.put(`${scope}/_local/a`, { n: 1 });
  return { db, rev };
}

function requestsAbout(id, rev) {
  return [
    ['GET', `/${id}`],
    ['GET', `/${id}?rev=${rev}&attachments=true`],
    ['GET', `/${id}?open_revs=all`],
    ['GET', `/${id}/a`],
    ['COPY', `/${id}`],
    ['COPY', `/${id}?rev=${rev}`],
    ['COPY', '/oak:1', undefined, id],
    ['PUT', `/${id}`, {}],
    ['PUT', `/${id}?new_edits=false`, { _rev: '9-f' }],
    ['PUT', `/${id}/b?rev=${rev}`, {}],
    ['DELETE', `/${id}/a?rev=${rev}`],
    ['DELETE', `/${id}?rev=${rev}`],
    ['POST', '/_bulk_docs', { docs: [{ _id: id }, { _id: id, _rev: rev, _deleted: true }] }],
    ['POST', '/_bulk_get', { docs: [{ id }, { id, rev }] }],
    ['POST', '/_revs_diff', { [id]: [rev, '9-f'] }],
    ['POST', '/_missing_revs', { [id]: [rev] }],
    ['POST', '/_all_docs?include_docs=true', { keys: [id] }],
    ['POST', '/_all_docs/queries', { queries: [{ start_key: id }, { partition: 'elm' }] }],
    ['POST', '/_changes?filter=_doc_ids', { doc_ids: [id] }],
    ['POST', '/_find', { selector: { _id: id }, execution_stats: true }],
  ];
}

const LISTS = [
  ['GET', ''],
  ['GET', '/_local/a'],
  ['COPY', '/_local/a'],
  ['GET', '/_local_docs?include_docs=true'],
  ['GET', '/_all_docs?descending=true&skip=1'],
  ['GET', '/_changes?limit=2'],
  ['GET', '/_changes?filter=_design'],
  ['GET', '/_changes?filter=d/all&include_docs=true'],
  ['GET', '/_design/d/_view/v?group=true'],
  ['GET', '/_design/d/_view/v?reduce=false&include_docs=true&start_key="y"'],
  ['GET', '/_design/d/_search/s?q=k:x&counts=["k"]'],
  ['GET', '/_design/d/_search/s?q=*:*&include_docs=true'],
  ['POST', '/_find', { selector: { k: 'x' }, execution_stats: true }],
  ['POST', '/_find', { selector: {}, partition: 'elm' }],
];

/** Members that differ between any two databases. */
const VARYING = /^(db_name|instance_start_time|(last_|update_)?seq|execution_time_ms)$/;

async function answerIn(db, [method, path, body, destination = 'oak:copy']) {
  const target = `${db}/_partition/oak${path}`;
  const reply = await oak.request(method, target, { body, headers: { destination } });
  const steady = (name, value) => (VARYING.test(name) ? undefined : value);
  return `${reply.status} ${JSON.stringify(reply.body ?? reply.text, steady)}`;
}

test('every answer is the same as if the other partitions did not exist', async () => {
  const [crowded, alone] = [await databaseWith(OTHERS), await databaseWith([])];
  const before = await leavesOf(server, crowded.db);
  for (const request of [...LISTS, ...OTHERS.flatMap((id) => requestsAbout(id, crowded.rev))]) {
    const answer = await answerIn(crowded.db, request);
    assert.doesNotMatch(answer, /^5/, request.join(' '));
    assert.equal(answer, await answerIn(alone.db, request), request.join(' '));
  }
  assert.deepEqual(await leavesOf(server, crowded.db), before);
});

test('a member copies within the partition, and can follow the Location of a write', async () => {
  const { db } = await databaseWith(OTHERS);
  const headers = { destination: 'oak:copy' };
  const reply = await oak.request('COPY', `${db}/_partition/oak/oak:3`, { headers });
  assert.equal((await oak.get(new URL(reply.headers.location).pathname)).k, 'y');
  assert.equal(await statusOf(oak, 'COPY', `${db}/_partition/oak/elm:1`, undefined, headers), 404);
});

test('a member replicates their own partition by name, and no other', async () => {
  const [from, to] = [await databaseWith(OTHERS), await databaseWith([])];
  const end = ({ db }, key) => `${db.slice(1)}/_partition/${key}`;
  const target = end(to, 'oak');
  for (const source of [end(from, 'elm'), from.db.slice(1)]) {
    assert.equal(await statusOf(oak, 'POST', '/_replicate', { source, target }), 403);
  }
  const { history } = await oak.post('/_replicate', { source: end(from, 'oak'), target });
  assert.equal(history[0].missing_checked, OWN.length);
});
