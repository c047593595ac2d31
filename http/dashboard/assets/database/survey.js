// Gathers what the overview shows, and places partitions on their shards.
import { get, send } from '../lib/api.js';

/** @import * as answers from '../lib/answers.js' */
/** @import { Database } from './database.js' */

/**
 * @typedef {object} Shard
 * @property {string} range
 * @property {number} number its place among the shards, from 1
 * @property {number} bytes
 * @property {number} documents
 * @property {{name: string, isDown: boolean}[]} copies the primary first
 * @property {answers.Task[]} moves
 * @property {{key: string, bytes: number, documents: number, share: number}[]} largest
 *   those of the database's largest partitions that are here, with their share of the requests
 * @property {{key: string, share: number}[]} busiest likewise, of its busiest
 * @property {number} share of the recent requests, as far as `busiest` accounts for them
 */

/** @typedef {Awaited<ReturnType<typeof survey>>} Survey */

/** Enough of the largest partitions for every shard to have some. */
const PARTITIONS_A_SHARD = 12;
/** The server remembers a ranking this long. For a longer one it reads every partition each time. */
const MOST_PARTITIONS = 200;

/**
 * The range of each key's shard. Asking does not count as traffic.
 * @param {Database} db
 * @param {string[]} keys
 * @returns {Promise<Map<string, string>>}
 */
export async function rangesOf(db, keys) {
  const suffix = ':x';
  const body = JSON.stringify({ ids: keys.map((key) => key + suffix) });
  const { text } = await send('POST', `${db.path}/_shards`, { body, isRead: true });
  /** @type {{groups: {range: string, ids: string[]}[]}} */
  const { groups } = JSON.parse(text);
  return new Map(
    groups.flatMap(({ range, ids }) => ids.map((id) => [id.slice(0, -suffix.length), range])),
  );
}

/**
 * @param {Database} db
 * @param {number} shards
 */
async function readPartitions(db, shards) {
  const limit = Math.min(MOST_PARTITIONS, PARTITIONS_A_SHARD * shards);
  /** @type {[answers.Health, {rows: answers.PartitionRow[]}]} */
  const [health, { rows }] = await Promise.all([
    get(`${db.path}/_partition_health`),
    get(`${db.path}/_partitions`, { sort: 'size', limit }),
  ]);
  const keys = new Set([...rows, ...health.hottest].map(({ partition }) => partition));
  return { health, rows, ranges: await rangesOf(db, [...keys]) };
}

/**
 * What only a server admin may see.
 * @param {Database} db
 */
async function readServer(db) {
  /** @type {[{jobs: answers.ReshardJob[]}, answers.Task[], answers.Membership]} */
  const [{ jobs }, tasks, membership] = await Promise.all([
    get('/_reshard/jobs'),
    get('/_active_tasks'),
    get('/_membership'),
  ]);
  return {
    jobs: jobs.filter((job) => job.db === db.name),
    moves: tasks.filter((task) => task.type === 'shard_move' && task.database === db.name),
    liveNodes: membership.all_nodes,
  };
}

/**
 * @param {Database} db
 * @param {boolean} isAdmin
 */
export async function survey(db, isAdmin) {
  // Jobs are read first, so that a completed one never shows beside the shards that it replaced.
  const server = isAdmin ? await readServer(db) : undefined;
  /** @type {[answers.DatabaseInfo, answers.Shards]} */
  const [info, layout] = await Promise.all([
    get(db.path),
    get(`${db.path}/_shards`, { stats: true }),
  ]);
  const partitions = db.partitioned ? await readPartitions(db, info.cluster.q) : undefined;
  const hottest = partitions?.health.hottest ?? [];
  const shares = new Map(hottest.map(({ partition, share }) => [partition, share]));

  /** @type {Shard[]} */
  const shards = Object.entries(layout.shards).map(([range, nodes], i) => {
    /** @param {{partition: string}} row */
    const isHere = ({ partition }) => partitions?.ranges.get(partition) === range;
    const busiest = hottest
      .filter(isHere)
      .map(({ partition, share }) => ({ key: partition, share }));
    return {
      range,
      number: i + 1,
      bytes: layout.stats[range]?.sizes.external ?? 0,
      documents: layout.stats[range]?.doc_count ?? 0,
      copies: nodes.map((name) => ({ name, isDown: !!server && !server.liveNodes.includes(name) })),
      moves: server?.moves.filter((move) => move.range === range) ?? [],
      largest: (partitions?.rows ?? []).filter(isHere).map((row) => ({
        key: row.partition,
        bytes: row.sizes.external,
        documents: row.doc_count,
        share: shares.get(row.partition) ?? 0,
      })),
      busiest,
      share: busiest.reduce((sum, { share }) => sum + share, 0),
    };
  });
  // A job may be of an earlier database of the same name.
  const jobs =
    server?.jobs.filter((job) => job.source.endsWith(`.${info.instance_start_time}`)) ?? [];
  return { info, shards, jobs, health: partitions?.health };
}
