// What a drain will cost, what it waits for, and the dialog that starts one.
import { get, post, segment } from '../lib/api.js';
import { fill } from '../lib/dom.js';
import { counted, listed } from '../lib/format.js';
import { ask } from '../widgets/dialog.js';
import { note, notice, stack } from '../widgets/parts.js';

/** @import { ClusterNode, Membership, Task } from '../lib/answers.js' */
/** @typedef {ClusterNode & {name: string}} NamedNode */
/** @typedef {Awaited<ReturnType<typeof readCluster>>} ClusterState */

export async function readCluster() {
  /** @type {[Membership, Task[]]} */
  const [membership, tasks] = await Promise.all([get('/_membership'), get('/_active_tasks')]);
  /** @type {NamedNode[]} */
  const nodes = membership.cluster_nodes.map((name) => ({
    name,
    live: membership.all_nodes.includes(name),
    ...membership.nodes?.[name],
  }));
  return {
    nodes,
    moves: tasks.filter(({ type }) => type === 'shard_move'),
    resharded: tasks.flatMap(({ type, database }) => (type === 'reshard' && database) || []),
    databasesByCopies: membership.databases_by_copies ?? {},
    isCluster: !!membership.nodes,
  };
}

/**
 * What can hold up the drain of a node, each with what to do about it.
 * @param {ClusterState} cluster
 * @param {string} name
 */
export function obstaclesTo({ nodes, resharded, databasesByCopies }, name) {
  const others = nodes.filter((node) => node.name !== name && !node.draining);
  const mostCopies = Math.max(0, ...Object.keys(databasesByCopies).map(Number));
  const canRebuild = others.filter(({ live }) => live).length >= mostCopies;
  const drained = nodes.find((node) => node.name === name);
  return [
    ...others
      .filter(({ live }) => !live)
      .map(
        (node) =>
          `The drain waits for ${node.name}, which is down. Start it, or drain it too if it is gone for good.` +
          (canRebuild ? ' Otherwise its copies are rebuilt after cluster/rebuild_after_ms.' : ''),
      ),
    ...others
      .filter(({ live, full }) => live && full)
      .map((node) => `The drain waits for room on ${node.name}, whose disk is full. Free some.`),
    ...[...new Set(resharded)].map(
      (database) => `The shards of ${database} move only once its resize or split has ended.`,
    ),
    ...(drained?.live
      ? []
      : [
          `${name} is down, so its copies are rebuilt from the others. A shard that has no other copy in sync waits until ${name} is back.`,
        ]),
  ];
}

/**
 * The warnings about the copies that the databases would lose.
 * @param {ClusterState} cluster
 * @param {string} name
 */
function lossesOf({ nodes, databasesByCopies }, name) {
  const left = nodes.filter((node) => node.name !== name && !node.draining).map((one) => one.name);
  const losses = Object.entries(databasesByCopies)
    .filter(([copies]) => Number(copies) > left.length)
    .map(([copies, databases]) => `${counted(databases, 'database')} with ${copies} copies`);
  if (losses.length === 0 || left.length === 0) return [];
  const risk =
    ['If that node is lost, so is the data. ', 'Writes then stop while either node is down. '][
      left.length - 1
    ] ?? '';
  return [
    `This leaves fewer copies. With only ${listed(left)} left, ${listed(losses)} of each shard will have ${left.length}. ${risk}To keep them all, add a node first.`,
  ];
}

/**
 * Asks, and drains the node. If the cluster changes meanwhile in a way that matters, it asks again.
 * @param {string} name
 */
export async function drain(name) {
  const outlook = stack();
  let shown = '';
  /** Resolves to whether the outlook is the same as before, and whether copies are lost. */
  const foresee = async () => {
    const cluster = await readCluster();
    const [losses, obstacles] = [lossesOf(cluster, name), obstaclesTo(cluster, name)];
    fill(
      outlook,
      note(
        losses.length > 0
          ? 'It gives up its copies of shards, while reads and writes go on.'
          : 'Its copies of shards move to the other nodes, while reads and writes go on.',
      ),
      losses.map((text) => notice('bad', text)),
      obstacles.map((text) => notice('warn', text)),
    );
    const before = shown;
    shown = String(losses);
    return { isSame: before === shown, danger: losses.length > 0 };
  };
  const { danger } = await foresee();
  const work = async () => {
    if (!(await foresee()).isSame) {
      throw new Error('The cluster has changed. Read this again, and press Drain to go on.');
    }
    await post(`/_node/${segment(name)}/_drain`);
  };
  return ask({ title: `Drain ${name}?`, verb: 'Drain', danger, work }, outlook);
}
