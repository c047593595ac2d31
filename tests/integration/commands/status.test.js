import assert from 'node:assert/strict';
import { test } from 'node:test';
import { backedUp, backingUpTo, backupError, newDestination, takeAway } from '../support/backup.js';
import { clusterForTest } from '../support/cluster.js';
import { faultyServerForTest } from '../support/faults.js';
import {
  assertError,
  refuses,
  sectional,
  serverForTest,
  succeeds,
  urlAs,
} from '../support/index.js';
import { until } from '../support/replication.js';

/** The codes of the problems. It checks that the exit status agrees with them. */
async function problemsOf(server) {
  const { code, stdout, stderr } = await sectional(['status', '--url', server.adminUrl, '--json']);
  assert.equal(stderr, '');
  const { healthy, findings } = JSON.parse(stdout);
  const problems = findings.filter(({ severity }) => severity === 'problem');
  assert.deepEqual([code, healthy], problems.length > 0 ? [1, false] : [0, true]);
  return problems.map((finding) => finding.code);
}
const hasProblems = (server, codes) =>
  until(async () => assert.deepEqual(await problemsOf(server), codes));

test('a new server is healthy, and is told that it has no backup', async (t) => {
  const server = await serverForTest(t, { sticky: true });
  const { stdout } = await succeeds(['status', '--url', server.adminUrl]);
  assert.ok(stdout.startsWith(`${server.url} is healthy.\n`), stdout);
  assert.match(stdout, /2 databases[^]*\bup +[\d.]+ .B +[\d.]+ .B\n[^]*Note: There is no backup/);
  await refuses(['status', '--url', urlAs(server, 'admin', 'wrong')], /401 unauthorized/);
});

test('a backup that is behind and a replication that fails are problems until they are mended', async (t) => {
  const folder = newDestination();
  const server = await serverForTest(t, backingUpTo(folder));
  await backedUp(server, await server.createDatabase());
  const bringBack = takeAway(folder);
  await backupError(server, /./);
  const { rev } = await server.put('/_replicator/nightly', { source: 'absent', target: 'copy' });
  await hasProblems(server, ['backup_failing', 'replication_failing']);
  const { stdout } = await sectional(['status', '--url', server.adminUrl]);
  assert.match(stdout, /NOT healthy[^]*"nightly":[^]*absent/);
  bringBack();
  await server.request('DELETE', '/_replicator/nightly', { query: { rev } });
  await hasProblems(server, []);
});

test('a full disk is a problem', async (t) => {
  const server = await faultyServerForTest(t);
  const db = await server.createDatabase();
  await server.order('fill-after', 0);
  assertError(await server.request('PUT', `${db}/a`, { body: {} }), 507);
  assert.deepEqual(await problemsOf(server), ['disk_unwritable']);
});

test('a cluster names the node that is down, and the shards that take no writes, on one screen', async (t) => {
  const cluster = await clusterForTest(t, 3, { settings: { 'cluster/lease_s': 3 } });
  const [a, , c] = cluster.nodes;
  await a.put('/single?q=3&n=1');
  await cluster.settled();
  assert.deepEqual(await problemsOf(a), []);
  await c.kill();
  await hasProblems(a, ['shards_unwritable', 'node_down']);
  const { stdout } = await sectional(['status', '--url', a.adminUrl]);
  assert.match(stdout, RegExp(`Writes fail on 1 shard[^]*Down: ${c.name}\\.\n +Start it`));
  const lines = stdout.trimEnd().split('\n');
  assert.ok(lines.length <= 24 && lines.every((line) => line.length <= 80), stdout);
});

test('a cluster without etcd is not healthy, though it serves', async (t) => {
  const cluster = await clusterForTest(t, 3, { settings: { 'cluster/lease_s': 3 } });
  await cluster.etcd.kill();
  await hasProblems(cluster.nodes[0], ['etcd_away']);
  await cluster.nodes[2].kill();
  await hasProblems(cluster.nodes[0], ['not_serving']);
});
