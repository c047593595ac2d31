// One partition takes all that it can. How little its neighbours notice is measured by scripts/bench.
import assert from 'node:assert/strict';
import { cpus } from 'node:os';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { idsOf, padded, replicated, serverForTest, times } from '../support/index.js';
import { assertGoesIdle, laboriousQuery, send, untilBusy } from '../support/load.js';

test('runaway queries of two partitions leave threads for a third', async (t) => {
  const server = await serverForTest(t, {
    sticky: true,
    settings: { 'partitions/query_timeout_ms': 600_000 },
  });
  const { db, body } = await laboriousQuery(server);
  await server.post(`${db}/_partition/oak/_copy`, { partition: 'ash' });
  await server.save(
    db,
    times(4, (n) => ({ _id: `elm:${n}`, filler: 'x'.repeat(300_000) })),
  );
  const clients = [];
  for (const key of ['oak', 'ash']) {
    for (let n = 0; n < 20 + 4 * cpus().length; n++)
      clients.push(await send(t, server, 'POST', `${db}/_partition/${key}/_find`, body));
  }
  await untilBusy(server);
  // The answer is too large for a network thread.
  assert.equal(
    (await server.get(`${db}/_partition/elm/_all_docs`, { include_docs: true })).rows.length,
    4,
  );
  for (const client of clients) client.close();
  await assertGoesIdle(server, 20);
});

test('large batches go in parts only beside a neighbour, with the same results', async (t) => {
  const server = await serverForTest(t, { sticky: true });
  const docs = [
    ...times(3000, (n) => ({ _id: `ash:${padded(n)}` })),
    { _id: 'ash:000001' },
    { _id: 'ash:' },
  ];
  async function outcomeIn(db) {
    const scope = `${db}/_partition/ash`;
    const results = await server.post(`${scope}/_bulk_docs`, { docs });
    const { text } = await server.request('GET', `${db}/_copies`);
    const commits = Math.max(...text.match(/(?<="position":)\d+/g));
    const atomic = [...times(500, (n) => ({ _id: `ash:new${n}` })), docs[0]];
    const aborted = await server.request('POST', `${scope}/_bulk_docs`, {
      body: { docs: atomic, all_or_nothing: true },
    });
    const pushed = await server.post(`${scope}/_bulk_docs`, {
      docs: times(500, (n) => replicated(`ash:r${n}`, 'ab')),
      new_edits: false,
    });
    return [
      commits,
      [results, aborted.status, pushed, idsOf(await server.get(`${scope}/_changes`))],
    ];
  }
  const [first, second] = [
    await server.createDatabase({ partitioned: true }),
    await server.createDatabase({ partitioned: true }),
  ];
  // Any request of the last second makes a neighbour, and so do those that set the databases up.
  await sleep(1200);
  const [commitsAlone, apart] = await outcomeIn(first);

  let goesOn = true;
  await server.request('GET', `${second}/oak:1`);
  const neighbour = (async () => {
    while (goesOn) await server.request('GET', `${second}/oak:1`);
  })();
  const [commitsBeside, beside] = await outcomeIn(second);
  goesOn = false;
  await neighbour;
  assert.deepEqual(beside, apart);
  assert.ok(
    commitsAlone < 8 && commitsBeside > 2 * commitsAlone,
    `${commitsAlone} and ${commitsBeside} commits`,
  );
});
