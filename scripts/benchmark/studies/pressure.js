// The server short of cores, of memory, and of time to compact.
import assert from 'node:assert/strict';
import { loadDatabase, median, timed } from '../bench.js';
import { BATCH_SIZE } from '../database.js';
import { prepareQueries, prepareWrites, querying, timeLoad } from '../measure.js';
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

/** @type {import('../bench.js').Study['measure']} */
function measureBeyondCache(bench) {
  const budget = bench.size * 640;
  return bench.withServer(
    async (target) => {
      const database = await loadDatabase(target, bench.size * 10);
      const { sizes } = await database.send('GET', '');
      assert.ok(sizes.active >= 5 * budget);
      /** @type {Figure[]} */
      const figures = [
        [
          `Documents' bytes against a memory budget of ${figure(budget / 1e6)} MB`,
          sizes.active / budget,
        ],
      ];
      for (const [title, query] of Object.entries({
        'Reads of a document': queries.readDocument,
        'Partition `_all_docs`': queries.partitionAllDocs,
        'Partition `_find`': queries.partitionFind,
      })) {
        figures.push([
          `${title} there, a second`,
          (await querying(query)(database, bench.options())).rate,
        ]);
      }
      return [
        ...figures,
        [
          'Peak memory there, MB',
          target.residentMb('VmHWM'),
          `at most ${figure(budget / 1e6 + 300)}`,
        ],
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
    const minutes = figure((SUSTAINED_PERIODS * bench.seconds) / 60);
    return [
      [`Documents written in bulk for ${minutes} minutes`, written],
      ['A second, over the first tenth of that', median(rates.slice(0, SUSTAINED_PERIODS / 10))],
      ['A second, over the last tenth', median(rates.slice(-SUSTAINED_PERIODS / 10))],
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
