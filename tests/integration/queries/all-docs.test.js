import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertError,
  designDoc,
  idsOf,
  padded,
  Random,
  serverForFile,
  times,
  TREES,
} from '../support/index.js';

const server = await serverForFile();

/** What `_all_docs` must answer over these sorted ids. */
function expectedAnswer(sortedIds, query) {
  const { descending, start_key: start, end_key: end, skip = 0, limit = Infinity } = query;
  const ids = descending ? [...sortedIds].reverse() : sortedIds;
  const isBefore = (a, b) => (descending ? a > b : a < b);
  const isPastEnd = (id) =>
    end !== undefined && (isBefore(end, id) || (id === end && query.inclusive_end === false));
  const first = start === undefined ? 0 : ids.filter((id) => isBefore(id, start)).length;
  const inRange = ids.slice(first).filter((id) => !isPastEnd(id));
  return {
    total_rows: ids.length,
    offset: Math.min(first + skip, ids.length),
    ids: inRange.slice(skip, skip + limit),
  };
}

function randomQuery(random, randomId) {
  const sometimes = (value) => (random.chance(0.6) ? value : undefined);
  const descending = random.chance(0.5);
  const bounds = [randomId(), randomId()].sort();
  if (descending) bounds.reverse();
  return {
    descending,
    start_key: sometimes(bounds[0]),
    end_key: sometimes(bounds[1]),
    inclusive_end: sometimes(random.chance(0.5)),
    skip: sometimes(random.int(0, 30)),
    limit: sometimes(random.int(1, 50)),
  };
}

test('random ranges give exact rows, offsets and totals in both scopes, after deletions', async () => {
  const random = new Random();
  const idOf = (n) => `${['oak', 'oak2', 'elm'][n % 3]}:${padded(n)}`;
  const db = await server.createDatabase({ partitioned: true, q: 2 });
  const saved = random.shuffle(
    await server.save(
      db,
      times(4500, (n) => ({ _id: idOf(n) })),
    ),
  );
  await server.save(
    db,
    saved.slice(0, 1500).map(({ id, rev }) => ({ _id: id, _rev: rev, _deleted: true })),
  );
  const live = idsOf({ results: saved.slice(1500) }).sort();

  const scopes = [
    [db, live, () => idOf(random.int(0, 4500))],
    [
      `${db}/_partition/oak`,
      live.filter((id) => id.startsWith('oak:')),
      () => idOf(3 * random.int(0, 1500)),
    ],
  ];
  for (const [scope, ids, randomId] of scopes) {
    for (let round = 0; round < 100; round++) {
      const query = randomQuery(random, randomId);
      const answer = await (round % 2
        ? server.get(`${scope}/_all_docs`, query)
        : server.post(`${scope}/_all_docs`, query));
      assert.deepEqual(
        { query, total_rows: answer.total_rows, offset: answer.offset, ids: idsOf(answer) },
        { query, ...expectedAnswer(ids, query) },
      );
    }
  }
});

test('the offsets of a small partition follow each write, deletion and purge', async () => {
  const random = new Random();
  const db = await server.createDatabase({ partitioned: true, q: 1 }, [{ _id: 'oak2:a' }]);
  const randomId = () => `oak:${padded(random.int(0, 40))}`;
  const live = new Map();
  for (let round = 0; round < 120; round++) {
    const id = randomId();
    const rev = live.get(id);
    if (rev === undefined) live.set(id, (await server.put(`${db}/${id}`, { round })).rev);
    else if (random.chance(0.5)) await server.delete(`${db}/${id}?rev=${rev}`);
    else await server.post(`${db}/_purge`, { [id]: [rev] });
    if (rev !== undefined) live.delete(id);

    const ids = [...live.keys()].sort();
    for (const [scope, all] of [
      [`${db}/_partition/oak`, ids],
      [db, ['oak2:a', ...ids]],
    ]) {
      for (const query of times(3, () => randomQuery(random, randomId))) {
        const { total_rows, offset, rows } = await server.get(`${scope}/_all_docs`, query);
        assert.deepEqual(
          { query, total_rows, offset, ids: idsOf({ rows }) },
          { query, ...expectedAnswer(all, query) },
        );
      }
    }
  }
});

test('ids sort by their bytes, with design documents among them', async () => {
  const ids = ['0', 'B', 'Z', '_design/d', 'a', 'a b', 'ab', 'é', '橋', '\uffff', '🌉'];
  const db = await server.createDatabase(
    {},
    ids.map((_id) => ({ _id })),
  );
  assert.deepEqual(idsOf(await server.get(`${db}/_all_docs`)), ids);
});

test('keys give a row each, in their order: live, deleted or not found', async () => {
  const db = await server.createDatabase();
  const live = await server.put(`${db}/live`, { n: 1 });
  const gone = await server.put(`${db}/gone`, { _deleted: true });
  const liveRow = {
    id: 'live',
    key: 'live',
    value: { rev: live.rev },
    doc: { _id: 'live', _rev: live.rev, n: 1 },
  };
  const { rows } = await server.post(`${db}/_all_docs`, {
    keys: ['live', 'absent', 'gone', 7, 'live'],
    include_docs: true,
  });
  assert.deepEqual(rows, [
    liveRow,
    { key: 'absent', error: 'not_found' },
    { id: 'gone', key: 'gone', value: { rev: gone.rev, deleted: true }, doc: null },
    { key: 7, error: 'not_found' },
    liveRow,
  ]);
});

test('_design_docs lists and counts only design documents', async () => {
  const db = await server.createDatabase({ partitioned: true }, [
    ...TREES,
    { _id: 'Ash:1' },
    designDoc('b'),
    designDoc('a'),
  ]);
  const answer = await server.get(`${db}/_design_docs`);
  assert.deepEqual([answer.total_rows, idsOf(answer)], [2, ['_design/a', '_design/b']]);
  assert.deepEqual(idsOf(await server.get(`${db}/_design_docs`, { descending: true })), [
    '_design/b',
    '_design/a',
  ]);
  assert.deepEqual(
    idsOf(await server.get(`${db}/_design_docs`, { start_key: '_design/b', end_key: 'z' })),
    ['_design/b'],
  );
});

test('queries answers several at once', async () => {
  const db = await server.createDatabase({}, TREES);
  const { results } = await server.post(`${db}/_all_docs/queries`, {
    queries: [{ keys: ['oak:3'] }, { skip: 1, limit: 2 }],
  });
  assert.deepEqual(results.map(idsOf), [['oak:3'], ['oak:1', 'oak:2']]);
});

test('bad options are a 400 in both scopes', async () => {
  const db = await server.createDatabase({ partitioned: true }, TREES);
  const queries = [
    'limit=-1',
    'limit=ten',
    'skip=-1',
    'descending=perhaps',
    'startkey=unquoted',
    'keys=7',

    'keys=["oak:1"]&startkey="oak:1"',
  ];
  for (const scope of [db, `${db}/_partition/oak`]) {
    for (const query of queries)
      assertError(await server.request('GET', `${scope}/_all_docs?${query}`), 400);
  }
});
