import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  backedUp,
  backingUpTo,
  backupError,
  moment,
  newDestination,
  remember,
  takeAwayFrom,
  verifying,
  windowOf,
} from '../support/backup.js';
import { clusterForTest } from '../support/cluster.js';
import { succeeds, times } from '../support/index.js';
import { resize } from '../support/reshard.js';

test('the backup has no gap through kill -9, a restart, a new node and a resharding', async (t) => {
  const folder = newDestination();
  const cluster = await clusterForTest(t, 3, backingUpTo(folder));
  const [a, b, c] = cluster.nodes;
  const db = await c.createDatabase({ q: 6 });
  const moments = [];
  const write = async () => {
    await c.save(
      db,
      times(60, () => ({})),
    );
    moments.push(await remember(c, db));
  };
  await write();
  await backedUp(c, db);
  for (const event of [
    () => a.kill(),
    () => a.start().then(() => cluster.settled()),
    () => b.restart().then(() => cluster.settled()),
    () => cluster.newNode().start(),
    () => resize(c, db, 2).then(() => backedUp(c, db)),
    () => cluster.settled().then(() => b.kill()),
  ]) {
    await write();
    await event();
  }
  await write();
  await backedUp(c, db);
  const logs = cluster.nodes.map(({ run }) => run.output).join('\n');
  assert.equal((await windowOf(c, db)).gaps, undefined, logs);
  await b.start();
  await cluster.settled();
  for (const { assertRestored } of moments) await assertRestored(folder, c);
  assert.match((await succeeds(verifying(folder))).stdout, /found 0 problems/);
});

test('old shards whose ends are lost leave a gap that is reported, and the backup goes on', async (t) => {
  const folder = newDestination();
  const cluster = await clusterForTest(t, 3, backingUpTo(folder));
  const [a, b] = cluster.nodes;
  const db = await a.createDatabase({ q: 3 });
  await backedUp(a, db);
  const bringBack = await takeAwayFrom(b, folder);
  await a.save(
    db,
    times(60, () => ({})),
  );
  const lost = await moment();
  await resize(a, db, 2);
  await b.kill();
  bringBack();
  await backedUp(a, db);
  const { assertRestored } = await remember(a, db);
  await backedUp(a, db);
  const [gap] = (await windowOf(a, db)).gaps;
  assert.ok(gap.from < lost && lost < gap.to, JSON.stringify(gap));
  await b.start();
  await assertRestored(folder, a);
});

test('a database whose shard has no primary is named in _backups', async (t) => {
  const cluster = await clusterForTest(t, 3, backingUpTo(newDestination()));
  const [a, b] = cluster.nodes;
  const db = await a.createDatabase({ q: 3, n: 1 });
  await backedUp(a, db);
  await b.stop();
  await backupError(a, new RegExp(`backup of "${db.slice(1)}" is behind`));
});

test("a node that cannot reach the destination shows in every node's _backups", async (t) => {
  const folder = newDestination();
  const cluster = await clusterForTest(t, 2, backingUpTo(folder));
  await backedUp(cluster.nodes[0], '/_users');
  const stray = cluster.newNode({ settings: { 'backup/destination': newDestination() } });
  await stray.start();
  await backupError(cluster.nodes[0], /On c: .*All nodes must see the same folder/);
});
