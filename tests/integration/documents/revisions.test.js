import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  assertError,
  designDoc,
  hashOf,
  Random,
  replicated,
  revOf,
  serverForFile,
  times,
} from '../support/index.js';

const server = await serverForFile();

async function replicate(db, docs) {
  assert.deepEqual(await server.post(`${db}/_bulk_docs`, { docs, new_edits: false }), []);
}

/** A database whose document `a` has a leaf at the end of each path; `!` marks a deleted one. */
async function databaseWithLeaves(...paths) {
  const db = await server.createDatabase();
  const leaf = (path) =>
    path.endsWith('!')
      ? replicated('a', path.slice(0, -1), { _deleted: true })
      : replicated('a', path, { path });
  await replicate(db, paths.map(leaf));
  return db;
}

const byRev = (a, b) => (a._rev < b._rev ? -1 : 1);

describe('the winner', () => {
  const cases = [
    ['is the longer branch', ['af', 'abc'], 'abc'],
    ['is the greater hash, between branches of one length', ['ac', 'ab'], 'ac'],
    ['is a live leaf, however long the deleted ones', ['abcd!', 'a1'], 'a1'],
    ['is judged by number, so 10 beats 9', ['fffffffff', '0123456789'], '0123456789'],
  ];
  for (const [name, paths, winner] of cases) {
    test(name, async () => {
      const db = await databaseWithLeaves(...paths);
      assert.deepEqual(await server.get(`${db}/a`), {
        _id: 'a',
        _rev: revOf(winner),
        path: winner,
      });
      assert.equal((await server.get(`${db}/_all_docs`)).rows[0].value.rev, revOf(winner));
      assert.deepEqual((await server.get(`${db}/_changes`)).results[0].changes, [
        { rev: revOf(winner) },
      ]);
    });
  }

  test('and the leaves do not depend on the order in which revisions arrive', async () => {
    const random = new Random();
    const paths = ['a', 'ab', 'abc', 'abcd', 'ab1', 'a2', 'a23', 'e', 'ef'];
    const db = await server.createDatabase();
    const ids = times(12, (n) => `doc${n}`);
    const arrive = async (id) => {
      for (const path of random.shuffle(paths))
        await replicate(db, [replicated(id, path, { path })]);
    };
    await Promise.all(ids.map(arrive));
    for (const id of ids) {
      assert.deepEqual(
        await server.get(`${db}/${id}`, { conflicts: true, revs: true }),
        replicated(id, 'abcd', { path: 'abcd', _conflicts: ['a23', 'ab1', 'ef'].map(revOf) }),
      );
    }
  });
});

describe('conflicts', () => {
  test('are listed apart from deleted ones', async () => {
    const doc = await server.get(`${await databaseWithLeaves('ab', 'ac', 'ad!')}/a`, {
      conflicts: true,
      deleted_conflicts: true,
    });
    assert.deepEqual([doc._conflicts, doc._deleted_conflicts], [[revOf('ab')], [revOf('ad')]]);
  });

  test('deleting the winner promotes the loser, in views and counts too', async () => {
    const db = await databaseWithLeaves('ab', 'ac');
    await server.save(db, [designDoc('d', { map: 'function (doc) { emit(doc.path); }' })]);
    const state = async () => {
      const { rows } = await server.get(`${db}/_design/d/_view/v`);
      return [rows.map((row) => row.key), (await server.get(db)).doc_del_count];
    };
    assert.deepEqual(await state(), [['ac'], 0]);
    await server.delete(`${db}/a`, { rev: revOf('ac') });
    assert.deepEqual(await state(), [['ab'], 0]);
    await server.delete(`${db}/a`, { rev: revOf('ab') });
    assert.deepEqual(await state(), [[], 1]);
  });

  test('any leaf can be edited, but no inner revision', async () => {
    const db = await databaseWithLeaves('ab', 'ac');
    const { rev } = await server.put(`${db}/a`, { _rev: revOf('ab') });
    assert.equal((await server.get(`${db}/a`))._rev, rev);
    assertError(
      await server.request('PUT', `${db}/a`, { body: { _rev: revOf('a') } }),
      409,
      'conflict',
    );
  });

  test('writing over a deleted document extends its history', async () => {
    const db = await databaseWithLeaves('ab!');
    await server.put(`${db}/a`, {});
    const { start, ids } = (await server.get(`${db}/a`, { revs: true }))._revisions;
    assert.deepEqual([start, ids.slice(1)], [3, [hashOf('b'), hashOf('a')]]);
  });
});

describe('new_edits=false', () => {
  test('stores the given revision through PUT too', async () => {
    const db = await server.createDatabase();
    const reply = await server.put(`${db}/a`, replicated('a', 'abc', { n: 1 }), {
      new_edits: false,
    });
    assert.equal(reply.rev, revOf('abc'));
    assert.deepEqual(await server.get(`${db}/a`, { revs: true }), replicated('a', 'abc', { n: 1 }));
  });

  test('a revision that is already there changes nothing', async () => {
    const db = await databaseWithLeaves('abc');
    const before = await server.get(`${db}/_changes`, { include_docs: true });
    await replicate(db, [replicated('a', 'abc', { path: 'other' })]);
    assert.deepEqual(await server.get(`${db}/_changes`, { include_docs: true }), before);
  });

  test('takes a revision with an empty hash, which can then be edited', async () => {
    const db = await server.createDatabase();
    await server.put(`${db}/a`, { _rev: '1-', n: 1 }, { new_edits: false });
    await server.put(`${db}/a`, { _rev: '1-', n: 2 });
    assert.equal((await server.get(`${db}/a`, { revs: true }))._revisions.ids[1], '');
    assert.equal((await server.get(`${db}/a`, { rev: '1-' })).n, 1);
  });

  test('needs a revision', async () => {
    const db = await server.createDatabase();
    assertError(await server.request('PUT', `${db}/a?new_edits=false`, { body: {} }), 400);
  });

  test('_revs_diff names the revisions that are not there', async () => {
    const db = await databaseWithLeaves('ab');
    const answer = await server.post(`${db}/_revs_diff`, {
      a: ['a', 'ab', 'abc'].map(revOf),
      b: [revOf('e')],
    });
    assert.deepEqual(answer, {
      a: { missing: [revOf('abc')], possible_ancestors: [revOf('ab')] },
      b: { missing: [revOf('e')] },
    });
  });
});

describe('reading history', () => {
  test('old bodies stay readable, and revs_info says which', async () => {
    const db = await databaseWithLeaves('ab');
    const { rev } = await server.delete(`${db}/a`, { rev: revOf('ab') });
    const latest = await server.put(`${db}/a`, {});
    assert.equal((await server.get(`${db}/a`, { rev: revOf('ab') })).path, 'ab');
    assertError(await server.request('GET', `${db}/a?rev=${revOf('a')}`), 404, 'not_found');
    assert.deepEqual((await server.get(`${db}/a`, { revs_info: true }))._revs_info, [
      { rev: latest.rev, status: 'available' },
      { rev, status: 'deleted' },
      { rev: revOf('ab'), status: 'available' },
      { rev: revOf('a'), status: 'missing' },
    ]);
  });

  test('open_revs=all gives every leaf, deleted or not', async () => {
    const db = await databaseWithLeaves('ab', 'ac!');
    const leaves = await server.get(`${db}/a`, { open_revs: 'all', revs: true });
    assert.deepEqual(leaves.map((leaf) => leaf.ok).sort(byRev), [
      replicated('a', 'ab', { path: 'ab' }),
      replicated('a', 'ac', { _deleted: true }),
    ]);
  });

  test('open_revs with latest follows a revision to its leaves', async () => {
    const db = await databaseWithLeaves('abc', 'abd', 'ae');
    const leaves = await server.get(`${db}/a`, { open_revs: [revOf('ab')], latest: true });
    assert.deepEqual(leaves.map((leaf) => leaf.ok.path).sort(), ['abc', 'abd']);
  });

  test("rev with latest gives that revision's leaf, not the winner", async () => {
    const db = await databaseWithLeaves('abcd', 'aef');
    assert.equal((await server.get(`${db}/a`, { rev: revOf('ae'), latest: true })).path, 'aef');
  });

  test('open_revs answers in multipart/mixed to a client that accepts it', async () => {
    const db = await databaseWithLeaves('ab');
    const reply = await server.request('GET', `${db}/a`, {
      query: { open_revs: [revOf('ab'), revOf('af')] },
      headers: { accept: 'multipart/mixed' },
    });
    const [, boundary] = /^multipart\/mixed; boundary="(.+)"$/.exec(reply.headers['content-type']);
    const parts = `\r\n${reply.text}`.split(`\r\n--${boundary}`);
    assert.deepEqual([parts.shift(), parts.pop().trim()], ['', '--']);
    const parsed = parts
      .map((part) => part.split('\r\n\r\n'))
      .map(([head, body]) => [head.trim(), JSON.parse(body)]);
    assert.deepEqual(Object.fromEntries(parsed), {
      'Content-Type: application/json': { _id: 'a', _rev: revOf('ab'), path: 'ab' },
      'Content-Type: application/json; error="true"': { missing: revOf('af') },
    });
  });
});

describe('stemming', () => {
  test('_revs_limit is 1000 until set, must be a positive integer, and outlives a restart', async () => {
    const db = await server.createDatabase();
    assert.equal(await server.get(`${db}/_revs_limit`), 1000);
    await server.put(`${db}/_revs_limit`, 3);
    for (const body of [0, -1, 1.5, '3', null]) {
      assertError(await server.request('PUT', `${db}/_revs_limit`, { body }), 400);
    }
    await server.restart('SIGKILL');
    assert.equal(await server.get(`${db}/_revs_limit`), 3);
  });

  test('only the newest revisions are remembered', async () => {
    const db = await server.createDatabase();
    await server.put(`${db}/_revs_limit`, 3);
    const revs = [];
    for (let n = 0; n < 7; n++)
      revs.unshift((await server.put(`${db}/a`, { _rev: revs[0], n })).rev);
    assert.deepEqual((await server.get(`${db}/a`, { revs: true }))._revisions, {
      start: 7,
      ids: revs.slice(0, 3).map((rev) => rev.slice(2)),
    });
    assertError(await server.request('GET', `${db}/a?rev=${revs[3]}`), 404, 'not_found');
  });

  test('a short branch keeps its leaf, and a longer history joins the stemmed one', async () => {
    const db = await server.createDatabase();
    await server.put(`${db}/_revs_limit`, 2);
    for (const path of ['a1', 'abcde', 'abcdef']) await replicate(db, [replicated('a', path)]);
    assert.deepEqual(await server.get(`${db}/a`, { revs: true, conflicts: true }), {
      _id: 'a',
      _rev: revOf('abcdef'),
      _revisions: { start: 6, ids: [hashOf('f'), hashOf('e')] },
      _conflicts: [revOf('a1')],
    });
  });
});
