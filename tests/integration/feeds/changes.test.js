import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertError,
  designDoc,
  idsOf,
  replicated,
  revOf,
  serverForFile,
  times,
  TREES,
} from '../support/index.js';

const server = await serverForFile({ sticky: true });

async function databaseWrittenInOrder(ids, options) {
  const db = await server.createDatabase(options);
  for (const id of ids) await server.put(`${db}/${id}`, {});
  return db;
}

test('each document appears once, at its latest change, in commit order across shards', async () => {
  const db = await databaseWrittenInOrder(['e', 'b', 'd', 'a', 'c']);
  const updated = await server.put(`${db}/b`, await server.get(`${db}/b`));
  const deleted = await server.delete(`${db}/e`, { rev: (await server.get(`${db}/e`))._rev });
  const feed = await server.get(`${db}/_changes`);
  assert.deepEqual(idsOf(feed), ['d', 'a', 'c', 'b', 'e']);
  assert.deepEqual(
    feed.results.slice(3).map(({ seq, ...change }) => change),
    [
      { id: 'b', changes: [{ rev: updated.rev }] },
      { id: 'e', changes: [{ rev: deleted.rev }], deleted: true },
    ],
  );
  assert.deepEqual(idsOf(await server.get(`${db}/_changes`, { descending: true, limit: 2 })), [
    'e',
    'b',
  ]);
});

test("any row's sequence resumes right after that row, also after kill -9", async () => {
  const ids = times(12, (n) => `doc${n}`);
  const db = await databaseWrittenInOrder(ids);
  const { results } = await server.get(`${db}/_changes`);
  await server.restart('SIGKILL');
  await server.put(`${db}/later`, {});
  for (const [n, { seq }] of results.entries()) {
    assert.deepEqual(idsOf(await server.get(`${db}/_changes`, { since: seq })), [
      ...ids.slice(n + 1),
      'later',
    ]);
  }
});

test('pages follow last_seq, and pending counts down exactly', async () => {
  const db = await server.createDatabase(
    {},
    times(10, (n) => ({ _id: `doc${n}` })),
  );
  const pages = [];
  for (let n = 0; n < 4; n++) {
    pages.push(
      await server.post(
        `${db}/_changes`,
        {},
        { limit: 4, seq_interval: 100, since: pages.at(-1)?.last_seq ?? 0 },
      ),
    );
  }
  assert.deepEqual(
    pages.map((page) => [page.results.length, page.pending]),
    [
      [4, 6],
      [4, 2],
      [2, 0],
      [0, 0],
    ],
  );
  assert.equal(new Set(pages.flatMap(idsOf)).size, 10);
});

test('seq_interval gives a sequence to the first row of each interval', async () => {
  const db = await databaseWrittenInOrder(['a', 'b', 'c', 'd']);
  const { results } = await server.get(`${db}/_changes`, { seq_interval: 3 });
  assert.deepEqual(idsOf({ results: results.filter(({ seq }) => seq !== null) }), ['a', 'd']);
});

test("since=now, and the database's update_seq, start at the end", async () => {
  const db = await databaseWrittenInOrder(['a', 'b']);
  const now = await server.get(`${db}/_changes`, { since: 'now' });
  const { update_seq } = await server.get(db);
  assert.deepEqual([now.results, now.pending], [[], 0]);
  await server.put(`${db}/c`, {});
  for (const since of [now.last_seq, update_seq])
    assert.deepEqual(idsOf(await server.get(`${db}/_changes`, { since })), ['c']);
});

test('a sequence is a short string even at 997 shards', async () => {
  const db = await server.createDatabase(
    { q: 997 },
    times(2000, () => ({})),
  );
  const feed = await server.get(`${db}/_changes`);
  assert.equal(feed.results.length, 2000);
  assert.match(feed.last_seq, /^\d+-.{1,100}$/);
});

test('a reader that polls while many write misses no change', async () => {
  const db = await server.createDatabase({ q: 16 });
  let writing = true;
  const write = async (writer) => {
    for (let n = 0; n < 40; n++)
      await server.save(
        db,
        times(1 + (writer % 3), (part) => ({ _id: `${writer}-${n}-${part}` })),
      );
  };
  const follow = async () => {
    const seen = [];
    for (let since = 0, isLastPoll = false; !isLastPoll;) {
      isLastPoll = !writing;
      const feed = await server.get(`${db}/_changes`, { since });
      seen.push(...idsOf(feed));
      since = feed.last_seq;
    }
    return seen;
  };
  const [seen] = await Promise.all([
    follow(),
    Promise.all(times(12, write)).finally(() => (writing = false)),
  ]);
  assert.deepEqual(seen.sort(), idsOf(await server.get(`${db}/_all_docs`)));
});

test('style=all_docs lists every leaf, and include_docs the winner with its conflicts', async () => {
  const db = await server.createDatabase();
  await server.post(`${db}/_bulk_docs`, {
    new_edits: false,
    docs: [replicated('a', 'ab'), replicated('a', 'ac', { n: 1 })],
  });
  const [change] = (
    await server.get(`${db}/_changes`, { style: 'all_docs', include_docs: true, conflicts: true })
  ).results;
  assert.deepEqual(change.changes, [{ rev: revOf('ac') }, { rev: revOf('ab') }]);
  assert.deepEqual(change.doc, { _id: 'a', _rev: revOf('ac'), n: 1, _conflicts: [revOf('ab')] });
});

test('the built-in filters choose by id, by selector and design documents', async () => {
  const db = await server.createDatabase({}, [...TREES, designDoc('d')]);
  const filtered = async (filter, body) =>
    idsOf(await server.post(`${db}/_changes`, body, { filter })).sort();
  assert.deepEqual(await filtered('_doc_ids', { doc_ids: ['oak:2', 'absent', 'elm:1'] }), [
    'elm:1',
    'oak:2',
  ]);
  assert.deepEqual(await filtered('_selector', { selector: { n: { $gt: 3 } } }), [
    'elm:1',
    'oak:4',
  ]);
  assert.deepEqual(await filtered('_design', {}), ['_design/d']);
});

test('bad options are a 400', async () => {
  const db = await server.createDatabase();
  for (const query of [
    'since=nonsense',
    'since=1-%25%25',
    'limit=ten',
    'feed=sideways',
    'style=fancy',
    'filter=_doc_ids',
    'filter=_selector',
  ]) {
    assertError(await server.request('GET', `${db}/_changes?${query}`), 400);
  }
});
