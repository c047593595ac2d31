// One database takes all that it can, with time limits that never come, and another is served meanwhile.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { cpus } from 'node:os';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import * as support from '../support/index.js';
import * as load from '../support/load.js';
import { Connection } from '../support/socket.js';

const { assertError, clientAs, createUser, designDoc, serverForTest, times, TREES } = support;
const { assertBusy, assertGoesIdle, assertPeakBelow, laboriousQuery, send, until } = load;

const PATIENT = { 'chttpd/request_timeout_ms': 600_000, 'couchdb/os_process_timeout': 600_000 };
const CORES = cpus().length;

/** Uses the shard workers, the pool, the indexer, the sandbox and the memory allowance. */
async function assertServesNeighbour(server) {
  const filler = 'x'.repeat(300_000);
  const db = await server.createDatabase({}, [
    ...TREES.map((doc) => ({ ...doc, filler })),
    designDoc('d', { reduce: '(keys, values) => sum(values)' }),
  ]);
  assert.equal((await server.get(`${db}/_design/d/_view/v`)).rows[0].value, 20);
  assert.equal((await server.get(`${db}/_all_docs`, { include_docs: true })).rows.length, 6);
}

test('runaway regular expressions fill only their own queue, and stop when their clients leave', async (t) => {
  const server = await serverForTest(t, { sticky: true, settings: PATIENT });
  const { db, body } = await laboriousQuery(server);
  const clients = [];
  for (let i = 0; i < 60 + 4 * CORES; i++) {
    clients.push(await send(t, server, 'POST', `${db}/_find`, body));
  }
  await assertServesNeighbour(server);
  // A queue counts as slow after two seconds.
  await sleep(2500);
  assertBusy(await (await send(t, server, 'POST', `${db}/_find`, body)).read());

  for (const client of clients) client.close();
  await assertGoesIdle(server, 20);
  assert.equal((await server.get(`${db}/_all_docs`, { include_docs: true })).rows.length, 1000);
});

test("a feed's slow filter function stops when its client leaves", async (t) => {
  const server = await serverForTest(t, { sticky: true, settings: PATIENT });
  const slow = 'function () { for (const end = Date.now() + 100; Date.now() < end; ); }';
  const db = await server.createDatabase({}, [{ _id: '_design/d', filters: { slow } }]);
  const path = `${db}/_changes?feed=continuous&filter=d/slow&since=now&heartbeat=60000`;
  const client = await send(t, server, 'GET', path);
  assert.equal((await client.readHead()).status, 200);
  await server.save(
    db,
    times(2000, () => ({})),
  );
  await load.untilBusy(server);
  client.close();
  await assertGoesIdle(server, 20);
});

test('a slow write is carried out though its client has left', async (t) => {
  const server = await serverForTest(t, { sticky: true, settings: PATIENT });
  const slow = 'function () { for (const end = Date.now() + 800; Date.now() < end; ); }';
  const db = await server.createDatabase({}, [{ _id: '_design/d', validate_doc_update: slow }]);
  const client = await send(t, server, 'POST', `${db}/_bulk_docs`, { docs: times(4, () => ({})) });
  client.close();
  await until(async () => (await server.get(db)).doc_count === 5, 'the batch is written');
});

test('many functions that loop leave the indexer and the sandbox to others', async (t) => {
  const server = await serverForTest(t, { sticky: true, settings: PATIENT });
  const loops = times(CORES + 6, (n) => `function () { for (let n = ${n}; ; ); }`);
  const db = await server.createDatabase({}, [
    {
      _id: '_design/d',
      views: Object.fromEntries(loops.map((map, n) => [n, { map }])),
      updates: { ...loops },
    },
  ]);
  await server.save(db, TREES);
  for (const n of loops.keys()) {
    await send(t, server, 'GET', `${db}/_design/d/_view/${n}`);
    await send(t, server, 'POST', `${db}/_design/d/_update/${n}`, {});
  }
  await load.untilBusy(server, 1.5);
  await assertServesNeighbour(server);
});

test('stalled uploads hold half of the memory allowance at most, until they end', async (t) => {
  const server = await serverForTest(t, {
    sticky: true,
    settings: { 'chttpd/max_request_memory': 96 << 20 },
  });
  const db = await server.createDatabase();
  const body = { filler: 'x'.repeat(4_000_000) };
  const clients = [];
  const stall = async () => {
    const client = await Connection.open(t, server);
    await client.write(client.message('POST', db, body).slice(0, -1));
    clients.push(client);
  };
  for (let i = 0; i < 80; i++) await stall();
  // Uploads that grow side by side can all be refused, which leaves room for one more.
  let answer;
  while ((answer = await server.request('POST', db, { body })).status === 201) {
    assert.ok(clients.length < 85);
    await stall();
  }
  assertBusy(answer);
  await server.post(db, { small: true });
  await assertServesNeighbour(server);
  assertPeakBelow(t, server, 200);

  for (const client of clients) client.close();
  const passes = async () => (await server.request('POST', db, { body })).status === 201;
  await until(passes, 'the memory is free again');
});

test('clients that do not read huge answers hold half of it too', async (t) => {
  const server = await serverForTest(t, {
    sticky: true,
    settings: { 'chttpd/max_request_memory': 96 << 20 },
  });
  const db = await server.createDatabase();
  const filler = randomBytes(3_000_000).toString('hex');
  for (const id of 'abcd') await server.put(`${db}/${id}`, { filler });
  const path = `${db}/_all_docs?include_docs=true`;
  const clients = [];
  const statuses = [];
  for (let i = 0; i < 60; i++) {
    clients.push(await send(t, server, 'GET', path));
    statuses.push((await clients[i].readHead()).status);
  }
  assert.deepEqual(new Set(statuses), new Set([200, 503]));
  assertBusy(await server.request('GET', `${db}/a`));
  assert.equal((await server.get(`${db}/_all_docs`)).rows.length, 4);
  await assertServesNeighbour(server);
  assertPeakBelow(t, server, 300);

  for (const client of clients) client.close();
  const passes = async () => (await server.request('GET', path)).status === 200;
  await until(passes, 'the memory is free again');
});

test("a flood of wrong passwords does not come before another user's first login", async (t) => {
  const server = await serverForTest(t, { sticky: true, settings: PATIENT });
  await server.configure('chttpd_auth/iterations', 200_000);
  for (const name of ['target', 'bystander']) await createUser(server, name);
  await server.restart();
  let judged = 0;
  const guesses = times(400, async (n) => {
    const reply = await clientAs(server, 'target', `guess${n}`).request('GET', '/_session');
    if (reply.status === 401) judged++;
    return reply;
  });
  const settled = Promise.allSettled(guesses);
  const refusal = await Promise.any(
    guesses.map(async (guess) => {
      assert.notEqual((await guess).status, 401);
      return guess;
    }),
  );
  assertBusy(refusal, refusal.status === 429 ? 429 : 503);
  assert.equal((await clientAs(server, 'bystander').get('/_session')).userCtx.name, 'bystander');
  assert.ok(judged < 200, `${judged} guesses were judged first`);
  await server.kill();
  await settled;
});

test('a login needs no memory to speak of, whatever is sent', async (t) => {
  const server = await serverForTest(t, { sticky: true });
  const body = { name: 'admin', password: 'x'.repeat(100_000) };
  assertError(await clientAs(server).request('POST', '/_session', { body }), 413, 'too_large');
});
