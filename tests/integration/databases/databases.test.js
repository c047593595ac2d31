import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  assertError,
  designDoc,
  groupBy,
  idsOf,
  Random,
  serverForFile,
  sum,
  times,
  TREES,
} from '../support/index.js';

const server = await serverForFile();

describe('creating and deleting', () => {
  test('a database is non-partitioned, with 8 shards, unless asked otherwise', async () => {
    const plain = await server.get(await server.createDatabase());
    assert.deepEqual([plain.props, plain.cluster.q, plain.doc_count], [{}, 8, 0]);
    const partitioned = await server.get(await server.createDatabase({ partitioned: true, q: 5 }));
    assert.deepEqual([partitioned.props, partitioned.cluster.q], [{ partitioned: true }, 5]);
  });

  test('creating it again is a 412 that changes neither its type nor its data', async () => {
    const db = await server.createDatabase({ partitioned: true }, TREES);
    const before = await server.get(db);
    assertError(await server.request('PUT', `${db}?partitioned=false&q=2`), 412, 'file_exists');
    assert.deepEqual(await server.get(db), before);
  });

  test('of many racing creations, one wins', async () => {
    const replies = await Promise.all(times(16, () => server.request('PUT', '/raced')));
    assert.deepEqual(replies.map((reply) => reply.status).sort(), [201, ...times(15, () => 412)]);
  });

  test('bad names and options are refused', async () => {
    const before = await server.get('/_all_dbs');
    for (const name of [
      'Upper',
      '1st',
      '_private',
      'a%20b',
      'a.b',
      '..%2Fup',
      'caf%C3%A9',
      'a%00b',
    ]) {
      assertError(await server.request('PUT', `/${name}`), 400, 'illegal_database_name');
    }
    assertError(await server.request('PUT', `/${'a'.repeat(239)}`), 400, 'database_name_too_long');
    for (const query of [
      'q=0',
      'q=-1',
      'q=998',
      'q=1.5',
      'q=many',
      `q=${2 ** 32 + 1}`,
      'partitioned=maybe',
    ]) {
      assertError(await server.request('PUT', `/refused?${query}`), 400);
    }
    assert.deepEqual(await server.get('/_all_dbs'), before);
  });

  test('a database created under a deleted name inherits nothing', async () => {
    const db = await server.createDatabase({ partitioned: true }, [...TREES, designDoc('d')]);
    await server.put(`${db}/_local/a`, {});
    assert.equal((await server.get(`${db}/_partition/oak/_design/d/_view/v`)).rows.length, 4);
    await server.delete(db);
    assertError(await server.request('GET', db), 404, 'not_found');
    assertError(await server.request('GET', `${db}/oak:1`), 404, 'not_found');

    await server.put(`${db}?partitioned=true`);
    await server.save(db, [designDoc('d')]);
    await server.restart('SIGKILL');
    assert.deepEqual(idsOf(await server.get(`${db}/_changes`)), ['_design/d']);
    assert.deepEqual((await server.get(`${db}/_partition/oak/_design/d/_view/v`)).rows, []);
    assert.equal((await server.get(`${db}/_partition/oak`)).doc_count, 0);
    assertError(await server.request('GET', `${db}/_local/a`), 404);
  });

  test('deleting a database under writers and readers gives them 404s, not failures', async () => {
    const db = await server.createDatabase({}, [...TREES, designDoc('d')]);
    const repeat = async (method, path, body) => {
      let reply;
      do reply = await server.request(method, path, { body });
      while (reply.status < 300);
      assertError(reply, 404, 'not_found');
    };
    const deleteSoon = async () => {
      for (let n = 0; n < 20; n++) await server.post(db, {});
      await server.delete(db);
    };
    await Promise.all([
      ...times(4, () => repeat('POST', db, { k: 1 })),
      repeat('GET', `${db}/_all_docs?limit=5`),
      repeat('GET', `${db}/_design/d/_view/v?limit=5`),
      deleteSoon(),
    ]);
  });

  test('DELETE with a rev, which is a document with its id forgotten, spares the database', async () => {
    const db = await server.createDatabase();
    assertError(await server.request('DELETE', `${db}/?rev=1-abc`), 400);
    assert.equal((await server.request('HEAD', db)).status, 200);
  });
});

describe('counts and sizes', () => {
  test('a size moves by exactly the bytes that a write adds or removes', async () => {
    const db = await server.createDatabase({ partitioned: true }, TREES);
    const sizes = async () => {
      const infos = await Promise.all(
        ['', '/_partition/oak', '/_partition/elm'].map((scope) => server.get(db + scope)),
      );
      return infos.map((info) => info.sizes.external);
    };
    const first = await server.put(`${db}/oak:text`, { text: '' });
    const [whole, oak, elm] = await sizes();
    assert.equal(whole, oak + elm);

    const second = await server.put(`${db}/oak:text`, { _rev: first.rev, text: 'é'.repeat(500) });
    assert.deepEqual(await sizes(), [whole + 1000, oak + 1000, elm]);
    await server.put(`${db}/oak:text`, { _rev: second.rev, text: 'abc' });
    assert.deepEqual(await sizes(), [whole + 3, oak + 3, elm]);
  });

  test('they match a model after racing creations, updates and deletions, and after kill -9', async () => {
    const random = new Random();
    const db = await server.createDatabase({ partitioned: true, q: 3 });
    const model = new Map();
    const change = async (id) => {
      const old = model.get(id);
      const deleted = old?.deleted === false && random.chance(0.4);
      const body = deleted ? {} : { text: random.string(random.int(0, 200)) };
      const reply = await server.request('PUT', `${db}/${id}`, {
        body: { ...body, _rev: old?.deleted ? undefined : old?.rev, _deleted: deleted },
      });
      if (reply.status === 409) return;
      assert.equal(reply.status, deleted ? 200 : 201, reply.text);
      const bytes = deleted ? 0 : JSON.stringify(body).length;
      model.set(id, { id, rev: reply.body.rev, deleted, bytes });
    };
    for (let round = 0; round < 30; round++) {
      await Promise.all(times(20, () => change(`p${random.int(1, 6)}:${random.int(1, 15)}`)));
    }

    const assertMatches = async (path, docs) => {
      const info = await server.get(path);
      const deleted = docs.filter((doc) => doc.deleted).length;
      assert.deepEqual(
        [info.doc_count, info.doc_del_count, info.sizes.external],
        [docs.length - deleted, deleted, sum(docs.map((doc) => doc.bytes))],
        path,
      );
    };
    const assertAllMatch = async () => {
      await assertMatches(db, [...model.values()]);
      for (const [key, docs] of groupBy(model.values(), (doc) => doc.id.split(':')[0])) {
        await assertMatches(`${db}/_partition/${key}`, docs);
      }
    };
    await assertAllMatch();
    await server.restart('SIGKILL');
    await assertAllMatch();
  });

  test('design documents count in the database, and local ones nowhere', async () => {
    const db = await server.createDatabase({ partitioned: true }, [designDoc('d')]);
    const before = await server.get(db);
    await server.put(`${db}/_local/a`, { text: 'x'.repeat(1000) });
    const info = await server.get(db);
    assert.deepEqual(
      [info.doc_count, info.update_seq, info.sizes.external],
      [1, before.update_seq, before.sizes.external],
    );
  });
});
