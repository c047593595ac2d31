// A change is `{send, settle}`. `send(client)` makes it and, once it is acknowledged, tells the model.
// If that is cut short, `settle(client)` later asks the server whether it happened, and tells the model.
import assert from 'node:assert/strict';
import { revisionOf } from './model.js';

/** The server had no room for a change. */
export class DiskFull extends Error {}

/** Resolves to the body of a reply that has this status. */
export async function expectStatus(status, replying) {
  const reply = await replying;
  if (reply.status === 507) throw new DiskFull(reply.request);
  assert.equal(reply.status, status, `${reply.request} answered ${reply.status} ${reply.text}`);
  return reply.body;
}

async function storedRevisions(client, db, id) {
  const reply = await client.request('GET', `${db.path}/${id}`, { query: { open_revs: 'all' } });
  return reply.status === 404 ? [] : reply.body.map(({ ok }) => ok._rev);
}

/**
 * Edits of different documents. Each is `{id, parent, deleted, body, attachments}` with the `hash` of
 * a replicated one, or `{id, purged}`. `request(client)` resolves to the new revisions of the others.
 */
export function editing(db, edits, request, { atomic = false } = {}) {
  const apply = ({ id, purged, parent, hash, ...content }, revision) => {
    if (purged) return db.purge(id, purged);
    const hashes = [hash ?? revision.split('-')[1], ...(parent?.hashes ?? [])];
    db.addLeaf(id, { hashes, deleted: false, body: {}, attachments: {}, ...content });
  };
  return {
    async send(client) {
      const revisions = await request(client);
      edits.forEach((edit, i) => apply(edit, revisions?.[i]));
    },
    async settle(client) {
      let happened = 0;
      for (const edit of edits) {
        const stored = await storedRevisions(client, db, edit.id);
        const known = db.leavesOf(edit.id).map(revisionOf);
        const added = stored.find((revision) => !known.includes(revision));
        if (edit.purged ? stored.includes(revisionOf(edit.purged)) : !added) continue;
        apply(edit, added);
        happened++;
      }
      assert.ok(!atomic || happened % edits.length === 0, 'Part of an atomic batch is stored.');
    },
  };
}

/** Makes `GET path` answer `value`, or without one 404. */
export function setting(db, path, value, request) {
  const apply = () => db.values.set(path, value);
  return {
    send: (client) => request(client).then(apply),
    async settle(client) {
      const { status, body } = await client.request('GET', `${db.path}/${path}`);
      if (status === 404 ? value === undefined : JSON.stringify(body) === JSON.stringify(value))
        apply();
    },
  };
}

/** A change that leaves the model as it is. */
export const harmless = (send) => ({ send, settle: async () => {} });
