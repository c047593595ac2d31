// As `document-changes.js`, for the ways in which data leaves by the server's own hand. The writer must have its
// database alone. Each change is a job that is started, and then seen through, also after a crash.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { expectStatus } from './change.js';
import { poll } from './database-changes.js';
import { PARTITIONS, revisionOf } from './model.js';

/**
 * `hasStarted(client)` tells after a crash whether `start` took effect. `finish` waits for the work, and `undo` takes back
 * what `start` set up.
 */
function removal({ start, hasStarted, finish, apply, undo = async () => {} }) {
  let isApplied = false;
  const complete = async (client) => {
    if (!isApplied) {
      await finish(client);
      apply();
      isApplied = true;
    }
    await undo(client);
  };
  return {
    send: (client) => start(client).then(() => complete(client)),
    async settle(client) {
      if (isApplied || (await hasStarted(client))) await complete(client);
    },
  };
}

function deleteLeaves(db, id) {
  for (const leaf of db.liveLeavesOf(id)) {
    const hash = createHash('md5')
      .update(`d{}${revisionOf(leaf)}`)
      .digest('hex');
    db.addLeaf(id, { hashes: [hash, ...leaf.hashes], deleted: true, body: {}, attachments: {} });
  }
}

function erase(db, id) {
  for (const leaf of db.leavesOf(id)) db.purge(id, leaf);
}

const put = (status, db, path, body) => (client) =>
  expectStatus(status, client.request('PUT', `${db.path}/${path}`, { body }));

function expire({ db, random }) {
  const least = random.int(50, 99);
  const due = db.live().filter((doc) => doc.n >= least);
  const left = db.live().length - due.length;
  return removal({
    start: put(200, db, '_expiry', { rules: [{ field: 'at', selector: { n: { $gte: least } } }] }),
    hasStarted: async (client) => (await client.get(`${db.path}/_expiry`)).rules.length > 0,
    finish: (client) => poll(async () => (await client.get(db.path)).doc_count <= left),
    apply: () => due.forEach((doc) => deleteLeaves(db, doc._id)),
    undo: (client) => expectStatus(200, client.request('DELETE', `${db.path}/_expiry`)),
  });
}

function removeTombstones({ db }) {
  const deleted = db.ids().filter((id) => db.liveLeavesOf(id).length === 0);
  return removal({
    start: put(201, db, '_auto_purge', { deleted_document_ttl: 0 }),
    hasStarted: async (client) => 'held_by' in (await client.get(`${db.path}/_auto_purge`)),
    finish: (client) => poll(async () => (await client.get(db.path)).doc_del_count === 0),
    apply: () => deleted.forEach((id) => erase(db, id)),
    undo: put(201, db, '_auto_purge', {}),
  });
}

function deletePartition({ db, random }) {
  const key = random.pick(PARTITIONS);
  const path = `${db.path}/_partition/${key}`;
  return (
    db.partitioned &&
    removal({
      async start(client) {
        const answer = await expectStatus(200, client.request('DELETE', path));
        assert.equal(answer.deleted, db.live(key).length);
      },
      hasStarted: async (client) => (await client.get(path)).doc_count === 0,
      finish: async () => {},
      apply: () => db.ids(key).forEach((id) => deleteLeaves(db, id)),
    })
  );
}

function erasePartition({ db, random }) {
  const key = random.pick(PARTITIONS);
  const isErasing = (task) => task.erase && task.database === db.name;
  return (
    db.partitioned &&
    removal({
      start: (client) => client.delete(`${db.path}/_partition/${key}`, { erase: true }),
      hasStarted: async (client) =>
        (await client.get(`${db.path}/_quotas/${key}`)).access === 'closed',
      finish: (client) => poll(async () => !(await client.get('/_active_tasks')).some(isErasing)),
      apply() {
        for (const id of db.ids(key)) erase(db, id);
        for (const path of db.values.keys()) {
          if (path.startsWith(`_partition/${key}/`)) db.values.set(path, undefined);
        }
      },
      undo: put(200, db, `_quotas/${key}`, { access: 'open' }),
    })
  );
}

export const REMOVALS = { expire, removeTombstones, deletePartition, erasePartition };
