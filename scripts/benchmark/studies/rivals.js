// The readings' workloads, beside MongoDB and PostgreSQL.
import { randomInt } from 'node:crypto';
import { timed } from '../bench.js';
import { BATCH_CONNECTIONS, BATCH_SIZE } from '../database.js';
import { PAGE, pageStart, threshold } from '../queries.js';
import { arrivals, reading } from '../readings.js';
import { contesting } from '../rivals/contest.js';
import { SERIAL } from '../wrk.js';

/** @typedef {import('../rivals/contender.js').Operation} Operation */

const THREE_INDEXES = [['value'], ['device', 'ts'], ['site.name']];

/**
 * @param {import('../rivals/contest.js').Contest} contest
 * @param {number} size
 */
async function queries(contest, size) {
  const forRandomRanks = (/** @type {(rank: number) => Operation} */ make) =>
    Array.from({ length: size }, () => make(randomInt(size)));
  await contest.load(true, () => arrivals(size, BATCH_SIZE));
  await contest.drive(
    { title: 'Read a document', goal: 0.1 },
    forRandomRanks((rank) => ({ kind: 'read', id: reading(rank)._id })),
  );
  await contest.drive(
    { title: `${PAGE} documents of a partition by id`, goal: 0.11 },
    forRandomRanks((rank) => {
      const { bridge, _id } = reading(pageStart(rank));
      return { kind: 'scan', partition: bridge, from: _id, limit: PAGE };
    }),
  );
  await contest.each((contender) => contender.index(['value']));
  await contest.drive(
    { title: `${PAGE} of a partition through an index`, goal: 0.16 },
    forRandomRanks((rank) => ({
      kind: 'find',
      partition: reading(rank).bridge,
      least: threshold(rank),
      limit: PAGE,
    })),
  );
}

/**
 * Five times the usual size, so that a build takes many clock ticks.
 * @param {import('../rivals/contest.js').Contest} contest
 * @param {number} size
 */
async function indexBuild(contest, size) {
  const operations = 5 * size;
  await contest.load(true, () => arrivals(operations, BATCH_SIZE));
  await contest.each((contender) => contender.index(['value']));
  await contest.compare(
    { title: 'Build a field index, a document', goal: 1, writes: true },
    async (contender) => ({
      operations,
      seconds: (await timed(() => contender.index(['value']))) / 1000,
    }),
    () => contest.each((contender) => contender.dropIndexes()),
  );
}

/**
 * @param {import('../rivals/contest.js').Contest} contest
 * @param {number} size
 * @param {string[][]} indexes
 */
async function writes(contest, size, indexes) {
  await contest.load(true, () => arrivals(size, BATCH_SIZE));
  for (const fields of indexes) await contest.each((contender) => contender.index(fields));
  /** @type {(batchSize: number) => Operation[]} */
  const inserts = (batchSize) =>
    Array.from({ length: size / batchSize }, () => ({
      kind: 'insert',
      docs: Array.from({ length: batchSize }, (_, n) => {
        const doc = reading(randomInt(size));
        return { ...doc, _id: `${doc.bridge}:${doc.device}-${SERIAL}-${n}` };
      }),
    }));
  const suffix = indexes.length > 0 ? `, with ${indexes.length} indexes` : '';
  await contest.drive({ title: `Write a document${suffix}`, goal: suffix ? 1 : 0.17 }, inserts(1));
  await contest.drive(
    {
      title: `Bulk write by ${BATCH_SIZE}${suffix}, a document`,
      goal: suffix ? 1 : 0.85,
      operationsARequest: BATCH_SIZE,
      connections: BATCH_CONNECTIONS,
    },
    inserts(BATCH_SIZE),
  );
}

/** @type {import('../bench.js').Study[]} */
export const RIVALS = [
  { name: 'rival-queries', measure: contesting(queries) },
  { name: 'rival-build', measure: contesting(indexBuild) },
  { name: 'rival-writes', measure: contesting((contest, size) => writes(contest, size, [])) },
  {
    name: 'rival-indexed',
    measure: contesting((contest, size) => writes(contest, size, THREE_INDEXES)),
  },
];
