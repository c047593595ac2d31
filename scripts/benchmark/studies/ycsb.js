// The core workloads of the Yahoo! Cloud Serving Benchmark (Cooper and others, 2010), beside MongoDB and PostgreSQL.
import { createHash, randomInt } from 'node:crypto';
import { BATCH_SIZE } from '../database.js';
import { contesting } from '../rivals/contest.js';
import { SERIAL } from '../wrk.js';

/** @typedef {import('../rivals/contender.js').Operation} Operation */

const FIELDS = 10;
const FIELD_BYTES = 100;
const ZIPF_EXPONENT = 0.99;
const LONGEST_SCAN = 100;
const REQUESTS = 100_000;

/** Text that looks random, and is the same on every run. @param {string} seed @param {number} length */
const noise = (seed, length) =>
  createHash('shake128', { outputLength: length })
    .update(seed)
    .digest('base64url')
    .slice(0, length);

/** Ids are hashed, so that the popular ones are spread over the whole order. @param {number} rank */
const idOf = (rank) => `user${createHash('md5').update(String(rank)).digest('hex').slice(0, 16)}`;

/** @param {string} _id */
const record = (_id) => ({
  _id,
  ...Object.fromEntries(
    Array.from({ length: FIELDS }, (_, n) => [`field${n}`, noise(_id + n, FIELD_BYTES)]),
  ),
});

/** @param {number} size */
function* batches(size) {
  for (let first = 0; first < size; first += BATCH_SIZE)
    yield Array.from({ length: BATCH_SIZE }, (_, n) => record(idOf(first + n)));
}

/** Returns a function that draws an id, the nth of them in proportion to 1 / n^0.99. @param {number} size */
function zipfianIds(size) {
  let sum = 0;
  const sums = Float64Array.from({ length: size }, (_, n) => (sum += (n + 1) ** -ZIPF_EXPONENT));
  return () => {
    const drawn = Math.random() * sum;
    let [low, high] = [0, size - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      [low, high] = sums[middle] < drawn ? [middle + 1, high] : [low, middle];
    }
    return idOf(low);
  };
}

/**
 * @param {import('../rivals/contest.js').Contest} contest
 * @param {number} size
 */
async function play(contest, size) {
  const draw = zipfianIds(size);
  /** @type {(id?: string) => Operation} */
  const read = (id = draw()) => ({ kind: 'read', id });
  /** @type {(id?: string) => Operation} */
  const update = (id = draw()) => ({
    kind: 'update',
    id,
    field: `field${randomInt(FIELDS)}`,
    value: noise(String(Math.random()), FIELD_BYTES),
  });
  /** @type {() => Operation} */
  const scan = () => ({ kind: 'scan', from: draw(), limit: 1 + randomInt(LONGEST_SCAN) });
  /** @type {() => Operation} */
  const insert = () => ({
    kind: 'insert',
    docs: [record(`${idOf(size + randomInt(size))}-${SERIAL}`)],
  });
  const readAndUpdate = (id = draw()) => [read(id), update(id)];

  /** @type {[title: string, share: number, usual: () => Operation, other: () => Operation | Operation[]][]} */
  const workloads = [
    ['C: reads', 0, read, read],
    ['B: reads, 5% updates', 0.05, read, update],
    ['A: reads, 50% updates', 0.5, read, update],
    ['F: reads, 50% followed by an update', 0.5, read, readAndUpdate],
    [`E: scans of up to ${LONGEST_SCAN}, 5% inserts`, 0.05, scan, insert],
  ];
  await contest.load(false, () => batches(size));
  await contest.requireSameAnswers(
    Array.from({ length: REQUESTS / 1000 }, () => [scan(), ...readAndUpdate().reverse()]).flat(),
  );
  for (const [title, share, usual, other] of workloads) {
    const operations = Array.from({ length: REQUESTS }, () =>
      Math.random() < share ? other() : usual(),
    ).flat();
    await contest.drive(
      { title: `YCSB ${title}`, goal: 1, operationsARequest: REQUESTS / operations.length },
      operations,
    );
  }
}

/** @type {import('../bench.js').Study[]} */
export const YCSB = [{ name: 'ycsb', measure: contesting(play) }];
