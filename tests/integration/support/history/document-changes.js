// Each function takes a `Writer` and returns a change, or nothing if it does not apply now.
import assert from 'node:assert/strict';
import { times } from '../data.js';
import { attachment } from '../replication.js';
import { DiskFull, editing, expectStatus, harmless, setting } from './change.js';
import { DESIGNS } from './designs.js';
import { PARTITIONS, revisionOf } from './model.js';

/** Above the size of a stored chunk, so that the upload takes several commits. */
const LARGE_BYTES = 300_000;

const hashOf = (random) => random.string(32, '0123456789abcdef');
const bytesOf = (random, size) => Buffer.alloc(size, random.string(11));

function contentOf(random, { mayDelete = true } = {}) {
  const body = { n: random.int(0, 99), stamp: random.string(8), at: '2020-01-01' };
  if (mayDelete && random.chance(0.15)) return { deleted: true, body };
  body.tags = times(random.int(0, 16), () => `t${random.string(2, 'bcdf')}`);
  const attachments = random.chance(0.1) ? { inline: bytesOf(random, random.int(1, 50)) } : {};
  return { body, attachments };
}

/** An edit of a live leaf, or else the first or a reviving one. It may keep its parent's attachments. */
function editOf({ db, random }, id) {
  const live = db.liveLeavesOf(id);
  const parent = live.length > 0 ? random.pick(live) : db.leavesOf(id)[0];
  const edit = { id, parent, ...contentOf(random, { mayDelete: live.length > 0 }) };
  if (!edit.deleted && random.chance(0.6)) {
    edit.attachments = { ...parent?.attachments, ...edit.attachments };
  }
  return edit;
}

function documentOf({ id, parent, deleted, body, attachments = {} }) {
  const entries = Object.entries(attachments).map(([name, bytes]) => [
    name,
    parent?.attachments?.[name] === bytes ? { stub: true } : attachment(bytes),
  ]);
  return {
    _id: id,
    _rev: parent && !parent.deleted ? revisionOf(parent) : undefined,
    _deleted: deleted,
    _attachments: entries.length > 0 ? Object.fromEntries(entries) : undefined,
    ...body,
  };
}

/** One edit by one request. */
function single(db, edit, status, method, path, options) {
  return editing(db, [edit], async (client) => [
    (await expectStatus(status, client.request(method, `${db.path}/${path}`, options))).rev,
  ]);
}

async function postBulk(client, db, body) {
  const results = await expectStatus(
    201,
    client.request('POST', `${db.path}/_bulk_docs`, { body }),
  );
  const errors = results.map((result) => result.error).filter(Boolean);
  if (errors.includes('insufficient_storage')) throw new DiskFull('_bulk_docs');
  assert.deepEqual(errors, []);
  return results.map((result) => result.rev);
}

function put(writer) {
  const edit = editOf(writer, writer.someIds(1)[0]);
  return single(writer.db, edit, edit.deleted ? 200 : 201, 'PUT', edit.id, {
    body: documentOf(edit),
  });
}

function remove(writer) {
  const [id, parent] = writer.someLiveLeaf();
  const query = parent && { rev: revisionOf(parent) };
  return id && single(writer.db, { id, parent, deleted: true }, 200, 'DELETE', id, { query });
}

function copy(writer) {
  const { db } = writer;
  const [source, leaf] = writer.someLiveLeaf();
  const [id] = writer.someIds(1);
  if (!source || db.documents.has(id)) return undefined;
  const edit = { id, body: leaf.body, attachments: leaf.attachments };
  const options = { query: { rev: revisionOf(leaf) }, headers: { destination: id } };
  return single(db, edit, 201, 'COPY', source, options);
}

function bulk(writer) {
  const edits = writer.someIds(writer.random.int(2, 30)).map((id) => editOf(writer, id));
  const body = { docs: edits.map(documentOf) };
  return editing(writer.db, edits, (client) => postBulk(client, writer.db, body));
}

function batchEdits(writer) {
  const { random } = writer;
  return writer.someIds(random.int(2, 8), random.pick(PARTITIONS)).map((id) => editOf(writer, id));
}

function atomicBatch(writer) {
  const { db } = writer;
  if (!db.partitioned) return undefined;
  const edits = batchEdits(writer);
  const body = { docs: edits.map(documentOf), all_or_nothing: true };
  return editing(db, edits, (client) => postBulk(client, db, body), { atomic: true });
}

/** An edit of a revision that never was, alone or at the end of an atomic batch. */
function conflict(writer) {
  const { db, random } = writer;
  const docs = batchEdits(writer).map(documentOf);
  const stale = { _id: docs.pop()._id, _rev: `1-${hashOf(random)}` };
  const [path, body] =
    db.partitioned && random.chance(0.5)
      ? [`${db.path}/_bulk_docs`, { docs: [...docs, stale], all_or_nothing: true }]
      : [db.path, stale];
  return harmless((client) => expectStatus(409, client.request('POST', path, { body })));
}

/** Each revision continues a leaf or an ancestor, perhaps by way of an unknown one, or is a new root. */
function replicate(writer) {
  const { db, random } = writer;
  const edits = writer.someIds(random.int(1, 5)).map((id) => {
    const leaves = db.leavesOf(id);
    const known = (random.pick(leaves)?.hashes ?? []).slice(
      leaves.length < 3 ? random.int(0, 2) : 0,
    );
    const hashes = [...times(random.int(0, 1), () => hashOf(random)), ...known];
    return { id, parent: { hashes }, hash: hashOf(random), ...contentOf(random) };
  });
  const docs = edits.map((edit) => {
    const ids = [edit.hash, ...edit.parent.hashes];
    const _revisions = { start: ids.length, ids };
    return { ...documentOf(edit), _rev: revisionOf({ hashes: ids }), _revisions };
  });
  return editing(db, edits, (client) => postBulk(client, db, { docs, new_edits: false }));
}

function purge(writer) {
  const { db, random } = writer;
  const ids = writer.someIds(random.int(1, 6)).filter((id) => db.documents.has(id));
  if (ids.length === 0) return undefined;
  const edits = ids.map((id) => ({ id, purged: random.pick(db.leavesOf(id)) }));
  const body = Object.fromEntries(edits.map(({ id, purged }) => [id, [revisionOf(purged)]]));
  return editing(db, edits, async (client) => {
    const answer = await expectStatus(201, client.request('POST', `${db.path}/_purge`, { body }));
    assert.deepEqual(answer.purged, body);
  });
}

function upload(writer, size) {
  const [id, parent] = writer.someLiveLeaf();
  if (!id) return undefined;
  const bytes = bytesOf(writer.random, size);
  const edit = {
    id,
    parent,
    body: parent.body,
    attachments: { ...parent.attachments, file: bytes },
  };
  const headers = { 'content-type': 'application/octet-stream' };
  const options = { query: { rev: revisionOf(parent) }, body: bytes, headers };
  return single(writer.db, edit, 201, 'PUT', `${id}/file`, options);
}

function detach(writer) {
  const [id, parent] = writer.someLiveLeaf((leaf) => 'file' in leaf.attachments);
  if (!id) return undefined;
  const { file, ...attachments } = parent.attachments;
  const edit = { id, parent, body: parent.body, attachments };
  return single(writer.db, edit, 200, 'DELETE', `${id}/file`, {
    query: { rev: revisionOf(parent) },
  });
}

function local({ db, random, name }) {
  const _id = `_local/${name}${random.int(0, 2)}`;
  const isPrivate = db.partitioned && random.chance(0.5);
  const path = isPrivate ? `_partition/${random.pick(PARTITIONS)}/${_id}` : _id;
  const rev = db.values.get(path)?._rev;
  const send = (status, method, options) => (client) =>
    expectStatus(status, client.request(method, `${db.path}/${path}`, options));
  if (rev && random.chance(0.3))
    return setting(db, path, undefined, send(200, 'DELETE', { query: { rev } }));
  const stamp = random.string(8);
  const value = { _id, _rev: `0-${Number(rev?.slice(2) ?? 0) + 1}`, stamp };
  return setting(db, path, value, send(201, 'PUT', { body: { _rev: rev, stamp } }));
}

function design({ db, random }) {
  const { id, make, partitioned } = random.pick(DESIGNS);
  const [parent] = db.leavesOf(id);
  const options = { partitioned: partitioned && db.partitioned };
  const content =
    parent?.deleted === false && random.chance(0.2)
      ? { deleted: true }
      : { body: { ...make(random), options } };
  const edit = { id, parent, ...content };
  return single(db, edit, edit.deleted ? 200 : 201, 'PUT', id, { body: documentOf(edit) });
}

export const DOCUMENT_CHANGES = {
  put,
  remove,
  copy,
  bulk,
  atomicBatch,
  conflict,
  replicate,
  purge,
  attach: (writer) => upload(writer, writer.random.int(1, 20_000)),
  attachLarge: (writer) => upload(writer, LARGE_BYTES * writer.random.int(1, 2)),
  detach,
  local,
  design,
};
