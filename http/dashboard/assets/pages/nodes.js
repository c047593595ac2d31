import { get, segment, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, counted, ratio } from '../lib/format.js';
import { live } from '../lib/live.js';
import { button } from '../widgets/actions.js';
import {
  badge,
  bar,
  card,
  empty,
  figures,
  heading,
  note,
  notice,
  stack,
  table,
} from '../widgets/parts.js';
import { drain, obstaclesTo, readCluster } from './drain.js';
import { taskTable } from './tasks.js';

/** @import { LiveState } from '../lib/live.js' */
/** @import { ClusterState, NamedNode } from './drain.js' */

/**
 * @param {NamedNode} node
 * @param {() => Promise<void>} refresh
 */
function drainButton({ name, draining }, refresh) {
  if (draining) {
    const end = () => send('DELETE', `/_node/${segment(name)}/_drain`).then(refresh);
    return button('End drain', end, { class: 'small', label: `End the drain of ${name}` });
  }
  const start = async () => (await drain(name)) && refresh();
  return button('Drain', start, { class: 'small', label: `Drain ${name}` });
}

/** @param {NamedNode} node */
function stateOf(node) {
  return [
    node.live ? badge('Live', 'good') : badge('Down', 'bad'),
    node.full && badge('Disk full', 'bad'),
    node.draining && badge(node.copies === 0 ? 'Drained' : 'Draining', 'warn'),
  ];
}

/** @param {NamedNode} node */
const isDraining = ({ draining, copies }) => !!draining && copies !== 0;

/**
 * @param {ClusterState} cluster
 * @param {NamedNode} node
 */
function drainCard(cluster, { name, copies = 0 }) {
  const { length: moving } = cluster.moves;
  return card(
    { title: `Draining ${name}` },
    note(
      `It has ${counted(copies, 'copy', 'copies')} left, and gives up each when enough others are in sync. `,
      moving > 0 && `${counted(moving, 'new copy is', 'new copies are')} being built.`,
    ),
    obstaclesTo(cluster, name).map((text) => notice('warn', text)),
  );
}

/**
 * @param {NamedNode[]} nodes
 * @param {boolean} isCluster
 * @param {LiveState} state
 */
function nodeTable(nodes, isCluster, { refresh, isOutOfDate }) {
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
      { title: 'State', class: 'name', cell: isOutOfDate ? () => badge('Out of date') : stateOf },
      ...(isCluster ? clusterColumns : []),
    ],
    (node) => node.name,
  );
}

/** @param {import('../lib/address.js').Visit} visit */
export async function nodesPage(visit) {
  const { vendor, version } = await get('/');
  const { element } = await live(visit.signal, {
    read: readCluster,
    isBusy: ({ nodes, moves }) => moves.length > 0 || nodes.some(isDraining),
    draw: (cluster, state) => {
      const { nodes, moves, isCluster } = cluster;
      const up = `${nodes.filter((node) => node.live).length} of ${nodes.length}`;
      return [
        figures([
          ['Live nodes', state.isOutOfDate ? 'Unknown' : up],
          ['Version', vendor.version],
          ['CouchDB API', version],
        ]),
        card(
          { title: isCluster ? 'Cluster' : 'This server' },
          nodeTable(nodes, isCluster, state),
          !isCluster && note('It runs alone, and holds the only copy of each shard.'),
        ),
        ...nodes.filter(isDraining).map((node) => drainCard(cluster, node)),
        isCluster &&
          card(
            { title: 'Shard moves' },
            moves.length > 0 ? taskTable(moves) : empty('No shard is moving.'),
          ),
      ];
    },
  });
  return stack(heading('Nodes'), element);
}
