// The three ways to measure: a query under load, writes under load, and an index build.
import assert from 'node:assert/strict';
import { randomBytes, randomInt } from 'node:crypto';
import { BATCH_CONNECTIONS } from './database.js';
import { reading } from './readings.js';
import { runWrk, SERIAL, writeRequests } from './wrk.js';

/**
 * @typedef {import('./database.js').Database} Database
 * @typedef {{seconds: number, requestFile: string}} Options
 * @typedef {object} Result
 * @property {number} rate operations a second
 * @property {number} cpu the server's microseconds an operation, or NaN
 * @property {number} p50 microseconds a request, or NaN
 * @property {number} p99
 * @typedef {(database: Database, options: Options) => Promise<Result>} Measurement
 */

const CONNECTIONS = 32;
const WARM_UP_SECONDS = 1;
const MOST_DISTINCT_REQUESTS = 100_000;
const FULL_CHECKS = 50;

/**
 * @param {Database} database
 * @param {import('./wrk.js').Load} load
 * @param {number} operationsARequest
 */
async function timeLoad({ target }, load, operationsARequest) {
  await target.settle();
  const cpuBefore = target.cpuSeconds();
  const { requests, microseconds, p50, p99 } = await runWrk(target, load);
  const operations = requests * operationsARequest;
  const cpu = ((target.cpuSeconds() - cpuBefore) * 1e6) / operations;
  return { operations, rate: (operations * 1e6) / microseconds, cpu, p50, p99 };
}

/**
 * @param {import('./queries.js').Query} query
 * @returns {Measurement}
 */
export const querying =
  (query) =>
  async (database, { seconds, requestFile: file }) => {
    const { target, size } = database;
    if (query.index) await database.build(query.index);
    const ranks = Array.from({ length: Math.min(size, MOST_DISTINCT_REQUESTS) }, () =>
      randomInt(size),
    );
    const requests = ranks
      .map(query.request)
      .map((request) => ({ ...request, path: database.path + request.path }));
    writeRequests(file, target, requests);

    const load = { file, connections: CONNECTIONS, seconds, expect: query.expect };
    await runWrk(target, { ...load, seconds: WARM_UP_SECONDS });
    const result = await timeLoad(database, load, 1);
    for (let n = 0; n < FULL_CHECKS; n++)
      query.check(await target.send(requests[n]), ranks[n], size);
    return result;
  };

/**
 * Writes new readings to random partitions: by PUT if `batchSize` is 1, or else by `_bulk_docs`.
 * @param {number} batchSize
 * @returns {Measurement}
 */
export const writing =
  (batchSize) =>
  async (database, { seconds, requestFile: file }) => {
    const { target, size, path } = database;
    await database.dropIndexes();
    const run = randomBytes(2).toString('hex');
    const request = () => {
      const docs = Array.from({ length: batchSize }, (_, n) => {
        const doc = reading(randomInt(size));
        return { ...doc, _id: `${doc.bridge}:${doc.device}-${run}-${SERIAL}-${n}` };
      });
      return batchSize === 1
        ? { method: 'PUT', path: `${path}/${docs[0]._id}`, body: docs[0] }
        : { method: 'POST', path: `${path}/_bulk_docs`, body: { docs } };
    };
    writeRequests(file, target, Array.from({ length: size / batchSize }, request));

    const connections = batchSize === 1 ? CONNECTIONS : BATCH_CONNECTIONS;
    const before = await database.documentCount();
    const result = await timeLoad(
      database,
      { file, connections, seconds, expect: ['"ok":true', batchSize] },
      batchSize,
    );
    await target.settle();
    // Each connection may have had one more request under way when wrk stopped.
    const unacknowledged = (await database.documentCount()) - before - result.operations;
    assert.ok(
      unacknowledged >= 0 && unacknowledged <= connections * batchSize,
      `${target.name} acknowledged ${result.operations} documents, and the count is off by ${unacknowledged}`,
    );
    return result;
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
