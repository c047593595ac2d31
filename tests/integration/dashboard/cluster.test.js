import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dashboardForFile } from '../support/browser.js';
import { clusterForTest } from '../support/cluster.js';
import { clientAs, createUser, times } from '../support/index.js';

const open = await dashboardForFile();

test('a drain warns of fewer copies, and says what it waits for', async (t) => {
  const cluster = await clusterForTest(t, 3, { settings: { 'cluster/lease_s': 20 } });
  const [a, b, c] = cluster.nodes;
  const db = await b.createDatabase({ q: 1, n: 3 }, [{ _id: 'd' }]);
  await cluster.settled();
  const tab = await open(t, '/nodes', { server: b });
  const stale = await tab.duplicate();
  await stale.press('Drain c');
  await stale.shows(stale.dialog, /fewer copies. With only a and b left.* 3 copies .* will have 2/);
  assert.doesNotMatch(await stale.dialog.innerText(), /move to|waits/);

  await c.stop();
  await tab.column(2, ['Live', 'Live', 'Down'], tab.find('region', 'Cluster'));
  const waits = /waits for c, which is down. Start it, or drain it too/;
  await tab.press('Drain a');
  await tab.shows(tab.dialog, waits);
  await tab.answer('Drain');
  await tab.shows(tab.find('region', 'Draining a'), waits);

  await stale.press('Drain');
  await stale.shows(stale.dialog, /only b left.*will have 1[^]*The cluster has changed/);
  assert.equal((await a.get('/_membership')).nodes.c.draining, false);
  await stale.answer('Drain');
  await tab.column(2, ['LiveDrained', 'Live', 'DownDrained'], tab.find('region', 'Cluster'));
  assert.deepEqual(await cluster.placement(db, b), [['b']]);
});

test('the health of a key is judged by the traffic through every node', async (t) => {
  const cluster = await clusterForTest(t, 3, { settings: { 'cluster/lease_s': 60 } });
  const [a, b, c] = cluster.nodes;
  const docs = times(1200, (n) => ({ _id: `p${n % 600}:${n}` }));
  const db = await a.createDatabase({ partitioned: true, q: 2 }, docs);
  await createUser(a, 'reader');
  await a.put(`${db}/_security`, { members: { names: ['reader'] } });
  const tab = await open(t, `/db${db}`, { server: a });
  const verdict = tab.find('region', 'Partition key');
  await tab.shows(verdict, /Good/);

  // Neither node alone has the hundred requests that a finding takes.
  for (const node of [b, c]) for (let n = 0; n < 60; n++) await node.get(`${db}/p7:7`);
  await tab.shows(verdict, /Poor[^]*"p7" has 99% of the recent requests/);
  for (const node of cluster.nodes) {
    const health = await clientAs(node, 'reader').get(`${db}/_partition_health`);
    assert.deepEqual([health.recent_requests, health.nodes_not_counted], [121, 0]);
    assert.equal(health.hottest[0].partition, 'p7');
  }
  await a.put(`${db}/_security`, {});
  assert.equal((await clientAs(a).get(`${db}/_partition_health`)).recent_requests, 121);
});

test('traffic that a hung node does not give is said to be missing', async (t) => {
  const cluster = await clusterForTest(t, 2, { settings: { 'cluster/lease_s': 60 } });
  const db = await cluster.nodes[0].createDatabase({ partitioned: true, q: 1, n: 1 }, [
    { _id: 'p:1' },
  ]);
  await cluster.nodes[0].put(`${db}/_security`, {});
  const [[name]] = await cluster.placement(db);
  const holder = cluster.named(name);
  cluster.nodes.find((node) => node !== holder).signal('SIGSTOP');
  const tab = await open(t, `/db${db}`, { server: holder, login: null });
  await tab.shows(tab.find('region', 'Partition key'), /requests through 1 node are not counted/);
});
