// Seeded random searches against a brute-force oracle, before and after updates and deletes.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { groupBy, Random, serverForFile, times } from '../support/index.js';
import {
  compareRows,
  INDEX,
  randomDocument,
  randomQuery,
  randomRange,
  sortValue,
  valuesOf,
} from '../support/search-oracle.js';

const server = await serverForFile();
const random = new Random();
const PARTITIONS = ['oak', 'oaks', 'elm', 'fir', 'yew'];
const CRITERIA = ['price', '-price<number>', 'color<string>', '-color', 'tags<string>', '-tags'];

const db = await server.createDatabase({ partitioned: true, q: 4 }, [
  { _id: '_design/local', indexes: { i: INDEX } },
  { _id: '_design/global', options: { partitioned: false }, indexes: { i: INDEX } },
]);
const live = new Map();

/** Creates, replaces or deletes documents at random ids. */
async function churn(count) {
  const ids = new Set(times(count, () => `${random.pick(PARTITIONS)}:${random.int(0, 120)}`));
  const docs = [...ids].map((id) => ({
    ...randomDocument(random, id),
    _rev: live.get(id)?._rev,
    _deleted: live.has(id) && random.chance(0.3),
  }));
  for (const [i, { id, rev }] of (await server.save(db, docs)).entries()) {
    if (docs[i]._deleted) live.delete(id);
    else live.set(id, { ...docs[i], _rev: rev });
  }
}

/** A random query in a scope: how to send it, and its matches with their scores. */
function randomSearch(partition) {
  const path = partition
    ? `${db}/_partition/${partition}/_design/local/_search/i`
    : `${db}/_design/global/_search/i`;
  const scope = [...live.values()].filter(
    (doc) => !doc.hidden && (!partition || doc._id.startsWith(`${partition}:`)),
  );
  const query = randomQuery(random);
  const matches = scope
    .map((doc) => ({ id: doc._id, doc, score: query.score(doc, scope) }))
    .filter(({ score }) => score !== undefined);
  const send = (options) =>
    random.chance(0.5)
      ? server.get(path, { q: query.text, ...options })
      : server.post(path, { query: query.text, ...options });
  return { label: `${path} ${query.text}`, matches, send };
}

/** Every row, by following bookmarks. */
async function allRows({ label, matches, send }, options) {
  const limit = random.pick([7, 50, 200]);
  const rows = [];
  for (let bookmark; ;) {
    const page = await send({ ...options, limit, bookmark });
    assert.equal(page.total_rows, matches.length, label);
    assert.equal(page.rows.length, Math.min(limit, matches.length - rows.length), label);
    if (page.rows.length === 0) return rows;
    rows.push(...page.rows);
    bookmark = page.bookmark;
  }
}

const randomSort = () => times(random.int(1, 2), () => random.pick(CRITERIA));
const idAndOrder = ({ id, order }) => ({ id, order });
const sorted = (matches, sort) =>
  matches
    .map(({ id, doc }) => ({ id, order: [...sort.map((each) => sortValue(doc, each)), id] }))
    .sort(compareRows(sort));

async function checkRanking(search) {
  const rows = await allRows(search);
  const scores = new Map(search.matches.map(({ id, score }) => [id, score]));
  assert.deepEqual(rows.map((row) => row.id).sort(), [...scores.keys()].sort(), search.label);
  for (const { id, order } of rows) {
    const message = `${search.label}: ${id} scores ${order[0]}, not ${scores.get(id)}`;
    assert.ok(Math.abs(order[0] / scores.get(id) - 1) < 1e-9, message);
  }
  assert.deepEqual(rows, [...rows].sort(compareRows(['-<score>'])), search.label);
}

async function checkSorting(search) {
  const sort = randomSort();
  const rows = await allRows(search, { sort });
  assert.deepEqual(rows.map(idAndOrder), sorted(search.matches, sort), `${search.label} ${sort}`);
  for (const { id, fields } of rows) {
    assert.deepEqual([fields.color, fields.price], [live.get(id).color, live.get(id).price]);
  }
}

async function checkFacets({ label, matches, send }) {
  const drilldown = [
    ['tags', 'red', 'red wine', 'Zed'],
    ['color', 'blue', 'Amber', 'green'],
  ].filter(() => random.chance(0.4));
  const docs = matches
    .map(({ doc }) => doc)
    .filter((doc) =>
      drilldown.every(([field, ...wanted]) => wanted.some((v) => valuesOf(doc, field).includes(v))),
    );
  const countsOf = (field) => {
    const values = docs.flatMap((doc) => [...new Set(valuesOf(doc, field))]);
    return Object.fromEntries([...groupBy(values, String)].map(([key, all]) => [key, all.length]));
  };
  const ranges = times(3, () => randomRange(random));
  const byRange = (valueOf) => ({ price: { ...ranges.map(valueOf) } });

  const answer = await send({
    counts: ['tags', 'color'],
    ranges: byRange((range) => range.text),
    drilldown,
    limit: random.int(0, 1),
  });
  assert.equal(answer.total_rows, docs.length, label);
  assert.deepEqual(answer.counts, { tags: countsOf('tags'), color: countsOf('color') }, label);
  assert.deepEqual(
    answer.ranges,
    byRange((range) => docs.filter((doc) => valuesOf(doc, 'price').some(range.contains)).length),
    label,
  );
}

async function checkGroups({ label, matches, send }) {
  const field = random.pick(['color', 'price']);
  const [sort, groupSort] = [randomSort(), randomSort()];
  const [limit, groupLimit] = [random.int(1, 5), random.int(1, 8)];
  const valueOf = ({ id }) => live.get(id)[field] ?? null;
  const members = groupBy(sorted(matches, sort), valueOf);
  const expected = [...new Set(sorted(matches, groupSort).map(valueOf))]
    .slice(0, groupLimit)
    .map((by) => ({
      by,
      total_rows: members.get(by).length,
      rows: members.get(by).slice(0, limit),
    }));

  const options = { group_field: field, group_sort: groupSort, group_limit: groupLimit };
  const { total_rows, groups } = await send({ ...options, sort, limit });
  assert.equal(total_rows, matches.length, label);
  const actual = groups.map((group) => ({ ...group, rows: group.rows.map(idAndOrder) }));
  assert.deepEqual(actual, expected, label);
}

async function repeat(count, check, partition = () => undefined) {
  let withMatches = 0;
  for (let round = 0; round < count; round++) {
    const search = randomSearch(partition());
    await check(search);
    withMatches += Number(search.matches.length > 0);
  }
  assert.ok(withMatches > count / 3, `only ${withMatches} of ${count} queries matched anything`);
}

const anyPartition = () => random.pick(PARTITIONS);
const STAGES = {
  'on a new index': () => churn(400),
  'after updates and deletes': () => churn(300),
  'after more of them and kill -9': () => churn(300).then(() => server.restart('SIGKILL')),
};
for (const [stage, prepare] of Object.entries(STAGES)) {
  describe(`search agrees with the oracle ${stage}`, () => {
    test('in matches and BM25 scores, globally', () =>
      prepare().then(() => repeat(100, checkRanking)));
    test('in matches and BM25 scores, by partition', () => repeat(100, checkRanking, anyPartition));
    test('in sort order, globally', () => repeat(40, checkSorting));
    test('in sort order, by partition', () => repeat(40, checkSorting, anyPartition));
    test('in counts, ranges and drilldown', () => repeat(60, checkFacets));
    test('in its count of documents', async () => {
      const { search_index } = await server.get(`${db}/_design/global/_search_info/i`);
      assert.equal(search_index.doc_count, [...live.values()].filter((doc) => !doc.hidden).length);
    });
    test('in groups', () => repeat(60, checkGroups));
  });
}
