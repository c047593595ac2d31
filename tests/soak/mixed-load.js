// One server under every kind of change and query, each answer checked against a model, beside bulk
// loads and feeds. Databases come and go, so the data stays bounded and memory must too.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { designDoc, times } from '../integration/support/data.js';
import { assertSound } from '../integration/support/faults.js';
import { takeStep } from '../integration/support/history/model-history.js';
import { DatabaseModel } from '../integration/support/history/model.js';
import { withSeed } from '../integration/support/history/seeded.js';
import { OWNER, Writer } from '../integration/support/history/writer.js';
import { Random, SEED } from '../integration/support/random.js';
import { Server } from '../integration/support/server.js';

const WRITERS = 4;
const SAMPLES = 120;
/** By how much the last quarter's median may pass the second's: a share of it, and a fixed amount. */
const SLACK = { megabytes: [0.1, 16], descriptors: [0.1, 32], threads: [0, 8] };

const seconds = Number(process.argv[2]);
const server = new Server({ settings: { 'storage/cache_size': 32 << 20 } });
const counts = { steps: 0, loaded: 0, followed: 0 };
let running = true;

function sample() {
  const folder = `/proc/${server.run.child.pid}`;
  const status = readFileSync(`${folder}/status`, 'utf8');
  const field = (name) => Number(new RegExp(`${name}:\\s*(\\d+)`).exec(status)[1]);
  const descriptors = readdirSync(`${folder}/fd`).length;
  return { megabytes: Math.round(field('VmRSS') / 1024), descriptors, threads: field('Threads') };
}

async function takeSamples() {
  const samples = [];
  while (samples.length < SAMPLES) {
    await sleep((seconds * 1000) / SAMPLES);
    samples.push(sample());
  }
  running = false;
  return samples;
}

async function write(number) {
  const db = new DatabaseModel(`db${number}`, number % 2 === 0);
  const writer = new Writer(db, 'a', new Random(SEED + number), OWNER);
  for (; running; counts.steps++) await takeStep(server, writer);
}

async function load() {
  const random = new Random(SEED);
  while (running) {
    const db = await server.createDatabase({ partitioned: true }, [
      designDoc('d', { reduce: '_sum' }),
    ]);
    for (let round = 0, since = '0'; running && round < 50; round++) {
      const feed = server.get(`${db}/_changes`, { feed: 'longpoll', since, include_docs: true });
      const docs = times(200, (n) => ({
        _id: `p${n % 20}:${round}-${n}`,
        k: n,
        n,
        text: random.string(200),
      }));
      counts.loaded += (await server.save(db, docs)).length;
      const { results, last_seq } = await feed;
      counts.followed += results.length;
      since = last_seq;
      const { rows } = await server.get(`${db}/_partition/p0/_design/d/_view/v`);
      assert.equal(rows[0].value, 900 * (round + 1));
    }
    await server.delete(db);
  }
}

function assertFlat(samples) {
  for (const [name, [share, amount]] of Object.entries(SLACK)) {
    const medians = times(4, (quarter) => {
      const values = samples.slice((quarter * SAMPLES) / 4, ((quarter + 1) * SAMPLES) / 4);
      return values.map((one) => one[name]).sort((a, b) => a - b)[SAMPLES / 8];
    });
    console.log(`${name}, the median of each quarter: ${medians.join(', ')}`);
    assert.ok(medians[3] <= medians[1] * (1 + share) + amount, `The server's ${name} grew.`);
  }
}

await withSeed(SEED, server, async () => {
  await server.start();
  const [samples] = await Promise.all([takeSamples(), load(), ...times(WRITERS, write)]);
  for (const [name, count] of Object.entries(counts)) console.log(`${name}: ${count}`);
  assertFlat(samples);
  assert.equal((await server.stop()).code, 0);
  await assertSound(server.dataDir);
});
