// The read workloads. Each makes a request from a rank, and checks an answer against the readings.
import assert from 'node:assert/strict';
import { partitionOf, reading, readings, READINGS_A_PARTITION } from './readings.js';

/**
 * @typedef {import('./readings.js').Reading} Reading
 * @typedef {object} Query
 * @property {import('./database.js').Index} [index] the index that it needs
 * @property {[string, number]} expect a text, and how many times a right answer holds it. wrk looks for
 *   its first character, so a quote there would make wrk the bottleneck
 * @property {(rank: number) => import('./target.js').Request} request relative to the database
 * @property {(answer: any, rank: number, size: number) => void} check
 */

export const PAGE = 20;

const encode = (/** @type {unknown} */ key) => encodeURIComponent(JSON.stringify(key));
const get = (/** @type {string} */ path) => ({ method: 'GET', path });
const viewKey = (/** @type {Reading} */ doc) => [doc.device, doc.ts];
const viewRow = (/** @type {Reading} */ doc) => ({
  id: doc._id,
  key: viewKey(doc),
  value: doc.value,
});
const withoutRev = (/** @type {any} */ { _rev, ...doc }) => doc;
const partitionStart = (/** @type {number} */ rank) => partitionOf(rank) * READINGS_A_PARTITION;

/** A place in the rank's partition with a whole page after it. @param {number} rank */
const pageOffset = (rank) => rank % (READINGS_A_PARTITION - PAGE + 1);
export const pageStart = (/** @type {number} */ rank) => partitionStart(rank) + pageOffset(rank);

/** @type {Map<number, number[]>} */
const sortedValues = new Map();

/** A value that at least a page of the rank's partition reaches. @param {number} rank */
export function threshold(rank) {
  const start = partitionStart(rank);
  const values =
    sortedValues.get(start) ??
    readings(start, READINGS_A_PARTITION)
      .map((doc) => doc.value)
      .sort((a, b) => a - b);
  sortedValues.set(start, values);
  return values[pageOffset(rank)];
}

/** @type {number[]} */
const valuesByRank = [];

/**
 * @param {number} first
 * @param {number} end
 */
function valuesBetween(first, end) {
  while (valuesByRank.length < end) valuesByRank.push(reading(valuesByRank.length).value);
  return valuesByRank.slice(first, end);
}

/** @type {Query} */
export const readDocument = {
  expect: ['_rev":', 1],
  request: (rank) => get(`/${reading(rank)._id}`),
  check: (answer, rank) => assert.deepEqual(withoutRev(answer), reading(rank)),
};

/** @type {Query} */
export const partitionAllDocs = {
  expect: ['_rev":', PAGE],
  request(rank) {
    const { bridge, _id } = reading(pageStart(rank));
    return get(
      `/_partition/${bridge}/_all_docs?include_docs=true&limit=${PAGE}&startkey=${encode(_id)}`,
    );
  },
  check(answer, rank) {
    const docs = answer.rows.map((/** @type {any} */ row) => withoutRev(row.doc));
    assert.deepEqual(docs, readings(pageStart(rank), PAGE));
  },
};

/** @type {Query} */
export const globalAllDocs = {
  expect: ['{"id":', PAGE],
  request: (rank) =>
    get(`/_all_docs?limit=${PAGE}&startkey=${encode(reading(pageStart(rank))._id)}`),
  check(answer, rank, size) {
    const ids = answer.rows.map((/** @type {any} */ row) => row.id);
    assert.deepEqual(
      ids,
      readings(pageStart(rank), PAGE).map((doc) => doc._id),
    );
    assert.equal(answer.total_rows - answer.offset, size - pageStart(rank));
  },
};

/**
 * @param {'partitioned' | 'global'} index
 * @returns {Query}
 */
const viewPage = (index) => ({
  index,
  expect: ['{"id":', PAGE],
  request(rank) {
    const first = reading(pageStart(rank));
    const scope = index === 'global' ? '' : `/_partition/${first.bridge}`;
    return get(
      `${scope}/_design/${index}/_view/readings?reduce=false&limit=${PAGE}&startkey=${encode(viewKey(first))}`,
    );
  },
  check: (answer, rank) =>
    assert.deepEqual(answer.rows, readings(pageStart(rank), PAGE).map(viewRow)),
});

export const partitionView = viewPage('partitioned');
export const globalView = viewPage('global');

/** @type {Query} */
export const partitionFind = {
  index: 'mango',
  expect: ['_rev":', PAGE],
  request: (rank) => ({
    method: 'POST',
    path: `/_partition/${reading(rank).bridge}/_find`,
    body: { selector: { value: { $gte: threshold(rank) } }, limit: PAGE },
  }),
  check(answer, rank) {
    const expected = readings(partitionStart(rank), READINGS_A_PARTITION)
      .filter((doc) => doc.value >= threshold(rank))
      .sort((a, b) => a.value - b.value);
    assert.deepEqual(answer.docs.map(withoutRev), expected.slice(0, PAGE));
  },
};

/** @type {Query} */
export const globalFind = {
  index: 'global-mango',
  expect: ['_rev":', PAGE],
  request: (rank) => ({
    method: 'POST',
    path: '/_find',
    body: { selector: { value: { $gte: threshold(rank) } }, limit: PAGE },
  }),
  check(answer, rank, size) {
    const reaching = valuesBetween(0, size).filter((value) => value >= threshold(rank));
    assert.deepEqual(
      answer.docs.map((/** @type {Reading} */ doc) => doc.value),
      [...Float64Array.from(reaching).sort().subarray(0, PAGE)],
    );
  },
};

/** All of its matches are on one shard. @type {Query} */
export const globalFindById = {
  expect: ['{"_id":', PAGE],
  request: (rank) => ({
    method: 'POST',
    path: '/_find',
    body: {
      selector: { _id: { $gte: reading(pageStart(rank))._id }, type: 'reading' },
      limit: PAGE,
    },
  }),
  check: (answer, rank) =>
    assert.deepEqual(answer.docs.map(withoutRev), readings(pageStart(rank), PAGE)),
};

/** @type {Query} */
export const globalReduce = {
  index: 'global',
  expect: ['"sumsqr":', 1],
  request: (rank) =>
    get(`/_design/global/_view/readings?startkey=${encode(viewKey(reading(rank)))}`),
  check(answer, rank, size) {
    const { count, sum, min, max } = answer.rows[0].value;
    const range = valuesBetween(rank, size);
    assert.deepEqual(
      [count, min, max],
      [
        range.length,
        range.reduce((a, b) => Math.min(a, b)),
        range.reduce((a, b) => Math.max(a, b)),
      ],
    );
    assert.ok(
      Math.abs(sum - range.reduce((a, b) => a + b)) < 0.005,
      `The sum from rank ${rank} is wrong`,
    );
  },
};
