import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { cpuSeconds } from '../../../scripts/lib/cpu.js';
import { assertError } from './client.js';
import { times } from './data.js';
import { Connection } from './socket.js';
import { patience } from './patience.js';

/** A query that needs 400 million regular expression matches, and finds nothing. */
export async function laboriousQuery(server) {
  const words = times(1000, (n) => `w${n}`);
  const db = await server.createDatabase(
    { partitioned: true },
    times(1000, (n) => ({ _id: `oak:${n}`, words })),
  );
  const selector = {
    $or: times(400, (n) => ({ words: { $elemMatch: { $regex: `\\d[a-z]{${n + 1}}|x$` } } })),
  };
  return { db, body: { selector } };
}

/** Resolves once `condition()` holds. The time limit only ends a test that would hang. */
export async function until(condition, what) {
  for (const end = Date.now() + patience(30_000); !(await condition()); await sleep(50)) {
    assert.ok(Date.now() < end, `Waited in vain until ${what}`);
  }
}

/** The CPU time of every node of a server or cluster, with their children. */
const cpuOf = (server) =>
  (server.nodes ?? [server])
    .filter((node) => node.isUp ?? true)
    .reduce((sum, node) => sum + cpuSeconds(node.run.child.pid), 0);

/** Resolves once the server or cluster has used this much more CPU. */
export function untilBusy(server, seconds = 0.3) {
  const goal = cpuOf(server) + seconds;
  return until(() => cpuOf(server) >= goal, 'the server works');
}

/** Fails unless the server or cluster uses next to no CPU in one of a few half seconds. */
export async function assertGoesIdle(server, attempts = 4) {
  for (let attempt = 0; attempt < attempts; attempt++) {
    const before = cpuOf(server);
    await sleep(500);
    if (cpuOf(server) - before < 0.025 * (server.nodes?.length ?? 1)) return;
  }
  assert.fail('The server went on working');
}

/** Sends a request on a connection of its own, and leaves the answer unread. */
export async function send(t, server, method, path, body) {
  const connection = await Connection.open(t, server);
  await connection.write(connection.message(method, path, body));
  return connection;
}

/** Asserts that a reply tells its client to come back later. */
export function assertBusy(reply, status = 503) {
  assertError(reply, status, status === 503 ? 'service_unavailable' : 'too_many_requests');
  assert.equal(reply.headers['retry-after'], '1');
}

/** Fails if the server's resident memory has ever passed the cap. Sanitizers have a memory of their own. */
export function assertPeakBelow(t, server, megabytes) {
  const peak = Math.round(server.peakMegabytes());
  t.diagnostic(`peak memory: ${peak} MB`);
  if (!process.env.SECTIONAL_SANITIZED) assert.ok(peak < megabytes, `The server took ${peak} MB`);
}
