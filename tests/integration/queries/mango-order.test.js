// Counting, sorting without an index, skipping, and the choice among indexes.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { designDoc, idsOf, padded, Random, serverForFile, times } from '../support/index.js';
import { addIndex, assertRefused, findInPages, findWithStats } from '../support/queries.js';

const server = await serverForFile();
const random = new Random();

/** A third of them are in one partition, so that shards differ in size. */
const DOCS = times(6000, (n) => ({
  _id: `${n % 3 === 0 ? 'big' : `P${n % 11}`}:${padded(n)}`,
  k: n % 3,
  n: (n * 7919) % 6000,
  some: n % 5 === 0 ? undefined : n % 40,
}));
const db = await server.createDatabase({ partitioned: true, q: 4 }, DOCS);
await server.save(db, [designDoc('all', { partitioned: false }), designDoc('own')]);
for (const partitioned of [true, false]) {
  for (const field of ['k', 'n'])
    await addIndex(server, db, `${field}-${partitioned}`, [field], { partitioned });
  const scope = partitioned ? `${db}/_partition/big` : db;
  for (const field of ['k', 'n'])
    await server.post(`${scope}/_find`, { selector: { [field]: 0 }, allow_fallback: false });
}
const BIG = `${db}/_partition/big`;

describe('count', () => {
  test('is that of all matches, whatever the page', async () => {
    const query = { selector: { some: { $lt: 10 } }, count: true, limit: 3, skip: 2 };
    const first = await server.post(`${db}/_find`, query);
    const second = await server.post(`${db}/_find`, { ...query, bookmark: first.bookmark });
    const count = DOCS.filter((doc) => doc.some < 10).length;
    assert.deepEqual([first.count, second.count, second.docs.length], [count, count, 3]);
  });

  test('reads no document through an index that covers the selector', async () => {
    for (const [selector, count, keys] of [
      [{}, 6000, 0],
      [{ n: { $gte: 100, $lt: 4100 } }, 4000, 0],
      [{ n: { $lt: 100, $mod: [2, 0] } }, 50, 100],
    ]) {
      const answer = await findWithStats(server, db, { selector, count: true, limit: 0 });
      assert.deepEqual([answer.count, answer.docs, answer.keys, answer.read], [count, [], keys, 0]);
    }
  });

  test('leaves out what the sort leaves out', async () => {
    const { count } = await server.post(`${BIG}/_find`, {
      selector: {},
      sort: ['some'],
      count: true,
    });
    assert.equal(count, 1600);
  });
});

describe('a sort without an index', () => {
  test('gives the order of its fields, in any directions, page after page', async () => {
    const own = DOCS.filter((doc) => doc._id.startsWith('P1:') || doc._id.startsWith('P2:'));
    for (let round = 0; round < 30; round++) {
      const fields = random.shuffle(['k', 'some', 'n', '_id']).slice(0, random.int(2, 3));
      const signs = fields.map(() => random.pick([1, -1]));
      const compare = (a, b) => {
        const at = fields.findIndex((field) => a[field] !== b[field]);
        const field = fields[at] ?? '_id';
        return (a[field] < b[field] ? -1 : 1) * signs.at(at);
      };
      const below = random.int(1000, 6000);
      const truth = own
        .filter((doc) => doc.n < below && fields.every((field) => doc[field] !== undefined))
        .sort(compare);
      const query = {
        selector: { n: { $lt: below } },
        sort: fields.map((field, at) => ({ [field]: signs[at] > 0 ? 'asc' : 'desc' })),
        partitions: ['P1', 'P2'],
        fields: ['_id'],
      };
      const docs = await findInPages(server, db, query, random.int(50, 200));
      assert.deepEqual(idsOf({ docs }), idsOf({ docs: truth }), JSON.stringify(query));
      const page = await server.post(`${db}/_find`, { ...query, skip: 30, limit: 5 });
      assert.deepEqual(page.docs, docs.slice(30, 35));
    }
  });

  test('says so, and is refused globally', async () => {
    const query = { selector: { k: 0 }, sort: ['some'] };
    assert.match((await server.post(`${BIG}/_find`, query)).warning, /read and sorted/);
    assert.equal((await server.post(`${BIG}/_explain`, query)).sorts_in_memory, true);
    await assertRefused(server, `${db}/_find`, query, /No global index/);
    const mixed = { selector: {}, sort: [{ k: 'asc' }, { n: 'desc' }] };
    await assertRefused(server, `${db}/_find`, mixed, /single direction/);
  });

  test('holds only its page in memory', async () => {
    const docs = times(12, (n) => ({ _id: `a:${padded(n)}`, text: `${n % 10}`.repeat(7e6) }));
    const own = await server.createDatabase({ partitioned: true });
    for (const doc of docs) await server.save(own, [doc]);
    const query = { selector: {}, sort: [{ text: 'desc' }], fields: ['_id'] };
    await server.withSetting('partitions/query_timeout_ms', 60_000, async () => {
      const path = `${own}/_partition/a/_find`;
      assert.deepEqual(idsOf(await server.post(path, { ...query, limit: 1 })), ['a:000009']);
      await assertRefused(server, path, query, /64 MiB/);
    });
  });
});

describe('skip', () => {
  test('gives the rows that follow, in every listing, scope and direction', async () => {
    const listed = { partitions: ['big', 'P3', 'P4'] };
    for (const [path, options] of [
      [`${db}/_all_docs`, {}],
      [`${BIG}/_all_docs`, {}],
      [`${db}/_all_docs`, { partitions: ['P3', 'P4', 'P5'] }],
      [`${db}/_design/all/_view/v`, {}],
      [`${db}/_design/all/_view/v`, { keys: [2, 0, 2] }],
      [`${BIG}/_design/own/_view/v`, {}],
      [`${db}/_design/own/_view/v`, { ...listed, key: 1 }],
    ]) {
      for (const descending of [false, true]) {
        const all = await server.post(path, { ...options, descending });
        const size = all.rows.length;
        for (const skip of [size - 1, size, size * 9, ...times(6, () => random.int(1, size))]) {
          const page = await server.post(path, { ...options, descending, skip, limit: 3 });
          assert.deepEqual(
            [page.rows, page.offset],
            [all.rows.slice(skip, skip + 3), Math.min(all.offset + skip, all.total_rows)],
            JSON.stringify([path, options, descending, skip]),
          );
        }
      }
    }
  });

  test('reads few of the documents that a _find skips', async () => {
    for (const [scope, query] of [
      [db, { selector: {} }],
      [db, { selector: { n: { $gte: 50 } }, sort: [{ n: 'desc' }] }],
      [db, { selector: { k: 1 } }],
      [BIG, { selector: { _id: { $gt: 'big:0001' } }, sort: [{ _id: 'desc' }] }],
    ]) {
      const all = await findInPages(server, scope, { ...query, fields: ['_id'] }, 2000);
      const skip = all.length - random.int(3, 300);
      const page = await findWithStats(server, scope, { ...query, skip, limit: 3 });
      assert.deepEqual(idsOf(page), idsOf({ docs: all.slice(skip, skip + 3) }));
      assert.ok(page.keys + page.read < 600, JSON.stringify([query, page.read]));
    }
  });

  test('is right just after writes and deletions', async () => {
    const own = await server.createDatabase({ q: 2 });
    for (let round = 0; round < 4; round++) {
      const saved = await server.save(
        own,
        times(900, () => ({ _id: random.string(8) })),
      );
      const gone = saved.filter(({ id }) => id < 'h');
      await server.save(
        own,
        gone.map(({ id, rev }) => ({ _id: id, _rev: rev, _deleted: true })),
      );
      const skip = random.int(300, 600 * (round + 1));
      const page = await server.get(`${own}/_all_docs`, { skip, limit: 2 });
      assert.deepEqual(
        page.rows,
        (await server.get(`${own}/_all_docs`)).rows.slice(skip, skip + 2),
      );
    }
  });
});

describe('a global page through an index', () => {
  test('has the first rows, whether they lie on all shards or on one', async () => {
    for (const partition of ['a', 'b', 'c', 'd']) {
      const docs = times(400, (n) => ({
        _id: `${n < 200 ? `P${n}` : partition}:${padded(n)}`,
        n,
      }));
      const own = await server.createDatabase({ partitioned: true, q: 6 }, docs);
      await addIndex(server, own, 'n', ['n'], { partitioned: false });
      for (const from of [0, 0, 100, 190, 250, 250, 0, 390]) {
        const query = { selector: { n: { $gte: from } }, sort: ['n'], limit: 40 };
        assert.deepEqual(
          idsOf(await server.post(`${own}/_find`, query)),
          idsOf({ docs: docs.slice(from, from + 40) }),
        );
      }
    }
  });
});

describe('the planner', () => {
  const narrow = { k: 0, n: { $gte: 3000, $lt: 3030 } };

  test('takes the index whose range is smaller', async () => {
    for (const scope of [db, BIG]) {
      const { docs, read } = await findWithStats(server, scope, { selector: narrow });
      assert.deepEqual([docs.length, read], [10, scope === db ? 30 : 10]);
    }
    const plan = await server.post(`${db}/_explain`, { selector: narrow });
    const { analysis } = plan.index_candidates.find(({ index }) => index.name === 'k-false');
    assert.deepEqual(
      [plan.index.name, plan.scans[0].rows, analysis.rows, analysis.reasons],
      ['n-false', 30, 2000, [{ name: 'more_rows' }]],
    );
    const wide = { selector: { k: 0, n: { $gte: 10 } } };
    assert.equal((await server.post(`${db}/_explain`, wide)).index.name, 'k-false');
    const named = { selector: narrow, use_index: 'k-false' };
    assert.equal((await server.post(`${db}/_explain`, named)).index.name, 'k-false');
  });

  test('sorts a few matches rather than read a long index in order', async () => {
    const { docs, read } = await findWithStats(server, BIG, { selector: narrow, sort: ['k'] });
    assert.deepEqual([docs.length, read], [10, 10]);
  });

  test('suggests an index that the query then uses', async () => {
    const docs = [{ _id: 'a:1', type: 'x', at: 1, tags: ['t'], items: [{ sku: 1 }] }];
    for (const [query, fields] of [
      [{ selector: { at: { $gt: 0 }, type: 'x' } }, ['type', 'at']],
      [{ selector: { type: 'x' }, sort: [{ at: 'desc' }] }, ['type', 'at']],
      [{ selector: { tags: { $all: ['t'] } } }, ['tags.[]']],
      [{ selector: { items: { $elemMatch: { sku: 1 } } } }, ['items.[].sku']],
      [{ selector: { type: 'x' }, compute: { n: { $count: {} } } }, ['type']],
    ]) {
      const own = await server.createDatabase({ partitioned: true }, docs);
      const explain = () => server.post(`${own}/_partition/a/_explain`, query);
      const { suggested_index } = await explain();
      assert.deepEqual(suggested_index, { index: { fields }, type: 'json', partitioned: true });
      const { name } = await server.post(`${own}/_index`, suggested_index);
      const plan = await explain();
      assert.deepEqual([plan.index.name, plan.suggested_index], [name, undefined]);
    }
    for (const selector of [{}, { _id: 'a:1', type: 'x' }, { type: { $exists: false } }])
      assert.equal((await server.post(`${db}/_explain`, { selector })).suggested_index, undefined);
  });
});
