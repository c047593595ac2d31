import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Database } from './database.js';
import { FOOTPRINTS, footprintTable } from './footprint.js';
import { conditions, figure, growthTable, workloadTable } from './report.js';
import { startSectional, Target } from './target.js';
import { GROWTH, WORKLOADS } from './workloads.js';

const NAMES = [...WORKLOADS, GROWTH, ...FOOTPRINTS].map(({ name }) => name);
const USAGE = `usage: scripts/bench [--quick] [--peer URL] [--only NAME,NAME] [--seconds N]

  --quick      a tenth of the data, and 2 seconds a workload in place of 10
  --peer URL   a CouchDB, with its admin's login, to measure in the same run
  --only       any of ${NAMES.join(', ')}
  --seconds N  the length of each workload`;

function parseOptions() {
  const { values } = parseArgs({
    options: {
      help: { type: 'boolean' },
      quick: { type: 'boolean' },
      peer: { type: 'string' },
      only: { type: 'string' },
      seconds: { type: 'string' },
    },
  });
  const names = values.only?.split(',') ?? NAMES;
  const unknown = names.find((name) => !NAMES.includes(name));
  if (unknown !== undefined) throw new Error(`There is no workload "${unknown}".`);
  const seconds = Number(values.seconds ?? (values.quick ? 2 : 10));
  if (!Number.isInteger(seconds) || seconds < 1)
    throw new Error('--seconds takes a whole number above 0.');
  return {
    help: values.help,
    peer: values.peer === undefined ? undefined : new Target('CouchDB', values.peer),
    size: values.quick ? 10_000 : 100_000,
    seconds,
    workloads: WORKLOADS.filter(({ name }) => names.includes(name)),
    growth: names.includes(GROWTH.name),
    footprints: FOOTPRINTS.filter(({ name }) => names.includes(name)),
  };
}

/**
 * Loads a database, measures the workloads on it in turn, and removes it.
 * @param {Target} target
 * @param {number} size
 * @param {{title: string, measure: import('./measure.js').Measurement}[]} workloads
 * @param {import('./measure.js').Options} options
 */
async function measureAll(target, size, workloads, options) {
  const database = new Database(target, size);
  const results = [];
  try {
    console.error(`${target.name}: loading ${figure(size)} documents`);
    await database.load();
    for (const { title, measure } of workloads) {
      const result = await measure(database, options);
      console.error(`${target.name}: ${title}: ${figure(result.rate)} a second`);
      results.push(result);
    }
  } finally {
    await database
      .send('DELETE', '')
      .catch((error) => console.error(`Not removed: ${error.message}`));
  }
  return results;
}

/** @param {ReturnType<typeof parseOptions>} choices */
async function run({ peer, size, seconds, workloads, growth, footprints }) {
  // A wrong URL or login should fail now, not after Sectional's half of the run.
  await peer?.send({ method: 'GET', path: '/_active_tasks' });

  const scratch = mkdtempSync(join(tmpdir(), 'sectional-bench-'));
  const options = { seconds, requestFile: join(scratch, 'requests') };
  process.on('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));

  /**
   * Each database gets a new server, so that none pays for clearing up after another.
   * @param {number} rows
   * @param {Parameters<typeof measureAll>[2]} chosen
   */
  async function measureSectional(rows, chosen) {
    const data = mkdtempSync(join(scratch, 'data-'));
    const server = await startSectional(process.env.SECTIONAL_BIN ?? 'build/sectional', data);
    try {
      return await measureAll(server.target, rows, chosen, options);
    } finally {
      await server.stop();
      rmSync(data, { recursive: true });
    }
  }

  const report = [conditions(size, seconds)];
  if (workloads.length > 0) {
    const ours = await measureSectional(size, workloads);
    const peers = peer && (await measureAll(peer, size, workloads, options));
    report.push(workloadTable(workloads, ours, peers));
  }
  if (growth) {
    const small = await measureSectional(size, GROWTH.workloads);
    const large = await measureSectional(size * GROWTH.factor, GROWTH.workloads);
    report.push(growthTable(size, small, large));
  }
  if (footprints.length > 0) report.push(await footprintTable(footprints, scratch, seconds));
  console.log(report.join('\n\n'));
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
