// Restores from the continuous backup of a history's server, and compares with what the model held then.
import assert from 'node:assert/strict';
import { backedUp, moment, restoreCopy, restoring, verifying, windowOf } from '../backup.js';
import { succeeds } from '../command.js';
import { leavesOf } from '../replication.js';
import { Run } from '../server.js';
import { poll } from './database-changes.js';
import { DatabaseModel, PARTITIONS } from './model.js';
import { verify } from './queries.js';

const destinationOf = (server) => server.settings['backup/destination'];

/** Keeps the model as it is now. No writer may be changing the database. */
export async function noteMoment(db) {
  const { documents, values } = db;
  if (db.exists)
    db.moments.push({ at: await moment(), documents: new Map(documents), values: new Map(values) });
}

/** Asserts that `count` of the noted moments come back as they were. Resolves to how many there were. */
export async function verifyMoments(server, db, random, count) {
  await backedUp(server, '/_users', ...(db.exists ? [db.path] : []));
  const window = await windowOf(server, db.path);
  const isKept = ({ at }) =>
    window?.earliest <= at &&
    at <= window.latest &&
    !window.gaps?.some(({ from, to }) => from < at && at < to);
  // Only a crash just after a resharding or a deletion, or a full disk, makes a gap.
  const chosen = random.shuffle(db.moments.filter(isKept)).slice(0, count);
  for (const { at, documents, values } of chosen) {
    const path = await restoreCopy(destinationOf(server), server, db.path, at);
    const copy = new DatabaseModel(path.slice(1), db.partitioned);
    copy.create(0);
    Object.assign(copy, { documents, values, changed: new Set(documents.keys()) });
    await verify(server, copy, random);
    await server.delete(path);
  }
  const { stdout } = await succeeds(verifying(destinationOf(server)));
  assert.match(stdout, /found 0 problems/);
  return chosen.length;
}

/** Takes the partition's new leaves into the model, once they are found to have the content of `then`. */
async function adopt(client, db, key, then) {
  const leaves = Object.values(await leavesOf(client, db.path));
  for (const id of new Set([...db.ids(key), ...then.ids(key)])) {
    const [wanted] = then.liveLeavesOf(id);
    const known = db.leavesOf(id).map(({ hashes }) => hashes[0]);
    for (const { _id, _revisions, _deleted } of leaves) {
      if (_id !== id || known.includes(_revisions.ids[0])) continue;
      const { body, attachments } = _deleted ? { body: {}, attachments: {} } : wanted;
      db.addLeaf(id, { hashes: _revisions.ids, deleted: _deleted === true, body, attachments });
    }
    const contentOf = (leaf) => leaf && [leaf.body, leaf.attachments];
    assert.deepEqual(contentOf(db.liveLeavesOf(id)[0]), contentOf(wanted), id);
  }
}

/** As in `document-changes.js`. A restore that is cut short is run again. */
function restorePartition({ db, random }) {
  const key = random.pick(PARTITIONS);
  const { at, documents } = db.moments.at(-1) ?? {};
  const then = Object.assign(new DatabaseModel(), { documents });
  if (!db.partitioned || !at || then.ids(key).length === 0) return undefined;
  async function send(server) {
    await poll(async () => (await windowOf(server, '/_users'))?.latest >= at);
    const options = { db: db.path, at, partition: key };
    const run = new Run(restoring(destinationOf(server), server, options));
    // The command would wait for the server to come back.
    server.run.exited.then(() => run.child.kill());
    const { code, output } = await run.exited;
    // This fails as a lost connection does, if that was the reason.
    await server.get(db.path);
    if (/outside the backup's window|no whole state|has no database/.test(output)) return;
    assert.equal(code, 0, output);
    await adopt(server, db, key, then);
  }
  return { send, settle: send };
}

export const RESTORES = { restorePartition };
