import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  differentialForFile,
  NEEDS_COUCHDB,
  Random,
  SEED,
  serverForFile,
  times,
  withQuery,
} from '../support/index.js';
import { collate, compareIds, REDUCERS, ViewOracle } from '../support/view-oracle.js';

const server = await serverForFile({
  settings: {
    'query_server_config/partition_query_limit': 1_000_000,
    'partitions/query_timeout_ms': 60_000,
  },
});
const both = differentialForFile(server);

const MAP = 'function (doc) { doc.pairs.forEach(function (pair) { emit(pair[0], pair[1]); }); }';
const SCRIPT = `function (keys, values, rereduce) {
  var parts = rereduce ? values : values.map(function (value) { return [1, value]; });
  return parts.reduce(function (a, b) { return [a[0] + b[0], Math.min(a[1], b[1])]; });
}`;

/** The views by name. CouchDB 3.3 has the first four. */
const VIEWS = {
  script: { source: SCRIPT, reducer: (rows) => [rows.length, REDUCERS._stats(rows).min] },
  ...Object.fromEntries(
    Object.entries(REDUCERS).map(([source, reducer]) => [source.slice(1), { source, reducer }]),
  ),
};

const PARTITIONS = ['oak', 'oak', 'oak', 'oak', 'oak-', 'oa', 'elm', 'yew'];
const WORDS = ['', 'a', 'A', 'aa', 'á', 'b', 'B', 'b a', '_', '10', '9', 'ß', '木'];

/** Random documents and queries, and a record of what the database holds. */
class Workload {
  random = new Random();
  docs = new Map();

  scalar() {
    const { random } = this;
    if (random.chance(0.1)) return random.pick([null, false, true]);
    return random.chance(0.5) ? random.pick(WORDS) : random.int(-8, 40) / 2;
  }

  /** A sixth of the rows have one key, so that equal keys span many chunks. */
  key() {
    const { random } = this;
    if (random.chance(0.17)) return ['a', 1];
    if (random.chance(0.3)) return this.scalar();
    if (random.chance(0.05)) return { [random.pick(['a', 'B'])]: this.scalar() };
    const element = (place) => (place === 0 ? random.pick(WORDS) : this.scalar());
    return times(random.int(0, 3), element);
  }

  id() {
    return `${this.random.pick(PARTITIONS)}:${this.random.string(4, 'abcXYZ019-')}`;
  }

  /** Values are quarters, so that their sums are exact in any order. */
  version(id) {
    const pairs = times(this.random.int(0, 8), () => [this.key(), this.random.int(-999, 999) / 4]);
    return { _id: id, _rev: this.docs.get(id)?._rev, pairs };
  }

  /** Updates and deletes a share of the documents each, adds some, and saves all through `target`. */
  async change(target, db, { add = 0, update = 0, remove = 0 }) {
    const batch = new Map();
    for (const [id, { _rev }] of this.docs) {
      if (this.random.chance(remove)) batch.set(id, { _id: id, _rev, _deleted: true });
      else if (this.random.chance(update)) batch.set(id, this.version(id));
    }
    for (const id of times(add, () => this.id())) batch.set(id, this.version(id));
    for (const { id, rev } of await target.save(db, [...batch.values()])) {
      if (batch.get(id)._deleted) this.docs.delete(id);
      else this.docs.set(id, { ...batch.get(id), _rev: rev });
    }
  }

  /** The options that every kind of query has. `key` makes a key, and `compare` orders two. */
  range(key, compare) {
    const { random } = this;
    const sometimes = (probability, value) => (random.chance(probability) ? value : undefined);
    const descending = sometimes(0.4, true);
    const query = {
      descending,
      skip: sometimes(0.3, random.pick([1, 7, 150])),
      limit: sometimes(0.95, random.pick([0, 1, 5, 40])),
      sorted: sometimes(0.05, true),
    };
    if (random.chance(0.15)) return { ...query, key: key() };
    const [first, last] = [key(), key()].sort((a, b) => compare(a, b) * (descending ? -1 : 1));
    query.start_key = sometimes(0.75, first);
    query.end_key = sometimes(0.65, last);
    query.inclusive_end = sometimes(0.4, random.chance(0.2));
    return query;
  }

  viewQuery() {
    const { random } = this;
    const query = this.range(() => this.key(), collate);
    if (random.chance(0.15)) {
      const keys = new Map(times(4, () => this.key()).map((key) => [JSON.stringify(key), key]));
      const { descending, skip, limit } = query;
      const mode = random.chance(0.5) ? { reduce: false } : { group: true };
      return { keys: [...keys.values()], descending, skip, limit, ...mode };
    }
    const [first, last] = [this.liveId(), this.liveId()].sort();
    if (random.chance(0.3)) query.start_key_doc_id = query.descending ? last : first;
    if (random.chance(0.3)) query.end_key_doc_id = query.descending ? first : last;
    if (random.chance(0.4)) return { ...query, reduce: false, include_docs: random.chance(0.3) };
    if (random.chance(0.4)) return { ...query, skip: undefined, limit: undefined };
    return { ...query, ...random.pick([{ group: true }, { group_level: random.int(0, 3) }]) };
  }

  allDocsQuery() {
    const id = () => (this.random.chance(0.7) ? this.liveId() : this.id());
    return { ...this.range(id, compareIds), include_docs: this.random.chance(0.3) };
  }

  liveId() {
    return this.random.pick([...this.docs.keys()]);
  }

  /** The oracles of the views and of _all_docs, for the documents whose ids start with `prefix`. */
  oracles(prefix, designs) {
    const all = new Map([...this.docs, ...designs.map((doc) => [doc._id, doc])]);
    const docs = [...all.values()].filter((doc) => doc._id.startsWith(prefix));
    const docOf = (row) => all.get(row.id);
    const emitted = docs.flatMap(({ _id, pairs = [] }) =>
      pairs.map(([key, value]) => ({ id: _id, key, value })),
    );
    const listed = docs.map(({ _id, _rev }) => ({ id: _id, key: _id, value: { rev: _rev } }));
    return {
      view: new ViewOracle(emitted, docOf),
      allDocs: new ViewOracle(listed, docOf, compareIds),
    };
  }
}

/** Growth, churn, a collapse that empties most chunks, and growth again. */
const HISTORY = [
  { add: 3000 },
  { add: 200, update: 0.2, remove: 0.1 },
  { add: 3, update: 0.002, remove: 0.002 },
  { remove: 0.95 },
  { add: 1000, update: 0.5 },
];

/** Saves `_design/global` and, in a partitioned database, `_design/local`, with these views. */
async function saveDesigns(target, db, names, partitioned) {
  const views = Object.fromEntries(
    names.map((name) => [name, { map: MAP, reduce: VIEWS[name].source }]),
  );
  const docs = [{ _id: '_design/global', options: { partitioned: false }, views }];
  if (partitioned) docs.push({ _id: '_design/local', views });
  const results = await target.save(db, docs);
  return docs.map((doc, n) => ({ ...doc, _rev: results[n].rev }));
}

function scopesOf(db, partitioned) {
  const scope = (prefix, root, design) => ({
    prefix,
    allDocs: `${root}/_all_docs`,
    views: `${root}/_design/${design}/_view`,
  });
  const partitions = partitioned ? ['oak', 'oa'] : [];
  return [
    scope('', db, 'global'),
    ...partitions.map((key) => scope(`${key}:`, `${db}/_partition/${key}`, 'local')),
  ];
}

async function assertAnswer(workload, path, query, expected) {
  const byGet = workload.random.chance(0.5);
  const answer = await (byGet ? server.get(path, query) : server.post(path, query));
  if (query.keys) delete answer.offset;
  try {
    assert.deepEqual(answer, expected);
  } catch (error) {
    error.message = `${decodeURIComponent(withQuery(path, query))}\n${error.message}`;
    throw error;
  }
}

describe(`random queries agree with an oracle (seed ${SEED})`, () => {
  for (const options of [{ q: 1 }, { q: 5, partitioned: true }]) {
    test(`in a database with ${JSON.stringify(options)}`, async () => {
      const workload = new Workload();
      const db = await server.createDatabase(options);
      const names = Object.keys(VIEWS);
      const designs = await saveDesigns(server, db, names, options.partitioned);
      for (const step of HISTORY) {
        await workload.change(server, db, step);
        for (const scope of scopesOf(db, options.partitioned)) {
          const { view, allDocs } = workload.oracles(scope.prefix, designs);
          for (const query of times(100, () => workload.viewQuery())) {
            const name = workload.random.pick(names);
            const expected =
              query.reduce === false ? view.map(query) : view.reduce(query, VIEWS[name].reducer);
            await assertAnswer(workload, `${scope.views}/${name}`, query, expected);
          }
          for (const query of times(30, () => workload.allDocsQuery())) {
            await assertAnswer(workload, scope.allDocs, query, allDocs.map(query));
          }
        }
      }
    });
  }
});

const withoutValues = (answer) => ({
  ...answer,
  rows: answer.rows.map(({ value, ...row }) => row),
});

describe(`random queries agree with CouchDB (seed ${SEED})`, NEEDS_COUCHDB, () => {
  for (const options of [{ q: 1 }, { q: 2, partitioned: true }]) {
    test(`in a database with ${JSON.stringify(options)}`, async () => {
      const workload = new Workload();
      const db = await both.createDatabase(options);
      // One JavaScript reducer fails every view of a partitioned design document in CouchDB.
      const names = Object.keys(VIEWS).slice(options.partitioned ? 1 : 0, 4);
      await saveDesigns(both, db, names, options.partitioned);
      for (const step of [{ add: 1500 }, HISTORY[1]]) {
        await workload.change(both, db, step);
        for (const scope of scopesOf(db, options.partitioned).slice(0, 2)) {
          // CouchDB's offset is wrong over several shards, and so is its total in a partition.
          const ignore = [options.q > 1 && 'offset', scope.prefix && 'total_rows'].filter(Boolean);
          const requests = times(40, () => workload.allDocsQuery()).map((query) => [
            'GET',
            scope.allDocs,
            { query: { ...query, limit: query.limit ?? 2000 }, ignore },
          ]);
          for (const query of times(120, () => workload.viewQuery())) {
            const name = workload.random.pick(names);
            // In a partition it also finds no groups for keys.
            const reduces = query.reduce !== false;
            if (scope.prefix && reduces && query.keys) continue;
            // And it stops short of the key null when it descends to a partition's open end.
            const isOpen = query.end_key === undefined && !query.keys && !('key' in query);
            if (scope.prefix && query.descending && isOpen) continue;
            // It applies a start id that has no key to a partition's rows with the key null.
            if (scope.prefix && query.start_key === undefined) delete query.start_key_doc_id;
            // Descending, it does not reverse one document's rows of one key.
            const body = { ...query, limit: query.limit ?? 2000 };
            const ignored = query.keys ? [...ignore, 'offset'] : ignore;
            const normalize = query.descending && !reduces ? withoutValues : undefined;
            requests.push(['POST', `${scope.views}/${name}`, { body, ignore: ignored, normalize }]);
          }
          await both.sameForAll(requests);
        }
      }
    });
  }
});

test('summaries stay exact over 100,000 rows of one shard, as documents come and go', async () => {
  const DOCUMENTS = 100;
  const ROWS_EACH = 1000;
  // Document n has every key k with k % DOCUMENTS === n, or in its second version a run of keys.
  const keyOf = (doc, i) => (doc.run ? doc.n * ROWS_EACH + i : i * DOCUMENTS + doc.n);
  const map = `function (doc) {
    for (var i = 0; i < ${ROWS_EACH}; i++) emit(doc.run ? doc.n * ${ROWS_EACH} + i : i * ${DOCUMENTS} + doc.n, doc.n);
  }`;
  const random = new Random();
  const db = await server.createDatabase({ q: 1 }, [
    { _id: '_design/d', views: { v: { map, reduce: '_sum' } } },
  ]);
  const path = `${db}/_design/d/_view/v`;
  let docs = times(DOCUMENTS, (n) => ({ _id: `d${n}`, n }));

  for (const share of [0, 0.1, 0.9]) {
    docs = docs.map((doc) => ({
      ...doc,
      _deleted: random.chance(share),
      run: random.chance(share),
    }));
    const results = await server.save(db, docs);
    docs = docs.map((doc, n) => ({ ...doc, _rev: results[n].rev })).filter((doc) => !doc._deleted);

    for (let attempt = 0; attempt < 20; attempt++) {
      const [start, end] = times(2, () => random.int(0, DOCUMENTS * ROWS_EACH)).sort(collate);
      let offset = 0;
      let value = 0;
      for (const doc of docs) {
        for (let i = 0; i < ROWS_EACH; i++) {
          if (keyOf(doc, i) < start) offset++;
          else if (keyOf(doc, i) <= end) value += doc.n;
        }
      }
      const range = { start_key: start, end_key: end };
      assert.equal((await server.get(path, range)).rows[0]?.value ?? 0, value);
      assert.deepEqual(await server.get(path, { ...range, reduce: false, limit: 0 }), {
        total_rows: docs.length * ROWS_EACH,
        offset,
        rows: [],
      });
    }
  }
});
