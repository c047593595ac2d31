import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import {
  assertError,
  designDoc,
  idsOf,
  padded,
  replicated,
  serverForFile,
  times,
} from '../support/index.js';

const server = await serverForFile();
const outcomes = (results) => results.map((result) => result.error ?? 'ok');
const filler = (bytes) => ({ filler: 'x'.repeat(bytes) });
const partitionedDatabase = (docs) => server.createDatabase({ partitioned: true }, docs);

describe('partition size', () => {
  // Three of these documents stay under the limit, so a fourth is let in, and that one reaches it.
  const oak = (n) => ({ _id: `oak:${n}`, ...filler(3000) });
  const limited = (name, body) =>
    test(name, () => server.withSetting('couchdb/max_partition_size', 10_000, body));

  limited('once reached, a write that grows the partition is a 403', async () => {
    const db = await partitionedDatabase();
    for (let n = 0; n < 4; n++) await server.post(db, oak(n));
    const grown = { ...(await server.get(`${db}/oak:0`)), more: 1 };
    assertError(
      await server.request('POST', db, { body: { _id: 'oak:new', n: 1 } }),
      403,
      'partition_overflow',
    );
    assertError(await server.request('POST', db, { body: grown }), 403, 'partition_overflow');
    assertError(
      await server.request('COPY', `${db}/oak:0`, { headers: { destination: 'oak:copy' } }),
      403,
      'partition_overflow',
    );
    assert.equal((await server.get(`${db}/_partition/oak`)).doc_count, 4);
  });

  limited('it is judged for each document of a batch, and spares other partitions', async () => {
    const db = await server.createDatabase({ partitioned: true, q: 1 });
    const results = await server.post(`${db}/_bulk_docs`, {
      docs: [...times(6, oak), { _id: 'elm:1', ...filler(3000) }],
    });
    assert.deepEqual(outcomes(results), [
      'ok',
      'ok',
      'ok',
      'ok',
      'partition_overflow',
      'partition_overflow',
      'ok',
    ]);
  });

  limited('racing writers cannot pass it together', async () => {
    const db = await partitionedDatabase();
    const replies = await Promise.all(
      times(20, (n) => server.request('POST', db, { body: oak(n) })),
    );
    assert.deepEqual(
      replies.map((reply) => reply.status).sort(),
      times(20, (n) => (n < 4 ? 201 : 403)),
    );
  });

  limited('shrinking updates and deletions pass, and make room', async () => {
    const db = await partitionedDatabase();
    const [first, second] = await server.save(db, times(4, oak));
    await server.put(`${db}/${first.id}`, { _rev: first.rev, ...filler(2900) });
    assertError(await server.request('POST', db, { body: oak(4) }), 403, 'partition_overflow');
    await server.delete(`${db}/${second.id}`, { rev: second.rev });
    assert.equal((await server.post(db, oak(4))).ok, true);
  });

  limited('replicated writes pass', async () => {
    const db = await partitionedDatabase(times(4, oak));
    const docs = [replicated('oak:replicated', 'ab', filler(3000))];
    assert.deepEqual(await server.post(`${db}/_bulk_docs`, { docs, new_edits: false }), []);
    assert.equal((await server.get(`${db}/_partition/oak`)).doc_count, 5);
  });

  limited('a non-partitioned database has no such limit', async () => {
    assert.equal((await server.get(await server.createDatabase({}, times(10, oak)))).doc_count, 10);
  });
});

describe('index count', () => {
  const indexed = (n, partitioned) =>
    designDoc(`d${n}`, { map: `function (doc) { emit(doc.f${n}); }`, partitioned });
  const indexes = (count) => times(count, (n) => indexed(n));
  const countOf = async (db) => (await server.get(db)).partitioned_indexes.count;

  test('the eleventh partitioned index is refused, as a view or as a Mango index', async () => {
    const db = await partitionedDatabase(indexes(10));
    const first = await server.get(`${db}/_design/d0`);
    const widened = { ...first, views: { ...first.views, w: indexed(10).views.v } };
    assertError(await server.request('POST', db, { body: indexed(10) }), 400, 'too_many_indexes');
    assertError(await server.request('POST', db, { body: widened }), 400, 'too_many_indexes');
    assertError(
      await server.request('POST', `${db}/_index`, { body: { index: { fields: ['n'] } } }),
      400,
      'too_many_indexes',
    );
    // A copy shares the index of its original.
    const headers = { destination: '_design/copy' };
    assert.equal((await server.request('COPY', `${db}/_design/d0`, { headers })).status, 201);
    assert.equal(await countOf(db), 10);
  });

  test('at the limit, edits and global indexes pass, and a deletion makes room', async () => {
    const db = await partitionedDatabase(indexes(10));
    const edited = await server.post(db, {
      ...(await server.get(`${db}/_design/d0`)),
      views: indexed(99).views,
    });
    await server.save(
      db,
      times(12, (n) => indexed(100 + n, false)),
    );
    await server.delete(`${db}/_design/d0`, { rev: edited.rev });
    assert.equal(await countOf(db), 9);
    await server.post(db, indexed(10));
    assert.equal(await countOf(db), 10);
  });

  test('it holds within one batch', async () => {
    const db = await partitionedDatabase();
    const results = await server.post(`${db}/_bulk_docs`, {
      docs: [...indexes(12), { _id: 'oak:1' }],
    });
    assert.deepEqual(outcomes(results), [
      ...times(10, () => 'ok'),
      'too_many_indexes',
      'too_many_indexes',
      'ok',
    ]);
  });

  test('it holds when writers race', async () => {
    const db = await partitionedDatabase();
    const create = (n) =>
      n % 2
        ? server.request('POST', db, { body: indexed(n) })
        : server.request('POST', `${db}/_index`, { body: { index: { fields: [`f${n}`] } } });
    const refused = (await Promise.all(times(24, create))).filter((reply) => reply.status >= 300);
    assert.equal(refused.length, 14);
    for (const reply of refused) assertError(reply, 400, 'too_many_indexes');
    assert.equal((await server.get(`${db}/_design_docs`)).rows.length, 10);
  });

  test('it holds for replicated design documents', async () => {
    const db = await partitionedDatabase(indexes(10));
    const body = replicated('_design/d10', 'ab', indexed(10));
    assertError(
      await server.request('PUT', `${db}/_design/d10?new_edits=false`, { body }),
      400,
      'too_many_indexes',
    );
    const results = await server.post(`${db}/_bulk_docs`, {
      new_edits: false,
      docs: [body, replicated('oak:1', 'a')],
    });
    assert.deepEqual(
      results.map(({ id, error }) => [id, error]),
      [['_design/d10', 'too_many_indexes']],
    );
    assert.deepEqual([await countOf(db), (await server.get(db)).doc_count], [10, 11]);
  });

  test('both limits follow their settings', async () => {
    const db = await partitionedDatabase();
    for (const [setting, partitioned] of [
      ['partitions/max_indexes', true],
      ['partitions/max_global_indexes', false],
    ]) {
      const docs = times(3, (n) => indexed(`${partitioned}${n}`, partitioned));
      const results = await server.withSetting(setting, 2, () =>
        server.post(`${db}/_bulk_docs`, { docs }),
      );
      assert.deepEqual(outcomes(results), ['ok', 'ok', 'too_many_indexes'], setting);
    }
  });
});

describe('rows of a partition query', () => {
  const rowsOf = (key, count) =>
    times(count, (n) => ({ _id: `${key}:${padded(n)}`, k: n, ...filler(100) }));
  let created;
  const database = () =>
    (created ??= partitionedDatabase([
      ...rowsOf('over', 2001),
      ...rowsOf('full', 2000),
      designDoc('d'),
    ]));

  for (const route of ['_all_docs', '_design/d/_view/v']) {
    test(`${route} refuses a limit over 2000`, async () => {
      const path = `${await database()}/_partition/over/${route}`;
      assert.equal((await server.get(path, { limit: 2000 })).rows.length, 2000);
      for (const reply of [
        await server.request('GET', `${path}?limit=2001`),
        await server.request('POST', path, { body: { limit: 2001 } }),
      ]) {
        assertError(reply, 400, 'query_parse_error');
        assert.equal(reply.body.reason, 'Limit is too large, must not exceed 2000');
      }
    });

    test(`${route} without a limit refuses to give only the first 2000`, async () => {
      const db = await database();
      // With the documents, the answer would be long enough to be streamed.
      for (const query of [{}, { include_docs: true }, { descending: true, include_docs: true }]) {
        const reply = await server.request('GET', `${db}/_partition/over/${route}`, { query });
        assertError(reply, 400, 'query_parse_error');
        assert.match(reply.body.reason, /more than 2000 rows.*`limit`.*page/);
      }
      const queries = [{ limit: 2000, include_docs: true }, {}];
      assertError(
        await server.request('POST', `${db}/_partition/over/${route}/queries`, {
          body: { queries },
        }),
        400,
        'query_parse_error',
      );
      for (const [key, query] of [
        ['full', {}],
        ['over', { skip: 1 }],
        ['over', { skip: 1, include_docs: true }],
        ['over', { limit: 2000 }],
      ]) {
        const answer = await server.get(`${db}/_partition/${key}/${route}`, query);
        assert.equal(answer.rows.length, 2000);
      }
    });
  }

  test('the limit follows its setting, and covers keys, groups and local documents', async () => {
    const db = await partitionedDatabase([
      ...rowsOf('oak', 5),
      designDoc('d', { reduce: '_count' }),
    ]);
    for (let n = 0; n < 4; n++) await server.put(`${db}/_partition/oak/_local/${n}`, {});
    await server.withSetting('query_server_config/partition_query_limit', 3, async () => {
      const view = `${db}/_partition/oak/_design/d/_view/v`;
      for (const [path, body] of [
        [view, { group: true }],
        [view, { reduce: false, keys: [0, 1, 2, 3] }],
        [`${db}/_partition/oak/_all_docs`, { keys: idsOf({ docs: rowsOf('oak', 5) }) }],
        [`${db}/_partition/oak/_local_docs`, {}],
      ]) {
        assertError(await server.request('POST', path, { body }), 400, 'query_parse_error');
        assert.equal((await server.post(path, { ...body, limit: 3 })).rows.length, 3);
      }
      assert.match(
        (await server.request('GET', `${view}?limit=4`)).body.reason,
        /must not exceed 3$/,
      );
    });
  });

  test('_find refuses a limit over 2000, or over its setting', async () => {
    const path = `${await database()}/_partition/over/_find`;
    const find = (limit) => server.request('POST', path, { body: { selector: {}, limit } });
    assert.equal((await find(2000)).body.docs.length, 2000);
    assertError(await find(2001), 400);
    await server.withSetting('partitions/max_find_rows', 50, async () =>
      assertError(await find(51), 400),
    );
  });

  test('_find without a limit refuses a page that its setting has cut short', async () => {
    const db = await partitionedDatabase(
      times(4, (n) => ({ _id: `oak:${n}`, ...filler(200_000) })),
    );
    const find = (body) =>
      server.request('POST', `${db}/_partition/oak/_find`, { body: { selector: {}, ...body } });
    await server.withSetting('partitions/max_find_rows', 3, async () => {
      for (const body of [{}, { fields: ['_id'] }]) {
        assertError(await find(body), 400, 'query_parse_error');
      }
      for (const body of [{ limit: 3 }, { skip: 1 }]) {
        assert.equal((await find(body)).body.docs.length, 3);
      }
    });
  });

  test('global queries have no such limit', async () => {
    const db = await database();
    assert.equal((await server.get(`${db}/_all_docs`)).rows.length, 4002);
    assert.equal(
      (await server.post(`${db}/_find`, { selector: {}, limit: 5000 })).docs.length,
      4001,
    );
  });
});

describe('sizes', () => {
  test('a document may have 8 MB', async () => {
    const db = await server.createDatabase();
    await server.put(`${db}/large`, filler(7_999_000));
    assert.equal((await server.get(`${db}/large`)).filler.length, 7_999_000);
    assertError(
      await server.request('PUT', `${db}/larger`, { body: filler(8_400_000) }),
      413,
      'document_too_large',
    );
  });

  test('the document limit holds by every way of writing', async () => {
    const db = await server.createDatabase({}, [{ _id: 'old', ...filler(2000) }]);
    await server.withSetting('couchdb/max_document_size', 1000, async () => {
      const writes = [
        ['POST', db, { body: filler(2000) }],
        ['PUT', `${db}/_local/a`, { body: filler(2000) }],
        ['PUT', `${db}/_design/a`, { body: filler(2000) }],
        ['PUT', `${db}/a?new_edits=false`, { body: replicated('a', 'a', filler(2000)) }],
        ['COPY', `${db}/old`, { headers: { destination: 'copy' } }],
        ['POST', `${db}/_bulk_docs`, { body: { docs: [filler(2000)] } }],
      ];
      for (const write of writes)
        assertError(await server.request(...write), 413, 'document_too_large');
    });
    assert.equal((await server.get(db)).doc_count, 1);
  });

  test('a request may have 64 MB after gunzip', async () => {
    const db = await server.createDatabase();
    const post = (bytes) => {
      const body = gzipSync(
        Buffer.concat([Buffer.from('{"docs": [{}]}'), Buffer.alloc(bytes, ' ')]),
        { level: 1 },
      );
      return server.request('POST', `${db}/_bulk_docs`, {
        body,
        headers: { 'content-encoding': 'gzip' },
      });
    };
    assert.equal((await post(63_000_000)).status, 201);
    assertError(await post(68_000_000), 413, 'too_large');
    assert.equal((await server.get(db)).doc_count, 1);
  });

  test('the request limit follows its setting, for plain and chunked bodies', async () => {
    const db = await server.createDatabase();
    const body = { docs: times(20, () => filler(1000)) };
    await server.withSetting('chttpd/max_http_request_size', 10_000, async () => {
      for (const headers of [{}, { 'content-length': undefined, 'transfer-encoding': 'chunked' }]) {
        assertError(
          await server.request('POST', `${db}/_bulk_docs`, { body, headers }),
          413,
          'too_large',
        );
      }
    });
  });
});

describe('JSON nesting', () => {
  const arrays = (depth) => '['.repeat(depth) + ']'.repeat(depth);
  const docOfDepth = (depth) => `{"a": ${arrays(depth - 1)}}`;
  const post = (path, text) => server.request('POST', path, { body: Buffer.from(text) });

  test('a document may be 256 deep, or as deep as the setting says', async () => {
    const db = await server.createDatabase();
    assert.equal((await post(db, docOfDepth(256))).status, 201);
    assertError(await post(db, docOfDepth(257)), 400);
    await server.withSetting('couchdb/max_json_depth', 10, async () =>
      assertError(await post(db, docOfDepth(11)), 400),
    );
  });

  test('absurd depth is a 400 wherever JSON is read', async () => {
    const db = await server.createDatabase({}, [designDoc('d')]);
    const deep = arrays(200_000);
    const requests = [
      [db, `{"a": ${deep}}`],
      [`${db}/_bulk_docs`, `{"docs": [{"a": ${deep}}]}`],
      [`${db}/_bulk_docs`, `{"docs": [], "other": ${deep}}`],
      [`${db}/_bulk_get`, `{"docs": [{"id": ${deep}}]}`],
      [`${db}/_all_docs`, `{"keys": ${deep}}`],
      [`${db}/_design/d/_view/v`, `{"key": ${deep}}`],
      [`${db}/_design/d/_view/v?key=${arrays(1000)}`, '{}'],
      [`${db}/_find`, `{"selector": {"a": ${deep}}}`],
      [`${db}/_index`, `{"index": {"fields": ${deep}}}`],
      [`${db}/_revs_diff`, `{"a": ${deep}}`],
      ['/_dbs_info', `{"keys": ${deep}}`],
    ];
    for (const [path, text] of requests) assertError(await post(path, text), 400);
  });
});

test('the shard limit follows its setting', async () => {
  await server.withSetting('cluster/max_q', 16, async () => {
    assertError(await server.request('PUT', '/wide?q=17'), 400);
    assert.equal((await server.put('/wide?q=16')).ok, true);
  });
});
