import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { assertSound, recordKinds } from './support/faults.js';
import { describeFixture } from './support/fixture.js';
import { serverForTest, temporaryFolder } from './support/index.js';
import { until } from './support/replication.js';
import { completionOf } from './support/reshard.js';

/** `scripts/make-fixture` made it: a data folder as a power cut left it, and what its server had answered. */
function unpack() {
  const archive = fileURLToPath(new URL('../fixtures/format-1.tar.gz', import.meta.url));
  const folder = temporaryFolder();
  execFileSync('tar', [
    '--extract',
    '--gzip',
    '--no-same-owner',
    '--file',
    archive,
    '--directory',
    folder,
  ]);
  const expected = JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8'));
  return { dataDir: join(folder, 'data'), expected };
}

test('the fixture of format 1 has every kind of record, and passes the check', async () => {
  const { dataDir } = unpack();
  assert.equal(readFileSync(join(dataDir, 'FORMAT'), 'utf8'), '1\n');
  const { unknown, ...kinds } = await recordKinds(dataDir);
  assert.equal(unknown, 0);
  assert.deepEqual(
    Object.keys(kinds).filter((kind) => kinds[kind] === 0),
    [],
  );
  assert.ok((await assertSound(dataDir)).documents > 80);
});

test('a server on the fixture of format 1 answers as its maker did, and ends its jobs', async (t) => {
  const { dataDir, expected } = unpack();
  const server = await serverForTest(t, { dataDir });
  assert.deepEqual(await describeFixture(server), expected.answers);

  await completionOf(server, expected.job);
  assert.equal((await server.get('/moving')).cluster.q, 2);
  await until(async () => assert.equal((await server.get('/compacting')).compact_running, false));
  await server.put('/parts/oak:new', { n: 1 });
  const since = expected.answers.parts.info.update_seq;
  assert.equal((await server.get('/parts/_changes', { since })).results.length, 1);

  assert.equal((await server.stop()).code, 0);
  await assertSound(dataDir);
  const kinds = await recordKinds(dataDir);
  assert.deepEqual([kinds.upload_mark, kinds.compaction_job], [0, 0]);
});
