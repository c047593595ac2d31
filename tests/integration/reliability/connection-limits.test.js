import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import * as support from '../support/index.js';
import { assertBusy, assertGoesIdle, assertPeakBelow, send, until } from '../support/load.js';
import { Connection } from '../support/socket.js';

const { BINARY, designDoc, Run, Server, serverForTest, temporaryFolder, times, TREES } = support;

const descriptorsOf = (server) => readdirSync(`/proc/${server.run.child.pid}/fd`).length;
const MOST_DESCRIPTORS = Number(
  /open files\s+\d+\s+(\d+)/.exec(readFileSync('/proc/self/limits'))[1],
);

/** A server that may have only 256 file descriptors. */
class CrampedServer extends Server {
  launch(settings) {
    const binary = join(temporaryFolder(), 'cramped');
    writeFileSync(binary, `#!/bin/sh\nulimit -n 256\nexec '${BINARY}' "$@"\n`, { mode: 0o700 });
    const options = settings.flatMap((setting) => ['--set', setting]);
    return new Run(['serve', '--data', this.dataDir, '--port', '0', ...options], {}, { binary });
  }
}

async function openMany(t, server, count) {
  const all = [];
  while (all.length < count) {
    const batch = Math.min(100, count - all.length);
    all.push(...(await Promise.all(times(batch, () => Connection.open(t, server)))));
  }
  return all;
}

test(
  '10,000 connections that stall take little memory, and each is served in the end',
  { skip: MOST_DESCRIPTORS < 16_000 && 'needs 16,000 file descriptors' },
  async (t) => {
    const server = await serverForTest(t);
    const db = await server.createDatabase({}, TREES);
    const clients = await openMany(t, server, 10_000);
    const request = clients[0].message('GET', `${db}/oak:3`);
    for (const client of clients) await client.write(request.slice(0, -2));
    await until(() => descriptorsOf(server) > 10_000, 'all are accepted');
    await server.put(`${db}/late`, {});

    for (const client of clients) await client.write('\r\n');
    for (const client of clients) assert.equal((await client.read()).body.n, 3);
    assertPeakBelow(t, server, 250);
  },
);

test('past the limit a client gets 503, until silent ones are made to leave', async (t) => {
  const server = await serverForTest(t, { settings: { 'chttpd/max_connections': 20 } });
  const silent = await openMany(t, server, 20);
  const late = await Promise.all(times(100, () => send(t, server, 'GET', '/')));
  for (const client of late) assertBusy(await client.read());

  assert.equal((await Promise.any(silent.map((client) => client.readToEnd()))).length, 0);
  await until(async () => (await server.request('GET', '/')).status === 200, 'there is room');
});

test('clients cannot take the descriptors that the store and the sandbox need', async (t) => {
  const server = new CrampedServer({ settings: { 'storage/cache_size': 8 << 20 } });
  t.after(() => server.kill());
  const db = await (await server.start()).createDatabase({}, TREES);
  await Promise.all(times(400, () => send(t, server, 'GET', `${db}/_changes?feed=continuous`)));
  assertBusy(await (await send(t, server, 'GET', '/')).read());

  // On the connection that it has already: enough to start new logs and tables, and a first child.
  for (let i = 0; i < 4; i++) await server.put(`${db}/_local/${i}`, { filler: 'x'.repeat(4e6) });
  await server.save(db, [designDoc('d')]);
  assert.equal((await server.get(`${db}/_design/d/_view/v`)).total_rows, 5);
  assert.doesNotMatch(server.run.output, /open files/);
});

test('with no descriptor free at all it serves its clients, does not spin, and recovers', async (t) => {
  const server = await serverForTest(t);
  const db = await server.createDatabase({}, TREES);
  const limit = (count) => execFileSync('prlimit', [`-p${server.run.child.pid}`, `-n${count}:`]);
  limit(3);
  const waiting = await send(t, server, 'GET', `${db}/oak:1`);
  await server.run.waitForOutput(/cannot accept a connection/);
  assert.equal((await server.get(`${db}/oak:2`)).n, 2);
  await assertGoesIdle(server);
  limit(256);
  assert.equal((await waiting.read()).body.n, 1);
});

test('a head that trickles in is cut off, and a body is not', async (t) => {
  const server = await serverForTest(t, { settings: { 'chttpd/idle_timeout_ms': 1500 } });
  const db = await server.createDatabase();
  const [head, body] = await openMany(t, server, 2);
  await head.write('GET / HTTP/1.1\r\nX-Slow: ');
  await body.write(body.head('PUT', `${db}/a`, { 'Transfer-Encoding': 'chunked' }));
  let open = true;
  const close = () => (open = false);
  head.readToEnd().then(close, close);
  await until(async () => {
    await Promise.all([head.write('x'), body.write('1\r\n \r\n')]);
    return !open;
  }, 'the head is cut off');
  await sleep(200);
  await body.write('2\r\n{}\r\n0\r\n\r\n');
  assert.equal((await body.read()).status, 201);
});
