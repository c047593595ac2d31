// Puts three nodes through faults under a recorded load, and prints the counts. `runIsolated` starts it.
//
//   cluster-faults.js FAULT...
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Cluster } from './cluster.js';
import { designDoc } from './data.js';
import { Etcd } from './etcd.js';
import { assertSoundMembers, snapshotOf } from './faults.js';
import { startLoadBalancer } from './load-balancer.js';
import { until } from './load.js';
import { HUB, Network } from './network.js';
import { Random } from './random.js';
import { RecordedLoad } from './recorded-load.js';
import { resize } from './reshard.js';
import { underUnevenLoad } from './uneven-load.js';

const LEASE_SECONDS = 3;

const network = new Network();
const cluster = await new Cluster({
  etcd: new Etcd({ host: HUB }),
  settings: { 'cluster/lease_s': LEASE_SECONDS },
}).start(0);
for (let n = 0; n < 3; n++) await network.add(cluster.newNode()).start();
await cluster.settled();
const db = await cluster.nodes[0].createDatabase({ partitioned: true, q: 6 }, [
  designDoc('d', {
    map: '(doc) => emit(doc._id, doc.value ?? 0)',
    reduce: '_sum',
    partitioned: false,
  }),
]);
const balancer = await startLoadBalancer(cluster.nodes);
const load = new RecordedLoad(cluster, db, balancer);
const others = (node) => cluster.nodes.filter((other) => other !== node);

/** Resolves once the node leads no shard, and the others take writes. */
async function failover(node) {
  await until(async () => {
    const { body } = await others(node)[0].request('GET', `${db}/_shards`);
    return body.shards && Object.values(body.shards).every(([primary]) => primary !== node.name);
  }, `${node.name} has been replaced`);
  await load.progress(10);
}

async function assertRefuses(node) {
  await until(
    async () => (await node.request('GET', '/_up')).status === 503,
    `${node.name} refuses`,
  );
  assert.match((await node.request('GET', `${db}/any:doc`)).body.reason, /no lease/);
}

/** Resolves once the cluster has taken writes later than any lease from etcd could have lasted. */
async function outlastLeases(node) {
  await sleep(LEASE_SECONDS * 1000 + 500);
  await load.progress();
  assert.equal((await node.get('/_up')).etcd, 'away');
}

async function cutOff(node, peers, etcd) {
  network.cut(node, peers, etcd);
  await Promise.all([failover(node), assertRefuses(node)]);
  network.heal(node);
}

const FAULTS = {
  async kill(node) {
    await node.kill();
    await failover(node);
    await node.start();
  },
  async pause(node) {
    node.signal('SIGSTOP');
    await failover(node);
    node.signal('SIGCONT');
  },
  stop: (node) => node.restart(),
  isolate: (node) => cutOff(node, others(node), cluster.etcd),
  'cut-from-nodes': (node) => cutOff(node, others(node)),
  'cut-from-etcd': (node) => cutOff(node, [], cluster.etcd),
  async 'cut-one-link'(node) {
    network.cut(node, [others(node)[0]]);
    await until(async () => {
      const { body } = await others(node)[1].request('GET', `${db}/_copies`);
      return Object.values(body.shards ?? {}).some(({ copies }) =>
        copies.some((copy) => !copy.in_sync),
      );
    }, 'a copy has been dropped');
    await load.progress(10);
    network.heal(node);
  },
  async 'kill-etcd'(node) {
    await cluster.etcd.kill();
    await outlastLeases(node);
    await cluster.etcd.start();
  },
  // Here etcd goes on, and ends every lease.
  async 'cut-all-from-etcd'(node) {
    for (const one of cluster.nodes) network.cut(one, [], cluster.etcd);
    await outlastLeases(node);
    for (const one of cluster.nodes) network.heal(one);
  },
  // One node regains etcd and loses the others, which must stop before it takes over from them.
  async 'regain-etcd-alone'(node) {
    for (const one of cluster.nodes) network.cut(one, [], cluster.etcd);
    await outlastLeases(node);
    network.cut(node, others(node));
    await Promise.all(others(node).map(assertRefuses));
    await until(
      async () => (await node.request('GET', '/_membership')).body.all_nodes?.length === 1,
      'it has evicted them',
    );
    for (const one of cluster.nodes) network.heal(one);
  },
  async 'isolate-without-etcd'(node) {
    await cluster.etcd.kill();
    network.cut(node, others(node));
    await assertRefuses(node);
    network.heal(node);
    await load.progress();
    await cluster.etcd.start();
  },
  async 'kill-all'() {
    await Promise.all(cluster.nodes.map((node) => node.restart('SIGKILL')));
  },
  async 'old-folder'(node) {
    const old = await snapshotOf(node);
    await load.progress();
    await Promise.all(cluster.nodes.map((one) => one.kill()));
    node.dataDir = old;
    await node.start();
    await Promise.all(others(node).map((one) => one.start()));
  },
  // The recorded feed keeps the nodes' sequences close, so this database is a second one.
  async 'reshard-under-writes'(node) {
    const other = await node.createDatabase({ partitioned: true, q: 3 }, [designDoc('d')]);
    await cluster.settled([other]);
    await underUnevenLoad(cluster, other, () => resize(node, other, 2));
    await cluster.assertIdenticalCopies(other, 3);
  },
  async reshard(node) {
    const q = (await cluster.placement(db)).length === 6 ? 9 : 6;
    const [{ id }] = await node.post('/_reshard/jobs', { type: 'resize', db: db.slice(1), q });
    await FAULTS.kill(node);
    await until(
      async () =>
        (await node.request('GET', `/_reshard/jobs/${id}`)).body.job_state === 'completed',
      'it is resized',
    );
  },
};

const random = new Random();
try {
  for (const fault of process.argv.slice(2)) {
    console.log(fault);
    await load.progress();
    await FAULTS[fault](cluster.nodes[random.int(0, 2)]);
    await cluster.settled([db]);
  }
  await load.progress();
  const counts = await load.check();
  await cluster.assertIdenticalCopies(db, 3);
  await assertSoundMembers(cluster);
  console.log(JSON.stringify(counts));
} catch (error) {
  for (const node of cluster.nodes) console.log(`== ${node.name}\n${node.run.output.slice(-3000)}`);
  throw error;
} finally {
  await cluster.kill();
  await load.stop();
  await balancer.close();
}
