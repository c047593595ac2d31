import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import PouchDB from 'pouchdb';
import memoryAdapter from 'pouchdb-adapter-memory';
import { idsOf } from './data.js';
import { until } from './replication.js';

PouchDB.plugin(memoryAdapter);

/** An empty PouchDB in memory. */
export const newDevice = () => new PouchDB(randomUUID(), { adapter: 'memory' });

/** Unix seconds that have passed, and that will not while the tests run. */
export const PAST = 1_500_000_000;
export const FUTURE = 4_000_000_000;

export const liveIds = async (client, scope) => idsOf(await client.get(`${scope}/_all_docs`));

export const untilLive = (client, scope, ids) =>
  until(async () => assert.deepEqual(await liveIds(client, scope), ids));

export const untilTombstones = (client, scope, count) =>
  until(async () => assert.equal((await client.get(scope)).doc_del_count, count));

export async function deleteDocuments(client, db, ids) {
  const { rows } = await client.post(`${db}/_all_docs`, { keys: ids });
  await client.save(
    db,
    rows.map(({ id, value }) => ({ _id: id, _rev: value.rev, _deleted: true })),
  );
}

export const taskOf = async (client, job) =>
  (await client.get('/_active_tasks')).find((task) => task.job === job);

/** Deletes a partition, waits for its job if it has one, and resolves to the answer. */
export async function deletePartition(client, db, key, query) {
  const answer = await client.delete(`${db}/_partition/${key}`, query);
  if (answer.job)
    await until(async () => assert.equal(await taskOf(client, answer.job), undefined));
  return answer;
}

/** Asserts that a device has the database's winners and live conflicts, after they have synced. */
export async function assertAgrees(device, client, scope) {
  const shown = ({ rows }) => rows.map(({ doc }) => [doc._id, doc._rev, doc._conflicts]);
  const options = { include_docs: true, conflicts: true };
  assert.deepEqual(
    shown(await device.allDocs(options)),
    shown(await client.get(`${scope}/_all_docs`, options)),
  );
}

/** The files under a folder that have this text. A file that vanishes meanwhile has none. */
export function filesWith(folder, text) {
  return readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    try {
      if (statSync(path).isDirectory()) return filesWith(path, text);
      return name !== 'BALLAST' && readFileSync(path).includes(text) ? [path] : [];
    } catch (error) {
      if (error.code === 'ENOENT') return [];
      throw error;
    }
  });
}
