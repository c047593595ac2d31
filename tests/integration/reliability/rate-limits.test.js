import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as support from '../support/index.js';
import { assertBusy, until } from '../support/load.js';

const { assertError, clientAs, Run, serverForFile, serverForTest, temporaryFolder, times } =
  support;
const server = await serverForFile({ sticky: true });

/** Sends 60 requests, and checks that a second's worth passes and no more than their time earns. */
async function assertLimited(client, path, rate) {
  const started = performance.now();
  const replies = await Promise.all(times(60, () => client.request('GET', path)));
  const seconds = (performance.now() - started) / 1000;
  const refused = replies.filter((reply) => reply.status !== 200);
  for (const reply of refused) assertBusy(reply, 429);
  const passed = replies.length - refused.length;
  assert.ok(passed >= rate && passed <= rate * (1 + seconds), `${passed} in ${seconds} s`);
}

const assertUnlimited = (path) => Promise.all(times(60, () => server.get(path)));

test("a database's limit covers its partitions and no other database, and can be lifted", async () => {
  const db = await server.createDatabase({ partitioned: true });
  const other = await server.createDatabase();
  await assertUnlimited(db);
  await server.withSetting(`rate_limits${db}`, 3, async () => {
    await assertLimited(server, `${db}/_partition/oak`, 3);
    await assertUnlimited(other);
    await until(async () => (await server.request('GET', db)).status === 200, 'time has passed');
  });
  await assertUnlimited(db);
});

test('the default is for each database alone, unless it has a limit of its own', async () => {
  const [first, second, exempt] = await Promise.all(times(3, () => server.createDatabase()));
  await server.configure(`rate_limits${exempt}`, 0);
  await server.withSetting('rate_limits/_default', 4, async () => {
    for (const db of [first, second]) await assertLimited(server, db, 4);
    for (const path of [exempt, '/_all_dbs']) await assertUnlimited(path);
  });
});

test("strangers cannot use up a database's limit", async () => {
  const db = await server.createDatabase();
  await server.configure(`rate_limits${db}`, 2);
  const stranger = clientAs(server);
  for (let i = 0; i < 20; i++) assertError(await stranger.request('GET', db), 401);
  await assertLimited(server, db, 2);
});

test(
  'a limit may come before its database, and outlives a restart',
  support.alone('waiting for the cluster uses up the allowance'),
  async (t) => {
    const own = await serverForTest(t);
    await own.configure('rate_limits/later', 2);
    await own.put('/later');
    await own.restart();
    await assertLimited(own, '/later', 2);
  },
);

test('a limit that is not a number is refused, live and at the start', async () => {
  const path = '/_node/_local/_config/rate_limits/db';
  assertError(await server.request('PUT', path, { body: 'fast' }), 400);
  assertError(await server.request('GET', path), 404);
  const args = ['--data', temporaryFolder(), '--port', '0', '--set', 'rate_limits.db=-1'];
  const { code, output } = await new Run(['serve', ...args]).exited;
  assert.equal(code, 1);
  assert.match(output, /rate_limits\/db must be a whole number/);
});
