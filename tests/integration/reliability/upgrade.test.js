// What the first release stored opens whole, whenever the migration is interrupted.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { Cluster } from '../support/cluster.js';
import { succeeds } from '../support/command.js';
import { assertSound, assertSoundMembers, FaultyServer } from '../support/faults.js';
import { describeFixture, formatOf, unpackFixture } from '../support/fixture.js';
import { alone, clientAs, idsOf, serverForTest } from '../support/index.js';
import { leavesOf } from '../support/replication.js';

/** Starts a server on the folder, and cuts its power after that many writes and syncs. */
async function cutStart(dataDir, calls) {
  const server = new FaultyServer({ dataDir });
  server.firstOrder = `cut-after ${calls} ${calls}`;
  // A member's folder is migrated before the server refuses to run it without etcd.
  const hasStarted = await server.start().then(
    () => true,
    () => false,
  );
  if (hasStarted) await server.cutPower();
}

test(
  'a power cut at any point of the migration loses nothing',
  alone('it cuts the power'),
  async (t) => {
    let interrupted = 0;
    for (let calls = 0, isMigrated = false; !isMigrated; calls++) {
      const { dataDir, expected } = unpackFixture('format-1');
      await cutStart(dataDir, calls);
      isMigrated = formatOf(dataDir) === '2';
      if (!isMigrated) interrupted++;
      const server = await serverForTest(t, { dataDir });
      assert.deepEqual(await describeFixture(server), expected.answers, `after ${calls} calls`);
      await server.stop();
      await assertSound(dataDir);
    }
    assert.ok(interrupted > 10, `only ${interrupted} starts were cut short`);
  },
);

// The fixture is a cluster of the first release: three folders, etcd's keys and a backup. Node c was down during the
// last writes, so only the others' logs can bring it up to date.
test('a cluster of format 1 starts with its etcd, after migrations that were cut short', async (t) => {
  const { dataDir, expected } = unpackFixture('format-1-cluster');
  const folders = ['a', 'b', 'c'].map((name) => join(dataDir, name));
  for (const folder of folders) {
    for (let calls = 0; formatOf(folder) === '1'; calls += 3) await cutStart(folder, calls);
  }

  const cluster = new Cluster();
  t.after(() => cluster.kill());
  await cluster.etcd.start();
  for (const { key, value, version } of expected.etcd) {
    // Nodes compare how often a key has been written with what they have seen.
    for (let n = 0; n < version; n++)
      await cluster.etcd.put(key, Buffer.from(value ?? '', 'base64'));
  }
  const nodes = folders.map((folder) => cluster.newNode({ dataDir: folder }));
  await Promise.all(nodes.map((node) => node.start()));
  await cluster.assertIdenticalCopies('/orders', 3);

  for (const node of nodes) {
    const ann = clientAs(node, 'ann');
    assert.deepEqual(await leavesOf(node, '/orders'), expected.leaves);
    assert.deepEqual((await ann.get('/orders/_design/d/_view/v')).rows, expected.sum);
    assert.deepEqual(idsOf(await ann.post('/orders/_find', expected.find)), expected.found);
    assert.deepEqual(
      idsOf(await ann.get('/orders/_design/d/_search/s', expected.search)),
      expected.hits,
    );
    const { results } = await ann.get('/orders/_changes', { since: expected.since });
    assert.deepEqual(
      results.map(({ id }) => id),
      expected.changed,
    );
    assert.equal(await node.get('/_node/_local/_config/uuids/max_count'), '7');
    assert.doesNotMatch(node.run.output, /\[error\]/);
  }
  await nodes[2].put('/orders/p1:new', { n: 1 });
  await cluster.assertIdenticalCopies('/orders', 3);
  await assertSoundMembers(cluster);
});

test('a backup of format 1 is restored', async (t) => {
  const { dataDir, expected } = unpackFixture('format-1-cluster');
  const server = await serverForTest(t);
  await succeeds([
    'restore',
    '--from',
    join(dataDir, 'backup'),
    '--url',
    server.adminUrl,
    '--db',
    'orders',
  ]);
  assert.deepEqual(await leavesOf(server, '/orders'), expected.leaves);
  assert.equal((await server.get('/orders/_local/checkpoint')).n, 1);
});
