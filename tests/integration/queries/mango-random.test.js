// Seeded random queries. The truth is a scan of a database without indexes: Sectional's, and
// CouchDB's where there is one. (With indexes, CouchDB's own results vary.)
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { differentialForFile, NEEDS_COUCHDB, Random, serverForFile } from '../support/index.js';

const server = await serverForFile();
const both = differentialForFile(server);

const PARTITIONS = ['elm', 'oak', 'yew'];
const SCALARS = [null, false, true, -1, 0, 1, 2, 2.5, 3, '', 'a', 'A', 'ab', 'b', 'B', 'é', 'z z'];
const FIELDS = ['a', 'a', 'b', 'b', 'c', 'o.x', 'a.0'];
const JSON_INDEXES = [['a'], ['b'], ['a', 'b'], ['b', 'c', 'a'], ['o.x'], ['c', '_id'], ['a.0']];
const ALL = 1000;

class Generator extends Random {
  list(min, max, make) {
    return Array.from({ length: this.int(min, max) }, make);
  }

  value() {
    if (this.chance(0.8)) return this.pick(SCALARS);
    if (this.chance(0.3)) return { x: this.pick(SCALARS) };
    return this.list(0, 3, () => this.pick(SCALARS));
  }

  id() {
    return `${this.pick(PARTITIONS)}:${this.int(10, 59)}`;
  }

  document(_id) {
    const members = ['a', 'b', 'c'].filter(() => this.chance(0.85));
    const o = this.chance(0.7) ? { x: this.value() } : this.value();
    return { _id, ...Object.fromEntries(members.map((name) => [name, this.value()])), o };
  }

  /** `modern` admits an operator that CouchDB 3.3 lacks. */
  test(modern) {
    const compare = () => ({ [this.pick(['$lt', '$lte', '$gt', '$gte', '$ne'])]: this.value() });
    const equal = () => ({ $eq: this.value() });
    const listed = () => ({ $in: this.list(1, 4, () => this.value()) });
    return this.pick([
      ...[compare, compare, equal, equal, equal, listed, listed],
      () => ({ ...compare(), ...compare() }),
      () => ({ $nin: this.list(0, 3, () => this.value()) }),
      () => ({ $exists: this.chance(0.6) }),
      () => ({ $type: this.pick(['null', 'boolean', 'number', 'string', 'array', 'object']) }),
      () => ({ $size: this.int(0, 2) }),
      () => ({ $mod: [2, this.int(0, 1)] }),
      () => ({ $regex: this.pick(['^a', '^ab?', 'b$', '(?i)^b', '^z z']) }),
      () => ({ $all: this.list(1, 2, () => this.pick(SCALARS)) }),
      () => ({ [this.pick(['$elemMatch', '$allMatch'])]: this.pick([compare, equal])() }),
      () => ({ $keyMapMatch: { $eq: this.pick(['x', 'y']) } }),
      () => (modern ? { $beginsWith: this.pick(['', 'a', 'z ', 'é']) } : equal()),
    ])();
  }

  selector(modern, depth = 2) {
    const inner = () => this.selector(modern, depth - 1);
    if (depth > 0 && this.chance(0.55)) {
      const operator = this.pick(['$and', '$and', '$or', '$or', '$nor', '$not']);
      return { [operator]: operator === '$not' ? inner() : this.list(1, 3, inner) };
    }
    if (this.chance(0.04)) {
      const branch = () => ({
        [this.pick(['a', 'a', 'b'])]: { $eq: this.value() },
        c: this.test(modern),
      });
      return { $or: this.list(32, 40, branch) };
    }
    if (this.chance(0.1)) {
      const listed = { $in: this.list(1, 9, () => this.id()) };
      return { _id: this.pick([listed, { $gt: this.id() }, { $lte: this.id() }]) };
    }
    return Object.fromEntries(this.list(1, 2, () => [this.pick(FIELDS), this.test(modern)]));
  }

  scope() {
    return this.chance(0.5) ? '' : `/_partition/${this.pick(PARTITIONS)}`;
  }
}

/** The same documents in several databases. `targets` are `[client, db]`. */
class Copies {
  #revisions = new Map();

  constructor(random, targets) {
    this.random = random;
    this.targets = targets;
  }

  /** Creates, updates and deletes some documents. */
  async churn(count) {
    const ids = new Set(this.random.list(count, count, () => this.random.id()));
    const docs = [...ids].map((id) => ({
      ...this.random.document(id),
      ...(this.#revisions.get(`0${id}`) && this.random.chance(0.3) && { _deleted: true }),
    }));
    for (const [at, [client, db]] of this.targets.entries()) {
      const edits = docs.map((doc) => ({ ...doc, _rev: this.#revisions.get(at + doc._id) }));
      for (const [place, { id, rev }] of (await client.save(db, edits)).entries()) {
        this.#revisions.set(at + id, docs[place]._deleted ? undefined : rev);
      }
    }
  }
}

async function addIndexes(client, db, type) {
  const definitions = type === 'text' ? [{}] : JSON_INDEXES.map((fields) => ({ fields }));
  for (const partitioned of [true, false]) {
    for (const index of definitions)
      await client.post(`${db}/_index`, { index, type, partitioned });
  }
}

const withoutRevisions = (docs) => docs.map((doc) => ({ ...doc, _rev: undefined }));
const byId = (docs) => withoutRevisions(docs).sort((a, b) => (a._id < b._id ? -1 : 1));

async function findAll(client, path, query) {
  return (await client.post(`${path}/_find`, { ...query, limit: ALL })).docs;
}

async function findByPages(path, query, limit) {
  const docs = [];
  for (let bookmark; ;) {
    const page = await server.post(`${path}/_find`, { ...query, limit, bookmark });
    docs.push(...page.docs);
    if (page.docs.length < limit) return docs;
    bookmark = page.bookmark;
  }
}

/** Calls `check(random)` many times, on documents that keep changing. */
async function explore(targets, check) {
  const random = new Generator();
  const copies = new Copies(random, targets);
  for (const writes of [200, 50, 50]) {
    await copies.churn(writes);
    for (let round = 0; round < 120; round++) await check(random);
  }
}

describe('an index changes the cost of a query, never its results', () => {
  for (const type of ['json', 'text']) {
    test(`${type} indexes, whole and by pages, in both scopes`, async () => {
      const plain = await server.createDatabase({ partitioned: true, q: 3 });
      const indexed = await server.createDatabase({ partitioned: true, q: 3 });
      await addIndexes(server, indexed, type);
      const plans = new Set();
      const targets = [plain, indexed].map((db) => [server, db]);
      await explore(targets, async (random) => {
        const scope = random.scope();
        const selector = random.selector(true);
        const query = { selector, fields: random.chance(0.4) ? ['_id', 'a'] : undefined };
        const message = `${scope} ${JSON.stringify(query)}`;
        // An `$or` with a branch that never holds keeps the planner from narrowing by `_id`.
        const scan = { ...query, selector: { $or: [selector, { never: 1 }] } };
        const expected = byId(await findAll(server, plain + scope, scan));
        const found = await findAll(server, indexed + scope, query);
        assert.deepEqual(byId(found), expected, message);
        assert.deepEqual(
          await findByPages(indexed + scope, query, random.int(2, 30)),
          found,
          message,
        );

        const plan = await server.post(`${indexed}${scope}/_explain`, query);
        plans.add(plan.index.type).add(plan.covering && 'covering');
        plans.add(plan.scans?.length > 1 && 'union');
      });
      const wanted = type === 'json' ? ['special', 'json', 'covering', 'union'] : ['text'];
      for (const plan of wanted) assert.ok(plans.has(plan), `no query had a ${plan} plan`);
    });
  }
});

describe('random queries agree with CouchDB', NEEDS_COUCHDB, () => {
  const createPair = () => both.createDatabase({ partitioned: true, q: 2 });

  test('on the set of results, with and without indexes', async () => {
    const plain = await createPair();
    const indexed = await server.createDatabase({ partitioned: true });
    await addIndexes(server, indexed, 'json');
    const targets = [
      [both.couchdb, plain],
      [server, plain],
      [server, indexed],
    ];
    await explore(targets, async (random) => {
      const scope = random.scope();
      const query = { selector: random.selector(false) };
      // The extra branch keeps CouchDB to a plain scan too.
      const scan = { selector: { $or: [query.selector, { never: 1 }] } };
      const expected = byId(await findAll(both.couchdb, plain + scope, scan));
      for (const db of [plain, indexed]) {
        const found = await findAll(server, db + scope, query);
        assert.deepEqual(byId(found), expected, `${scope} ${JSON.stringify(query)}`);
      }
    });
  });

  test('on order, skip, limit and fields', async () => {
    const db = await createPair();
    const clients = [both.couchdb, server];
    for (const client of clients) {
      for (const partitioned of [true, false]) {
        await client.post(`${db}/_index`, { index: { fields: ['a', 'b'] }, partitioned });
      }
    }
    const targets = clients.map((client) => [client, db]);
    await explore(targets, async (random) => {
      const direction = random.pick(['asc', 'desc']);
      const isFixed = random.chance(0.4);
      const a = { [isFixed ? '$eq' : random.pick(['$gt', '$lte', '$ne'])]: random.pick(SCALARS) };
      const query = {
        selector: { a, b: { [random.pick(['$gte', '$lt', '$ne'])]: random.pick(SCALARS) } },
        sort: (isFixed ? ['b'] : ['a', 'b']).map((field) => ({ [field]: direction })),
        fields: random.pick([undefined, ['b', '_id'], ['o.x', 'a.0', 'c']]),
        skip: random.int(0, 2),
        limit: random.int(1, 30),
      };
      const path = `${db}${random.scope()}/_find`;
      const [theirs, ours] = await Promise.all(clients.map((client) => client.post(path, query)));
      const message = `${path} ${JSON.stringify(query)}`;
      assert.deepEqual(withoutRevisions(ours.docs), withoutRevisions(theirs.docs), message);
    });
  });
});
