import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  assertError,
  idsOf,
  Random,
  replicated,
  revOf,
  serverForFile,
  times,
} from '../support/index.js';

const server = await serverForFile();
const outcomes = (results) => results.map((result) => [result.id, result.error ?? result.ok]);

describe('_bulk_docs', () => {
  test('answers in the order of the request, across shards', async () => {
    const db = await server.createDatabase({ q: 16 });
    const docs = new Random().shuffle(times(1000, (n) => ({ _id: `doc${n}`, n })));
    const results = await server.save(db, docs);
    assert.deepEqual(idsOf({ results }), idsOf({ docs }));
    const { rows } = await server.post(`${db}/_all_docs`, {
      keys: idsOf({ docs }),
      include_docs: true,
    });
    assert.deepEqual(
      rows.map((row) => row.doc),
      docs.map((doc, n) => ({ ...doc, _rev: results[n].rev })),
    );
  });

  test('judges each document alone', async () => {
    const db = await server.createDatabase();
    const [a, b] = await server.save(db, [{ _id: 'a' }, { _id: 'b' }, { _id: 'c' }]);
    const docs = [
      { _id: 'a', _rev: a.rev, n: 1 },
      { _id: 'c' },
      { _id: 'b', _rev: b.rev, _deleted: true },
      { _id: 'd' },
      { _id: 'never', _rev: a.rev },
    ];
    assert.deepEqual(outcomes(await server.post(`${db}/_bulk_docs`, { docs })), [
      ['a', true],
      ['c', 'conflict'],
      ['b', true],
      ['d', true],
      ['never', 'conflict'],
    ]);
    assert.deepEqual(idsOf(await server.get(`${db}/_all_docs`)), ['a', 'c', 'd']);
  });

  test('a reserved id fails alone in a replication, and in a partitioned database', async () => {
    const docs = [replicated('_odd', 'a'), replicated('a', 'a')];
    const plain = await server.createDatabase();
    const refused = await server.post(`${plain}/_bulk_docs`, { docs, new_edits: false });
    assert.deepEqual(outcomes(refused), [['_odd', 'forbidden']]);
    const partitioned = await server.createDatabase({ partitioned: true });
    const body = { docs: [{ _id: '_odd' }, { _id: 'oak:1' }] };
    assert.deepEqual(outcomes(await server.post(`${partitioned}/_bulk_docs`, body)), [
      ['_odd', 'illegal_docid'],
      ['oak:1', true],
    ]);
  });

  test('of two writes to one id, the first wins', async () => {
    const db = await server.createDatabase();
    const results = await server.post(`${db}/_bulk_docs`, {
      docs: [
        { _id: 'a', n: 1 },
        { _id: 'a', n: 2 },
      ],
    });
    assert.deepEqual(outcomes(results), [
      ['a', true],
      ['a', 'conflict'],
    ]);
    assert.equal((await server.get(`${db}/a`)).n, 1);
    assert.equal((await server.get(db)).doc_count, 1);
  });

  test('gives each document without an id its own', async () => {
    const db = await server.createDatabase();
    const results = await server.save(
      db,
      times(50, () => ({})),
    );
    assert.equal(new Set(idsOf({ results })).size, 50);
  });

  test('new_edits counts wherever it stands in the body', async () => {
    const db = await server.createDatabase();
    await server.post(`${db}/_bulk_docs`, { new_edits: false, docs: [replicated('a', 'ab')] });
    await server.post(`${db}/_bulk_docs`, { docs: [replicated('b', 'ab')], new_edits: false });
    assert.deepEqual(
      (await server.get(`${db}/_all_docs`)).rows.map((row) => row.value.rev),
      [revOf('ab'), revOf('ab')],
    );
  });

  test('a malformed request stores none of its documents', async () => {
    const db = await server.createDatabase();
    const good = { _id: 'good' };
    const bodies = [
      {},
      [good],
      { docs: good },
      { docs: [good, 7] },
      { docs: [good, { _id: '_reserved' }] },
      { docs: [good], new_edits: 'no' },
      Buffer.from('{"docs": [{"_id": "good"}, {"a": nul}]}'),
      Buffer.from('{"docs": [{"_id": "good"}], "other": [1,]}'),
      Buffer.from('{"docs": [{"_id": "good"}]} x'),
    ];
    for (const body of bodies)
      assertError(await server.request('POST', `${db}/_bulk_docs`, { body }), 400);
    assert.equal((await server.get(db)).doc_count, 0);
  });
});

describe('_bulk_get', () => {
  async function conflicted() {
    const db = await server.createDatabase();
    const docs = [
      replicated('a', 'ab'),
      replicated('a', 'ac', { _deleted: true }),
      replicated('b', 'de', { n: 1 }),
    ];
    await server.post(`${db}/_bulk_docs`, { docs, new_edits: false });
    return db;
  }

  test('an empty list gives an empty result', async () => {
    assert.deepEqual(await server.post(`${await conflicted()}/_bulk_get`, { docs: [] }), {
      results: [],
    });
  });

  test('an id without a revision gives every leaf', async () => {
    const { results } = await server.post(`${await conflicted()}/_bulk_get`, {
      docs: [{ id: 'a' }],
    });
    assert.deepEqual(results[0].docs.map((doc) => doc.ok._rev).sort(), [revOf('ab'), revOf('ac')]);
  });

  test('latest and revs give the leaf of a revision, with its history', async () => {
    const body = { docs: [{ id: 'b', rev: revOf('d') }] };
    assert.deepEqual(
      await server.post(`${await conflicted()}/_bulk_get`, body, { latest: true, revs: true }),
      {
        results: [{ id: 'b', docs: [{ ok: replicated('b', 'de', { n: 1 }) }] }],
      },
    );
  });

  test('a missing or malformed entry is an error in its own place', async () => {
    const docs = [
      { id: 'absent' },
      { id: 'b', rev: revOf('f') },
      { id: 'b', rev: 'junk' },
      {},
      { id: 'b' },
    ];
    const { results } = await server.post(`${await conflicted()}/_bulk_get`, { docs });
    assert.deepEqual(
      results.map(({ docs: [{ ok, error }] }) => ok?.n ?? error.error),
      ['not_found', 'not_found', 'bad_request', 'bad_request', 1],
    );
  });
});

test('_bulk_get answers a run of entries for one document as it would each alone', async () => {
  const db = await server.createDatabase();
  // Large enough to be read ahead in several steps.
  const filler = 'x'.repeat(900_000);
  const paths = [...'bcdef01'].map((leaf) => `a${leaf}`);
  const docs = paths.map((path, n) =>
    replicated('a', path, n === 2 ? { _deleted: true } : { filler }),
  );
  await server.post(`${db}/_bulk_docs`, {
    docs: [...docs, replicated('b', 'ab')],
    new_edits: false,
  });
  const entries = [
    ...['ab', 'a', 'ab', '9', ...paths].map((path) => ({ id: 'a', rev: revOf(path) })),
    { id: 'a', rev: 'malformed' },
    { id: 'b', rev: revOf('ab') },
    { id: 'a', rev: revOf('ac') },
  ];
  for (const query of [{}, { latest: true, revs: true, conflicts: true }]) {
    const get = async (asked) =>
      (await server.post(`${db}/_bulk_get`, { docs: asked }, query)).results;
    const alone = await Promise.all(entries.map((entry) => get([entry])));
    assert.deepEqual(await get(entries), alone.flat());
  }
});
