// What three copies cost, and how long a failover and a rebalance take. All nodes share this machine.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadDatabase, timed } from '../bench.js';
import { BATCH_SIZE } from '../database.js';
import { startQuerying, writing } from '../measure.js';
import {
  globalAllDocs,
  globalFind,
  globalFindById,
  globalReduce,
  globalView,
  partitionFind,
  partitionView,
  readDocument,
} from '../queries.js';
import { partitionKey, partitionOf, READINGS_A_PARTITION } from '../readings.js';
import { figure } from '../report.js';
import { Refusal } from '../target.js';

/**
 * @typedef {import('../database.js').Database} Database
 * @typedef {import('../measure.js').Options} Options
 * @typedef {import('../queries.js').Query} Query
 * @typedef {(database: Database, options: Options) => Promise<() => Promise<number>>} Workload
 *   resolves to a function that runs one turn, and gives the CPU time of an operation in it
 */

const LIMIT_MS = 600_000;
const TURN_SECONDS = 2;

/** @param {() => Promise<boolean>} condition a refusal counts as false */
async function until(condition) {
  for (const end = Date.now() + LIMIT_MS; Date.now() < end; await sleep(20)) {
    try {
      if (await condition()) return;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }
  throw new Error('The cluster did not get there in time.');
}

/**
 * Resolves once every copy is in its place and in sync, and they are on this many nodes.
 * @param {Database} database
 * @param {number} nodes
 */
const placedOn = (database, nodes) =>
  until(async () => {
    /** @type {{settled: boolean, copies: {node: string}[]}[]} */
    const shards = Object.values((await database.send('GET', '/_copies')).shards);
    const holders = new Set(shards.flatMap(({ copies }) => copies.map(({ node }) => node)));
    return holders.size === nodes && shards.every(({ settled }) => settled);
  });

/**
 * For each shard that the node leads, the numbers of its partitions.
 * @param {Database} database
 * @param {string} origin
 */
async function partitionsLedBy(database, origin) {
  const numbers = new Map(
    Array.from({ length: database.partitions }, (_, n) => [`${partitionKey(n)}:probe`, n]),
  );
  /** @type {{groups: {primary: string, ids: string[]}[]}} */
  const { groups } = await database.send('POST', '/_shards', { ids: [...numbers.keys()] });
  return groups
    .filter(({ primary }) => primary === origin)
    .map(({ ids }) => ids.map((id) => Number(numbers.get(id))));
}

/**
 * @param {Query} query
 * @returns {Workload}
 */
const querying = (query) => async (database, options) => {
  const { time, check } = await startQuerying(database, query, options);
  await time(TURN_SECONDS);
  return async () => {
    const { cpu } = await time(TURN_SECONDS);
    await check();
    return cpu;
  };
};

/**
 * @param {number} batchSize
 * @returns {Workload}
 */
const writingBy = (batchSize) => async (database, options) => async () =>
  (await writing(batchSize)(database, { ...options, seconds: TURN_SECONDS })).cpu;

/**
 * The query, for the partitions that the database's own node leads.
 * @param {Query} query
 * @returns {Workload}
 */
const atPrimary = (query) => async (database, options) => {
  const own = (await partitionsLedBy(database, database.target.origin)).flat();
  const moved = (/** @type {number} */ rank) =>
    own[partitionOf(rank) % own.length] * READINGS_A_PARTITION + (rank % READINGS_A_PARTITION);
  /** @type {Query} */
  const local = {
    ...query,
    request: (rank) => query.request(moved(rank)),
    check: (answer, rank, size) => query.check(answer, moved(rank), size),
  };
  return querying(local)(database, options);
};

/** What is compared with one node alone: a title, how, and the goal. @type {[string, Workload, number][]} */
const COMPARED = [
  ['A read, at its primary', atPrimary(readDocument), 1.2],
  ['A read, through any node', querying(readDocument), 2.2],
  ['A partition view, at its primary', atPrimary(partitionView), 1.2],
  ['A partition view, through any node', querying(partitionView), 2.2],
  ['A partition `_find`, through any node', querying(partitionFind), 2.2],
  ['A global `_all_docs`', querying(globalAllDocs), 3],
  ['A global view', querying(globalView), 3],
  ['A global reduce', querying(globalReduce), 3],
  ['A global `_find`, indexed', querying(globalFind), 3],
  ['A global `_find` from an id', querying(globalFindById), 3],
  ['A write, through any node', writingBy(1), 4.5],
  ['A document written in bulk', writingBy(BATCH_SIZE), 3.3],
];

/**
 * The two take turns, so that a change in the machine's speed hits both alike.
 * @param {import('../bench.js').Bench} bench
 * @param {import('../target.js').Target} alone
 * @param {import('../target.js').Target} member of a cluster of three
 */
async function compareCpu(bench, alone, member) {
  const databases = [await loadDatabase(alone, bench.size), await loadDatabase(member, bench.size)];
  const turns = Math.ceil(bench.seconds / TURN_SECONDS);
  /** @type {import('../bench.js').Figure[]} */
  const figures = [];
  for (const [title, start, goal] of COMPARED) {
    const onOne = await start(databases[0], bench.options('alone'));
    const onThree = await start(databases[1], bench.options('member'));
    let [one, three] = [0, 0];
    for (let turn = 0; turn < turns; turn++) {
      one += (await onOne()) / turns;
      three += (await onThree()) / turns;
    }
    figures.push([
      `${title}: ${figure(three)} µs on three nodes against ${figure(one)} on one`,
      three / one,
      `at most ${goal}`,
    ]);
  }
  return figures;
}

/** @type {import('../bench.js').Study['measure']} */
async function measureCluster(bench) {
  const figures = await bench.withEtcd(async (addNode) => {
    const [{ target }, ...others] = [await addNode(), await addNode(), await addNode()];
    target.peers = others.map((other) => Number(other.target.pid));
    return bench.withServer((alone) => compareCpu(bench, alone, target));
  });

  return bench.withEtcd(async (addNode) => {
    const [first, { target }] = [await addNode(), await addNode(), await addNode()];
    const database = await loadDatabase(target, bench.size);
    await database.build('mango');
    const count = await database.documentCount();
    const rebalance = await timed(() => addNode().then(() => placedOn(database, 4)));
    assert.equal(await database.documentCount(), count);

    const partitions = (await partitionsLedBy(database, first.target.origin)).map(([n]) =>
      partitionKey(n),
    );
    assert.ok(partitions.length > 0);
    let serial = 0;
    const write = (/** @type {string} */ key) =>
      until(() => database.send('PUT', `/${key}:probe${++serial}`, {}));
    const failover = await timed(() =>
      first.stop('SIGKILL').then(() => Promise.all(partitions.map(write))),
    );
    return [
      ...figures,
      [
        `Rebalancing ${figure(bench.size)} documents and a Mango index from 3 nodes to 4, s`,
        rebalance / 1000,
      ],
      [
        'From `kill -9` of the leading node until each of its shards takes a write, s',
        failover / 1000,
        'under 10',
      ],
    ];
  });
}

/** @type {import('../bench.js').Study[]} */
export const CLUSTER = [{ name: 'cluster', measure: measureCluster }];
