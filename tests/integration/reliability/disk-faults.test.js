import assert from 'node:assert/strict';
import { appendFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertSound, checkFolder, copyOf, faultyServerForTest } from '../support/faults.js';
import { flipByte, storeFiles, tablesOf } from '../support/faults.js';
import { assertError, designDoc, idsOf, padded, Random, replicated } from '../support/index.js';
import { alone, Server, serverForTest, times, TREES } from '../support/index.js';
import { attachment, until } from '../support/replication.js';

const ON_COPIES = alone('it starts servers on copies of one folder');
const DESIGN = designDoc('d', { reduce: '_sum', partitioned: false });
const sumOf = async (server, db) => (await server.get(`${db}/_design/d/_view/v`)).rows[0].value;
const writing = (server, db, id, body = {}) => server.request('PUT', `${db}/${id}`, { body });

async function treesOn(server) {
  const db = await server.createDatabase({ partitioned: true, q: 2 }, [DESIGN, ...TREES]);
  assert.equal(await sumOf(server, db), 20);
  return db;
}

async function assertRefusesDocuments(server, db) {
  const bulk = (body) => ['POST', '_bulk_docs', { body }];
  for (const [method, path, options] of [
    ['PUT', 'oak:no', { body: {} }],
    ['PUT', '_local/no', { body: {} }],
    ['PUT', '_design/no', { body: {} }],
    ['PUT', 'oak:no/file', { body: Buffer.alloc(300_000) }],
    bulk({ docs: [{ _id: 'oak:no' }, { _id: 'elm:no' }] }),
    bulk({ docs: [{ _id: 'oak:no' }], all_or_nothing: true }),
    // A replicator would take a 201 with an error for one document as final.
    bulk({ docs: [replicated('oak:no', 'a'), replicated('illegal', 'a')], new_edits: false }),
  ]) {
    assertError(
      await server.request(method, `${db}/${path}`, options),
      507,
      'insufficient_storage',
    );
  }
}

test('a full disk refuses writes, answers queries, and recovers each time it has room', async (t) => {
  const server = await faultyServerForTest(t);
  const db = await treesOn(server);
  for (const [round, room] of [0, 0, 40, 40].entries()) {
    await server.put(`${db}/oak:r${round}`, { k: 'x', n: 100 });
    await server.order('fill-after', room);
    if (round % 2 === 1) await assertRefusesDocuments(server, db);
    // The index has yet to see the last document, and cannot store it.
    assert.equal(await sumOf(server, db), 120 + 100 * round);
    await assertRefusesDocuments(server, db);
    assertError(await server.request('PUT', '/another'), 507);
    assert.equal((await server.get(`${db}/_all_docs`)).total_rows, 7 + round);
    await server.order('make-room');
  }
  await server.put(`${db}/oak:last`, { k: 'x', n: 1 });
  await server.cutPower();
  await assertSound(server.dataDir);
  await server.start();
  assert.equal(await sumOf(server, db), 421);
  assertError(await server.request('GET', `${db}/oak:no`), 404);
});

test('a disk that fills at the first write after a start recovers too', async (t) => {
  const server = await faultyServerForTest(t);
  const db = await server.createDatabase();
  await server.restart();
  await server.order('fill-after', 10);
  assertError(await writing(server, db, 'a'), 507);
  await server.order('make-room');
  assert.equal((await writing(server, db, 'a')).status, 201);
});

test('on a full disk, a query does without an index that has stored nothing', async (t) => {
  const server = await faultyServerForTest(t);
  const db = await server.createDatabase({ partitioned: true, q: 2 }, [DESIGN]);
  await server.save(db, TREES);
  await server.order('fill-after', 0);
  assert.equal(await sumOf(server, db), 20);
  const query = { reduce: false, start_key: 'y' };
  const { total_rows, offset, rows } = await server.get(`${db}/_design/d/_view/v`, query);
  assert.deepEqual([total_rows, offset, idsOf({ rows })], [5, 3, ['oak:3', 'oak:4']]);
});

test('a server stops cleanly on a full disk', async (t) => {
  const server = await faultyServerForTest(t);
  const db = await treesOn(server);
  await server.order('fill-after', 10);
  assertError(await writing(server, db, 'oak:no'), 507);
  assert.equal((await server.stop()).code, 0);
  assert.equal((await assertSound(server.dataDir)).documents, TREES.length + 1);
});

test('a disk that is nearly full refuses documents, and still deletes databases', async (t) => {
  const server = await faultyServerForTest(t);
  const [db, other] = [await treesOn(server), await treesOn(server)];
  await server.order('report-free', 4096);
  let tries = 0;
  await until(async () =>
    assertError(await writing(server, db, `oak:try${tries++}`, { n: 0 }), 507),
  );
  await assertRefusesDocuments(server, db);
  assert.equal(await sumOf(server, db), 20);
  await server.delete(other);
  await server.order('make-room');
  await server.put(`${db}/oak:later`, {});
});

for (const cause of ['io', 'no-space']) {
  test(`a failed sync of the log stops writes until a restart (${cause})`, async (t) => {
    const server = await faultyServerForTest(t);
    const db = await treesOn(server);
    await server.put(`${db}/oak:5`, { k: 'x', n: 5 });
    await server.order('fail-sync', '.log', cause);
    // Only the first sync fails.
    for (const id of ['oak:failed', 'elm:later', 'oak:later']) {
      assertError(await writing(server, db, id), 500, 'storage_error');
      assertError(await server.request('GET', `${db}/${id}`), 404);
    }
    assertError(await server.request('DELETE', db), 500, 'storage_error');
    assert.equal(await sumOf(server, db), 25);
    await server.cutPower();
    await assertSound(server.dataDir);
    await server.start();
    await server.put(`${db}/oak:later`, {});
    await server.get(`${db}/oak:5`);
  });
}

for (const file of ['.sst', 'MANIFEST']) {
  test(`a failed sync in the background stops writes (${file})`, async (t) => {
    const server = await faultyServerForTest(t);
    const docs = [{ _id: 'big', text: 'x'.repeat(300_000) }];
    const db = await server.createDatabase({ q: 1 }, docs);
    await server.order('fail-sync', file, 'io');
    await server.post(`${db}/_compact`, {});
    await server.run.waitForOutput(/writes are stopped/);
    assertError(await writing(server, db, 'later'), 500, 'storage_error');
    await server.cutPower();
    assert.equal((await assertSound(server.dataDir)).documents, 1);
  });
}

test(
  'a log that has lost acknowledged writes is refused, and a torn end is not',
  ON_COPIES,
  async (t) => {
    const server = await serverForTest(t);
    const db = await server.createDatabase();
    for (let n = 0; n < 50; n++) await server.put(`${db}/${n}`, { text: 'x'.repeat(1000) });
    await server.kill();
    const startOn = (change) => {
      const dataDir = copyOf(server.dataDir);
      change(storeFiles(dataDir, '.log')[0]);
      return new Server({ dataDir });
    };

    const torn = await startOn((log) => appendFileSync(log, 'garbage '.repeat(9000))).start();
    assert.equal((await torn.get(db)).doc_count, 50);
    await torn.kill();

    await assert.rejects(startOn(rmSync).start(), /acknowledged writes are lost/);
    const damaged = startOn((log) => flipByte(log, 0.2));
    for (let i = 0; i < 2; i++)
      await assert.rejects(damaged.start(), /acknowledged writes are lost/);
    rmSync(join(damaged.dataDir, 'store', 'SYNCED'));
    await damaged.start();
    assert.ok((await damaged.get(db)).doc_count < 50);
    await damaged.kill();
  },
);

test(
  'a damaged block gives an error or the right answer, in the middle of a stream too',
  ON_COPIES,
  async (t) => {
    const server = await serverForTest(t);
    const random = new Random(1);
    const docs = times(3000, (n) => ({ _id: `p:${padded(n)}`, k: random.string(200), n }));
    const bytes = random.string(900_000);
    const file = { _id: 'a:file', _attachments: { file: attachment(bytes) } };
    const db = await server.createDatabase({ partitioned: true, q: 1 }, [DESIGN, file, ...docs]);
    // A backup holds the partition's usage, which the other reads add to.
    const paths = [
      '_backup',
      '_all_docs',
      '_all_docs?include_docs=true&descending=true',
      '_all_docs?start_key="p:001400"&limit=200',
      '_partition/p/_all_docs?include_docs=true',
      '_changes?include_docs=true',
      '_changes?feed=continuous&timeout=0&include_docs=true',
      '_design/d/_view/v?reduce=false',
      '_design/d/_view/v?group=true',
      '_design/d/_view/v?reduce=false&include_docs=true',
      'a:file/file',
    ];
    const read = (client, path) => client.request('GET', `${db}/${path}`).catch(() => 'broke off');
    await sumOf(server, db);
    await server.restart();
    await server.stop();
    const sound = await serverForTest(t, { dataDir: copyOf(server.dataDir) });
    const right = [];
    for (const path of paths) right.push((await read(sound, path)).text);
    assert.equal(idsOf(JSON.parse(right[1])).length, 3002);

    const outcomes = new Set();
    for (const [fileOf, share, part] of [
      [(folder) => tablesOf(folder, 'documents')[0], 0.1, 'checksums'],
      [(folder) => tablesOf(folder, 'documents')[0], 0.5, 'checksums'],
      [(folder) => tablesOf(folder, 'indexes')[0], 0.7, 'checksums'],
      [(folder) => tablesOf(folder, 'changes')[0], 0.7, 'checksums'],
      [(folder) => storeFiles(folder, '.blob')[0], 0.6, 'documents'],
    ]) {
      const dataDir = copyOf(server.dataDir);
      flipByte(fileOf(dataDir), share);
      assert.equal((await checkFolder(dataDir)).problems[0].part, part);
      const damaged = await serverForTest(t, { dataDir });
      let errors = 0;
      for (const [i, path] of paths.entries()) {
        const reply = await read(damaged, path);
        if (reply.text === right[i]) continue;
        if (reply !== 'broke off')
          assertError({ ...reply, text: reply.text.slice(0, 200) }, 500, 'data_corruption');
        outcomes.add(reply.status ?? reply);
        errors++;
      }
      assert.ok(errors > 0, `No query met the damage of ${fileOf} at ${share}.`);
      await damaged.kill();
    }
    assert.deepEqual([...outcomes].sort(), [500, 'broke off']);
  },
);

test('a restore that is cut short leaves the attachments that were there', async (t) => {
  const server = await serverForTest(t);
  const bytes = 'leaf '.repeat(120_000);
  const db = await server.createDatabase({}, [
    { _id: 'a', _attachments: { f: attachment(bytes) } },
  ]);
  const headers = { authorization: server.authorization };
  const backup = await fetch(`${server.url}${db}/_backup`, { headers });
  const frames = Buffer.from(await backup.arrayBuffer());
  const body = frames.subarray(0, 8 + Number(frames.readBigUInt64BE()));
  const options = { body, headers: { 'content-type': 'application/octet-stream' } };
  assert.equal((await server.request('POST', `${db}/_restore`, options)).status, 201);
  await server.restart();
  assert.ok((await server.request('GET', `${db}/a/f`)).text === bytes);
});
