// What array indexes, lists of partitions, skipping and a page of search hits cost.
import assert from 'node:assert/strict';
import { randomInt } from 'node:crypto';
import { loadDatabase, median } from '../bench.js';
import { BATCH_SIZE } from '../database.js';
import { timeLoad } from '../measure.js';
import { partitionKey, READINGS_A_PARTITION } from '../readings.js';
import { figure } from '../report.js';
import { writeRequests } from '../wrk.js';

/**
 * @typedef {import('../bench.js').Bench} Bench
 * @typedef {import('../bench.js').Figure} Figure
 * @typedef {import('../target.js').Target} Target
 * @typedef {object} Question
 * @property {() => [path: string, body: unknown]} ask a random request
 * @property {[string, number]} expect a text, and how many times a right answer holds it
 */

const PAGE = 20;
const GROUPS = READINGS_A_PARTITION / PAGE;

/**
 * The CPU of one question over that of another. They take turns of a second.
 * @param {Bench} bench
 * @param {Target} target
 * @param {Question} question
 * @param {Question} against
 */
async function cpuRatio(bench, target, question, against) {
  const loads = [];
  for (const [n, { ask, expect }] of [question, against].entries()) {
    const file = bench.options(`question-${n}`).requestFile;
    const requests = Array.from({ length: 2000 }, ask).map(([path, body]) => ({
      method: 'POST',
      path,
      body,
    }));
    await target.send(requests[0]);
    writeRequests(file, target, requests);
    loads.push({ file, connections: 4, seconds: 1, expect });
  }
  await target.settle();
  const ratios = [];
  while (ratios.length <= bench.seconds) {
    const { cpu } = await timeLoad(target, loads[0], 1);
    ratios.push(cpu / (await timeLoad(target, loads[1], 1)).cpu);
  }
  return median(ratios.slice(1));
}

/**
 * Creates a database, and resolves to its path.
 * @param {Target} target
 * @param {string} name with the options of its creation
 * @param {number} size
 * @param {(rank: number) => object} make
 */
async function fill(target, name, size, make) {
  const path = `/${name.split('?')[0]}`;
  await target.send({ method: 'PUT', path: `/${name}` });
  for (let start = 0; start < size; start += BATCH_SIZE) {
    const docs = Array.from({ length: Math.min(BATCH_SIZE, size - start) }, (_, n) =>
      make(start + n),
    );
    await target.send({ method: 'POST', path: `${path}/_bulk_docs`, body: { docs } });
  }
  return path;
}

/**
 * Waits until a Mango index is built on every shard.
 * @param {Target} target
 * @param {string} path the database's
 * @param {string} field
 */
async function buildIndex(target, path, field) {
  await target.send({
    method: 'POST',
    path: `${path}/_index`,
    body: { index: { fields: [field] } },
  });
  await target.settle();
  assert.ok(
    !JSON.stringify(await target.send({ method: 'GET', path: `${path}/_index` })).includes(
      'build_progress',
    ),
  );
}

/** @type {import('../bench.js').Study['measure']} */
const measureArrays = (bench) =>
  bench.withServer(async (target) => {
    const partitions = bench.size / READINGS_A_PARTITION;
    const path = await fill(target, 'tagged?partitioned=true', bench.size, (rank) => ({
      _id: `${partitionKey(rank % partitions)}:${rank}`,
      tag: `tag-${Math.floor(rank / partitions) % GROUPS}`,
      tags: [
        'all',
        `own-${rank}`,
        `tag-${Math.floor(rank / partitions) % GROUPS}`,
        `odd-${rank % 7}`,
      ],
      note: 'x'.repeat(300),
    }));
    for (const field of ['tag', 'tags.[]']) await buildIndex(target, path, field);
    /** @type {(selector: (tag: string) => object) => Question} */
    const finding = (selector) => ({
      ask: () => [
        `${path}/_partition/${partitionKey(randomInt(partitions))}/_find`,
        { selector: selector(`tag-${randomInt(GROUPS)}`), allow_fallback: false },
      ],
      expect: ['_rev":', PAGE],
    });
    const [element, plain] = [
      finding((tag) => ({ tags: { $elemMatch: { $eq: tag } } })),
      finding((tag) => ({ tag })),
    ];
    return [
      [
        'CPU of a `_find` by an element, against one by a field',
        await cpuRatio(bench, target, element, plain),
        'at most 1.5',
      ],
    ];
  });

/** @type {import('../bench.js').Study['measure']} */
const measureLists = (bench) =>
  bench.withServer(async (target) => {
    /** @type {Figure[]} */
    const figures = [];
    for (const shards of [8, 997]) {
      const { path, partitions } = await loadDatabase(target, bench.size, shards);
      await buildIndex(target, path, 'value');
      const query = { selector: { value: { $gte: 0 } }, allow_fallback: false };
      /** @type {Question} */
      const one = {
        ask: () => [
          `${path}/_partition/${partitionKey(randomInt(partitions))}/_find`,
          { ...query, limit: PAGE },
        ],
        expect: ['_rev":', PAGE],
      };
      /** @type {Question} */
      const ten = {
        ask() {
          const first = randomInt(partitions - 10);
          const listed = Array.from({ length: 10 }, (_, n) => partitionKey(first + n));
          return [`${path}/_find`, { ...query, partitions: listed, limit: 10 * PAGE }];
        },
        expect: ['_rev":', 10 * PAGE],
      };
      const title = `CPU of ${10 * PAGE} documents of ten listed partitions, against ${PAGE} of one, at ${shards} shards`;
      figures.push([title, await cpuRatio(bench, target, ten, one), 'at most 10']);
    }
    return figures;
  });

/** @type {import('../bench.js').Study['measure']} */
const measureSkips = (bench) =>
  bench.withServer(async (target) => {
    const size = 3 * bench.size;
    const path = await fill(target, 'long', size, (rank) => ({ _id: `${1e9 + rank}`, n: rank }));
    await buildIndex(target, path, 'n');
    const skip = 2 * bench.size;
    /** @type {Figure[]} */
    const figures = [];
    for (const [route, query] of Object.entries({
      _all_docs: {},
      _find: { selector: { n: { $gte: 0 } } },
    })) {
      /** @type {(rows: number) => Question} */
      const skipping = (rows) => ({
        ask: () => [`${path}/${route}`, { ...query, skip: rows + randomInt(100), limit: PAGE }],
        expect: ['rev":', PAGE],
      });
      const title = `CPU of \`${route}\` that skips ${figure(skip)} rows, against ${figure(skip / 10)}`;
      figures.push([title, await cpuRatio(bench, target, skipping(skip), skipping(skip / 10))]);
    }
    return figures;
  });

/** Text whose words have about the frequencies of a language's: the nth is 1/n as common as the first. */
const prose = () =>
  Array.from({ length: randomInt(10, 60) }, () => `w${Math.floor(20_000 ** Math.random())}`).join(
    ' ',
  );

/** @type {import('../bench.js').Study['measure']} */
const measureSearch = (bench) =>
  bench.withServer(async (target) => {
    const sizes = [2 * bench.size, bench.size / 5];
    const paths = [];
    for (const size of sizes) {
      const path = await fill(target, `texts${size}`, size, () => ({ text: prose() }));
      const indexes = {
        s: { analyzer: 'whitespace', index: '(doc) => index("default", doc.text)' },
      };
      await target.send({ method: 'PUT', path: `${path}/_design/d`, body: { indexes } });
      await target.settle();
      paths.push(`${path}/_design/d/_search/s`);
    }
    /** @type {Figure[]} */
    const figures = [];
    for (const [title, query] of Object.entries({
      'a common word': { q: 'w1' },
      'two common words, without the total': { q: 'w1 w2', total_rows: false },
    })) {
      /** @type {Question[]} */
      const [more, fewer] = paths.map((path) => ({
        ask: () => [path, { ...query, limit: PAGE }],
        expect: ['{"id":', PAGE],
      }));
      const difference = `${figure(sizes[0])} documents against ${figure(sizes[1])}`;
      figures.push([
        `CPU of a page for ${title}, in ${difference}`,
        await cpuRatio(bench, target, more, fewer),
        'total_rows' in query ? undefined : 'at most 3',
      ]);
    }
    return figures;
  });

/** @type {import('../bench.js').Study[]} */
export const QUESTIONS = [
  { name: 'arrays', measure: measureArrays },
  { name: 'lists', measure: measureLists },
  { name: 'skips', measure: measureSkips },
  { name: 'search', measure: measureSearch },
];
