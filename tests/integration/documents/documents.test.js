import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertError, idsOf, serverForFile, times } from '../support/index.js';

const server = await serverForFile();

describe('writing and reading', () => {
  test('a document is created, read, updated and deleted, each by its revision', async () => {
    const db = await server.createDatabase();
    const created = await server.request('PUT', `${db}/a`, { body: { n: 1 } });
    const first = created.body.rev;
    assert.equal(created.status, 201);
    assert.match(first, /^1-[0-9a-f]{32}$/);
    assert.equal(created.headers.etag, `"${first}"`);
    assert.deepEqual(await server.get(`${db}/a`), { _id: 'a', _rev: first, n: 1 });

    const second = (await server.put(`${db}/a`, { _rev: first, m: 2 })).rev;
    assert.match(second, /^2-/);
    assert.deepEqual(await server.get(`${db}/a`), { _id: 'a', _rev: second, m: 2 });

    const third = (await server.delete(`${db}/a`, { rev: second })).rev;
    assert.deepEqual((await server.request('GET', `${db}/a`)).body, {
      error: 'not_found',
      reason: 'deleted',
    });
    assert.deepEqual((await server.request('GET', `${db}/b`)).body, {
      error: 'not_found',
      reason: 'missing',
    });
    assert.deepEqual(await server.get(`${db}/a`, { rev: third }), {
      _id: 'a',
      _rev: third,
      _deleted: true,
    });
  });

  test('batch=ok answers 202, and the write outlives a crash', async () => {
    const db = await server.createDatabase();
    const reply = await server.request('PUT', `${db}/a?batch=ok`, { body: { n: 1 } });
    assert.deepEqual([reply.status, reply.body], [202, { ok: true, id: 'a' }]);
    await server.restart('SIGKILL');
    assert.equal((await server.get(`${db}/a`)).n, 1);
  });

  test('POST makes an id when the document has none', async () => {
    const db = await server.createDatabase();
    const { id } = await server.post(db, { n: 1 });
    assert.match(id, /^[0-9a-f]{32}$/);
    assert.equal((await server.get(`${db}/${id}`)).n, 1);
  });

  test('the revision may come in the body, the query or If-Match, but they must agree', async () => {
    const db = await server.createDatabase();
    const first = (await server.put(`${db}/a`, {})).rev;
    const second = (await server.put(`${db}/a`, {}, { rev: first })).rev;
    const third = await server.request('PUT', `${db}/a`, {
      body: {},
      headers: { 'if-match': `"${second}"` },
    });
    assert.match(third.body.rev, /^3-/);
    const query = { rev: third.body.rev };
    assertError(await server.request('PUT', `${db}/a`, { body: { _rev: second }, query }), 400);
    assertError(
      await server.request('PUT', `${db}/a`, { body: {}, query, headers: { 'if-match': second } }),
      400,
    );
  });

  test('If-None-Match with the current revision is a 304', async () => {
    const db = await server.createDatabase();
    const { rev } = await server.put(`${db}/a`, {});
    const read = () =>
      server.request('GET', `${db}/a`, { headers: { 'if-none-match': `"${rev}"` } });
    assert.equal((await read()).status, 304);
    await server.put(`${db}/a`, { _rev: rev });
    assert.equal((await read()).status, 200);
  });

  test('a missing or stale revision is a conflict', async () => {
    const db = await server.createDatabase();
    const stale = (await server.put(`${db}/a`, { n: 1 })).rev;
    await server.put(`${db}/a`, { _rev: stale, n: 2 });
    assertError(await server.request('PUT', `${db}/a`, { body: { n: 3 } }), 409, 'conflict');
    assertError(
      await server.request('PUT', `${db}/a`, { body: { _rev: stale, n: 3 } }),
      409,
      'conflict',
    );
    assertError(await server.request('DELETE', `${db}/a`), 409, 'conflict');
    assertError(await server.request('DELETE', `${db}/a?rev=${stale}`), 409, 'conflict');
    assert.equal((await server.get(`${db}/a`)).n, 2);
  });

  test('racing read-modify-write loops lose no update', async () => {
    const db = await server.createDatabase({}, [{ _id: 'counter', n: 0 }]);
    const addTen = async (writer) => {
      for (let added = 0; added < 10;) {
        const doc = await server.get(`${db}/counter`);
        const reply = await server.request('PUT', `${db}/counter`, {
          body: { ...doc, writer, n: doc.n + 1 },
        });
        if (reply.status === 201) added++;
        else assertError(reply, 409, 'conflict');
      }
    };
    await Promise.all(times(8, addTen));
    const doc = await server.get(`${db}/counter`, { conflicts: true });
    assert.deepEqual([doc.n, parseInt(doc._rev), doc._conflicts], [80, 81, undefined]);
  });

  test('the same edit gives the same revision in any database', async () => {
    const revOf = async (body) =>
      (await server.put(`${await server.createDatabase()}/a`, body)).rev;
    assert.equal(await revOf({ n: 1 }), await revOf({ n: 1 }));
    assert.notEqual(await revOf({ n: 1 }), await revOf({ n: 2 }));
  });

  test('member order and the spelling of numbers survive', async () => {
    const db = await server.createDatabase();
    const members =
      '"z":1.10,"a":123456789012345678901234567890,"m":[1E+2,-0,{"y":0.1e-7,"b":null}]';
    const { rev } = await server.put(
      `${db}/a`,
      Buffer.from(`{ ${members.replaceAll(',', ' ,\n')} }`),
    );
    assert.equal(
      (await server.request('GET', `${db}/a`)).text.trim(),
      `{"_id":"a","_rev":"${rev}",${members}}`,
    );
  });

  test('any text survives, in ids and in bodies', async () => {
    const db = await server.createDatabase();
    const texts = [
      '"\\',
      'a\u0000b',
      'a\u0000',
      'a',
      '\n\t\u001f',
      '橋',
      '🌉',
      '\uffff',
      '%41',
      '?#&=',
    ];
    for (const text of texts)
      await server.put(`${db}/${encodeURIComponent(text)}`, { [text]: text });
    for (const text of texts) {
      const { _rev, ...doc } = await server.get(`${db}/${encodeURIComponent(text)}`);
      assert.deepEqual(doc, { _id: text, [text]: text });
    }
    assert.deepEqual(idsOf(await server.get(`${db}/_all_docs`)).sort(), [...texts].sort());
  });

  test('special members are recognised when their names are escaped', async () => {
    const db = await server.createDatabase();
    assert.equal((await server.post(db, Buffer.from('{"\\u005fid": "\\u0061"}'))).id, 'a');
    assertError(
      await server.request('POST', db, { body: Buffer.from('{"\\u005fodd": 1}') }),
      400,
      'doc_validation',
    );
  });
});

describe('bad documents are refused and change nothing', () => {
  const bytes = (text) => Buffer.from(text, 'latin1');
  const cases = [
    ['an empty body', bytes('')],
    ['JSON cut short', bytes('{"a": [1, 2')],
    ['text after the JSON', bytes('{} {}')],
    ['a trailing comma', bytes('{"a": 1,}')],
    ['a bad literal deep inside', bytes('{"a": {"b": [tru]}}')],
    ['a bad number deep inside', bytes('{"a": {"b": [01]}}')],
    ['a bad escape deep inside', bytes('{"a": {"b": "\\x"}}')],
    ['a raw control character', bytes('{"a": "\n"}')],
    ['invalid UTF-8', bytes('{"a": "\xc3\x28"}')],
    ['an array', []],
    ['a string', 'text'],
    ['null', null],
    ['an id that is not a string', { _id: 7 }, 'illegal_docid'],
    ['an empty id', { _id: '' }, 'illegal_docid'],
    ['a reserved id', { _id: '_odd' }, 'illegal_docid'],
    ['a design document without a name', { _id: '_design/' }, 'illegal_docid'],
    ['an unknown special member', { _odd: 1 }, 'doc_validation'],
    ['a revision that is not a string', { _id: 'a', _rev: 1 }],
    ['a revision without a number', { _id: 'a', _rev: 'x-abc' }],
    ['a revision without a hash', { _id: 'a', _rev: '1' }],
    ['a history that is not a list', { _id: 'a', _revisions: { start: 1, ids: 'a' } }],
  ];
  for (const [name, body, error] of cases) {
    test(name, async () => {
      const db = await server.createDatabase({ q: 1 });
      assertError(await server.request('POST', db, { body }), 400, error);
      assert.deepEqual((await server.get(`${db}/_changes`)).results, []);
    });
  }

  test('an id in the path that is not UTF-8', async () => {
    const db = await server.createDatabase();
    assertError(await server.request('PUT', `${db}/%FF%FE`, { body: {} }), 400);
    assert.equal((await server.get(db)).doc_count, 0);
  });
});

describe('COPY', () => {
  const copy = (path, destination) => server.request('COPY', path, { headers: { destination } });

  test('makes a new document from the winner or from a given revision', async () => {
    const db = await server.createDatabase({ partitioned: true });
    const { rev } = await server.put(`${db}/oak:1`, { n: 1 });
    await server.put(`${db}/oak:1`, { _rev: rev, n: 2 });
    const winner = await copy(`${db}/oak:1`, 'elm:new');
    assert.equal(winner.status, 201);
    assert.match(winner.body.rev, /^1-/);
    assert.deepEqual(await server.get(`${db}/elm:new`), {
      _id: 'elm:new',
      _rev: winner.body.rev,
      n: 2,
    });
    await copy(`${db}/oak:1?rev=${rev}`, 'elm:old');
    assert.equal((await server.get(`${db}/elm:old`)).n, 1);
  });

  test("overwrites only when given the destination's revision", async () => {
    const db = await server.createDatabase({}, [{ _id: 'a', n: 1 }]);
    const { rev } = await server.put(`${db}/b`, { n: 2 });
    assertError(await copy(`${db}/a`, 'b'), 409, 'conflict');
    assert.match((await copy(`${db}/a`, `b?rev=${rev}`)).body.rev, /^2-/);
    assert.equal((await server.get(`${db}/b`)).n, 1);
  });

  test('needs a source and a destination', async () => {
    const db = await server.createDatabase({}, [{ _id: 'a' }]);
    assertError(await copy(`${db}/absent`, 'b'), 404, 'not_found');
    assertError(await copy(`${db}/a`, undefined), 400, 'bad_request');
  });
});

describe('local documents', () => {
  test('count their revisions from 0-1, and leave no trace when deleted', async () => {
    const db = await server.createDatabase({ partitioned: true });
    assert.equal((await server.put(`${db}/_local/a`, { n: 1 })).rev, '0-1');
    assert.equal((await server.put(`${db}/_local/a`, { _rev: '0-1', n: 2 })).rev, '0-2');
    await server.restart('SIGKILL');
    assert.deepEqual(await server.get(`${db}/_local/a`), { _id: '_local/a', _rev: '0-2', n: 2 });
    await server.delete(`${db}/_local/a`, { rev: '0-2' });
    assert.equal((await server.request('GET', `${db}/_local/a`)).body.reason, 'missing');
  });

  test('show in _local_docs, and not in _all_docs or _changes', async () => {
    const db = await server.createDatabase({}, [
      { _id: '_local/b' },
      { _id: 'c' },
      { _id: '_local/a' },
    ]);
    assert.deepEqual(idsOf(await server.get(`${db}/_local_docs`)), ['_local/a', '_local/b']);
    assert.deepEqual(idsOf(await server.get(`${db}/_all_docs`)), ['c']);
    assert.deepEqual(idsOf(await server.get(`${db}/_changes`)), ['c']);
  });

  test('can be listed by several queries at once', async () => {
    const db = await server.createDatabase({}, [{ _id: '_local/a' }, { _id: '_local/b' }]);
    const queries = [{ keys: ['_local/b'] }, { limit: 1 }, { descending: true }];
    const { results } = await server.post(`${db}/_local_docs/queries`, { queries });
    assert.deepEqual(results.map(idsOf), [['_local/b'], ['_local/a'], ['_local/b', '_local/a']]);
  });
});
