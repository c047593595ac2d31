// A document that changes often is stored in another way than most. Nothing of that may show.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertSound } from '../support/faults.js';
import { IN_CLUSTER, serverForTest, times } from '../support/index.js';
import { newDevice } from '../support/lifecycle.js';
import { resize } from '../support/reshard.js';
import { INCREMENT } from '../support/updates.js';

test('a long history keeps its revisions and their bodies, through conflicts, sync, resharding and a purge', async (t) => {
  const server = await serverForTest(t);
  const db = await server.createDatabase({ q: 1 });
  await server.put(`${db}/_revs_limit`, 200);
  const revs = [(await server.put(`${db}/d`, { text: 'start', n: 0, end: true })).rev];
  const increment = async (count) => {
    for (let n = 0; n < count; n++) revs.push((await server.patch(`${db}/d`, INCREMENT)).rev);
  };
  const assertHistory = async (length) => {
    const { start, ids } = (await server.get(`${db}/d`, { revs: true }))._revisions;
    assert.deepEqual(ids.map((id, n) => `${start - n}-${id}`).reverse(), revs.slice(-length));
  };
  await increment(799);
  await assertHistory(200);

  const device = newDevice();
  await device.replicate.from(`${server.adminUrl}${db}`);
  for (let n = 0; n < 20; n++) {
    const doc = await device.get('d');
    revs.push((await device.put({ ...doc, n: doc.n + 1 })).rev);
    await device.replicate.to(`${server.adminUrl}${db}`);
  }
  const rival = {
    _id: 'd',
    _revisions: { start: 701, ids: ['f'.repeat(32), revs[699].split('-')[1]] },
  };
  await server.post(`${db}/_bulk_docs`, { docs: [rival], new_edits: false });
  await increment(30);
  await resize(server, db, 2);
  await increment(10);
  for (const n of times(150, (back) => revs.length - 1 - back))
    assert.deepEqual(await server.get(`${db}/d`, { rev: revs[n] }), {
      _id: 'd',
      _rev: revs[n],
      text: 'start',
      n,
      end: true,
    });
  assert.deepEqual(await server.post(`${db}/_revs_diff`, { d: revs.slice(-200) }), {});

  await server.post(`${db}/_purge`, { d: [`701-${'f'.repeat(32)}`] });
  await server.put(`${db}/_revs_limit`, 50);
  await increment(1);
  await assertHistory(50);
  await server.restart('SIGKILL');
  await assertHistory(50);
  await server.stop();
  if (!IN_CLUSTER) await assertSound(server.dataDir);
});
