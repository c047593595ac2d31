import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { Bench, loadDatabase } from './bench.js';
import { ratioChart } from './chart.js';
import { conditions, figure, figureTable, workloadTable } from './report.js';
import { AGGREGATION } from './studies/aggregation.js';
import { BACKUP } from './studies/backup.js';
import { CLUSTER } from './studies/cluster.js';
import { FOOTPRINTS } from './studies/footprint.js';
import { GROWTH } from './studies/growth.js';
import { LIFECYCLE } from './studies/lifecycle.js';
import { PARTITIONS } from './studies/partitions.js';
import { PRESSURE } from './studies/pressure.js';
import { QUESTIONS } from './studies/questions.js';
import { RIVALS } from './studies/rivals.js';
import { SCALING } from './studies/scaling.js';
import { TENANTS } from './studies/tenants.js';
import { UPDATES } from './studies/updates.js';
import { YCSB } from './studies/ycsb.js';
import { Target } from './target.js';
import { WORKLOADS } from './workloads.js';

/**
 * @typedef {ReturnType<typeof parseOptions>} Choices
 * @typedef {import('./database.js').Database} Database
 * @typedef {import('./measure.js').Result} Result
 */

const STUDIES = [
  ...RIVALS,
  ...YCSB,
  ...GROWTH,
  ...PRESSURE,
  ...SCALING,
  ...PARTITIONS,
  ...FOOTPRINTS,
  ...UPDATES,
  ...QUESTIONS,
  ...AGGREGATION,
  ...TENANTS,
  ...LIFECYCLE,
  ...BACKUP,
  ...CLUSTER,
];
const namesOf = (/** @type {{name: string}[]} */ items) => items.map(({ name }) => name);
const NAMES = [...namesOf(WORKLOADS), 'disk', ...namesOf(STUDIES)];
const QUICK_NAMES = namesOf([...WORKLOADS, ...STUDIES.filter(({ quick }) => quick)]);
const USAGE = `usage: scripts/bench [--quick] [--peer URL] [--only NAME,NAME] [--seconds N] [--chart FILE.svg]

  --quick      about a minute: a tenth of the data, 2 seconds a workload, and no long studies
  --peer URL   a CouchDB, with its admin's login, to measure in the same run
  --only       any of ${NAMES.join(', ')}; or workloads, for the first ${WORKLOADS.length}
  --seconds N  the length of each workload, 10 by default
  --chart      where to draw the ratios`;

function parseOptions() {
  const { values } = parseArgs({
    options: {
      help: { type: 'boolean' },
      quick: { type: 'boolean' },
      peer: { type: 'string' },
      only: { type: 'string' },
      seconds: { type: 'string' },
      chart: { type: 'string' },
    },
  });
  const named = values.only
    ?.split(',')
    .flatMap((name) => (name === 'workloads' ? namesOf(WORKLOADS) : name));
  const names = named ?? (values.quick ? QUICK_NAMES : NAMES);
  const unknown = names.find((name) => !NAMES.includes(name));
  if (unknown !== undefined) throw new Error(`There is no workload "${unknown}".`);
  const seconds = Number(values.seconds ?? (values.quick ? 2 : 10));
  if (!Number.isInteger(seconds) || seconds < 1)
    throw new Error('--seconds takes a whole number above 0.');
  if (values.chart !== undefined && values.peer === undefined)
    throw new Error('--chart needs --peer.');
  return {
    help: values.help,
    peer: values.peer === undefined ? undefined : new Target('CouchDB', values.peer),
    chart: values.chart,
    size: values.quick ? 10_000 : 100_000,
    seconds,
    workloads: WORKLOADS.filter(({ name }) => names.includes(name)),
    disk: names.includes('disk'),
    studies: STUDIES.filter(({ name }) => names.includes(name)),
  };
}

/**
 * Loads a database on each server, measures the workloads, and removes them. The servers take each
 * workload one right after the other, so that a drift in the machine's speed meets both.
 * @param {{target: Target, options: import('./measure.js').Options, bytesOnDisk?: () => number}[]} servers
 * @param {Choices} choices
 */
async function measureWorkloads(servers, { size, workloads, disk }) {
  /** @type {(typeof servers[0] & {database: Database, results: Result[], bytes: number})[]} */
  const sides = [];
  const measureEach = async (/** @type {typeof workloads} */ chosen) => {
    for (const { title, measure } of chosen) {
      for (const { target, options, database, results } of sides) {
        await Promise.all(sides.map((side) => side.target.settle()));
        const result = await measure(database, options);
        console.error(`${target.name}: ${title}: ${figure(result.rate)} a second`);
        results.push(result);
      }
    }
  };
  try {
    for (const server of servers) {
      const database = await loadDatabase(server.target, size);
      sides.push({ ...server, database, results: [], bytes: NaN });
    }
    await measureEach(workloads.filter(({ writes }) => !writes));
    for (const side of disk ? sides : []) {
      const reported = await side.database.compact();
      side.bytes = side.bytesOnDisk?.() ?? reported;
    }
    await measureEach(workloads.filter(({ writes }) => writes));
    return sides;
  } finally {
    for (const { database } of sides) {
      await database
        .send('DELETE', '')
        .catch((error) => console.error(`Not removed: ${error.message}`));
    }
  }
}

/**
 * @param {Bench} bench
 * @param {Choices} choices
 */
async function compareWithPeer(bench, choices) {
  const { peer, workloads, disk, chart } = choices;
  const [ours, peers] = await bench.withServer((target, bytesOnDisk) => {
    const own = { target, options: { ...bench.options(), floor: bench.floor }, bytesOnDisk };
    const others = peer ? [{ target: peer, options: bench.options() }] : [];
    return measureWorkloads([own, ...others], choices);
  });
  if (workloads.length > 0)
    console.log(`\n${workloadTable(workloads, ours.results, peers?.results)}`);
  /** @type {import('./bench.js').Figure[]} */
  const figures = [['Disk after compaction, with three indexes, MB', ours.bytes / 1e6]];
  if (peers) {
    figures.push(["The same against CouchDB's", ours.bytes / peers.bytes, 'at most 0.5']);
    workloads.forEach(({ name }, n) => bench.peerRates.set(name, peers.results[n].rate));
    const rows = workloads.map((row, n) => ({
      ...row,
      ratio: ours.results[n].rate / peers.results[n].rate,
    }));
    if (chart !== undefined) writeFileSync(chart, ratioChart(rows));
  }
  if (disk) console.log(`\n${figureTable(figures)}`);
}

/** @param {Choices} choices */
async function run(choices) {
  const { peer, size, seconds, workloads, disk, studies } = choices;
  // A wrong URL or login should fail now, not after Sectional's data is loaded.
  await peer?.send({ method: 'GET', path: '/_active_tasks' });
  const bench = new Bench(size, seconds, peer);
  console.log(conditions(size, seconds));
  if (workloads.length > 0 || disk) await compareWithPeer(bench, choices);
  for (const { name, measure } of studies) {
    console.error(`Sectional: ${name}`);
    const result = await measure(bench);
    console.log(`\n${typeof result === 'string' ? result : figureTable(result)}`);
  }
}

for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

let choices;
try {
  choices = parseOptions();
} catch (error) {
  console.error(`${error instanceof Error ? error.message : error}\n\n${USAGE}`);
  process.exit(2);
}
if (choices.help) console.log(USAGE);
else await run(choices);
