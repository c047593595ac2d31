import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertSound, recordKinds, untilApplied } from '../support/faults.js';
import { replicated, serverForTest, times } from '../support/index.js';
import { until } from '../support/replication.js';
import { resize } from '../support/reshard.js';

const listed = async (server, db) => (await server.get(`${db}/_purged_infos`)).purged_infos;

async function purge(server, db, id) {
  const revs = [(await server.get(`${db}/${id}`))._rev];
  await server.post(`${db}/_purge`, { [id]: revs });
  return { id, revs };
}

test('purges are listed through resharding and kill -9, until their partition is erased', async (t) => {
  const own = await serverForTest(t);
  const db = await own.createDatabase({ partitioned: true, q: 2 }, [
    { _id: 'elm:1' },
    { _id: 'oak:1' },
  ]);
  const docs = [replicated('oak:2', 'ab'), replicated('oak:2', 'ac')];
  await own.post(`${db}/_bulk_docs`, { docs, new_edits: false });
  assert.deepEqual(await listed(own, db), []);

  const elm = await purge(own, db, 'elm:1');
  const revs = [...(await purge(own, db, 'oak:2')).revs, ...(await purge(own, db, 'oak:2')).revs];
  await own.post(`${db}/_purge`, { 'oak:1': ['9-unknown'] });
  await resize(own, db, 5);
  await own.restart('SIGKILL');
  assert.deepEqual(await listed(own, db), [elm, { id: 'oak:2', revs }]);

  await own.request('DELETE', `${db}/_partition/oak?erase=true`);
  await until(async () => assert.deepEqual(await listed(own, db), [elm]));
});

test('only the latest purges are listed, and a compaction erases the others', async (t) => {
  const own = await serverForTest(t);
  const ids = times(6, (n) => `doc${9 - n}`);
  const db = await own.createDatabase(
    { q: 1 },
    ids.map((_id) => ({ _id })),
  );
  await own.put(`${db}/_purged_infos_limit`, 2);
  const purged = [];
  for (const id of ids) purged.unshift(await purge(own, db, id));
  assert.deepEqual(await listed(own, db), purged.slice(0, 2));

  await own.post(`${db}/_compact`, {});
  await until(async () => assert.equal((await own.get(db)).compact_running, false));
  await own.put(`${db}/_purged_infos_limit`, 100);
  await until(async () => assert.deepEqual(await listed(own, db), purged.slice(0, 2)));
  await untilApplied(own, db);
  await own.stop();
  await assertSound(own.dataDir);
  assert.equal((await recordKinds(own.dataDir)).purge_record, 2);
});
