// The server short of cores, of memory, and of time to compact.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { loadDatabase, median, timed } from '../bench.js';
import { BATCH_SIZE } from '../database.js';
import { prepareQueries, prepareWrites, querying, timeLoad, writing } from '../measure.js';
import * as queries from '../queries.js';
import { figure } from '../report.js';
import { runWrk } from '../wrk.js';

/** @typedef {import('../bench.js').Figure} Figure */

const LONGEST_SECONDS = 3600;
const SUSTAINED_PERIODS = 60;

/** @type {import('../bench.js').Study['measure']} */
const measureInterference = (bench) =>
  bench.withServer(async (target) => {
    const database = await loadDatabase(target, bench.size);
    const { load: reads } = await prepareQueries(database, queries.readDocument, bench.options());
    const { load: bulk } = prepareWrites(
      await loadDatabase(target, bench.size),
      BATCH_SIZE,
      bench.options('writes'),
    );
    await target.settle();
    await runWrk(target, { ...reads, seconds: 1 });
    const idle = await runWrk(target, reads);

    const end = new AbortController();
    const background = Promise.all([
      runWrk(target, { ...bulk, seconds: LONGEST_SECONDS, until: end.signal }),
      (async () => {
        for (; !end.signal.aborted; await database.dropIndexes()) await database.build('global');
      })(),
    ]);
    const busy = await runWrk(target, reads).finally(() => end.abort());
    await background;
    return [
      ['p99 of point reads, ms', idle.p99 / 1000],
      [
        'The same during an index build and a bulk load, against that',
        busy.p99 / idle.p99,
        'under 20',
      ],
    ];
  });

/**
 * Runs `use` while the operating system is told, over and over, to forget a store's files.
 * @template T
 * @param {string} folder
 * @param {() => Promise<T>} use
 */
async function withoutPageCache(folder, use) {
  const forget = ['-exec', 'dd', 'if={}', 'iflag=nocache', 'count=0', 'status=none', ';'];
  let isDone = false;
  const forgetting = (async () => {
    for (; !isDone; await sleep(500))
      await promisify(execFile)('find', [
        folder,
        '-ignore_readdir_race',
        '-name',
        '*.sst',
        ...forget,
      ]);
  })();
  return use().finally(() => ((isDone = true), forgetting));
}

/** @type {import('../bench.js').Study['measure']} */
function measureBeyondCache(bench) {
  const size = bench.size * 100;
  const budget = size * 25;
  return bench.withServer(
    async (target, bytesOnDisk, folder) => {
      const database = await loadDatabase(target, size);
      await target.settle();
      const { sizes } = await database.send('GET', '');
      /** @type {Figure[]} */
      const figures = [
        [
          `Bytes of ${figure(size)} documents, against a memory budget of ${figure(budget / 1e6)} MB`,
          sizes.active / budget,
        ],
        ['Their files, MB', bytesOnDisk() / 1e6],
        [
          'Bytes written to disk to load them, for each of their bytes',
          target.bytesWritten() / sizes.active,
        ],
      ];
      for (const [title, measure] of Object.entries({
        'Reads of a document': querying(queries.readDocument),
        'Partition `_all_docs`': querying(queries.partitionAllDocs),
        Writes: writing(1),
        'Documents written in bulk': writing(BATCH_SIZE),
      })) {
        const run = () => measure(database, bench.options());
        const cached = await run();
        const uncached = await withoutPageCache(folder, run);
        figures.push(
          [`${title}, a second`, cached.rate],
          ['Their p99, ms', cached.p99 / 1000],
          ['A second, without the page cache', uncached.rate],
          ['Their p99, ms', uncached.p99 / 1000],
        );
      }
      return [
        ...figures,
        ['Peak memory, MB', target.residentMb('VmHWM'), `at most ${figure(budget / 1e6 + 300)}`],
      ];
    },
    [`storage.cache_size=${budget}`],
  );
}

/** @type {import('../bench.js').Study['measure']} */
const measureSustained = (bench) =>
  bench.withServer(async (target) => {
    const database = await loadDatabase(target, bench.size);
    const { load } = prepareWrites(database, BATCH_SIZE, bench.options());
    const periods = [];
    while (periods.length < SUSTAINED_PERIODS)
      periods.push(await timeLoad(target, load, BATCH_SIZE));
    console.error(
      `Sectional: documents a second: ${periods.map(({ rate }) => figure(rate)).join(' ')}`,
    );
    const backlog = await timed(() => target.settle());
    const written = periods.reduce((count, { operations }) => count + operations, 0);
    assert.ok((await database.documentCount()) >= bench.size + written);
    const rates = periods.map(({ rate }) => rate);
    const [first, last] = [
      rates.slice(0, SUSTAINED_PERIODS / 10),
      rates.slice(-SUSTAINED_PERIODS / 10),
    ].map(median);
    const { sizes } = await database.send('GET', '');
    const minutes = figure((SUSTAINED_PERIODS * bench.seconds) / 60);
    return [
      [`Documents written in bulk for ${minutes} minutes`, written],
      ['A second, over the first tenth of that', first],
      ['Over the last tenth, against that', last / first, 'at least 0.85'],
      ['Bytes written to disk for each byte of a document', target.bytesWritten() / sizes.active],
      [`A second, in the slowest ${bench.seconds} s`, Math.min(...rates)],
      ['The slowest request, ms', Math.max(...periods.map(({ max }) => max)) / 1000],
      ['Compaction that was left at the end, s', backlog / 1000],
      ['Peak memory under that load, MB', target.residentMb('VmHWM'), 'the budget and 300'],
    ];
  });

/** @type {import('../bench.js').Study[]} */
export const PRESSURE = [
  { name: 'interference', quick: true, measure: measureInterference },
  { name: 'beyond-cache', measure: measureBeyondCache },
  { name: 'sustained', measure: measureSustained },
];
