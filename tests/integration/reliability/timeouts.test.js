import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { assertError, designDoc, padded, serverForFile, times } from '../support/index.js';
import { assertGoesIdle, laboriousQuery } from '../support/load.js';

const server = await serverForFile();
const PARTITION_TIMEOUT = 'partitions/query_timeout_ms';
const REQUEST_TIMEOUT = 'chttpd/request_timeout_ms';

test('a partition query that runs out of time is a 500, and its work stops', async () => {
  const { db, body } = await laboriousQuery(server);
  await server.withSetting(PARTITION_TIMEOUT, 200, async () => {
    assertError(
      await server.request('POST', `${db}/_partition/oak/_find`, { body }),
      500,
      'timeout',
    );
    await assertGoesIdle(server);
    assert.equal((await server.get(`${db}/_partition/oak/_all_docs`, { limit: 1 })).rows.length, 1);
  });
});

test('a global query that runs out of time is a 500, and its work stops', async () => {
  const { db, body } = await laboriousQuery(server);
  await server.withSetting(REQUEST_TIMEOUT, 500, async () => {
    assertError(await server.request('POST', `${db}/_find`, { body }), 500, 'timeout');
    await assertGoesIdle(server);
  });
});

test('waiting for an index counts, each scope by its own limit, and the build goes on', async () => {
  const map =
    'function (doc) { const end = Date.now() + 1000; while (Date.now() < end); emit(doc._id); }';
  const db = await server.createDatabase({ partitioned: true }, [
    designDoc('local', { map }),
    designDoc('global', { map, partitioned: false }),
  ]);
  const local = `${db}/_partition/oak/_design/local/_view/v`;
  const global = `${db}/_design/global/_view/v`;

  await server.withSetting(PARTITION_TIMEOUT, 100, async () => {
    await server.put(`${db}/oak:1`, {});
    assertError(await server.request('GET', local), 500, 'timeout');
    assert.equal((await server.get(global)).total_rows, 1);
  });
  await server.put(`${db}/oak:2`, {});
  await server.withSetting(REQUEST_TIMEOUT, 100, async () => {
    assertError(await server.request('GET', global), 500, 'timeout');
  });
  assert.equal((await server.get(global)).total_rows, 2);
  assert.equal((await server.get(local)).total_rows, 2);
});

test('a stream that keeps sending rows is not cut', async () => {
  const docs = times(2500, (n) => ({ _id: padded(n), filler: 'x'.repeat(10_000) }));
  const db = await server.createDatabase({}, docs);
  await server.withSetting(REQUEST_TIMEOUT, 1000, async () => {
    const request = http.get(`${server.adminUrl}${db}/_all_docs?include_docs=true`, {
      agent: false,
    });
    const [response] = await once(request, 'response');
    // Taking 10 MB a second stretches the result well past both the limit and the socket buffers.
    const chunks = [];
    for await (const chunk of response) {
      chunks.push(chunk);
      await sleep(chunk.length / 10_000);
    }
    assert.equal(JSON.parse(Buffer.concat(chunks)).rows.length, docs.length);
  });
});

test("compiling a design document's functions counts", async () => {
  const slow = 'for (const end = Date.now() + 100; Date.now() < end; );';
  const views = { ...times(2000, (n) => ({ map: `${slow} function () { emit(${n}); }` })) };
  const db = await server.createDatabase();
  await server.withSetting(REQUEST_TIMEOUT, 300, async () => {
    const reply = await server.request('PUT', `${db}/_design/d`, { body: { views } });
    assertError(reply, 500, 'timeout');
    await assertGoesIdle(server);
  });
});
