import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import {
  backedUp,
  backingUpTo,
  newDestination,
  restoreCopy,
  verifying,
} from '../support/backup.js';
import { Cluster, clusterForTest } from '../support/cluster.js';
import { assertSound, assertSoundMembers, checkFolder, recordKinds } from '../support/faults.js';
import {
  describeAdditions,
  describeFixture,
  formatOf,
  missingKinds,
  unpackFixture,
} from '../support/fixture.js';
import { alone, serverForTest, succeeds } from '../support/index.js';
import { leavesOf, until } from '../support/replication.js';
import { completionOf } from '../support/reshard.js';

// `scripts/make-fixture` made them: data folders as a crash left them, and what their servers had answered.

const FIXTURES = [1, 2].flatMap((format) => [
  { name: `format-${format}`, format, member: false },
  { name: `format-${format}-member`, format, member: true },
]);

async function assertAnswersAsMaker(client, { answers, additions }) {
  assert.deepEqual(await describeFixture(client), answers);
  if (additions) assert.deepEqual(await describeAdditions(client), additions);
}

for (const { name, format, member } of FIXTURES) {
  test(`the fixture ${name} has every kind of record, and passes the check`, async () => {
    const { dataDir } = unpackFixture(name);
    assert.equal(formatOf(dataDir), String(format));
    const kinds = await recordKinds(dataDir);
    assert.equal(kinds.unknown, 0);
    assert.deepEqual(missingKinds(kinds, { member, format }), []);
    assert.ok((await assertSound(dataDir)).documents > 80);
  });
}

for (const { name, member } of FIXTURES) {
  const args = member ? ['--restore-etcd'] : [];
  test(`a cluster that grows from the fixture ${name} answers as its maker did`, async (t) => {
    const { dataDir, expected } = unpackFixture(name);
    const cluster = await clusterForTest(t, 1, { optionsOf: () => ({ dataDir, args }) });
    const other = await cluster.newNode().start();
    await until(async () => assert.equal((await other.get('/parts')).cluster.n, 2));
    await cluster.settled();
    await assertAnswersAsMaker(other, expected);
    await cluster.assertIdenticalCopies('/parts', 2);
  });
}

for (const format of [1, 2]) {
  test(
    `a server on the fixture of format ${format} answers as its maker did, and ends its jobs`,
    alone('it looks into the folder'),
    async (t) => {
      const { dataDir, expected } = unpackFixture(`format-${format}`);
      const server = await serverForTest(t, { dataDir });
      await assertAnswersAsMaker(server, expected);

      await completionOf(server, expected.job);
      assert.equal((await server.get('/moving')).cluster.q, 2);
      await until(async () =>
        assert.equal((await server.get('/compacting')).compact_running, false),
      );
      await server.put('/parts/oak:new', { n: 1 });
      const since = expected.answers.parts.info.update_seq;
      assert.equal((await server.get('/parts/_changes', { since })).results.length, 1);

      assert.equal((await server.stop()).code, 0);
      assert.equal(formatOf(dataDir), '2');
      await assertSound(dataDir);
      const kinds = await recordKinds(dataDir);
      assert.deepEqual([kinds.upload_mark, kinds.compaction_job], [0, 0]);
    },
  );
}

test('the continuous backup of format 2 is sound, and gives each of its moments', async (t) => {
  const { dataDir: backup, expected } = unpackFixture('format-2-backup');
  await succeeds(verifying(backup));
  const server = await serverForTest(t, { settings: { 'partitions/max_indexes': 20 } });
  for (const { at, leaves } of expected.moments) {
    assert.deepEqual(
      await leavesOf(server, await restoreCopy(backup, server, '/parts', at)),
      leaves,
    );
  }
});

test(
  'what a folder of format 2 had yet to back up is sent, and gives each of its moments',
  alone('it starts on the folder of a single node'),
  async (t) => {
    const { dataDir, expected } = unpackFixture('format-2-unsent');
    const backup = newDestination();
    const options = backingUpTo(backup, { 'backup/retention_days': 36_500 });
    const server = await serverForTest(t, { dataDir, ...options });
    await backedUp(server, '/parts');
    for (const { at, answers } of expected.moments) {
      const copy = await restoreCopy(backup, server, '/parts', at);
      for (const [route, answer] of Object.entries(answers))
        assert.deepEqual(await server.get(`${copy}/${route}`), answer, route);
    }
  },
);

// The three members of a cluster of the first release, killed after it had resized a database under writes.
test('indexes that resharding left incomplete in format 1 fail the check, and are rebuilt', async (t) => {
  const { dataDir, expected } = unpackFixture('format-1-resharded');
  const folders = ['a', 'b', 'c'].map((name) => join(dataDir, name));
  const reports = await Promise.all(folders.map((folder) => checkFolder(folder)));
  assert.ok(reports.some(({ problems }) => problems.some(({ part }) => part === 'index')));

  const cluster = new Cluster();
  t.after(() => cluster.kill());
  await cluster.etcd.start();
  const nodes = folders.map((folder, n) =>
    cluster.newNode({ dataDir: folder, args: n === 0 ? ['--restore-etcd'] : [] }),
  );
  const first = nodes[0].start();
  await nodes[0].run.waitForOutput(/etcd was restored/);
  await Promise.all([first, ...nodes.slice(1).map((node) => node.start())]);
  await cluster.assertIdenticalCopies('/resized', 3);
  assert.equal(
    (await nodes[0].get('/resized/_design/d/_view/v')).rows[0].value,
    expected.documents,
  );
  await assertSoundMembers(cluster);
});

test(
  'a migration that was cut short before it raised the format is repeated',
  alone('it looks into the folder'),
  async (t) => {
    const { dataDir, expected } = unpackFixture('format-1');
    const server = await serverForTest(t, { dataDir });
    const { sizes } = await server.get('/parts/_partition/oak');
    assert.equal(sizes.local, '_local/private{"n":2}'.length);
    await server.kill();
    writeFileSync(join(dataDir, 'FORMAT'), '1\n');
    await server.start();
    assert.equal((await server.get('/parts/_partition/oak')).sizes.local, sizes.local);
    assert.deepEqual(await describeFixture(server), expected.answers);
  },
);
