// Bridges report their strain every hour. Old readings expire, an aggregation gives each day's peak, and one bridge is
// restored after a mistake.
//
//   SECTIONAL_BIN=build/sectional node examples/sensor-pipeline.js
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { clientOf, startServer } from './throwaway-server.js';

const HOUR = 3_600_000;
const DAY = 24 * HOUR;

const backups = await mkdtemp(join(tmpdir(), 'sensor-backups-'));
const server = await startServer(
  `--set=backup.destination=${backups}`,
  '--set=backup.interval_s=1',
);
const api = clientOf(server.url);

/** @param {() => Promise<boolean>} isDone */
async function waitUntil(isDone) {
  while (!(await isDone())) await sleep(100);
}

/** @param {string} [bridge] */
const countOf = async (bridge) =>
  (await api('GET', bridge ? `/readings/_partition/${bridge}` : '/readings')).doc_count;

/**
 * One day's readings. The time in the id keeps a bridge's readings in order, so a range of ids is a range of time.
 * @param {string} bridge
 * @param {number} daysAgo
 */
function dayOfReadings(bridge, daysAgo) {
  const midnight = (Math.floor(Date.now() / DAY) - daysAgo) * DAY;
  return Array.from({ length: 24 }, (_, hour) => {
    const ts = new Date(midnight + hour * HOUR).toISOString();
    return { _id: `${bridge}:${ts}`, ts, strain: 10 * daysAgo + hour };
  });
}

await api('PUT', '/readings?partitioned=true');
for (const bridge of ['north', 'south']) {
  const docs = [1, 2, 40].flatMap((daysAgo) => dayOfReadings(bridge, daysAgo));
  await api('POST', '/readings/_bulk_docs', { docs });
}
console.log(`Readings stored: ${await countOf()}`);

// Keep 30 days. A dry run first tells what that would delete.
const expiry = { rules: [{ field: 'ts', after_seconds: (30 * DAY) / 1000 }] };
const { due_later: kept } = await api('PUT', '/readings/_expiry?dry_run=true', expiry);
await api('PUT', '/readings/_expiry', expiry);
await waitUntil(async () => (await countOf()) === kept);
console.log(`Readings after expiry: ${await countOf()}`);

// This reads one shard, however many bridges there are.
/** @type {{rows: {value: {peak: number}}[]}} */
const { rows } = await api('POST', '/readings/_partition/north/_aggregate', {
  group_by: [{ field: 'ts', bucket: 'day' }],
  compute: { peak: { $max: 'strain' } },
});
console.log(`Daily peaks of north: ${rows.map(({ value }) => value.peak).join(', ')}`);

// The backup reaches the present once a second.
await sleep(5);
const beforeMistake = new Date().toISOString();
await waitUntil(
  async () => (await api('GET', '/_backups')).databases.readings?.latest >= beforeMistake,
);

await api('DELETE', '/readings/_partition/north');
await api('PUT', '/readings/south:inspection', { note: 'Written after the mistake' });
console.log(`After the mistake: north ${await countOf('north')}, south ${await countOf('south')}`);
await api('POST', '/_backups/_restore', { db: 'readings', partition: 'north', at: beforeMistake });
console.log(`After the restore: north ${await countOf('north')}, south ${await countOf('south')}`);

await server.stop();
await rm(backups, { recursive: true });
