// Each query takes `{client, db, random}`, asks the server with random options, and compares the
// answer with the model's. No writer may be changing the database.
import assert from 'node:assert/strict';
import { idsOf } from '../data.js';
import { compareIds, REDUCERS, ViewOracle } from '../view-oracle.js';
import { PARTITIONS, revisionOf } from './model.js';

const someTag = (random) => `t${random.string(2, 'bcdf')}`;
const isData = (doc) => !doc._id.startsWith('_design/');
const designOf = (db, name) => db.liveLeavesOf(`_design/${name}`)[0]?.body;

/** A partition if `partitioned`, and the path that queries it. */
function scopeOf(db, random, partitioned = db.partitioned && random.chance(0.5)) {
  const partition = partitioned ? random.pick(PARTITIONS) : undefined;
  return [partition, partition ? `${db.path}/_partition/${partition}` : db.path];
}

function someRange(random, keys) {
  if (random.chance(0.4)) return {};
  const descending = random.chance(0.5);
  const [start_key, end_key] = descending ? keys.reverse() : keys;
  return { descending, start_key, end_key, skip: random.int(0, 2), limit: random.int(1, 200) };
}

function countsOf(db, partition) {
  const doc_count = db.live(partition).length;
  return { doc_count, doc_del_count: db.ids(partition).length - doc_count };
}

const shownCounts = ({ doc_count, doc_del_count }) => ({ doc_count, doc_del_count });

async function info({ client, db }) {
  const answer = await client.get(db.path);
  assert.deepEqual(shownCounts(answer), countsOf(db));
  assert.equal(parseInt(answer.purge_seq), db.purges);
  assert.ok(parseInt(answer.update_seq) >= db.shown, 'A sequence that a reader saw is gone.');
  if (!db.partitioned) return;
  const { rows, total_rows } = await client.get(`${db.path}/_partitions`);
  const used = PARTITIONS.filter((partition) => db.ids(partition).length > 0);
  assert.equal(total_rows, used.length);
  assert.deepEqual(
    rows.map((row) => [row.partition, shownCounts(row)]),
    used.map((partition) => [partition, countsOf(db, partition)]),
  );
}

/** Every leaf, with its history and its attachments' bytes. */
async function leaves({ client, db }) {
  const { results } = await client.get(`${db.path}/_changes`, { style: 'all_docs' });
  const listed = results.flatMap(({ id, changes }) => changes.map(({ rev }) => `${id} ${rev}`));
  const all = db.ids().flatMap((id) => db.leavesOf(id).map((leaf) => ({ id, leaf })));
  const docs = all.map(({ id, leaf }) => ({ id, rev: revisionOf(leaf) }));
  assert.deepEqual(listed.sort(), docs.map(({ id, rev }) => `${id} ${rev}`).sort());

  const found = await client.post(
    `${db.path}/_bulk_get`,
    { docs },
    { revs: true, attachments: true },
  );
  all.forEach(({ id, leaf }, i) => {
    const { _attachments = {}, _deleted = false, _revisions, ...doc } = found.results[i].docs[0].ok;
    assert.deepEqual(doc, { _id: id, _rev: revisionOf(leaf), ...leaf.body });
    assert.deepEqual([_deleted, _revisions.ids], [leaf.deleted, leaf.hashes], id);
    assert.deepEqual(Object.keys(_attachments).sort(), Object.keys(leaf.attachments).sort(), id);
    for (const [name, bytes] of Object.entries(leaf.attachments)) {
      assert.ok(
        bytes.equals(Buffer.from(_attachments[name].data, 'base64')),
        `${id}/${name} differs`,
      );
    }
  });
}

async function document({ client, db, random }) {
  const id = random.pick(db.ids()) ?? 'oak:none';
  const [winner, ...losers] = db.liveLeavesOf(id).map(revisionOf);
  const { status, body } = await client.request('GET', `${db.path}/${id}?conflicts=true`);
  assert.deepEqual(
    [status, body._rev, body._conflicts ?? []],
    [winner ? 200 : 404, winner, losers],
  );

  const hashes = db.leavesOf(id).at(-1)?.hashes ?? [];
  const known = hashes.map((_, i) => revisionOf({ hashes: hashes.slice(i) }));
  const diff = await client.post(`${db.path}/_revs_diff`, { [id]: [...known, '1-unknown'] });
  assert.deepEqual(diff[id].missing, ['1-unknown']);
}

async function values({ client, db }) {
  for (const [path, value] of db.values) {
    const { status, body } = await client.request('GET', `${db.path}/${path}`);
    assert.deepEqual(status === 404 ? undefined : body, value, path);
  }
}

async function changesSince({ client, db, random }) {
  const [partition, path] = scopeOf(db, random);
  const answer = await client.get(`${path}/_changes`, { since: db.token });
  const changed = db.ids(partition).filter((id) => db.changed.has(id));
  assert.deepEqual(idsOf(answer).sort(), changed);
  const sequences = answer.results.map(({ seq }) => parseInt(seq));
  assert.ok(sequences.every((sequence, i) => sequence > (sequences[i - 1] ?? parseInt(db.token))));
  if (!partition) Object.assign(db, { token: answer.last_seq, changed: new Set() });
}

async function allDocs({ client, db, random }) {
  const [partition, path] = scopeOf(db, random);
  const rows = db
    .live(partition)
    .map(({ _id, _rev }) => ({ id: _id, key: _id, value: { rev: _rev } }));
  const someId = () =>
    `${partition ?? random.pick(PARTITIONS)}:${random.pick('abc')}${random.int(0, 9)}`;
  const query = someRange(random, [someId(), someId()].sort());
  const oracle = new ViewOracle(rows, undefined, compareIds);
  assert.deepEqual(await client.get(`${path}/_all_docs`, query), oracle.map(query));
}

function view(name) {
  return async ({ client, db, random }) => {
    const design = designOf(db, name);
    const [partition, scope] = scopeOf(db, random, design?.options.partitioned ?? false);
    const path = `${scope}/_design/${name}/_view/v`;
    if (!design) return assert.equal((await client.request('GET', path)).status, 404);
    const rowsOf = ({ _id, n, tags = [] }) =>
      tags.map((tag) => ({ id: _id, key: [tag, n % design.modulus], value: n }));
    const oracle = new ViewOracle(db.live(partition).flatMap(rowsOf));
    const range = someRange(random, [[someTag(random)], [someTag(random)]].sort());
    assert.deepEqual(await client.get(path, { ...range, reduce: false }), oracle.map(range));
    const query = { ...range, skip: 0, group_level: random.int(0, 2) };
    const reducer = REDUCERS[design.views.v.reduce] ?? REDUCERS._sum;
    assert.deepEqual(await client.get(path, query), oracle.reduce(query, reducer));
  };
}

async function find({ client, db, random }) {
  const [partition, path] = scopeOf(db, random, db.partitioned);
  const least = random.int(0, 60);
  const sort = designOf(db, 'mango') && ['n'];
  const answer = await client.post(`${path}/_find`, {
    selector: { n: { $gte: least } },
    sort,
    limit: 2000,
  });
  const hits = db.live(partition).filter((doc) => isData(doc) && doc.n >= least);
  if (sort) hits.sort((a, b) => a.n - b.n);
  assert.deepEqual(idsOf(answer), idsOf({ docs: hits }));
}

async function search({ client, db, random }) {
  const design = designOf(db, 'search');
  if (!design) return;
  const [partition, path] = scopeOf(db, random, db.partitioned);
  const tag = someTag(random);
  const answer = await client.get(`${path}/_design/search/_search/s`, {
    q: `tag:${tag}`,
    limit: 200,
  });
  const hits = db.live(partition).filter((doc) => doc.tags?.slice(0, design.indexed).includes(tag));
  assert.deepEqual([answer.total_rows, idsOf(answer).sort()], [hits.length, idsOf({ docs: hits })]);
}

export const QUERIES = [
  leaves,
  info,
  document,
  values,
  changesSince,
  allDocs,
  view('view'),
  view('part'),
  find,
  search,
];

export async function verify(client, db, random) {
  const { status } = await client.request('GET', db.path);
  assert.equal(status, db.exists ? 200 : 404, db.name);
  for (const query of db.exists ? QUERIES : []) await query({ client, db, random });
}
