// What expiry and tombstones cost.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadDatabase, median, timed } from '../bench.js';
import { BATCH_SIZE } from '../database.js';
import { prepareWrites, timeLoad, writing } from '../measure.js';
import { partitionKey, reading, READINGS_A_PARTITION } from '../readings.js';
import { figure } from '../report.js';
import { runWrk, writeRequests } from '../wrk.js';

/**
 * @typedef {import('../bench.js').Figure} Figure
 * @typedef {import('../database.js').Database} Database
 */

const LIVE = 20;
const CENTURY_S = 3e9;
const BACKLOG_TURNS = 5;
const STEADY_RATE = 2000;
/** How long a document lives in the steady study, and then its tombstone. */
const STEADY_TTL_S = 60;
const STEADY_PARTITIONS = 100;

/**
 * Writes in bulk, and then has a new rule delete everything. Resolves to the rate of that against the rate of the writes:
 * from the first deletion, which waits for the rule's index, and from the rule's `PUT`.
 * @param {import('../bench.js').Bench} bench
 */
const drainBacklog = (bench) =>
  bench.withServer(async (target) => {
    const database = await loadDatabase(target, bench.size);
    const { rate } = await writing(BATCH_SIZE)(database, bench.options());
    const count = await database.documentCount();
    let left = count;
    const indexing = await timed(async () => {
      await database.send('PUT', '/_expiry', { rules: [{ field: 'ts' }] });
      while ((left = await database.documentCount()) === count) await sleep(20);
    });
    const deleting = await timed(async () => {
      while ((await database.documentCount()) > 0) await sleep(20);
    });
    return [(left * 1000) / deleting / rate, (count * 1000) / (indexing + deleting) / rate];
  });

/** @type {import('../bench.js').Study['measure']} */
async function measureBacklog(bench) {
  const turns = [];
  while (turns.length < BACKLOG_TURNS) turns.push(await drainBacklog(bench));
  console.error(`Sectional: each turn: ${turns.map(([ratio]) => figure(ratio)).join(' ')}`);
  return [
    [
      'Expiry of a backlog, against the bulk write rate',
      median(turns.map(([deleting]) => deleting)),
      'at least 1',
    ],
    ["The same with the building of the rule's index", median(turns.map(([, whole]) => whole))],
  ];
}

/** @type {import('../bench.js').Study['measure']} */
const measureExpiry = (bench) =>
  bench.withServer(async (target) => {
    const database = await loadDatabase(target, bench.size);
    const { rate } = await writing(BATCH_SIZE)(database, bench.options());
    const idleCpu = async () => {
      await target.settle();
      const before = target.cpuSeconds();
      await sleep(bench.seconds * 1000);
      return ((target.cpuSeconds() - before) * 1000) / bench.seconds;
    };
    const withoutRule = await idleCpu();
    await database.send('PUT', '/_expiry', { rules: [{ field: 'ts', after_seconds: CENTURY_S }] });
    const withRule = await idleCpu();

    await database.send('PUT', '/_expiry', { rules: [{ field: 'ts' }] });
    while ((await database.documentCount()) > 0) await sleep(50);

    const { load } = prepareWrites(database, BATCH_SIZE, bench.options());
    await target.settle();
    const { operations } = await timeLoad(target, load, BATCH_SIZE);
    const left = await database.documentCount();

    const pair = [await loadDatabase(target, bench.size), await loadDatabase(target, bench.size)];
    await pair[1].send('PUT', '/_expiry', { rules: [{ field: 'ts', after_seconds: CENTURY_S }] });
    const ratios = [];
    while (ratios.length < 3) {
      const costs = [];
      for (const one of pair) {
        const turn = prepareWrites(one, BATCH_SIZE, { ...bench.options(), seconds: 2 }).load;
        await target.settle();
        costs.push((await timeLoad(target, turn, BATCH_SIZE)).cpu);
      }
      ratios.push(costs[1] / costs[0]);
    }
    return [
      [
        `Expired while ${figure(operations)} due documents are written in bulk, % of them`,
        100 - (100 * left) / operations,
        'about 100',
      ],
      ['The rate of those writes, against that without expiry', operations / bench.seconds / rate],
      ['CPU of the idle server without a rule, ms a second', withoutRule],
      ['The same with a rule under which nothing is due', withRule, 'the same'],
      ['CPU of a bulk write under such a rule, against none', median(ratios)],
    ];
  });

/** The first page of a partition, in each way. @param {string} key */
const firstPages = (key) => ({
  '`_all_docs`': { method: 'GET', path: `/_partition/${key}/_all_docs?limit=${LIVE}` },
  view: {
    method: 'GET',
    path: `/_partition/${key}/_design/partitioned/_view/readings?reduce=false&limit=${LIVE}`,
  },
  '`_find`': {
    method: 'POST',
    path: `/_partition/${key}/_find`,
    body: { selector: { type: 'reading' }, fields: ['_id'], limit: LIVE },
  },
});

/**
 * The median latency of a request over one second, in microseconds.
 * @param {import('../bench.js').Bench} bench
 * @param {Database} database
 * @param {import('../target.js').Request} request
 */
async function latencyOf(bench, { target, path }, request) {
  const file = bench.options().requestFile;
  writeRequests(file, target, [{ ...request, path: path + request.path }]);
  return (await runWrk(target, { file, connections: 1, seconds: 1, expect: ['id":', LIVE] })).p50;
}

/** @type {import('../bench.js').Study['measure']} */
const measureTombstones = (bench) =>
  bench.withServer(async (target) => {
    const deleted = 2 * bench.size;
    const database = await loadDatabase(target, 10 * READINGS_A_PARTITION);
    await database.build('partitioned');
    const save = (/** @type {unknown[]} */ docs) => database.send('POST', '/_bulk_docs', { docs });
    const docOf = (/** @type {string} */ key, /** @type {number} */ n) => ({
      ...reading(n),
      _id: `${key}:${String(n).padStart(7, '0')}`,
    });
    // The live documents lie evenly among the others.
    const stride = deleted / LIVE + 1;
    /** @type {{id: string, rev: string}[]} */
    const written = [];
    while (written.length < stride * LIVE) {
      const length = Math.min(BATCH_SIZE, stride * LIVE - written.length);
      written.push(
        ...(await save(Array.from({ length }, (_, n) => docOf('old', written.length + n)))),
      );
    }
    await save(Array.from({ length: LIVE }, (_, n) => docOf('new', n * stride)));
    await database.send('GET', firstPages('old').view.path);
    const doomed = written.filter((_, n) => n % stride !== stride - 1);
    while (doomed.length > 0) {
      await save(
        doomed.splice(0, BATCH_SIZE).map(({ id, rev }) => ({ _id: id, _rev: rev, _deleted: true })),
      );
    }
    assert.equal((await database.send('GET', '/_partition/old')).doc_del_count, deleted);

    /** @type {Figure[]} */
    const figures = [];
    for (const [title, request] of Object.entries(firstPages('old'))) {
      const other = firstPages('new')[/** @type {'view'} */ (title)];
      const ratios = [];
      while (ratios.length < Math.max(3, bench.seconds / 2))
        ratios.push(
          (await latencyOf(bench, database, request)) / (await latencyOf(bench, database, other)),
        );
      figures.push([
        `Partition ${title} of ${LIVE} documents among ${figure(deleted)} deleted, against none`,
        median(ratios),
        'at most 2',
      ]);
    }
    return figures;
  });

/**
 * Writes steadily for three times `--seconds` minutes, and compares the last third with the middle one. Latency is taken
 * against that of a database which does not change, so that a change in the machine's speed cancels out.
 * @type {import('../bench.js').Study['measure']}
 */
const measureSteady = (bench) =>
  bench.withServer(async (target, bytesOnDisk) => {
    const size = STEADY_PARTITIONS * READINGS_A_PARTITION;
    const [busy, still] = [await loadDatabase(target, size), await loadDatabase(target, size)];
    for (const database of [busy, still]) await database.build('partitioned');
    await busy.send('PUT', '/_expiry', { rules: [{ field: 'ts', after_seconds: STEADY_TTL_S }] });
    await busy.send('PUT', '/_auto_purge', { deleted_document_ttl: STEADY_TTL_S });
    const third = bench.seconds * 60_000;
    const started = Date.now();
    const elapsed = () => Date.now() - started;

    let written = 0;
    const write = async () => {
      for (; elapsed() < 3 * third; written += BATCH_SIZE) {
        await sleep(Math.max(0, (written * 1000) / STEADY_RATE - elapsed()));
        const ts = new Date().toISOString();
        const docs = Array.from({ length: BATCH_SIZE }, (_, n) => {
          const doc = reading(((written + n) * READINGS_A_PARTITION + (n % 97)) % (size - 1));
          return { ...doc, _id: `${doc.bridge}:${ts}-${n}`, ts };
        });
        await busy.send('POST', '/_bulk_docs', { docs });
      }
    };
    /** @type {Map<string, number[][]>} */
    const samples = new Map();
    const note = (/** @type {string} */ title, /** @type {number} */ value) => {
      const thirds = samples.get(title) ?? [[], [], [], []];
      samples.set(title, thirds);
      thirds[Math.floor(elapsed() / third)]?.push(value);
    };
    const watch = async () => {
      for (let round = 0; elapsed() < 3 * third - 20_000; round++) {
        await sleep(10_000);
        note('Disk, MB', bytesOnDisk() / 1e6);
        note('Memory, MB', target.residentMb('VmRSS'));
        for (const [title, request] of Object.entries(firstPages(partitionKey(round % 10)))) {
          note(
            `Partition ${title}, latency against a still database`,
            (await latencyOf(bench, busy, request)) / (await latencyOf(bench, still, request)),
          );
        }
        console.error(
          [...samples.values()].map((all) => figure(all.flat().at(-1) ?? NaN)).join(' '),
        );
      }
    };
    await Promise.all([write(), watch()]);
    const { doc_count, doc_del_count } = await busy.send('GET', '');
    const mean = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b) / values.length;
    return [
      [`Documents written in ${3 * bench.seconds} minutes`, written],
      ['Documents and tombstones at the end', doc_count + doc_del_count],
      ...[...samples].flatMap(([title, [, middle, last]]) => {
        const typical = title.endsWith('MB') ? mean : median;
        return /** @type {Figure[]} */ ([
          [`${title}, in the middle third`, typical(middle)],
          ['In the last third, against that', typical(last) / typical(middle), 'about 1'],
        ]);
      }),
    ];
  });

/** @type {import('../bench.js').Study[]} */
export const LIFECYCLE = [
  { name: 'expiry', measure: measureExpiry },
  { name: 'backlog', measure: measureBacklog },
  { name: 'tombstones', measure: measureTombstones },
  { name: 'steady', measure: measureSteady },
];
