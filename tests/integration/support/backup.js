import assert from 'node:assert/strict';
import { readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { uniqueName } from './client.js';
import { succeeds } from './command.js';
import { leavesOf, until } from './replication.js';
import { temporaryFolder } from './server.js';

/** The options of a server that backs up to `destination` every second. */
export const backingUpTo = (destination, settings = {}) => ({
  settings: { 'backup/destination': destination, 'backup/interval_s': 1, ...settings },
});

/** A folder that does not exist yet. */
export const newDestination = () => join(temporaryFolder(), 'backup');

/** A time after every write that has been acknowledged, and before every one that is yet to be sent. */
export async function moment() {
  await sleep(3);
  const time = new Date().toISOString();
  await sleep(3);
  return time;
}

export const windowOf = async (client, db) =>
  (await client.get('/_backups')).databases[db.slice(1)];

/** Waits until the backup has the databases as they are now, and resolves to that moment. */
export async function backedUp(client, ...databases) {
  const time = await moment();
  await until(async () => {
    const status = await client.get('/_backups');
    for (const db of databases) {
      const latest = status.databases[db.slice(1)]?.latest;
      assert.ok(Date.parse(latest) >= Date.parse(time), JSON.stringify(status));
    }
  });
  return time;
}

export const backupError = (client, pattern) =>
  until(async () => assert.match((await client.get('/_backups')).error ?? '', pattern));

export const backupWorks = (client) =>
  until(async () => assert.equal((await client.get('/_backups')).error, null));

/** The arguments of `sectional restore`. `from` is a folder, or all the arguments that name the backup. */
export function restoring(from, server, { db, source, ...options }) {
  const flags = Object.entries({ db: db?.slice(1), source: source?.slice(1), ...options })
    .filter(([, value]) => value !== undefined)
    .flatMap(([name, value]) => (value === true ? [`--${name}`] : [`--${name}`, String(value)]));
  return ['restore', '--from', ...[from].flat(), '--url', server.adminUrl, ...flags];
}

/** Restores `source` as a new database, and resolves to its path. */
export async function restoreCopy(from, server, source, at) {
  const db = `/${uniqueName('restored')}`;
  await succeeds(restoring(from, server, { db, source, at }));
  return db;
}

/** Notes what a database holds. The result asserts that the backup gives just that for this moment. */
export async function remember(client, db) {
  const leaves = await leavesOf(client, db);
  const at = await moment();
  const assertRestored = async (from, server) =>
    assert.deepEqual(await leavesOf(server, await restoreCopy(from, server, db, at)), leaves);
  return { at, leaves, assertRestored };
}

export const verifying = (from) => ['backup', 'verify', '--from', ...[from].flat()];

/** The paths of the files under a folder that match. */
export const filesIn = (folder, pattern = /./) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath ?? entry.path, entry.name))
    .filter((path) => pattern.test(path))
    .sort();

/** Takes a folder away, as with its disk. The result brings it back. */
export function takeAway(folder) {
  renameSync(folder, `${folder}.away`);
  return () => renameSync(`${folder}.away`, folder);
}

/** The same, but resolves once the client's server has found the folder gone. */
export async function takeAwayFrom(client, folder) {
  const bringBack = takeAway(folder);
  await backupError(client, /no longer there/);
  return bringBack;
}
