import { get, post, segment, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, ratio } from '../lib/format.js';
import { live } from '../lib/live.js';
import { button } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { badge, bar, card, empty, figures, heading, note, stack, table } from '../widgets/parts.js';
import { taskTable } from './tasks.js';

/** @import { ClusterNode, Membership, Task } from '../lib/answers.js' */
/** @typedef {ClusterNode & {name: string}} NamedNode */

async function read() {
  /** @type {[Membership, Task[]]} */
  const [membership, tasks] = await Promise.all([get('/_membership'), get('/_active_tasks')]);
  const nodes = membership.cluster_nodes.map((name) => ({
    name,
    live: membership.all_nodes.includes(name),
    ...membership.nodes?.[name],
  }));
  const moves = tasks.filter((task) => task.type === 'shard_move');
  return { nodes, moves, isCluster: !!membership.nodes };
}

/**
 * @param {NamedNode} node
 * @param {() => Promise<void>} refresh
 */
function drainButton({ name, draining }, refresh) {
  const path = `/_node/${segment(name)}/_drain`;
  if (draining) {
    const end = () => send('DELETE', path).then(refresh);
    return button('End drain', end, { class: 'small', label: `End the drain of ${name}` });
  }
  const drain = () =>
    ask(
      { title: `Drain ${name}?`, verb: 'Drain', work: () => post(path).then(refresh) },
      note('Its copies of shards move to the other nodes, while reads and writes go on.'),
    );
  return button('Drain', drain, { class: 'small', label: `Drain ${name}` });
}

/** @param {NamedNode} node */
function stateOf(node) {
  return [
    node.live ? badge('Live', 'good') : badge('Down', 'bad'),
    node.draining && badge(node.copies === 0 ? 'Drained' : 'Draining', 'warn'),
  ];
}

/**
 * @param {NamedNode[]} nodes
 * @param {boolean} isCluster
 * @param {() => Promise<void>} refresh
 */
function nodeTable(nodes, isCluster, refresh) {
  const most = Math.max(...nodes.map((node) => node.copies ?? 0));
  /** @type {import('../widgets/parts.js').Column<NamedNode>[]} */
  const clusterColumns = [
    { title: 'Address', cell: (node) => h('code', {}, node.url) },
    { title: 'Zone', cell: (node) => node.zone },
    { title: 'Primaries', class: 'number', cell: (node) => count(node.primaries ?? 0) },
    { title: 'Copies', class: 'number', cell: (node) => count(node.copies ?? 0) },
    { title: 'Relative load', class: 'gauge', cell: (node) => bar(ratio(node.copies ?? 0, most)) },
    { title: 'Actions', class: 'actions', cell: (node) => drainButton(node, refresh) },
  ];
  return table(
    nodes,
    [
      { title: 'Name', class: 'name', cell: (node) => node.name },
      { title: 'State', class: 'name', cell: stateOf },
      ...(isCluster ? clusterColumns : []),
    ],
    (node) => node.name,
  );
}

/** @param {import('../lib/address.js').Visit} visit */
export async function nodesPage(visit) {
  const { vendor, version } = await get('/');
  const { element } = await live(visit.signal, {
    read,
    isBusy: ({ moves }) => moves.length > 0,
    draw: ({ nodes, moves, isCluster }, refresh) => [
      figures([
        ['Live nodes', `${nodes.filter((node) => node.live).length} of ${nodes.length}`],
        ['Version', vendor.version],
        ['CouchDB API', version],
      ]),
      card(
        { title: isCluster ? 'Cluster' : 'This server' },
        nodeTable(nodes, isCluster, refresh),
        !isCluster && note('It runs alone, and holds the only copy of each shard.'),
      ),
      isCluster &&
        card(
          { title: 'Shard moves' },
          moves.length > 0 ? taskTable(moves) : empty('No shard is moving.'),
        ),
    ],
  });
  return stack(heading('Nodes'), element);
}
