// A record that is damaged fails the writes that need it, and no others.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { clusterForTest } from '../support/cluster.js';
import { damageRecord } from '../support/faults.js';
import { assertError, replicated, revOf, Server, times } from '../support/index.js';

/** The last document, `z:bad`, has a conflict. */
async function damagedFolder(kind) {
  const server = await new Server().start();
  await server.put('/other', undefined, { q: 8 });
  await server.put('/with-damage', undefined, { partitioned: true, q: 1 });
  const docs = [replicated('z:bad', 'ab'), replicated('z:bad', 'ac')];
  await server.post('/with-damage/_bulk_docs', { docs, new_edits: false });
  await server.stop();
  await damageRecord(server.dataDir, kind);
  return server.dataDir;
}

const PLACES = {
  async alone(t, dataDir) {
    const server = await new Server({ dataDir }).start();
    t.after(() => server.kill());
    return server;
  },
  'in a cluster': async (t, dataDir) =>
    (await clusterForTest(t, 1, { optionsOf: () => ({ dataDir }) })).nodes[0],
};

// Deleting the winner needs the other leaf's body only when the commit is completed.
const BAD = { _id: 'z:bad', _rev: revOf('ac'), _deleted: true };

for (const [place, start] of Object.entries(PLACES)) {
  for (const kind of ['document-malformed', 'conflict-missing']) {
    test(`only the write to the damaged document fails (${kind}, ${place})`, async (t) => {
      const server = await start(t, await damagedFolder(kind));
      const write = (db, docs, more) =>
        server.request('POST', `${db}/_bulk_docs`, { body: { docs, ...more } });

      const { body } = await write('/with-damage', [{ _id: 'z:before' }, BAD, { _id: 'z:after' }]);
      assert.deepEqual(
        body.map((row) => row.error ?? row.ok),
        [true, 'data_corruption', true],
      );
      assertError(
        await write('/with-damage', [{ _id: 'z:no' }, BAD], { all_or_nothing: true }),
        500,
        'data_corruption',
      );
      assertError(await server.request('GET', '/with-damage/z:no'), 404);

      const requests = times(
        120,
        (n) =>
          [
            ['/with-damage', BAD],
            ['/with-damage', { _id: `z:${n}` }],
            ['/other', { _id: `${n}` }],
          ][n % 3],
      );
      const replies = await Promise.all(requests.map(([db, doc]) => write(db, [doc])));
      assert.deepEqual(
        replies.map(({ status }) => status),
        times(120, (n) => (n % 3 === 0 ? 500 : 201)),
      );
      assert.equal((await server.get('/with-damage')).doc_count, 1 + 2 + 40);
      assert.equal((await server.get('/other/_changes')).results.length, 40);
    });
  }
}
