// The three ways to measure: a query under load, writes under load, and an index build.
import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { BATCH_CONNECTIONS } from './database.js';
import { reading } from './readings.js';
import { startServer } from './target.js';
import { runWrk, SERIAL, writeRequests } from './wrk.js';

/**
 * @typedef {import('./database.js').Database} Database
 * @typedef {object} Options
 * @property {number} seconds
 * @property {string} requestFile
 * @property {string} [floor] the bare responder, to measure with the same requests and answers
 * @property {number} [connections] in place of the workload's own number
 * @typedef {object} Result
 * @property {number} rate operations a second
 * @property {number} cpu the server's microseconds an operation, or NaN
 * @property {number} p50 microseconds a request, or NaN
 * @property {number} p99
 * @property {number} [floor] the bare responder's microseconds an operation
 * @typedef {(database: Database, options: Options) => Promise<Result>} Measurement
 */

const CONNECTIONS = 32;
const MOST_DISTINCT_REQUESTS = 100_000;
const FULL_CHECKS = 50;

/**
 * @param {import('./target.js').Target} target
 * @param {import('./wrk.js').Load} load
 * @param {number} operationsARequest
 */
export async function timeLoad(target, load, operationsARequest) {
  const cpuBefore = target.cpuSeconds();
  const { requests, microseconds, ...latencies } = await runWrk(target, load);
  const operations = requests * operationsARequest;
  const cpu = ((target.cpuSeconds() - cpuBefore) * 1e6) / operations;
  return { operations, rate: (operations * 1e6) / microseconds, cpu, ...latencies };
}

/**
 * @param {Options} options
 * @param {import('./wrk.js').Load} load
 * @param {unknown} answer
 * @param {number} operationsARequest
 */
async function cpuOfFloor({ floor, requestFile }, load, answer, operationsARequest) {
  if (floor === undefined) return undefined;
  writeFileSync(`${requestFile}.answer`, JSON.stringify(answer));
  const { target, stop } = await startServer('The floor', floor, [`${requestFile}.answer`]);
  try {
    return (await timeLoad(target, { ...load, seconds: 1 }, operationsARequest)).cpu;
  } finally {
    await stop();
  }
}

/**
 * Builds the query's index, and prepares random requests.
 * @param {Database} database
 * @param {import('./queries.js').Query} query
 * @param {Options} options
 */
export async function prepareQueries(database, query, options) {
  const { seconds, requestFile: file, connections = CONNECTIONS } = options;
  const { target, size } = database;
  if (query.index) await database.build(query.index);
  const ranks = Array.from({ length: Math.min(size, MOST_DISTINCT_REQUESTS) }, () =>
    randomInt(size),
  );
  const requests = ranks
    .map(query.request)
    .map((request) => ({ ...request, path: database.path + request.path }));
  writeRequests(file, target, requests);
  return { ranks, requests, load: { file, connections, seconds, expect: query.expect } };
}

/**
 * Prepares a query, to be timed as often as needed. `check` resolves to the last answer that it saw.
 * @param {Database} database
 * @param {import('./queries.js').Query} query
 * @param {Options} options
 */
export async function startQuerying(database, query, options) {
  const { target, size } = database;
  const { ranks, requests, load } = await prepareQueries(database, query, options);
  await target.settle();
  return {
    load,
    time: (/** @type {number} */ seconds) => timeLoad(target, { ...load, seconds }, 1),
    async check() {
      let answer;
      for (let n = 0; n < FULL_CHECKS; n++) {
        query.check((answer = await target.send(requests[n])), ranks[n], size);
      }
      return answer;
    },
  };
}

/**
 * @param {import('./queries.js').Query} query
 * @returns {Measurement}
 */
export const querying = (query) => async (database, options) => {
  const { load, time, check } = await startQuerying(database, query, options);
  await time(Math.ceil(options.seconds / 5));
  const result = await time(options.seconds);
  return { ...result, floor: await cpuOfFloor(options, load, await check(), 1) };
};

/**
 * Prepares new readings for random partitions: by PUT if `batchSize` is 1, or else by `_bulk_docs`.
 * @param {Database} database
 * @param {number} batchSize
 * @param {Options} options
 */
export function prepareWrites({ target, size, path }, batchSize, options) {
  const { seconds, requestFile: file } = options;
  const connections = options.connections ?? (batchSize === 1 ? CONNECTIONS : BATCH_CONNECTIONS);
  const request = () => {
    const docs = Array.from({ length: batchSize }, (_, n) => {
      const doc = reading(randomInt(size));
      return { ...doc, _id: `${doc.bridge}:${doc.device}-${SERIAL}-${n}` };
    });
    return batchSize === 1
      ? { method: 'PUT', path: `${path}/${docs[0]._id}`, body: docs[0] }
      : { method: 'POST', path: `${path}/_bulk_docs`, body: { docs } };
  };
  const length = Math.min(size, MOST_DISTINCT_REQUESTS) / batchSize;
  writeRequests(file, target, Array.from({ length }, request));
  /** @type {import('./wrk.js').Load} */
  const load = { file, connections, seconds, expect: ['{"ok":true', batchSize] };
  return { request, load };
}

/**
 * @param {number} batchSize
 * @returns {Measurement}
 */
export const writing = (batchSize) => async (database, options) => {
  const { target } = database;
  await database.dropIndexes();
  const { request, load } = prepareWrites(database, batchSize, options);
  const answer = await target.send(request());
  const before = await database.documentCount();
  await target.settle();
  const result = await timeLoad(target, load, batchSize);
  await target.settle();
  // Each connection may have had one more request under way when wrk stopped.
  const unacknowledged = (await database.documentCount()) - before - result.operations;
  assert.ok(
    unacknowledged >= 0 && unacknowledged <= load.connections * batchSize,
    `${target.name} acknowledged ${result.operations} documents, and the count is off by ${unacknowledged}`,
  );
  return { ...result, floor: await cpuOfFloor(options, load, answer, batchSize) };
};

/**
 * Times an index from its creation to its first complete answer. It must not exist yet.
 * @param {import('./database.js').Index} index
 * @returns {Measurement}
 */
export const building = (index) => async (database) => {
  const { target, size } = database;
  await target.settle();
  const [cpuBefore, started] = [target.cpuSeconds(), performance.now()];
  await database.build(index);
  const rate = (size * 1000) / (performance.now() - started);
  return { rate, cpu: ((target.cpuSeconds() - cpuBefore) * 1e6) / size, p50: NaN, p99: NaN };
};
