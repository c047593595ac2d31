// A backup that is not what it should be gets a clear error, before anything is changed.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { cpSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import {
  backedUp,
  backingUpTo,
  backupError,
  filesIn,
  moment,
  newDestination,
  remember,
  restoring,
  verifying,
} from '../support/backup.js';
import { flipByte } from '../support/faults.js';
import {
  alone,
  fileWith,
  refuses,
  sectional,
  serverForFile,
  serverForTest,
  succeeds,
  temporaryFolder,
  times,
  TREES,
} from '../support/index.js';
import { filesWith } from '../support/lifecycle.js';
import { resize } from '../support/reshard.js';

const target = await serverForFile();

async function assertUntouched() {
  assert.deepEqual(await target.get('/_all_dbs'), ['_replicator', '_users']);
  assert.equal((await target.get('/_node/_local/_config/cors')).origins, undefined);
}

/** The backup of a server that has stopped. Its database `/db` has one snapshot, and three files of log. */
async function makeBackup(t) {
  const [server, folder] = [await serverForTest(t), newDestination()];
  await server.put('/db', undefined, { q: 1 });
  await server.save('/db', TREES);
  await server.configure('cors/origins', 'https://example.com');
  await server.configure('backup/interval_s', 1);
  await server.configure('backup/destination', folder);
  await backedUp(server, '/db', '/_users', '/_replicator');
  for (let round = 0; round < 3; round++) {
    await server.save('/db', [{}, {}]);
    await backedUp(server, '/db');
  }
  await server.stop();
  return folder;
}

function copyOf(folder) {
  const copy = temporaryFolder();
  cpSync(folder, copy, { recursive: true });
  return copy;
}

test(
  'a damaged, missing or foreign file is named by verify, and stops a restore',
  alone("a cluster's backup has files that it can do without"),
  async (t) => {
    const [folder, other] = await Promise.all([makeBackup(t), makeBackup(t)]);
    assert.match(
      (await succeeds(verifying(folder))).stdout,
      /"db": 20.* to 20[^]*found 0 problems/,
    );
    const LOG = /\/log\./;
    const owners = filesIn(folder, LOG).map((file) => /data\/(\w+)\//.exec(file)[1]);
    const logCount = (id) => owners.filter((owner) => owner === id).length;
    // The audit log may have a log too, but only one.
    const [uuid] = [...owners].sort((a, b) => logCount(b) - logCount(a));
    const logs = (copy) => filesIn(copy, new RegExp(`${uuid}/\\w+/log\\.`));
    const one = (pattern) => (copy) => filesIn(copy, new RegExp(pattern)).at(-1);
    const KINDS = {
      'first log': (copy) => logs(copy).at(0),
      'last log': (copy) => logs(copy).at(-1),
      snapshot: one(`${uuid}/\\w+/base\\.`),
      base: one(`${uuid}\\.base\\.`),
      description: one(`${uuid}\\.description\\.`),
      settings: one('server\\.settings\\.'),
      heartbeat: one('/nodes/'),
      marker: one('sectional-backup\\.json'),
    };
    const HARMS = {
      flipped: (file) => flipByte(file, 0.5),
      emptied: (file) => truncateSync(file),
      removed: (file) => rmSync(file),
      "another backup's": (file) => cpSync(filesIn(other, LOG)[0], file),
    };
    for (const [kind, find] of Object.entries(KINDS)) {
      for (const [name, harm] of Object.entries(HARMS)) {
        const copy = copyOf(folder);
        harm(find(copy));
        for (const args of [verifying(copy), restoring(copy, target, { all: true })]) {
          const { code, stderr } = await sectional(args);
          const what = `${args[0]} with the ${kind} ${name}: ${stderr}`;
          assert.equal(code, 1, what);
          assert.match(stderr, /damaged|missing|no finished backup/, what);
        }
        await assertUntouched();
      }
    }

    const swapped = copyOf(folder);
    cpSync(logs(swapped)[0], logs(swapped)[1]);
    await refuses(restoring(swapped, target, { db: '/db' }), /log\..* is damaged, or is not this/);
    const littered = copyOf(folder);
    writeFileSync(join(dirname(KINDS.settings(littered)), 'notes.txt'), 'mine');
    assert.match((await sectional(verifying(littered))).stderr, /notes\.txt is not this backup's/);
    await assertUntouched();
  },
);

test('a time outside the window, and a name or a folder that is not there, are refused', async (t) => {
  const early = await moment();
  const folder = await makeBackup(t);
  for (const [options, message] of [
    [{ db: '/db', at: early }, /outside the backup's window\. It has "db" from 20.* to 20/],
    [{ db: '/db', at: await moment() }, /outside the backup's window/],
    [{ all: true, at: early }, /outside the backup's window/],
    [{ db: '/db', at: 'yesterday' }, /--at takes a time such as/],
    [{ db: '/db', at: '2026-03-01 10:00' }, /--at needs a time of day with its zone/],
    [{ db: '/db', at: '2026-03-01 10:00-03:00' }, /outside the backup's window/],
    [{ db: '/bd' }, /no database "bd"/],
    [{}, /--db is required, or --all/],
    [{ db: '/db', all: true }, /excludes/],
  ]) {
    await refuses(restoring(folder, target, options), message);
  }
  await refuses(restoring(newDestination(), target, { db: '/db' }), /no finished backup/);
  await assertUntouched();
});

test('with a key, nothing can be read in the files, and only that key restores them', async (t) => {
  const secret = randomBytes(32).toString('hex');
  const [key, wrong] = [secret, 'x'.repeat(64)].map((text) => fileWith('key', `${text}\n`));
  const [sealed, plain] = times(2, newDestination);
  const server = await serverForTest(t, backingUpTo(plain));
  // Text that neither repeats nor has few different bytes stays as it is under compression.
  const bytes = randomBytes(2000);
  const name = `n${randomBytes(8).toString('hex')}`;
  await server.put(`/${name}`);
  await server.request('PUT', `/${name}/doc/file`, { body: bytes });
  await backedUp(server, `/${name}`);
  assert.notDeepEqual(filesWith(plain, bytes.subarray(900, 932)), []);
  await server.configure('backup/key_file', key);
  await backupError(server, /not encrypted, and a key was given/);
  await server.configure('backup/destination', sealed);
  await backedUp(server, `/${name}`);
  const { assertRestored } = await remember(server, `/${name}`);
  await backedUp(server, `/${name}`);
  for (const text of [bytes.subarray(900, 932), name])
    assert.deepEqual(filesWith(sealed, text), []);
  assert.deepEqual(filesIn(sealed, new RegExp(name)), []);

  for (const [from, message] of [
    [[sealed], /encrypted, and no key was given/],
    [[sealed, '--key-file', wrong], /encrypted with another key/],
    [[sealed, '--key-file', fileWith('key', 'short')], /fewer than 16 bytes/],
    [[plain, '--key-file', key], /not encrypted/],
  ]) {
    await refuses(restoring(from, target, { all: true }), message);
    await refuses(verifying(from), message);
  }
  await assertUntouched();
  await assertRestored([sealed, '--key-file', fileWith('key', `${secret}\r\n`)], server);
  await server.stop();
  flipByte(filesIn(sealed, /\/data\//)[0], 0.9);
  assert.match((await sectional(verifying([sealed, '--key-file', key]))).stderr, /is damaged/);
});

test("verify misses no shard's base, though the moments before a resize are whole without it", async (t) => {
  const folder = newDestination();
  const server = await serverForTest(t, backingUpTo(folder));
  const db = await server.createDatabase({ q: 2 }, TREES);
  await backedUp(server, db);
  await resize(server, db, 3);
  await server.save(db, [{}]);
  await backedUp(server, db);
  await server.stop();
  await succeeds(verifying(folder));
  for (const file of filesIn(folder, /\.base\.\w+\.00000000-5555555/)) rmSync(file);
  const { code, stderr } = await sectional(verifying(folder));
  assert.equal(code, 1);
  assert.match(stderr, /cannot be restored after .* A shard's base is missing/);
});
