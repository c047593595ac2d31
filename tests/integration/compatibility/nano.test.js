import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import connect from 'nano';
import { designDoc, idsOf, serverForFile, TREES, uniqueName } from '../support/index.js';

const server = await serverForFile();
const nano = connect(server.adminUrl);

async function trees() {
  const name = uniqueName('nano/trees');
  await nano.db.create(name, { partitioned: true, q: 4 });
  const db = nano.use(name);
  await db.bulk({ docs: TREES });
  return db;
}

test('nano creates, lists, describes and destroys a database', async () => {
  await nano.db.create('orchard');
  assert.ok((await nano.db.list()).includes('orchard'));
  assert.equal((await nano.db.get('orchard')).db_name, 'orchard');
  await assert.rejects(nano.db.create('orchard'), { statusCode: 412, error: 'file_exists' });
  await nano.db.destroy('orchard');
  await assert.rejects(nano.db.get('orchard'), { statusCode: 404 });
});

test('nano writes, reads and deletes documents', async () => {
  const db = await trees();
  const id = 'ash:a/b c';
  const first = await db.insert({ n: 1 }, id);
  const second = await db.insert({ ...(await db.get(id)), n: 2 });
  assert.equal((await db.head(id)).etag, `"${second.rev}"`);
  await assert.rejects(db.insert({ _id: id, _rev: first.rev }), { statusCode: 409 });
  assert.deepEqual(
    (await db.fetch({ keys: [id, 'elm:1'] })).rows.map((row) => row.doc.n),
    [2, 10],
  );
  await db.destroy(id, second.rev);
  await assert.rejects(db.get(id), { statusCode: 404, reason: 'deleted' });
  assert.equal(
    (await nano.db.changes(db.config.db)).results.find((change) => change.id === id).deleted,
    true,
  );
});

test('nano queries a partition', async () => {
  const db = await trees();
  await db.insert(designDoc('d', { reduce: '_sum' }));
  await db.createIndex({ index: { fields: ['n'] } });
  assert.equal((await db.partitionInfo('oak')).doc_count, 4);
  assert.deepEqual(idsOf(await db.partitionedList('oak', { start_key: 'oak:3' })), [
    'oak:3',
    'oak:4',
  ]);
  assert.deepEqual(
    idsOf(await db.partitionedFind('oak', { selector: { n: { $gt: 2 } }, sort: [{ n: 'desc' }] })),
    ['oak:4', 'oak:3'],
  );
  assert.deepEqual((await db.partitionedView('oak', 'd', 'v', { key: 'x' })).rows, [
    { key: null, value: 3 },
  ]);
});

test('nano queries the whole database, as a stream too', async () => {
  const db = await trees();
  await db.insert(designDoc('d', { reduce: '_sum', partitioned: false }));
  assert.deepEqual((await db.view('d', 'v', { keys: ['z', 'x'], group: true })).rows, [
    { key: 'z', value: 4 },
    { key: 'x', value: 13 },
  ]);
  assert.deepEqual(idsOf(await db.find({ selector: { k: 'x' } })), ['elm:1', 'oak:1', 'oak:2']);
  assert.deepEqual(idsOf(await json(db.listAsStream({ start_key: 'e', limit: 2 }))), [
    'elm:1',
    'oak:1',
  ]);
});
