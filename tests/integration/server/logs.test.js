import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as support from '../support/index.js';
import { laboriousQuery } from '../support/load.js';

const { assertError, designDoc, padded, Run, serverForTest, temporaryFolder, times, TREES } =
  support;

const JSON_LOG = { 'log/format': 'json' };
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;

/** Stops the server, and gives each line that it wrote. */
async function linesOf(server) {
  return (await server.stop()).output.trimEnd().split('\n');
}

async function slowQueriesOf(server) {
  const entries = (await linesOf(server)).map((line) => JSON.parse(line));
  return entries.filter((entry) => entry.message === 'slow query');
}

/** A database, and the path of a view whose first query takes 300 ms. */
async function slowView(server) {
  const map = 'function (doc) { for (const end = Date.now() + 300; Date.now() < end; ); }';
  const db = await server.createDatabase({ partitioned: true }, [designDoc('d', { map })]);
  await server.save(db, TREES);
  return { db, view: `${db}/_partition/oak/_design/d/_view/v` };
}

test('a slow query is logged with its options, and without its keys', async (t) => {
  const server = await serverForTest(t, {
    sticky: true,
    settings: { ...JSON_LOG, 'log/slow_query_ms': 100 },
  });
  const { db, view } = await slowView(server);
  const reply = await server.request('GET', view, { query: { start_key: 'private', limit: 5 } });
  const [{ time, ms, waited_ms, ...entry }] = await slowQueriesOf(server);
  assert.match(time, TIME);
  assert.ok(ms > 100 && waited_ms > 100);
  assert.deepEqual(entry, {
    level: 'warning',
    message: 'slow query',
    request_id: reply.headers['x-couch-request-id'],
    method: 'GET',
    path: view,
    status: 200,
    database: db.slice(1),
    partition: 'oak',
    user: 'admin',
    query: { start_key: '?', limit: '5' },
    index: '_design/d/v',
    rows_examined: 0,
    rows_returned: 0,
  });
});

test('a selector keeps its fields and operators, and is cut short if it is long', async (t) => {
  const settings = { ...JSON_LOG, 'log/slow_query_ms': 1, 'chttpd/request_timeout_ms': 60_000 };
  const server = await serverForTest(t, { sticky: true, settings });
  const { db, body } = await laboriousQuery(server);
  const selector = {
    $or: [{ words: { $in: ['private', { private: 1 }] } }, { 'a\n"b': { $not: { $ne: 7 } } }],
    words: { $elemMatch: { $regex: 'private|x$' } },
  };
  await server.post(`${db}/_find`, { selector, limit: 3, sort: ['_id'], bookmark: 'nil' });
  await server.configure('partitions/query_timeout_ms', 200);
  assertError(await server.request('POST', `${db}/_partition/oak/_find`, { body }), 500, 'timeout');

  const [short, long] = await slowQueriesOf(server);
  assert.deepEqual(short.query, {
    selector: {
      $or: [{ words: { $in: '?' } }, { 'a?"b': { $not: { $ne: '?' } } }],
      words: { $elemMatch: { $regex: '?' } },
    },
    limit: 3,
    sort: ['_id'],
    bookmark: '?',
  });
  assert.deepEqual([long.status, long.query.selector.$or.at(-1)], [500, '...']);
  assert.ok(JSON.stringify(long.query).length < 2500);
});

test('a streamed query is logged once; feeds and writes never are, nor anything at 0', async (t) => {
  const server = await serverForTest(t, {
    sticky: true,
    settings: { ...JSON_LOG, 'log/slow_query_ms': 1 },
  });
  const docs = times(20_000, (n) => ({ _id: padded(n), filler: 'x'.repeat(500) }));
  const db = await server.createDatabase({}, docs);
  await server.get(`${db}/_changes`, { feed: 'longpoll', since: 'now', timeout: 50 });
  const { rows } = await server.get(`${db}/_all_docs`, { include_docs: true });
  assert.equal(rows.length, docs.length);
  await server.configure('log/slow_query_ms', 0);
  await server.get(`${db}/_all_docs`, { include_docs: true, descending: true });
  assert.deepEqual(
    (await slowQueriesOf(server)).map((entry) => entry.query),
    [{ include_docs: 'true' }],
  );
});

test('a query within the time is not logged', async (t) => {
  const settings = { ...JSON_LOG, 'log/slow_query_ms': 600_000 };
  const server = await serverForTest(t, { sticky: true, settings });
  await server.get((await slowView(server)).view);
  assert.deepEqual(await slowQueriesOf(server), []);
});

test('in text, a slow query has the same fields after its message', async (t) => {
  const server = await serverForTest(t, { sticky: true, settings: { 'log/slow_query_ms': 100 } });
  const { view } = await slowView(server);
  await server.get(view);
  const line = (await linesOf(server)).find((text) => text.includes('slow query'));
  const [, time, fields] = /^(\S+) \[warning\] slow query (.*)$/.exec(line);
  assert.match(time, TIME);
  assert.equal(JSON.parse(fields).path, view);
});

test(
  'in JSON every line is one object, whatever users make the server say',
  support.alone('a function logs on the node that runs it'),
  async (t) => {
    const server = await serverForTest(t, {
      sticky: true,
      settings: { ...JSON_LOG, 'log/level': 'debug' },
    });
    const said = 'é"}\\ \n{"level":"forged"}';
    const map = `function (doc) { log(${JSON.stringify(said)}); }`;
    const db = await server.createDatabase({}, [{ _id: 'a' }, designDoc('d', { map })]);
    await server.get(`${db}/_design/d/_view/v`);
    await server.request('GET', `${db}/\xff"{`);

    const entries = (await linesOf(server)).map((line) => JSON.parse(line));
    for (const { time, ...rest } of entries.filter((entry) => entry.message !== 'slow query')) {
      assert.match(time, TIME);
      assert.deepEqual(Object.keys(rest), ['level', 'message']);
    }
    const has = (text) => entries.some((entry) => entry.message.includes(text));
    assert.ok(
      has(said.replace('\n', '?')) && has('\ufffd"{') && has('listening on') && has('stopped'),
    );
  },
);

test('a failure to start is a line of JSON too, at any level', async (t) => {
  const { port } = await serverForTest(t, { sticky: true });
  const settings = ['--set', 'log.format=json', '--set', 'log.level=none'];
  const run = new Run(['serve', '--data', temporaryFolder(), '--port', `${port}`, ...settings]);
  const { code, output } = await run.exited;
  const { level, message } = JSON.parse(output);
  assert.deepEqual([code, level], [1, 'error']);
  assert.match(message, /already in use/);
});
