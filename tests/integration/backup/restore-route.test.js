import assert from 'node:assert/strict';
import { test } from 'node:test';
import { backedUp, backingUpTo, newDestination } from '../support/backup.js';
import { assertError, fileWith, serverForFile, serverForTest, TREES } from '../support/index.js';
import { leavesOf, proxyForTest } from '../support/replication.js';
import { minioForTest, NEEDS_MINIO, S3_KEYS } from '../support/s3.js';

const ENCRYPTED = { 'backup/key_file': fileWith('key', 'ab'.repeat(32)) };
const server = await serverForFile(backingUpTo(newDestination(), ENCRYPTED));
const restore = (body, through = server) => through.request('POST', '/_backups/_restore', { body });

test('a deleted database comes back from an encrypted backup, in the name of whoever asked', async () => {
  const db = await server.createDatabase({ partitioned: true }, TREES);
  const leaves = await leavesOf(server, db);
  const at = await backedUp(server, db);
  await server.request('DELETE', db);
  const { body } = await restore({ db: db.slice(1), at });
  assert.match(body.messages[0], RegExp(`^Restored ${TREES.length} documents to ${db}, in`));
  assert.deepEqual(await leavesOf(server, db), leaves);
  const { rows } = await server.get('/_audit?limit=1');
  assert.deepEqual([rows[0].user, rows[0].action, rows[0].status], ['admin', 'restore', 200]);
});

test('a database that has documents is left alone, and a value is never taken for an option', async () => {
  const db = await server.createDatabase({ partitioned: true }, [{ _id: '--all:1' }]);
  const at = await backedUp(server, db);
  assertError(await restore({ db: db.slice(1), at }), 400, 'restore_failed');
  await restore({ db: db.slice(1), at, partition: '--all', as: '--dry-run' });
  assert.equal((await server.get(`${db}/--dry-run:1`))._id, '--dry-run:1');
});

test('a malformed request is refused, as is any on a server without a backup', async (t) => {
  for (const body of [
    {},
    { db: '' },
    { db: 'a\0' },
    { db: 'a', dryrun: true },
    { db: 'a', dry_run: 'yes' },
    { db: 'a', from: '/' },
    { db: 'a', as: 'b' },
  ]) {
    assertError(await restore(body), 400, 'bad_request');
  }
  assert.match(
    (await restore({ db: 'a' }, await serverForTest(t))).body.reason,
    /backup\/destination/,
  );
});

test(
  'it reads S3 with the keys of the settings, runs one at a time, and ends with the server',
  NEEDS_MINIO,
  async (t) => {
    const proxy = await proxyForTest(t, await minioForTest(t));
    const own = await serverForTest(t, {
      sticky: true,
      ...backingUpTo('s3://backups/here', {
        'backup/s3_endpoint': proxy.url,
        'backup/s3_access_key_id': S3_KEYS.AWS_ACCESS_KEY_ID,
        'backup/s3_secret_access_key': S3_KEYS.AWS_SECRET_ACCESS_KEY,
      }),
    });
    const db = await own.createDatabase({}, TREES);
    await backedUp(own, db);
    await restore({ db: 'copy', source: db.slice(1) }, own);
    assert.equal((await own.get('/copy')).doc_count, TREES.length);

    proxy.intercept = () => true;
    const replies = ['b', 'c'].map((name) => restore({ db: name, source: db.slice(1) }, own));
    assertError(await Promise.race(replies), 409, 'restore_running');
    await own.stop();
    assert.ok((await Promise.all(replies)).some(({ body }) => /cut off/.test(body.reason)));
  },
);
