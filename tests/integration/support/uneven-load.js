// A client on each node of a cluster, which writes only to a partition that its own node leads. Nodes draw sequences
// apart, and with no write or read between them to align those, each is at a different one when a resize begins.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { times } from './data.js';

async function partitionLedBy(node, db) {
  const { groups } = await node.post(`${db}/_shards`, { ids: times(100, (n) => `p${n}:a`) });
  return groups.find(({ primary }) => primary === node.url).ids[0].slice(0, -1);
}

/** Runs `action` under that load. Resolves to the number of documents that the load has left. */
export async function underUnevenLoad(cluster, db, action) {
  const prefixes = await Promise.all(cluster.nodes.map((node) => partitionLedBy(node, db)));
  let isRunning = true;
  let live = 0;
  const clients = cluster.nodes.map(async (node, n) => {
    for (let round = 0, last; isRunning; round++) {
      const docs = times(5, (i) => ({
        _id: `${prefixes[n]}${round}-${i}-${Date.now()}`,
        k: i,
        n: 1,
      }));
      const deletions = last ? [{ _id: last.id, _rev: last.rev, _deleted: true }] : [];
      [last] = await node.save(db, [...docs, ...deletions]);
      live += docs.length - deletions.length;
      await sleep(2);
    }
  });
  const writing = Promise.all(clients);
  try {
    await Promise.race([action(), writing.then(() => assert.fail('The clients ended.'))]);
  } finally {
    isRunning = false;
  }
  await writing;
  return live;
}
