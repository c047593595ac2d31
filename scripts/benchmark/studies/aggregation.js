// The CPU of a group-by, beside MongoDB's.
import assert from 'node:assert/strict';
import { cpuSeconds } from '../../lib/cpu.js';
import { startMongoDb } from '../../lib/mongodb.js';
import { median } from '../bench.js';
import { BATCH_SIZE } from '../database.js';
import { partitionKey, readings } from '../readings.js';
import { figure } from '../report.js';

const PARTITION_SIZE = 10_000;
const TURN_MS = 2000;

/**
 * The milliseconds of CPU that a server takes for one call of `ask`.
 * @param {() => number} cpu
 * @param {(turn: number) => Promise<unknown>} ask
 */
async function cpuOf(cpu, ask) {
  const [before, end] = [cpu(), Date.now() + TURN_MS];
  let count = 0;
  while (Date.now() < end) await ask(count++);
  return ((cpu() - before) * 1000) / count;
}

/**
 * @param {import('../bench.js').Bench} bench
 * @param {import('../target.js').Target} target
 * @param {Awaited<ReturnType<typeof startMongoDb>>} mongo
 */
async function compare(bench, target, mongo) {
  if (mongo.isDebugBuild) {
    console.error(`\`aggregation\` is left out: this MongoDB ${mongo.version} is a debug build.`);
    return [];
  }
  const size = 10 * bench.size;
  /** @type {import('mongodb').Collection<{_id: string}>} */
  const collection = mongo.client.db('bench').collection('readings');
  await target.send({ method: 'PUT', path: '/readings?partitioned=true' });
  for (let start = 0; start < size; start += BATCH_SIZE) {
    const bridge = partitionKey(Math.floor(start / PARTITION_SIZE));
    const docs = readings(start, BATCH_SIZE).map((doc) => ({
      ...doc,
      bridge,
      _id: `${bridge}:${doc.device}-${doc.ts}`,
    }));
    await Promise.all([
      target.send({ method: 'POST', path: '/readings/_bulk_docs', body: { docs } }),
      collection.insertMany(docs),
    ]);
  }
  await collection.createIndex({ bridge: 1 });
  await mongo.client.db('admin').command({ fsync: 1 });
  await target.settle();

  // MongoDB is at its fastest on fields of the top level. There are 20 times.
  const body = {
    group_by: ['ts'],
    compute: { n: { $count: {} }, mean: { $avg: 'value' }, peak: { $max: 'value' } },
  };
  const $group = {
    _id: '$ts',
    n: { $count: {} },
    mean: { $avg: '$value' },
    peak: { $max: '$value' },
  };
  /** @type {import('../bench.js').Figure[]} */
  const figures = [];
  for (const isGlobal of [false, true]) {
    const keyOf = (/** @type {number} */ turn) => partitionKey(turn % (size / PARTITION_SIZE));
    const ours = (/** @type {number} */ turn) =>
      target.send({
        method: 'POST',
        path: `/readings${isGlobal ? '' : `/_partition/${keyOf(turn)}`}/_aggregate`,
        body,
      });
    const theirs = (/** @type {number} */ turn) =>
      collection
        .aggregate([
          ...(isGlobal ? [] : [{ $match: { bridge: keyOf(turn) } }]),
          { $group },
          { $sort: { _id: 1 } },
        ])
        .toArray();
    /** @type {{rows: {key: [string], value: {n: number, mean: number, peak: number}}[]}} */
    const { rows } = await ours(0);
    assert.deepEqual(
      rows.map(({ key, value }) => [key[0], value.n, value.mean.toFixed(6), value.peak]),
      (await theirs(0)).map(({ _id, n, mean, peak }) => [_id, n, mean.toFixed(6), peak]),
    );
    const turns = [];
    while (turns.length < Math.max(3, bench.seconds / 2))
      turns.push([
        await cpuOf(() => target.cpuSeconds(), ours),
        await cpuOf(() => cpuSeconds(mongo.pid), theirs),
      ]);
    const scope = isGlobal
      ? `${figure(size)} documents`
      : `a partition of ${figure(PARTITION_SIZE)}`;
    figures.push(
      [`CPU of a group-by over ${scope}, ms`, median(turns.map(([own]) => own))],
      [
        `Against that of MongoDB ${mongo.version}`,
        median(turns.map(([own, other]) => own / other)),
        'under 1',
      ],
    );
  }
  return figures;
}

/** @type {import('../bench.js').Study['measure']} */
const measureAggregation = (bench) =>
  bench.withFolder(async (folder) => {
    const mongo = await startMongoDb(folder).catch((error) => {
      if (error.code !== 'ENOENT') throw error;
      console.error('`aggregation` is left out: it needs mongod on the PATH.');
    });
    if (!mongo) return [];
    return bench.withServer((target) => compare(bench, target, mongo)).finally(mongo.stop);
  });

/** @type {import('../bench.js').Study[]} */
export const AGGREGATION = [{ name: 'aggregation', measure: measureAggregation }];
