import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertSound, checkFolder, copyOf, damageRecord } from '../support/faults.js';
import { flipByte, storeFiles, tablesOf } from '../support/faults.js';
import { designDoc, padded, refuses, replicated, sectional } from '../support/index.js';
import { Server, serverForTest, succeeds, temporaryFolder, times } from '../support/index.js';
import { attachment, until } from '../support/replication.js';
import { completionOf, reaching, startJob } from '../support/reshard.js';

/** Enough for summary trees of two levels, and for a rebuild of several steps. */
const DOCS = times(1200, (n) => ({ _id: `p${n % 3}:${padded(n)}`, k: n % 50, n }));
const QUERIES = [
  '_partitions',
  '_changes',
  '_conflicts',
  '_partition/p1/_changes',
  '_all_docs?start_key="p2:000500"',
  '_design/d/_view/v?group=true',
  '_design/d/_view/v?reduce=false&start_key=20',
];

const answersOf = (server) => Promise.all(QUERIES.map((query) => server.get(`/trees/${query}`)));

async function makeFolder() {
  const server = await new Server().start();
  const db = '/trees';
  await server.put(db, undefined, { partitioned: true, q: 1 });
  const file = { _id: 'one:file', _attachments: { f: attachment('bytes') } };
  const [purged] = await server.save(db, [{ _id: 'gone:1' }, file, ...DOCS.toSpliced(1, 1)]);
  await server.save(db, [{ _id: 'p1:dead', _deleted: true }]);
  await server.save(db, [designDoc('d', { reduce: '_sum', partitioned: false })]);
  await server.post(`${db}/_purge`, { [purged.id]: [purged.rev] });
  const docs = [replicated('p0:conflict', 'ab'), replicated('p0:conflict', 'ac')];
  await server.post(`${db}/_bulk_docs`, { docs, new_edits: false });
  const batch = [DOCS[1], { _id: 'p1:batch' }];
  await server.post(`${db}/_bulk_docs`, { docs: batch, all_or_nothing: true });
  const answers = await answersOf(server);
  // A start moves the log into table files.
  await server.restart();
  await until(async () => assert.deepEqual(await server.get('/_active_tasks'), []));
  await server.stop();
  return { folder: server.dataDir, answers };
}

const { folder, answers } = await makeFolder();

async function assertAnswersAsBefore(t, dataDir) {
  const server = await serverForTest(t, { dataDir });
  assert.deepEqual(await answersOf(server), answers);
}

test('a sound folder passes, and is left as it was', async () => {
  const contents = () =>
    storeFiles(folder, '')
      .sort()
      .map((file) => [file, readFileSync(file)]);
  const before = contents();
  const { stdout } = await succeeds(['check', '--data', folder]);
  assert.match(
    stdout,
    /^Checked 1,205 documents in \d+ shards of \d+ databases\.\nNo problems\.\n$/,
  );
  assert.equal((await assertSound(folder)).indexes, 1);
  assert.deepEqual(contents(), before);
});

test('a folder that is in use, or is none, is refused', async (t) => {
  const server = await serverForTest(t);
  await refuses(['check', '--data', server.dataDir], /in use/);
  await refuses(['check', '--data', join(temporaryFolder(), 'none')], /not a data folder/);
});

/** For each part, the damage that it must notice and what it says. */
const DERIVED = {
  counters: {
    'counter-documents': /live=1205 .* should count \[live=1204/,
    'counter-bytes': /The shard counts/,
    'counter-sequence': /The shard counts/,
    'counter-purges': /should count .*purges=1/,
    'counter-census': /singletons=2 .* should count .*singletons=1 /,
    'counter-batch': /should count .*batch=/,
    'counter-conflicted': /should count .*conflicted=1/,
    'counter-partition': /Partition p2 counts .*deleted=1/,
    'counter-missing': /Partition p2 counts \[\]/,
  },
  changes: {
    'change-missing': /p1:batch is not listed/,
    'change-revision': /p1:batch is listed wrongly/,
    'change-extra': /a:b is listed/,
    'tombstone-time-missing': /p1:dead is not listed/,
    'tombstone-time-extra': /a:b is listed/,
    'conflicted-missing': /p0:conflict is not listed/,
    'partition-change-missing': /p2:001199 is not listed/,
  },
  document_counts: { 'counts-summary': /not that of its/, 'counts-tally': /not that of its/ },
  index: {
    'row-missing': /not the document's/,
    'row-changed': /not the document's/,
    'row-extra': /row of no document/,
    'list-missing': /not the document's/,
    'list-extra': /a:b, which does not exist/,
    'state-ahead': /ahead of its shard/,
    'state-totals': /totals/,
    'summary-count': /not that of its rows/,
    'summary-reduction': /not that of its rows/,
    'summary-parent': /not that of its children/,
    'summary-missing': /node is missing/,
  },
  stray: { 'stray-shard': /the catalog does not know it/ },
};
const PRIMARY = {
  catalog: { 'catalog-gap': /do not cover each hash/ },
  documents: {
    'document-malformed': /^p2:001199/,
    'conflict-missing': /body of a leaf revision is missing/,
    'conflict-extra': /no losing leaf's/,
    'blob-missing': /attachment is missing/,
    'chunk-missing': /chunk of an attachment is missing/,
    'chunk-changed': /does not match its digest/,
    'chunk-extra': /belong to no attachment/,
  },
};

for (const [part, kinds] of Object.entries({ ...DERIVED, ...PRIMARY })) {
  const repairs = part in DERIVED;
  for (const [kind, message] of Object.entries(kinds)) {
    test(`${kind} is found, and is ${repairs ? 'repaired' : 'beyond repair'}`, async (t) => {
      const copy = copyOf(folder);
      await damageRecord(copy, kind);
      const { ok, problems } = await checkFolder(copy, '--repair');
      const problem = problems.find((one) => one.part === part);
      assert.deepEqual([ok, problem?.repaired], [repairs, repairs], JSON.stringify(problems));
      assert.match(problem.message, message);
      if (repairs) await assertAnswersAsBefore(t, copy);
    });
  }
}

test('without --repair, a problem is printed and stays', async () => {
  const copy = copyOf(folder);
  await damageRecord(copy, 'row-missing');
  for (let i = 0; i < 2; i++) {
    const { code, stdout } = await sectional(['check', '--data', copy]);
    assert.equal(code, 1);
    assert.match(stdout, /^index, trees 00000000-ffffffff _design\/d\/v: Its rows of \S+ are not/);
    assert.match(stdout, /Found 1 problem\. --repair/);
  }
});

test('a damaged file of indexes is replaced, and one of documents is not', async (t) => {
  for (const family of ['indexes', 'documents']) {
    const copy = copyOf(folder);
    const [file] = tablesOf(copy, family);
    flipByte(file, 0.4);
    const { ok, problems } = await checkFolder(copy, '--repair');
    assert.deepEqual([ok, problems[0].part], [family === 'indexes', 'checksums']);
    assert.ok(file.endsWith(problems[0].place));
    if (ok) await assertAnswersAsBefore(t, copy);
  }
});

/** Starts a job that stays at its indexing step for a second or more. */
async function startSlowJob(server) {
  const map = 'function (doc) { var end = Date.now() + 1; while (Date.now() <= end); emit(1); }';
  const db = await server.createDatabase({ q: 1 }, [designDoc('slow', { map }), ...DOCS]);
  const job = await startJob(server, db, { type: 'resize', q: 2 });
  await reaching(server, job, 'build_indices');
  await server.put(`${db}/meanwhile`, {});
  // The checks read one node's folder, and a follower applies its last entries a moment after the primary.
  await until(async () => {
    for (const { copies } of Object.values((await server.get(`${db}/_copies`)).shards))
      assert.equal(new Set(copies.map(({ position }) => position)).size, 1);
  });
  return { db, job };
}

/** Erasing goes on in the background, and at the next start if a stop came first. */
async function assertNothingLeft(server, q) {
  const report = await until(async () => {
    await server.stop();
    const found = await checkFolder(server.dataDir);
    if (found.leftovers > 0) await server.start();
    assert.equal(found.leftovers, 0);
    return found;
  });
  assert.deepEqual(report.problems, []);
  // Each system database has one shard.
  assert.deepEqual([report.shards - report.databases + 1, report.documents], [q, DOCS.length + 2]);
}

test('a resharding job that is cancelled leaves nothing behind', async (t) => {
  const server = await serverForTest(t);
  const { job } = await startSlowJob(server);
  await server.delete(job);
  await until(() => assert.match(server.log, /rolled back/));
  await assertNothingLeft(server, 1);
});

test('a resharding job that is killed leaves nothing behind once it has run again', async (t) => {
  const server = await serverForTest(t);
  const { db, job } = await startSlowJob(server);
  const { _rev } = await server.get(`${db}/_design/slow`);
  await server.kill();
  // The two new shards.
  assert.equal((await assertSound(server.dataDir)).leftovers, 2);
  await server.start();
  await server.delete(`${db}/_design/slow`, { rev: _rev });
  await completionOf(server, job);
  await assertNothingLeft(server, 2);
});
