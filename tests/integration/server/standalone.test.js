// A node that runs alone is a cluster of one. These are the things that it must not pay for that.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { faultyServerForTest, recordKinds, snapshotOf } from '../support/faults.js';
import { alone, designDoc, replicated, serverForTest, times } from '../support/index.js';
import { until } from '../support/load.js';
import { completionOf, reaching, resize, startJob } from '../support/reshard.js';

const ALONE = alone('it is about a node that runs alone');
const DOCS = times(20, (n) => ({ _id: `doc${n}`, k: n, n }));

test('sequences count up by one through a restart and a resize', ALONE, async (t) => {
  const server = await serverForTest(t);
  const db = await server.createDatabase({ q: 3 }, DOCS);
  const numberAfterWrite = async (id) => {
    await server.put(`${db}/${id}`, {});
    return Number.parseInt((await server.get(db)).update_seq);
  };
  assert.equal(await numberAfterWrite('first'), 21);
  await server.stop();
  await server.start();
  assert.equal(await numberAfterWrite('restarted'), 22);
  await resize(server, db, 5);
  assert.equal(await numberAfterWrite('resized'), 23);
});

test('the log keeps only the writes that a resharding has yet to copy', ALONE, async (t) => {
  const server = await serverForTest(t, { settings: { 'couchdb/os_process_timeout': 60000 } });
  const entries = async () => (await recordKinds(await snapshotOf(server))).member_entry;
  const db = await server.createDatabase({ q: 1 }, DOCS);
  assert.equal(await entries(), 0);

  // The index holds the resize up, well after its snapshot.
  const map = `function (doc) { while (Date.now() < ${Date.now() + 2500}); }`;
  await server.save(db, [designDoc('slow', { map })]);
  const job = await startJob(server, db, { type: 'resize', q: 2 });
  await reaching(server, job, 'build_indices');
  await server.put(`${db}/meanwhile`, {});
  assert.equal(await entries(), 1);

  await completionOf(server, job);
  await server.put(`${db}/afterwards`, {});
  await until(async () => (await entries()) === 0, 'the old shard and its log are gone');
});

test('a compaction is no update of its database', ALONE, async (t) => {
  const server = await serverForTest(t);
  const db = await server.createDatabase({ q: 1 });
  await server.post(`${db}/_bulk_docs`, { docs: [replicated('long', 'abcdef')], new_edits: false });
  await server.put(`${db}/_revs_limit`, 2);
  const { last_seq: since } = await server.get('/_db_updates');
  await server.post(`${db}/_compact`, {});
  await until(async () => !(await server.get(db)).compact_running, 'it is compacted');
  assert.equal((await server.get(`${db}/long`, { revs: true }))._revisions.ids.length, 2);
  assert.deepEqual((await server.get('/_db_updates', { since })).results, []);
});

test(
  'wherever the disk fills during a design write, queries follow the stored document',
  ALONE,
  async (t) => {
    const server = await faultyServerForTest(t);
    const outcomes = new Set();
    const writeWith = async (room) => {
      const db = await server.createDatabase({ q: 1 }, [designDoc('old'), ...DOCS]);
      await server.order('fill-after', room);
      const written = await server.request('PUT', `${db}/_design/new`, { body: designDoc('new') });
      assert.equal((await server.request('GET', `${db}/_all_docs`)).status, 200);
      const stored = (await server.request('GET', `${db}/_design/new`)).status;
      outcomes.add(`${written.status} ${stored}`);

      const restarted = await serverForTest(t, { dataDir: await snapshotOf(server) });
      assert.equal((await restarted.request('GET', `${db}/_design/new/_view/v`)).status, stored);
      await restarted.kill();
      await server.order('make-room');
      const agrees = async () =>
        (await server.request('GET', `${db}/_design/new/_view/v`)).status === stored;
      await until(agrees, 'the catalog has what the shard has');
      return written.status === 201;
    };
    let room = 0;
    while (!(await writeWith(room))) room += 150;
    // The node's other writes take room too, so a step may pass over the stretch in which only the shard's write fits.
    for (let tries = 0; tries < 30 && !outcomes.has('507 200'); tries++)
      room += (await writeWith(room)) ? -50 : 50;
    assert.deepEqual(outcomes, new Set(['507 404', '507 200', '201 200']));
  },
);
