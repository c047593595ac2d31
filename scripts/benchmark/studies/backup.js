// What the continuous backup costs writers, and how fast it restores.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { bytesIn, loadDatabase, median, timed } from '../bench.js';
import { BATCH_SIZE } from '../database.js';
import { prepareWrites, timeLoad } from '../measure.js';
import { partitionKey } from '../readings.js';
import { figure } from '../report.js';

/**
 * @typedef {import('../bench.js').Bench} Bench
 * @typedef {import('../database.js').Database} Database
 */

const TURNS = 5;

/** With the default interval, a turn of a few seconds could miss the backup's work. @param {string} folder */
const backingUpTo = (folder) => [`backup.destination=${folder}`, 'backup.interval_s=1'];

/** @param {Database} database */
async function untilBackedUp({ target, path }) {
  const now = new Date().toISOString();
  const latest = async () =>
    (await target.send({ method: 'GET', path: '/_backups' })).databases[path.slice(1)]?.latest;
  while (!((await latest()) > now)) await sleep(200);
  await target.settle();
}

/**
 * @param {Bench} bench
 * @param {Database} database
 * @param {number} batchSize
 */
async function writeRate(bench, database, batchSize) {
  const { load } = prepareWrites(database, batchSize, bench.options());
  const seconds = Math.ceil(bench.seconds / 2);
  const { rate } = await timeLoad(database.target, { ...load, seconds }, batchSize);
  await database.target.settle();
  return rate;
}

/**
 * The rate of writes with a backup over that without. Two servers take turns.
 * @param {Bench} bench
 * @param {number} batchSize
 */
const shareWithBackup = (bench, batchSize) =>
  bench.withServer((plain) =>
    bench.withFolder((folder) =>
      bench.withServer(async (target) => {
        const without = await loadDatabase(plain, bench.size);
        const database = await loadDatabase(target, bench.size);
        const ratios = [];
        while (ratios.length < TURNS) {
          await untilBackedUp(database);
          const rate = await writeRate(bench, without, batchSize);
          ratios.push((await writeRate(bench, database, batchSize)) / rate);
        }
        return median(ratios);
      }, backingUpTo(folder)),
    ),
  );

/** @type {import('../bench.js').Study['measure']} */
const measureBackup = async (bench) => [
  ['Writes a second with a backup, against none', await shareWithBackup(bench, 1), 'at least 0.85'],
  ['The same for bulk writes', await shareWithBackup(bench, BATCH_SIZE), 'at least 0.85'],
];

/** @type {import('../bench.js').Study['measure']} */
const measureRestore = (bench) =>
  bench.withFolder((folder) =>
    bench.withServer(async (source) => {
      const database = await loadDatabase(source, bench.size);
      const name = database.path.slice(1);
      await untilBackedUp(database);
      const restore = ['restore', '--from', folder, '--db', name];
      const whole = bytesIn(folder);
      const said = await bench.command(source, [...restore, '--partition', partitionKey(7)]);
      const read = Number(/Read ([\d,]+) bytes/.exec(said)?.[1].replaceAll(',', ''));

      await writeRate(bench, database, BATCH_SIZE);
      await untilBackedUp(database);
      const count = await database.documentCount();
      const ratios = [];
      while (ratios.length < 3) {
        const rate = await bench.withServer(async (target) =>
          writeRate(bench, await loadDatabase(target, bench.size), BATCH_SIZE),
        );
        const ms = await bench.withServer(async (target) => {
          const taken = await timed(() => bench.command(target, restore));
          const { doc_count } = await target.send({ method: 'GET', path: database.path });
          assert.equal(doc_count, count);
          return taken;
        });
        ratios.push((count * 1000) / ms / rate);
      }
      return /** @type {import('../bench.js').Figure[]} */ ([
        [
          `Restore of ${figure(count)} documents, against the bulk write rate`,
          median(ratios),
          'at least 1',
        ],
        [
          `Read to restore one partition of ${figure(database.partitions)}, % of the backup`,
          (100 * read) / whole,
          'under 5',
        ],
      ]);
    }, backingUpTo(folder)),
  );

/** @type {import('../bench.js').Study[]} */
export const BACKUP = [
  { name: 'backup', measure: measureBackup },
  { name: 'restore', measure: measureRestore },
];
