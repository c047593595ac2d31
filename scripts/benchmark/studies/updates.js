// What changing a document in place costs.
import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadDatabase, median, timed } from '../bench.js';
import { BATCH_SIZE } from '../database.js';
import { prepareWrites, timeLoad } from '../measure.js';
import { reading } from '../readings.js';
import { figure } from '../report.js';
import { writeRequests } from '../wrk.js';

/**
 * @typedef {import('../bench.js').Bench} Bench
 * @typedef {import('../bench.js').Figure} Figure
 * @typedef {import('../database.js').Database} Database
 */

const CLIENTS = 32;
const TURN_SECONDS = 2;
const INCREMENT = { update: { $inc: { n: 1 } } };
const COUNTER = '/hot:counter';
/** With its other members, the counter has 220 bytes. */
const COUNTER_BODY = { n: 0, note: 'x'.repeat(200) };
const UPDATES_MEASURED = 10_000;
/** A turn must end before it has edited every document, since each `PUT` names a revision. */
const LEAST_DOCUMENTS = 100_000;

/**
 * @param {Bench} bench
 * @param {Database} database
 * @param {string} name
 * @param {string[]} paths of the documents to increment
 * @returns {import('../wrk.js').Load}
 */
function prepareIncrements(bench, { target, path }, name, paths) {
  const file = bench.options(name).requestFile;
  writeRequests(
    file,
    target,
    paths.map((own) => ({ method: 'PATCH', path: path + own, body: INCREMENT })),
  );
  return { file, connections: CLIENTS, seconds: TURN_SECONDS, expect: ['{"ok":true', 1] };
}

/**
 * `PUT`s that each make the same change as a patch, to another document.
 * @param {Bench} bench
 * @param {Database} database
 * @returns {Promise<import('../wrk.js').Load>}
 */
async function prepareEdits(bench, database) {
  const { target, path } = database;
  const file = bench.options('edits').requestFile;
  /** @type {{rows: {doc: {_id: string, n?: number}}[]}} */
  const { rows } = await database.send('GET', '/_all_docs?include_docs=true');
  const shuffled = rows
    .map(({ doc }) => ({ doc, place: Math.random() }))
    .sort((a, b) => a.place - b.place);
  writeRequests(
    file,
    target,
    shuffled.map(({ doc }) => ({
      method: 'PUT',
      path: `${path}/${doc._id}`,
      body: { ...doc, n: (doc.n ?? 0) + 1 },
    })),
  );
  return { file, connections: CLIENTS, seconds: TURN_SECONDS, expect: ['{"ok":true', 1] };
}

/**
 * The bytes that the server writes to files for each call of `update`.
 * @param {import('../target.js').Target} target
 * @param {() => Promise<unknown>} update
 */
async function bytesWrittenBy(target, update) {
  const written = () =>
    Number(/wchar: (\d+)/.exec(readFileSync(`/proc/${target.pid}/io`, 'utf8'))?.[1]);
  await target.settle();
  const before = written();
  for (let n = 0; n < UPDATES_MEASURED; n++) await update();
  await target.settle();
  return (written() - before) / UPDATES_MEASURED;
}

/** @type {import('../bench.js').Study['measure']} */
const measurePatches = (bench) =>
  bench.withServer(async (target) => {
    const size = Math.max(bench.size, LEAST_DOCUMENTS);
    const database = await loadDatabase(target, size);
    await database.send('PUT', COUNTER, COUNTER_BODY);
    const ids = Array.from({ length: size }, () => `/${reading(randomInt(size))._id}`);
    const loads = [
      async () => prepareWrites(database, 1, { ...bench.options(), seconds: TURN_SECONDS }).load,
      () => prepareEdits(bench, database),
      async () => prepareIncrements(bench, database, 'spread', ids),
      async () => prepareIncrements(bench, database, 'hot', [COUNTER]),
    ];
    const turns = [];
    while (turns.length < Math.max(3, bench.seconds / TURN_SECONDS)) {
      const turn = [];
      for (const prepare of loads) {
        const load = await prepare();
        await target.settle();
        turn.push(await timeLoad(target, load, 1));
      }
      turns.push(turn);
    }

    const byPatch = await bytesWrittenBy(target, () => database.send('PATCH', COUNTER, INCREMENT));
    let doc = await database.send('GET', COUNTER);
    const byPut = await bytesWrittenBy(target, async () => {
      doc = { ...doc, n: doc.n + 1, _rev: (await database.send('PUT', COUNTER, doc)).rev };
    });
    const count = await database.documentCount();
    const ms = await timed(async () => {
      const { job } = await database.send('POST', '/_bulk_update', { selector: {}, ...INCREMENT });
      while (job && (await database.send('GET', `/_bulk_update/${job}`)).state === 'running')
        await sleep(50);
    });
    return [
      ['CPU of a patch of a random document, µs', median(turns.map(([, , patch]) => patch.cpu))],
      [
        'Against a `PUT` that makes the same change',
        median(turns.map(([, edit, patch]) => patch.cpu / edit.cpu)),
        'at most 1.3',
      ],
      [
        'Against a `PUT` of a new document',
        median(turns.map(([create, , patch]) => patch.cpu / create.cpu)),
      ],
      [
        `Increments of one document by ${CLIENTS} clients, against the rate of new documents`,
        median(turns.map(([create, , , hot]) => hot.rate / create.rate)),
        'at least 0.5',
      ],
      [
        'Bytes written for each patch of a document of 220 bytes with 1,000 revisions',
        byPatch,
        'under 2,000',
      ],
      ['The same for each `PUT`', byPut, 'under 2,000'],
      [`A bulk update of ${figure(count)} documents, a second`, (count * 1000) / ms],
    ];
  });

/** @type {import('../bench.js').Study['measure']} */
const measureCounter = (bench) =>
  bench.withServer(async (target, bytesOnDisk) => {
    const database = await loadDatabase(target, 2 * BATCH_SIZE);
    await database.send('PUT', COUNTER, COUNTER_BODY);
    const load = { ...prepareIncrements(bench, database, 'hot', [COUNTER]), seconds: 1 };
    const goal = 20 * bench.size;
    /** @type {{rate: number, megabytes: number}[][]} */
    const halves = [[], []];
    let total = 0;
    while (total < goal) {
      const { operations, rate } = await timeLoad(target, load, 1);
      const { n, _rev } = await database
        .send('PATCH', `${COUNTER}?include_doc=true`, INCREMENT)
        .then(({ doc }) => doc);
      assert.equal(parseInt(_rev), n + 1, 'every revision is one increment');
      // Each client may have had one more request under way when wrk stopped.
      assert.ok(
        n - total > operations && n - total <= operations + 1 + 2 * CLIENTS,
        `${n - total} for ${operations}`,
      );
      halves[total < goal / 2 ? 0 : 1].push({ rate, megabytes: bytesOnDisk() / 1e6 });
      total = n;
    }
    const [first, second] = halves.map((samples) => ({
      rate: median(samples.map(({ rate }) => rate)),
      megabytes: Math.max(...samples.map(({ megabytes }) => megabytes)),
    }));
    return [
      [`Increments of one document a second, over the first ${figure(goal / 2)}`, first.rate],
      ['Over as many again, against that', second.rate / first.rate, 'about 1'],
      ['The most on disk during the first half, MB', first.megabytes],
      ['During the second, against that', second.megabytes / first.megabytes, 'about 1'],
    ];
  });

/** @type {import('../bench.js').Study[]} */
export const UPDATES = [
  { name: 'patches', measure: measurePatches },
  { name: 'counter', measure: measureCounter },
];
