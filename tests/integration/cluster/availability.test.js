// What clients must not notice: restarts, upgrades, the death of another node, and a time without etcd.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { clusterForTest } from '../support/cluster.js';
import { makeFaulty } from '../support/faults.js';
import { assertError, idsOf, times } from '../support/index.js';
import { loadBalancerFor } from '../support/load-balancer.js';
import { until } from '../support/load.js';
import { Metrics } from '../support/metrics.js';
import { Connection } from '../support/socket.js';
import { SteadyLoad } from '../support/steady-load.js';

const LEASE_MS = 3000;
const SHORT_LEASE = { settings: { 'cluster/lease_s': LEASE_MS / 1000 } };
const without = (cluster, node) => cluster.nodes.filter((other) => other !== node);
const missesEtcd = (node) =>
  until(async () => (await node.get('/_up')).etcd === 'away', `${node.name} misses etcd`);

test('restarting the nodes one by one, each as soon as the last is up, fails no request to another node', async (t) => {
  const cluster = await clusterForTest(t, 3);
  const load = await SteadyLoad.start(t, cluster, cluster.nodes);
  for (const node of [...cluster.nodes, ...cluster.nodes]) {
    await load.sendTo(without(cluster, node));
    const { code, output } = await node.stop();
    assert.equal(code, 0);
    assert.doesNotMatch(output, /found no other node/);
    await node.start();
  }
  await load.finish();
  await cluster.assertIdenticalCopies(load.db, 3);
});

test('an upgrade to the next cluster version behind a load balancer fails no request', async (t) => {
  const cluster = await clusterForTest(t, 3);
  const balancer = await loadBalancerFor(t, cluster.nodes);
  const load = await SteadyLoad.start(t, cluster, [balancer]);
  for (const node of cluster.nodes) {
    assert.equal((await balancer.get('/_membership')).version, 1);
    await makeFaulty(node, cluster, '--next-version').restart();
    await load.progress();
    assert.equal((await balancer.get('/_membership')).nodes[node.name].newest_version, 2);
  }
  await until(async () => (await balancer.get('/_membership')).version === 2, 'the version rises');
  await load.progress();
  await load.finish();
  await cluster.assertIdenticalCopies(load.db, 3);
});

test('a node that stops finishes a request that it has accepted', async (t) => {
  const [a, b] = (await clusterForTest(t, 3)).nodes;
  const db = await a.createDatabase();
  const connection = await Connection.open(t, a);
  const message = connection.message('PUT', `${db}/late`, { n: 1 });
  await connection.write(message.slice(0, -1));
  await a.get('/_up');
  const stopping = a.stop();
  await until(
    () =>
      a.request('GET', '/_up').then(
        () => false,
        () => true,
      ),
    'it takes no more connections',
  );
  await connection.write(message.slice(-1));
  assert.equal((await connection.read()).status, 201);
  await stopping;
  assert.equal((await b.get(`${db}/late`)).n, 1);
});

test('after kill -9, requests through the other nodes succeed, and no write is carried out twice', async (t) => {
  const cluster = await clusterForTest(t, 3, SHORT_LEASE);
  const load = await SteadyLoad.start(t, cluster, cluster.nodes);
  for (const node of cluster.nodes) {
    const others = without(cluster, node);
    await load.sendTo(others);
    await node.kill();
    await Promise.all([
      load.progress(),
      others[0].get('/_reshard'),
      others[1].get('/_scheduler/jobs'),
    ]);
    await node.start();
    await cluster.settled([load.db]);
  }
  await load.finish();
  await cluster.assertIdenticalCopies(load.db, 3);
});

test('a write that its primary had sent on before it died is answered from its receipt', async (t) => {
  const cluster = await clusterForTest(t, 3);
  const db = await cluster.nodes[0].createDatabase({ q: 1 }, [{ _id: 'first' }]);
  const [primary, sender, slow] = (await cluster.placement(db))[0].map((name) =>
    cluster.named(name),
  );
  const sentBytes = async () =>
    (await Metrics.of(primary)).value('sectional_cluster_sent_bytes_total');
  const text = 'x'.repeat(50_000);
  const before = await sentBytes();
  slow.signal('SIGSTOP');
  const writing = sender.request('PUT', `${db}/once`, { body: { text } });
  await until(
    async () => (await sentBytes()) > before + 2 * text.length,
    'the entry is on its way',
  );
  await sleep(100);
  await primary.kill();
  slow.signal('SIGCONT');
  const { status, body } = await writing;
  assert.equal(status, 201);
  assert.equal((await slow.get(`${db}/once`))._rev, body.rev);
});

for (const [how, lose, regain] of [
  ['has died', (etcd) => etcd.kill(), (etcd) => etcd.start()],
  ['hangs', (etcd) => etcd.run.child.kill('SIGSTOP'), (etcd) => etcd.run.child.kill('SIGCONT')],
]) {
  test(`while etcd ${how}, reads, writes, queries and feeds go on, and only the catalog waits`, async (t) => {
    const cluster = await clusterForTest(t, 3, SHORT_LEASE);
    const [a, b] = cluster.nodes;
    const load = await SteadyLoad.start(t, cluster, cluster.nodes);
    const shows = await load.follow(t, b);
    await lose(cluster.etcd);
    await missesEtcd(a);
    assertError(await a.request('PUT', '/another'), 503);
    await sleep(2 * LEASE_MS);
    await load.progress();
    await shows('during:outage');
    assert.equal((await Metrics.of(a)).value('sectional_cluster_etcd', { state: 'away' }), 1);

    await regain(cluster.etcd);
    await until(
      async () => (await a.request('PUT', '/later')).status !== 503,
      'the catalog changes',
    );
    await sleep(LEASE_MS);
    await shows('after:outage');
    await load.finish();
    for (const node of cluster.nodes) assert.doesNotMatch(node.run.output, /no longer a member/);
  });
}

test('a node that has missed the last change in etcd gets it from the others, and all go on', async (t) => {
  const cluster = await clusterForTest(t, 2, SHORT_LEASE);
  const link = await cluster.etcd.link(t);
  const behind = await cluster.newNode({ etcd: link }).start();
  const [a] = cluster.nodes;
  await cluster.settled();
  link.freeze();
  const creating = a.request('PUT', '/last');
  await until(async () => (await a.get('/_all_dbs')).includes('last'), 'a has the change');
  await cluster.etcd.kill();
  await creating;
  await sleep(2 * LEASE_MS);
  await behind.put('/last/doc', {});
  assert.deepEqual(idsOf(await a.get('/last/_all_docs')), ['doc']);
});

test('a new node that reaches etcd cannot take over from members that serve without it', async (t) => {
  const cluster = await clusterForTest(t, 0, SHORT_LEASE);
  const link = await cluster.etcd.link(t);
  const [a, b] = await Promise.all(times(2, () => cluster.newNode({ etcd: link }).start()));
  const db = await a.createDatabase({}, [{ _id: 'kept' }]);
  await cluster.settled();
  link.freeze();
  await missesEtcd(a);
  await sleep(LEASE_MS);
  const newcomer = await cluster.newNode().start();
  await sleep(2 * LEASE_MS);
  await b.put(`${db}/meanwhile`, {});
  assert.deepEqual((await newcomer.get('/_membership')).all_nodes, ['a', 'b', 'c']);
  assertError(await newcomer.request('PUT', `${db}/_security`, { body: {} }), 503);
  link.thaw();
  await until(
    async () => (await newcomer.request('GET', db)).body.doc_count === 2,
    'all are together',
  );
});

test('without etcd, writes go on past the sequences that it had allowed, and later primaries start above them', async (t) => {
  const cluster = await clusterForTest(t, 0, SHORT_LEASE);
  const link = await cluster.etcd.link(t);
  const nodes = await Promise.all(times(3, () => cluster.newNode({ etcd: link }).start()));
  await cluster.settled();
  const [a] = nodes;
  await a.put('/db', undefined, { q: 3 });
  await cluster.settled();
  link.deafen();
  await missesEtcd(a);
  // Writes take a minute to use up a window of 65,536 ticks. These bytes set the floor of the entry's window to 131,072
  // and its ceiling to 131,073.
  const key = '/sectional/default/databases/db';
  await cluster.etcd.put(
    key,
    Buffer.concat([await cluster.etcd.get(key), Buffer.from('32080880800810818008', 'hex')]),
  );
  const sequence = async () => BigInt((await a.get('/db')).update_seq.split('-')[0]);
  await until(
    async () => (await a.post('/db', {})) && (await sequence()) >> 22n > 131_090n,
    'the ceiling is passed',
  );
  const since = (await a.get('/db')).update_seq;

  await Promise.all(nodes.map((node) => node.kill()));
  link.thaw();
  await Promise.all(nodes.map((node) => node.start()));
  await cluster.settled();
  await a.save(
    '/db',
    times(20, (n) => ({ _id: `later${n}` })),
  );
  assert.equal((await a.get('/db/_changes', { since })).results.length, 20);
  assert.ok((await sequence()) >> 22n >= 131_073n + 65_536n);
});
