// What three copies cost, and how long a failover and a rebalance take. All nodes share this machine.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadDatabase, timed } from '../bench.js';
import { BATCH_SIZE } from '../database.js';
import { querying, writing } from '../measure.js';
import { readDocument } from '../queries.js';
import { partitionKey } from '../readings.js';
import { figure } from '../report.js';
import { Refusal } from '../target.js';

/** @typedef {import('../database.js').Database} Database */

const LIMIT_MS = 600_000;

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
 * A partition of each shard that the node leads.
 * @param {Database} database
 * @param {string} origin
 */
async function partitionsLedBy(database, origin) {
  const ids = Array.from({ length: database.partitions }, (_, n) => `${partitionKey(n)}:probe`);
  /** @type {{groups: {primary: string, ids: string[]}[]}} */
  const { groups } = await database.send('POST', '/_shards', { ids });
  return groups
    .filter(({ primary }) => primary === origin)
    .map((group) => group.ids[0].split(':')[0]);
}

/**
 * @param {import('../bench.js').Bench} bench
 * @param {Database} database
 */
async function rates(bench, database) {
  const measured = [];
  for (const measure of [querying(readDocument), writing(1), writing(BATCH_SIZE)]) {
    measured.push((await measure(database, bench.options())).rate);
  }
  return measured;
}

/** @type {import('../bench.js').Study['measure']} */
async function measureCluster(bench) {
  const alone = await bench.withServer(async (target) =>
    rates(bench, await loadDatabase(target, bench.size)),
  );
  const together = await bench.withEtcd(async (addNode) => {
    const [{ target }] = [await addNode(), await addNode(), await addNode()];
    return rates(bench, await loadDatabase(target, bench.size));
  });
  /** @type {import('../bench.js').Figure[]} */
  const figures = [
    'Reads of a document',
    'Writes of a document',
    'Documents written in bulk',
  ].flatMap((what, n) => [
    [`${what} through one of three nodes, a second`, together[n]],
    ['The same against one node alone', together[n] / alone[n]],
  ]);

  return bench.withEtcd(async (addNode) => {
    const [first, { target }] = [await addNode(), await addNode(), await addNode()];
    const database = await loadDatabase(target, bench.size);
    await database.build('mango');
    const count = await database.documentCount();
    const rebalance = await timed(() => addNode().then(() => placedOn(database, 4)));
    assert.equal(await database.documentCount(), count);

    const partitions = await partitionsLedBy(database, first.target.origin);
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
