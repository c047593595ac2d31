// Many tenants in one database: what one costs another, what metering costs, and a first sync.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
// @ts-expect-error The package has no types.
import PouchDB from 'pouchdb';
// @ts-expect-error The package has no types.
import memoryAdapter from 'pouchdb-adapter-memory';
import { cpuSeconds, listenerOn } from '../../lib/cpu.js';
import { loadDatabase, median } from '../bench.js';
import { BATCH_SIZE } from '../database.js';
import { partitionKey, reading, readings } from '../readings.js';
import { figure } from '../report.js';
import { runWrk, SERIAL, writeRequests } from '../wrk.js';

/**
 * @typedef {import('../bench.js').Figure} Figure
 * @typedef {import('../target.js').Request} Request
 * @typedef {import('../target.js').Target} Target
 * @typedef {import('../wrk.js').Load} Load
 */

const FLOODING_CLIENTS = 32;
const SCANNED_DOCUMENTS = 20_000;
const FLOODING_BATCH = 2000;
const TURNS = 3;
const SYNCED_DOCUMENTS = 10_000;
const SYNC_TURNS = 5;
const AFTER_LOAD_MS = 3000;
const LONGEST_SECONDS = 3600;

/**
 * The p99 of one client's requests, in milliseconds. It pauses after each, so that they sample the time evenly, and
 * leaves the cores to the server.
 * @param {Target} target
 * @param {() => Request} next
 * @param {number} seconds
 */
async function quietP99({ origin, headers }, next, seconds) {
  const agent = new http.Agent({ keepAlive: true });
  const times = [];
  for (const end = Date.now() + seconds * 1000; Date.now() < end; await sleep(1)) {
    const { method, path, body } = next();
    const began = performance.now();
    const [response] = await once(
      http.request(origin + path, { method, headers, agent }).end(JSON.stringify(body)),
      'response',
    );
    await once(response.resume(), 'end');
    times.push(performance.now() - began);
    assert.ok(response.statusCode < 300, `${path} answered ${response.statusCode}`);
  }
  agent.destroy();
  return times.sort((a, b) => a - b)[Math.floor(0.99 * times.length)];
}

/** @type {import('../bench.js').Study['measure']} */
const measureFairness = (bench) =>
  bench.withServer(async (target) => {
    // With one shard, the partitions share a writer as well.
    const database = await loadDatabase(target, 2 * BATCH_SIZE, 1);
    const { path } = database;
    const under = (/** @type {string} */ prefix, /** @type {number} */ count) =>
      readings(0, count).map((doc, n) => ({ ...doc, _id: prefix + n }));
    await database.send('POST', '/_bulk_docs', { docs: under('scanned:', SCANNED_DOCUMENTS) });
    /** @type {(name: string, route: string, body: unknown, expect: [string, number]) => Load} */
    const flood = (name, route, body, expect) => {
      const file = bench.options(name).requestFile;
      writeRequests(file, target, [{ method: 'POST', path: path + route, body }]);
      return {
        file,
        connections: FLOODING_CLIENTS,
        seconds: LONGEST_SECONDS,
        isRemote: true,
        expect,
      };
    };
    const floods = {
      'slow queries': flood(
        'scans',
        '/_partition/scanned/_find',
        { selector: { trace: { $regex: 'z$' } } },
        ['"docs"', 1],
      ),
      'large batches': flood(
        'batches',
        '/_bulk_docs',
        { docs: under(`loaded:${SERIAL}-`, FLOODING_BATCH) },
        ['{"ok":true', FLOODING_BATCH],
      ),
    };
    const key = partitionKey(0);
    const quiet = {
      reads: () => ({ method: 'GET', path: `${path}/${reading(0)._id}` }),
      queries: () => ({
        method: 'GET',
        path: `${path}/_partition/${key}/_all_docs?include_docs=true&limit=20`,
      }),
      writes: () => ({ method: 'PUT', path: `${path}/${key}:new-${randomUUID()}`, body: { n: 1 } }),
    };

    const seconds = bench.seconds / TURNS;
    /** @type {Figure[]} */
    const figures = [];
    for (const [floodName, load] of Object.entries(floods)) {
      const rates = [];
      for (const [name, next] of Object.entries(quiet)) {
        const turns = [];
        while (turns.length < TURNS) {
          await target.settle();
          await quietP99(target, next, 0.5);
          const alone = await quietP99(target, next, seconds);
          const end = new AbortController();
          const background = runWrk(target, { ...load, until: end.signal });
          await quietP99(target, next, 1);
          const beside = await quietP99(target, next, seconds).finally(() => end.abort());
          const { requests, microseconds } = await background;
          rates.push((requests * 1e6) / microseconds);
          console.error(
            `Sectional: ${name} beside ${floodName}: p99 ${figure(beside)} ms, alone ${figure(alone)}`,
          );
          turns.push(beside / alone);
        }
        figures.push([
          `p99 of a partition's ${name} beside another's ${floodName}, against alone`,
          median(turns),
          'at most 3',
        ]);
      }
      await target.settle();
      const unhindered = await runWrk(target, { ...load, seconds: Math.ceil(seconds) });
      figures.push([
        `The rate of those ${floodName}, against theirs with no neighbour`,
        (median(rates) * unhindered.microseconds) / (unhindered.requests * 1e6),
      ]);
    }
    return figures;
  });

/** @type {import('../bench.js').Study['measure']} */
async function measureMetering(bench) {
  const count = 10 * bench.size;
  /** @param {(n: number) => string} idOf */
  const peakOf = (idOf) =>
    bench.withServer(
      async (target) => {
        const database = await loadDatabase(target, 2 * BATCH_SIZE);
        await database.send('PUT', '/_quotas', {
          default: { requests_per_second: 1_000_000, max_bytes: 1e9 },
        });
        for (let first = 0; first < count; first += BATCH_SIZE) {
          const docs = Array.from({ length: BATCH_SIZE }, (_, n) => ({ _id: idOf(first + n) }));
          await database.send('POST', '/_bulk_docs', { docs });
        }
        const { rows } = await database.send('GET', '/_partitions?sort=requests&limit=1');
        assert.equal(rows.length, 1);
        assert.ok(
          (await database.send('GET', `/_partition/${idOf(count - 1).split(':')[0]}/_usage`))
            .writes > 0,
        );
        return target.residentMb('VmHWM');
      },
      ['storage.cache_size=67108864'],
    );
  const few = await peakOf((n) => `t${n % 100}:${n}`);
  return [
    [`Peak memory after ${figure(count)} writes to 100 partitions with quotas, MB`, few],
    ['The same with a partition for each write', await peakOf((n) => `t${n}:1`), 'bounded'],
  ];
}

/**
 * Pulls a database into a new PouchDB, through a relay that counts what passes.
 * @param {Target} target
 */
async function firstSync(target) {
  const database = await loadDatabase(target, SYNCED_DOCUMENTS);
  const url = new URL(target.url);
  const pid = target.pid ?? listenerOn(Number(url.port));
  const counted = { bytes: 0, requests: 0 };
  const relay = createServer((client) => {
    const server = connect(Number(new URL(target.url).port), url.hostname);
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      from.setNoDelay().on('data', (bytes) => (counted.bytes += bytes.length));
      from
        .on('error', () => to.destroy())
        .unref()
        .pipe(to);
    }
    client.on(
      'data',
      (bytes) => (counted.requests += bytes.toString('latin1').split(' HTTP/1.1\r\n').length - 1),
    );
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  url.port = String(/** @type {import('node:net').AddressInfo} */ (relay.address()).port);
  try {
    // Either server may start a compaction of the load a second or two after it.
    await sleep(AFTER_LOAD_MS);
    await database.documentCount();
    await target.settle();
    const cpuNow = () => (pid === undefined ? NaN : cpuSeconds(pid));
    const before = cpuNow();
    const device = new (PouchDB.plugin(memoryAdapter))(randomUUID(), { adapter: 'memory' });
    const { docs_written } = await device.replicate.from(new URL(database.path, url).href);
    assert.equal(docs_written, SYNCED_DOCUMENTS);
    const cpu = cpuNow() - before;
    await device.destroy();
    return { ...counted, cpu };
  } finally {
    relay.close();
    await database.send('DELETE', '');
  }
}

/** @type {import('../bench.js').Study['measure']} */
async function measureSync(bench) {
  /** @typedef {Awaited<ReturnType<typeof firstSync>>} Cost */
  /** @type {Cost[]} */
  const ours = [];
  /** @type {Cost[]} */
  const peers = [];
  while (ours.length < SYNC_TURNS) {
    ours.push(await bench.withServer(firstSync));
    if (bench.peer) peers.push(await firstSync(bench.peer));
  }
  const own = (/** @type {keyof Cost} */ name) => median(ours.map((cost) => cost[name]));
  const share = (/** @type {keyof Cost} */ name) =>
    median(ours.map((cost, turn) => cost[name] / peers[turn][name]));
  /** @type {Figure[]} */
  const figures = [
    [
      `A first PouchDB sync of ${figure(SYNCED_DOCUMENTS)} documents: MB, both ways`,
      own('bytes') / 1e6,
    ],
    ['Its requests', own('requests')],
    ["The server's CPU, s", own('cpu')],
  ];
  if (!bench.peer) return figures;
  console.error(
    `CPU of each turn, s: ${ours.map(({ cpu }, turn) => `${figure(cpu)} and ${figure(peers[turn].cpu)}`).join(', ')}`,
  );
  return [
    ...figures,
    ["Its bytes against CouchDB's", share('bytes'), 'at most 0.33'],
    ["Its requests against CouchDB's", share('requests')],
    ["The server's CPU against CouchDB's", share('cpu'), 'at most 0.05'],
  ];
}

/** @type {import('../bench.js').Study[]} */
export const TENANTS = [
  { name: 'fairness', measure: measureFairness },
  { name: 'metering', measure: measureMetering },
  { name: 'sync', measure: measureSync },
];
