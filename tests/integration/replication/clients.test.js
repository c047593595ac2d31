// Real clients that read feeds and replicate: PouchDB, couchbackup and Cloudant's SDK.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { readFileSync } from 'node:fs';
import {
  ChangesFollower,
  CloudantV1,
  CouchdbSessionAuthenticator,
  PagerType,
  Pagination,
} from '@ibm-cloud/cloudant';
import PouchDB from 'pouchdb';
import memoryAdapter from 'pouchdb-adapter-memory';
import {
  ADMIN,
  TREES,
  designDoc,
  idsOf,
  padded,
  createUser,
  serverForFile,
  temporaryFolder,
  times,
  urlAs,
} from '../support/index.js';
import { attachment, fillWithVariety, leavesOf, until } from '../support/replication.js';

const NEEDS_NODE_20 = {
  skip: parseInt(process.versions.node) < 20 && 'couchbackup needs Node 20',
};

const server = await serverForFile();
const cloudant = new CloudantV1({
  authenticator: new CouchdbSessionAuthenticator({
    username: ADMIN.user,
    password: ADMIN.password,
  }),
  serviceUrl: server.url,
});
PouchDB.plugin(memoryAdapter);
const newPouch = () => new PouchDB(randomUUID(), { adapter: 'memory' });

test('PouchDB pulls every leaf and pushes them to another database', async () => {
  const [source, target] = [await server.createDatabase(), await server.createDatabase()];
  await fillWithVariety(server, source);
  const pouch = newPouch();
  await pouch.replicate.from(server.adminUrl + source);
  await pouch.replicate.to(server.adminUrl + target);
  assert.deepEqual(await leavesOf(server, target), await leavesOf(server, source));
});

test("one id without a colon does not sink PouchDB's push", async () => {
  const db = await server.createDatabase({ partitioned: true });
  const pouch = newPouch();
  await pouch.bulkDocs([{ _id: 'stray' }, ...TREES]);
  await pouch.replicate.to(server.adminUrl + db);
  assert.equal((await server.get(db)).doc_count, 5);
});

test('PouchDB, as a partition member, live-syncs that partition both ways', async (t) => {
  const db = await server.createDatabase({ partitioned: true }, TREES);
  await server.put(`${db}/_security`, {
    members: { roles: ['_admin'] },
    partition_members: { own: true },
  });
  await createUser(server, 'oak');
  const asOak = urlAs(server, 'oak') + db;
  const pouch = newPouch();
  const denied = [];
  const sync = pouch.sync(`${asOak}/_partition/oak`, { live: true });
  sync.on('denied', ({ doc }) => denied.push(doc.id));
  sync.on('error', (error) => t.diagnostic(`the sync failed: ${JSON.stringify(error)}`));
  t.after(() => sync.cancel());
  const pouchIds = async () => idsOf(await pouch.allDocs());
  await until(async () => assert.deepEqual(await pouchIds(), ['oak:1', 'oak:2', 'oak:3', 'oak:4']));

  await server.save(db, [
    { _id: 'elm:2' },
    { _id: 'oak:down', _attachments: { a: attachment('from the server') } },
    { ...(await server.get(`${db}/oak:1`)), _deleted: true },
  ]);
  await pouch.bulkDocs([
    { _id: 'elm:intruder' },
    { _id: 'oak:up', _attachments: { a: attachment('from the device') } },
    { ...(await pouch.get('oak:2')), _deleted: true },
  ]);
  const oaks = ['oak:3', 'oak:4', 'oak:down', 'oak:up'];
  await until(async () => {
    assert.deepEqual(await pouchIds(), ['elm:intruder', ...oaks]);
    assert.deepEqual(idsOf(await server.get(`${db}/_all_docs`)), ['elm:1', 'elm:2', ...oaks]);
    assert.deepEqual(denied, ['elm:intruder']);
  });
  assert.equal(String(await pouch.getAttachment('oak:down', 'a')), 'from the server');
  assert.equal((await server.request('GET', `${db}/oak:up/a`)).text, 'from the device');

  for (const url of [asOak, `${asOak}/_partition/elm`]) {
    await assert.rejects(newPouch().replicate.from(url), { status: 403 });
  }
});

/** Runs one of couchbackup's two commands, and resolves to its output. */
async function couchbackup(command, db, options, input = '') {
  const script = new URL(`../../../node_modules/.bin/${command}`, import.meta.url);
  const args = [fileURLToPath(script), '--url', server.adminUrl, '--db', db.slice(1), ...options];
  const running = promisify(execFile)(process.execPath, args);
  running.child.stdin.end(input);
  await running;
}

test('couchbackup round-trips a database', NEEDS_NODE_20, async () => {
  const source = await server.createDatabase({ partitioned: true });
  const target = await server.createDatabase({ partitioned: true });
  await fillWithVariety(server, source);
  const [file, log] = ['backup', 'log'].map((name) => join(temporaryFolder(), name));
  const options = ['--attachments', '--buffer-size', '10'];
  await couchbackup('couchbackup', source, [...options, '--output', file, '--log', log]);
  await couchbackup('couchrestore', target, options, readFileSync(file, 'utf8'));
  assert.deepEqual(await leavesOf(server, target), await leavesOf(server, source));
});

const READINGS = times(250, (n) => ({ _id: `p${n % 2}:${padded(n)}`, k: n % 5, n }));
const idsOfReadings = (prefix = '') =>
  idsOf({ docs: READINGS.filter((doc) => doc._id.startsWith(prefix)) }).sort();

test("the SDK's follower reads a feed to its end, and follows a live one", async () => {
  const path = await server.createDatabase({}, READINGS);
  const db = path.slice(1);
  const ids = [];
  const once = new ChangesFollower(cloudant, { db, includeDocs: true });
  for await (const change of once.startOneOff()) ids.push(change.doc._id);
  assert.deepEqual(ids.sort(), idsOfReadings());

  const follower = new ChangesFollower(cloudant, {
    db,
    since: (await server.get(path)).update_seq,
  });
  const live = [];
  follower.start().on('data', (change) => live.push(change.id));
  for (const id of ['first', 'second']) {
    await server.put(`${path}/${id}`, {});
    await until(() => assert.equal(live.at(-1), id));
  }
  follower.stop();
  // Its last long poll would otherwise keep this process alive.
  await server.put(`${path}/last`, {});
  assert.deepEqual(live.slice(0, 2), ['first', 'second']);
});

test("the SDK's pagers return every row once", async () => {
  const designs = [designDoc('all', { partitioned: false }), designDoc('one')];
  const db = (await server.createDatabase({ partitioned: true }, [...READINGS, ...designs])).slice(
    1,
  );
  const designIds = idsOf({ docs: designs });
  const inP1 = idsOfReadings('p1:');
  const [partitionKey, selector] = ['p1', { n: { $gte: 0 } }];
  for (const [type, options, expected] of [
    [PagerType.POST_ALL_DOCS, {}, [...designIds, ...idsOfReadings()]],
    [PagerType.POST_DESIGN_DOCS, { limit: 1 }, designIds],
    [PagerType.POST_VIEW, { ddoc: 'all', view: 'v' }, idsOfReadings()],
    [PagerType.POST_FIND, { selector }, idsOfReadings()],
    [PagerType.POST_PARTITION_ALL_DOCS, { partitionKey }, inP1],
    [PagerType.POST_PARTITION_VIEW, { partitionKey, ddoc: 'one', view: 'v' }, inP1],
    [PagerType.POST_PARTITION_FIND, { partitionKey, selector }, inP1],
  ]) {
    const pagination = Pagination.newPagination(cloudant, type, { db, limit: 40, ...options });
    const rows = await pagination.pager().getAll();
    assert.deepEqual(rows.map((row) => row.id ?? row._id).sort(), expected, type);
  }
});
