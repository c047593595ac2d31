// How latency changes with more documents, shards and databases.
import { loadDatabase, median, timed } from '../bench.js';
import { querying, startQuerying } from '../measure.js';
import * as queries from '../queries.js';
import { figure } from '../report.js';

/**
 * @typedef {import('../bench.js').Bench} Bench
 * @typedef {import('../bench.js').Figure} Figure
 * @typedef {import('../database.js').Database} Database
 * @typedef {Record<string, import('../queries.js').Query>} Queries
 */

/** @type {Queries} */
const IN_PARTITION = {
  'Partition `_all_docs`': queries.partitionAllDocs,
  'Partition view': queries.partitionView,
  'Partition `_find`': queries.partitionFind,
};
/** @type {Queries} */
const GLOBAL = {
  'Global `_all_docs` from a random key': queries.globalAllDocs,
  'Global reduce': queries.globalReduce,
};

/**
 * Each query's median latency on one database over that on another. The two take turns of a
 * second on one server, so that a change in the machine's speed meets both.
 * @param {Bench} bench
 * @param {[Database, Database]} databases
 * @param {Queries} chosen
 * @param {string} difference
 * @param {number} goal
 */
async function compare(bench, databases, chosen, difference, goal) {
  /** @type {Figure[]} */
  const figures = [];
  for (const [title, query] of Object.entries(chosen)) {
    const runs = [];
    for (const [n, database] of databases.entries())
      runs.push(await startQuerying(database, query, bench.options(`requests-${n}`)));
    for (const run of runs) await run.time(Math.ceil(bench.seconds / 2));
    const ratios = [];
    while (ratios.length < bench.seconds) {
      const { p50 } = await runs[0].time(1);
      ratios.push((await runs[1].time(1)).p50 / p50);
    }
    for (const run of runs) await run.check();
    figures.push([`${title}, latency at ${difference}`, median(ratios), `at most ${goal}`]);
  }
  return figures;
}

/** @type {import('../bench.js').Study['measure']} */
const measureDocuments = (bench) =>
  bench.withServer(async (target) => {
    const sizes = [bench.size, bench.size * 10];
    /** @type {[Database, Database]} */
    const databases = [await loadDatabase(target, sizes[0]), await loadDatabase(target, sizes[1])];
    const difference = `${figure(sizes[1])} documents against ${figure(sizes[0])}`;
    return [
      ...(await compare(bench, databases, IN_PARTITION, difference, 1.3)),
      ...(await compare(bench, databases, GLOBAL, difference, 2)),
      ['Peak memory meanwhile, MB', target.residentMb('VmHWM'), 'the budget and 300'],
    ];
  });

/** @type {import('../bench.js').Study['measure']} */
const measureShards = (bench) =>
  bench.withServer(async (target) => {
    const load = (/** @type {number} */ shards) => loadDatabase(target, bench.size, shards);
    const figures = await compare(
      bench,
      [await load(8), await load(997)],
      IN_PARTITION,
      '997 shards against 8',
      1.3,
    );
    const { rate } = await querying(queries.globalView)(await load(64), bench.options());
    const peer = bench.peerRates.get('view');
    const goal = peer === undefined ? undefined : `over ${figure(peer)}, CouchDB's partition view`;
    return [...figures, ['Global view at 64 shards, a second', rate, goal]];
  });

/** @type {import('../bench.js').Study['measure']} */
const measureCreation = (bench) =>
  bench.withServer(async (target) => {
    const idle = target.residentMb('VmRSS');
    let count = 0;
    const create = (shards = 8) =>
      target.send({ method: 'PUT', path: `/d${count++}?partitioned=true&q=${shards}` });
    const typical = async (shards = 8) => {
      const times = [];
      while (times.length < 21) times.push(await timed(() => create(shards)));
      return median(times);
    };
    // The client's own first requests are slow.
    for (let n = 0; n < 200; n++) await target.send({ method: 'GET', path: '/_session' });
    const first = await typical();
    const wide = await typical(997);
    const many = bench.size / 10;
    while (count < many) await create();
    return [
      ['Memory of an idle server, MB', idle, 'under 50'],
      ['Creating one of the first databases, with 8 shards, ms', first],
      ['Creating one with 997 shards, against that', wide / first, 'at most 5'],
      [`Creating the ${figure(many)}th, against that`, (await typical()) / first, 'at most 5'],
    ];
  });

/** @type {import('../bench.js').Study[]} */
export const GROWTH = [
  { name: 'growth', measure: measureDocuments },
  { name: 'shards', measure: measureShards },
  { name: 'create', quick: true, measure: measureCreation },
];
