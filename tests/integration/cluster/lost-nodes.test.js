// What is left behind by nodes that die, and going on without those that never come back.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { clusterForTest } from '../support/cluster.js';
import { assertSound, recordKinds, snapshotOf } from '../support/faults.js';
import { assertError, idsOf, times } from '../support/index.js';
import { until } from '../support/load.js';
import { Connection } from '../support/socket.js';

const SHORT_LEASE = { settings: { 'cluster/lease_s': 2 } };
const ACCEPT = '/_membership/_accept_loss';
const named = (prefix, count) => times(count, (n) => ({ _id: `${prefix}${n}` }));

test('an operator accepts the loss of two nodes, is told what goes, and the third serves what it has', async (t) => {
  const cluster = await clusterForTest(t, 3, SHORT_LEASE);
  const [a, b, c] = cluster.nodes;
  for (const db of ['/busy', '/quiet']) {
    await a.put(db, undefined, { q: 2 });
    await a.save(db, named('kept', 20));
  }
  await cluster.assertIdenticalCopies('/busy', 3);
  await cluster.assertIdenticalCopies('/quiet', 3);
  await a.stop();
  await b.save('/busy', named('lost', 20));
  await b.put('/late', undefined, { q: 1, n: 1 });
  await b.save('/late', named('lost', 1));
  const since = (await b.get('/busy')).update_seq;
  await Promise.all([b.kill(), c.kill()]);
  await a.start();
  assertError(await a.request('GET', '/busy/kept0'), 503);

  for (const body of [
    {},
    { nodes: ['a'] },
    { nodes: ['z'] },
    { nodes: ['b', 'c'], dryrun: true },
  ]) {
    assertError(await a.request('POST', ACCEPT, { body }), 400);
  }
  const { lost } = await a.post(ACCEPT, { nodes: ['b', 'c'], dry_run: true });
  const ofBusy = lost.filter(({ db }) => db === 'busy');
  assert.deepEqual(
    ofBusy.map(({ loses, kept_on }) => [loses, kept_on]),
    times(2, () => ['later_writes', 'a']),
  );
  assert.ok(Date.now() - Date.parse(ofBusy[0].kept_through) < 600_000);
  assert.deepEqual(
    lost.find(({ db }) => db === 'late'),
    { db: 'late', range: '00000000-ffffffff', loses: 'everything' },
  );
  assertError(await a.request('GET', '/busy/kept0'), 503);

  assert.deepEqual((await a.post(ACCEPT, { nodes: ['b', 'c'] })).lost, lost);
  await cluster.settled();
  const counts = await Promise.all(
    ['/busy', '/quiet', '/late'].map(async (db) => (await a.get(db)).doc_count),
  );
  assert.deepEqual(counts, [20, 20, 0]);
  await a.save('/busy', named('new', 4));
  assert.deepEqual(idsOf(await a.get('/busy/_changes', { since })).sort(), [
    'new0',
    'new1',
    'new2',
    'new3',
  ]);
  await Promise.all(times(2, () => cluster.newNode().start()));
  await until(async () => (await a.get('/busy')).cluster.n === 3, 'it has three copies again');
  await cluster.assertIdenticalCopies('/busy', 3);
});

/** Sends all but the last byte of an attachment. */
async function beginUpload(t, node, path) {
  const connection = await Connection.open(t, node);
  const length = 1_000_000;
  await connection.write(
    connection.head('PUT', path, { 'Content-Length': length }) + 'x'.repeat(length - 1),
  );
  return connection;
}

async function uploadsOn(node) {
  const copy = await snapshotOf(node);
  const { upload_mark = 0, chunk = 0 } = await recordKinds(copy);
  return `${upload_mark} with ${chunk} chunks`;
}

test('the chunks of an upload whose node has died are erased, and other uploads go on', async (t) => {
  const cluster = await clusterForTest(t, 3, SHORT_LEASE);
  const [a, b, c] = cluster.nodes;
  const db = await a.createDatabase();
  await beginUpload(t, a, `${db}/cut/file`);
  const surviving = await beginUpload(t, b, `${db}/whole/file`);
  await until(async () => (await uploadsOn(c)) === '2 with 6 chunks', 'both are stored');
  await a.kill();
  await until(async () => (await uploadsOn(c)) === '1 with 3 chunks', 'one is erased');
  await surviving.write('x');
  assert.equal((await surviving.read()).status, 201);
  assert.equal((await c.request('GET', `${db}/whole/file`)).text, 'x'.repeat(1_000_000));
});

test('an upload that was erased while its node was paused fails, and stores no attachment without its bytes', async (t) => {
  const cluster = await clusterForTest(t, 3, SHORT_LEASE);
  const [a, , c] = cluster.nodes;
  const db = await a.createDatabase();
  const upload = await beginUpload(t, a, `${db}/doc/file`);
  await until(async () => (await uploadsOn(c)) === '1 with 3 chunks', 'it is stored');
  a.signal('SIGSTOP');
  await until(async () => (await uploadsOn(c)) === '0 with 0 chunks', 'it is erased');
  a.signal('SIGCONT');
  await cluster.settled();
  await upload.write('x');
  const reply = await upload.read();
  assert.equal(reply.status, 503);
  assertError(await c.request('GET', `${db}/doc`), 404);
  await c.stop();
  await assertSound(c.dataDir);
});
