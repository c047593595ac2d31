import { writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { Bench, loadDatabase } from './bench.js';
import { ratioChart } from './chart.js';
import { conditions, figure, figureTable, workloadTable } from './report.js';
import { FOOTPRINTS } from './studies/footprint.js';
import { GROWTH } from './studies/growth.js';
import { PARTITIONS } from './studies/partitions.js';
import { PRESSURE } from './studies/pressure.js';
import { Target } from './target.js';
import { WORKLOADS } from './workloads.js';

/** @typedef {ReturnType<typeof parseOptions>} Choices */

const STUDIES = [...GROWTH, ...PRESSURE, ...PARTITIONS, ...FOOTPRINTS];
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
 * Loads a database, measures the workloads on it in turn, and removes it.
 * @param {Target} target
 * @param {Choices} choices
 * @param {import('./measure.js').Options} options
 * @param {() => number} [bytesOnDisk] in place of what the server reports
 */
async function measureWorkloads(target, { size, workloads, disk }, options, bytesOnDisk) {
  const database = await loadDatabase(target, size);
  /** @type {import('./measure.js').Result[]} */
  const results = [];
  const measureEach = async (/** @type {typeof workloads} */ chosen) => {
    for (const { title, measure } of chosen) {
      const result = await measure(database, options);
      console.error(`${target.name}: ${title}: ${figure(result.rate)} a second`);
      results.push(result);
    }
  };
  try {
    await measureEach(workloads.filter(({ writes }) => !writes));
    const reported = disk ? await database.compact() : NaN;
    const bytes = bytesOnDisk?.() ?? reported;
    await measureEach(workloads.filter(({ writes }) => writes));
    return { results, bytes };
  } finally {
    await database
      .send('DELETE', '')
      .catch((error) => console.error(`Not removed: ${error.message}`));
  }
}

/**
 * @param {Bench} bench
 * @param {Choices} choices
 */
async function compareWithPeer(bench, choices) {
  const { peer, workloads, disk, chart } = choices;
  const ours = await bench.withServer((target, bytesOnDisk) =>
    measureWorkloads(target, choices, { ...bench.options(), floor: bench.floor }, bytesOnDisk),
  );
  const peers = peer && (await measureWorkloads(peer, choices, bench.options()));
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
  // A wrong URL or login should fail now, not after Sectional's half of the run.
  await peer?.send({ method: 'GET', path: '/_active_tasks' });
  const bench = new Bench(size, seconds);
  console.log(conditions(size, seconds));
  if (workloads.length > 0 || disk) await compareWithPeer(bench, choices);
  for (const { name, measure } of studies) {
    console.error(`Sectional: ${name}`);
    console.log(`\n${figureTable(await measure(bench))}`);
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
