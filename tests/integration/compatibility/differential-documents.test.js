import { describe, test } from 'node:test';
import {
  differentialForFile,
  hashOf,
  NEEDS_COUCHDB,
  Random,
  replicated,
  revOf,
  serverForFile,
  times,
} from '../support/index.js';

const both = differentialForFile(await serverForFile());

const inAnyOrder = (items) =>
  items
    .map((item) => JSON.stringify(item))
    .sort()
    .map((text) => JSON.parse(text));
const leafName = (entry) => entry.ok?._rev ?? entry.missing ?? '';
const byLeaf = (entries) => [...entries].sort((a, b) => leafName(a).localeCompare(leafName(b)));
const sortLeaves = ({ results }) => results.map(({ id, docs }) => ({ id, docs: byLeaf(docs) }));

const replicate = (db, docs) =>
  both.same('POST', `${db}/_bulk_docs`, { body: { docs, new_edits: false } });

/** `a` has two live leaves and a deleted one, `gone` is deleted, and `plain` has one revision. */
async function databaseWithHistory() {
  const db = await both.createDatabase({ q: 2 });
  await replicate(db, [replicated('a', 'ab', { n: 0 })]);
  await replicate(db, [
    replicated('a', 'abc', { n: 1 }),
    replicated('a', 'ad', { n: 2 }),
    replicated('a', 'aef', { _deleted: true }),
    replicated('gone', 'ab', { _deleted: true, why: 'old' }),
    replicated('plain', 'a', { n: 3 }),
  ]);
  return db;
}

describe('documents answer as in CouchDB', NEEDS_COUCHDB, () => {
  test("a document's life, with its headers", async () => {
    const db = await both.createDatabase();
    const path = `${db}/a%2Fb`;
    const send = (method, options) =>
      both.same(method, path, { compareHeaders: ['etag', 'content-type'], ...options });
    const first = (await send('PUT', { body: { n: 1, list: [1.5, null, { é: '🌉' }] } })).body.rev;
    await send('GET');
    await send('HEAD');
    await both.same('GET', path, {
      headers: { 'if-none-match': `"${first}"` },
      compareHeaders: ['etag'],
    });
    await send('PUT', { body: { n: 2 } });
    const second = (await send('PUT', { body: { n: 2 }, headers: { 'if-match': first } })).body.rev;
    await send('PUT', { body: { _rev: first, n: 3 } });
    await send('GET', { query: { rev: first } });
    await send('DELETE');
    await send('DELETE', { query: { rev: first } });
    const third = (await send('DELETE', { query: { rev: second } })).body.rev;
    await send('GET');
    await send('HEAD');
    await send('DELETE', { query: { rev: third } });
    await send('GET', { query: { rev: third, revs: true } });
    await send('PUT', { body: { _rev: third, n: 4 } });
    await send('PUT', { body: { n: 5 } });
    await both.same('GET', path, { query: { revs_info: true } });
  });

  test('reading with options', async () => {
    const db = await databaseWithHistory();
    const queries = [
      {},
      { conflicts: true },
      { deleted_conflicts: true },
      { meta: true },
      { revs: true },
      { revs_info: true },
      { rev: revOf('a') },
      { rev: revOf('ab') },
      { rev: revOf('ab'), revs: true },

      { rev: revOf('aef') },
      { rev: revOf('123') },
      { rev: 'junk' },
    ];
    const openRevs = [
      { open_revs: 'all' },
      { open_revs: 'all', revs: true },
      { open_revs: [revOf('ad'), revOf('123')] },
      { open_revs: [revOf('ab')], latest: true },
      { open_revs: ['junk'] },
      { open_revs: '[' },
    ];
    await both.sameForAll(
      ['a', 'gone', 'plain', 'absent'].flatMap((id) => [
        ...queries.map((query) => ['GET', `${db}/${id}`, { query }]),
        ...openRevs.map((query) => ['GET', `${db}/${id}`, { query, normalize: byLeaf }]),
      ]),
    );
  });

  test('odd and bad writes', async () => {
    const db = await both.createDatabase();
    const bodies = [
      [],
      'text',
      Buffer.from('{"a":'),
      Buffer.from('{"a": "\xff"}', 'latin1'),
      { _odd: 1 },
      { nested: { _odd: 1 } },
      { _rev: 1 },
      { _rev: 'junk' },
      { _rev: 'x-y' },
      { _deleted: true },
      { _deleted: false },
      { _revisions: { start: 'one', ids: [] } },
      { _revisions: { start: 1, ids: [1] } },
      { _conflicts: [], _deleted_conflicts: [], _revs_info: [], _local_seq: 1 },
      { '': 1 },
    ];
    await both.sameForAll([
      ...bodies.flatMap((body, n) => [
        ['PUT', `${db}/doc${n}`, { body }],
        ['GET', `${db}/doc${n}`],
      ]),
      ...[7, null, '', '_odd', '_design/', '_local/', '_design/a', '_local/a'].map((_id) => [
        'POST',
        db,
        { body: { _id } },
      ]),
      ['PUT', `${db}/_odd`, { body: {} }],
      ['GET', `${db}/_odd`],
      ['PUT', `${db}/path`, { body: { _id: 'body' } }],
      ['GET', `${db}/path`],
      ['PUT', `${db}/a?rev=junk`, { body: {} }],
      ['PUT', `${db}/a?new_edits=false`, { body: {} }],
      ['PUT', `${db}/batched?batch=ok`, { body: {} }],
      ['DELETE', `${db}/absent`],
      ['DELETE', `${db}/absent?rev=${revOf('a')}`],
    ]);
  });

  test('ids in a partitioned database', async () => {
    const db = await both.createDatabase({ partitioned: true });
    const ids = ['a:b', 'a:b:c', 'plain', ':b', 'a:', '_a:b', 'a:_b', '_design/a', '_local/a'];
    await both.sameForAll(
      ids.flatMap((id) => [
        ['PUT', `${db}/${id}`, { body: {} }],
        ['GET', `${db}/${id}`],
      ]),
    );
  });

  test('COPY', async () => {
    const db = await databaseWithHistory();
    const copy = (source, destination) => [
      'COPY',
      `${db}/${source}`,
      { headers: { destination }, compareHeaders: ['etag'] },
    ];
    await both.sameForAll([
      copy('a', 'new'),
      copy('a', 'new'),
      copy(`a?rev=${revOf('ad')}`, 'loser'),
      copy('a', `plain?rev=${revOf('a')}`),
      copy('a', 'gone'),
      copy('absent', 'nothing'),
      copy('a', undefined),
      copy('a', '_design/copy'),
      copy('a', 'x%2Fy'),
      ['GET', `${db}/_all_docs?include_docs=true`],
    ]);
  });

  test('local documents', async () => {
    const db = await both.createDatabase();
    const path = `${db}/_local/a`;
    await both.sameForAll([
      ['GET', path],
      ['PUT', path, { body: { n: 1 } }],
      ['PUT', path, { body: { _rev: '0-1', n: 2 } }],
      ['GET', path],
      ['PUT', path, { body: { n: 3 } }],
      ['PUT', path, { body: { _rev: '0-7', n: 4 } }],
      ['PUT', path, { body: { _rev: 'junk' } }],
      ['POST', `${db}/_bulk_docs`, { body: { docs: [{ _id: '_local/b' }] } }],
      ['GET', `${db}/_local_docs?include_docs=true`],
      ['DELETE', path],
      ['GET', path],
    ]);
  });

  test('_bulk_docs', async () => {
    const db = await databaseWithHistory();
    const bodies = [
      { docs: [] },
      { docs: [{ _id: 'new' }, { _id: 'plain' }, { _id: 'gone' }, { _id: 'new', n: 1 }] },
      {
        docs: [
          { _id: 'a', _rev: revOf('ad'), _deleted: true },
          { _id: 'a', _rev: revOf('abc'), n: 9 },
        ],
      },
      { docs: [{ _id: 'unsaved' }, { _id: '_odd' }] },
      { docs: [{ _id: 'bare', _rev: '1-' }], new_edits: false },
      { docs: [replicated('plain', 'a', { n: 3 })], new_edits: false },
      { docs: [{ _id: 'short', _rev: `7-${hashOf('7')}` }], new_edits: false },
      { docs: [{ _id: 'unversioned' }], new_edits: false },
      { docs: [], new_edits: 'no' },
      { docs: {} },
      { docs: [7] },
      {},
      [],
    ];
    await both.sameForAll([
      ...bodies.map((body) => ['POST', `${db}/_bulk_docs`, { body }]),
      ['GET', `${db}/_all_docs?include_docs=true&conflicts=true`],
    ]);
  });

  test('_bulk_get and _revs_diff', async () => {
    const db = await databaseWithHistory();
    const entries = [
      { id: 'a' },
      { id: 'a', rev: revOf('ab') },
      { id: 'a', rev: revOf('123') },
      { id: 'gone' },
      { id: 'absent' },
      { id: 'plain', rev: revOf('a') },
    ];
    const diffs = [
      {},
      { a: [] },
      { a: ['a', 'abc', 'aef'].map(revOf) },
      { a: [revOf('abc1')], plain: [revOf('b')], absent: [revOf('a')] },
      { a: ['junk'] },
      [],
    ];
    const sortRevs = (diff) =>
      Object.entries(diff)
        .sort()
        .map(([id, { missing, possible_ancestors: ancestors }]) => [
          id,
          missing,
          ancestors && inAnyOrder(ancestors),
        ]);
    await both.sameForAll([
      ...['', 'revs=true', 'latest=true&revs=true'].flatMap((query) =>
        entries.map((entry) => [
          'POST',
          `${db}/_bulk_get?${query}`,
          { body: { docs: [entry] }, normalize: sortLeaves },
        ]),
      ),
      ['POST', `${db}/_bulk_get`, { body: { docs: [] } }],
      ['POST', `${db}/_bulk_get`, { body: {} }],
      ...diffs.map((body) => ['POST', `${db}/_revs_diff`, { body, normalize: sortRevs }]),
    ]);
  });

  test('_missing_revs, _ensure_full_commit, _revs_limit and _purge', async () => {
    const db = await databaseWithHistory();
    const revisions = { a: ['abc', 'abcd'].map(revOf), absent: [revOf('a')], plain: [revOf('a')] };
    await both.sameForAll([
      ['POST', `${db}/_missing_revs`, { body: revisions }],
      ['POST', `${db}/_ensure_full_commit`, { body: {} }],
      ['PUT', `${db}/_revs_limit`, { body: 5 }],
      ['GET', `${db}/_revs_limit`],
      ['POST', `${db}/_purge`, { body: revisions }],
      ['GET', `${db}/a?conflicts=true`],
      ['GET', `${db}/plain`],
      ['GET', `${db}/_all_docs`],
    ]);
  });

  test('random revision trees', async () => {
    const random = new Random();
    const db = await both.createDatabase({ q: 2 });
    // A revision's hash spells its whole path, so that it has one parent and one body.
    const revision = (id) => {
      const path = random.string(random.int(1, 5), 'ab');
      const ids = times(path.length, (n) => path.slice(0, path.length - n).padEnd(32, '0'));
      return {
        _id: id,
        _revisions: { start: path.length, ids },
        path,
        _deleted: path.endsWith('ab'),
      };
    };
    const ids = times(12, (n) => `doc${n}`);
    for (let round = 0; round < 6; round++) {
      await replicate(db, ids.map(revision));
      await both.sameForAll([
        ['GET', db, { ignore: ['doc_conflict_count'] }],
        [
          'POST',
          `${db}/_all_docs`,
          { body: { keys: ids, include_docs: true, conflicts: true }, ignore: ['offset'] },
        ],
        [
          'POST',
          `${db}/_bulk_get?revs=true`,
          { body: { docs: ids.map((id) => ({ id })) }, normalize: sortLeaves },
        ],
      ]);
    }
  });
});
