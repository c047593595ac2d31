import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { faultyServerForTest } from '../support/faults.js';
import { Feed } from '../support/feed.js';
import * as support from '../support/index.js';
import { laboriousQuery, send, until } from '../support/load.js';
import { growthDuring, Metrics } from '../support/metrics.js';
import { Connection } from '../support/socket.js';

const { assertError, clientAs, designDoc, serverForFile, serverForTest, times, TREES } = support;

const DURATION = 'sectional_http_request_duration_seconds';
const REFUSALS = 'sectional_limit_refusals_total';
const ENDLESS = 'function (doc) { for (;;); }';

const server = await serverForFile({ sticky: true });
const db = await server.createDatabase({ partitioned: true }, TREES);
const find = (path, more) => server.request('POST', path, { body: { selector: {}, ...more } });

/** Adds to a load until the limit has refused something. */
async function untilRefused(client, limit, add) {
  await until(async () => {
    await add();
    return (await Metrics.of(client)).value(REFUSALS, { limit }) > 0;
  }, `the ${limit} limit refuses`);
}

test('requests are counted by method, route and scope, on every thread', async () => {
  const grown = await growthDuring(server, async () => {
    await Promise.all(times(200, () => server.get(`${db}/oak:1`)));
    await server.request('HEAD', `${db}/oak:1`);
    await server.request('GET', `${db}/_partition/oak/oak:9`);
    await server.put(`${db}/ash:1`, {});
    await find(`${db}/_find`);
    await find(`${db}/_partition/oak/_find`);
    await find(`${db}/_find`, { partition: 'oak' });
    await clientAs(server).request('POST', `${db}/_partition/oak/_find`);
    await server.post(`${db}/_all_docs`, {});
    await server.get('/_up');
    await server.request('BREW', '/_up');
  });
  const count = (method, route, scope) => grown(`${DURATION}_count`, { method, route, scope });
  assert.equal(count('GET', '/{scope}/{name}', 'database'), 201);
  assert.equal(count('GET', '/{scope}/{name}', 'partition'), 1);
  assert.equal(count('PUT', '/{scope}/{name}', 'database'), 1);
  assert.equal(count('POST', '/{scope}/_find', 'database'), 1);
  assert.equal(count('POST', '/{scope}/_find', 'partition'), 3);
  assert.equal(count('POST', '/{scope}/_all_docs', 'database'), 1);
  assert.equal(count('GET', '/{scope}/_all_docs', 'database'), 0);
  assert.equal(count('GET', '/_up', 'server'), 1);
  assert.equal(count('', 'none', 'server'), 1);
  for (const code of ['201', '401', '404', '405']) {
    assert.equal(grown('sectional_http_responses_total', { code }), 1, code);
  }
});

test('a request falls in the buckets that are above its latency, and in no other', async () => {
  const map = 'function (doc) { for (const end = Date.now() + 300; Date.now() < end; ); }';
  const slow = await server.createDatabase({}, [designDoc('d', { map })]);
  const grown = await growthDuring(server, () =>
    server.get(`${db}/_changes`).then(async () => {
      await server.put(`${slow}/a`, {});
      await server.get(`${slow}/_changes`, { filter: '_view', view: 'd/v' });
    }),
  );
  const labels = { route: '/{scope}/_changes' };
  assert.ok(grown(`${DURATION}_sum`, labels) >= 0.29);
  const buckets = (await Metrics.of(server)).all(`${DURATION}_bucket`, labels);
  const counts = buckets.map((bucket) => bucket.value);
  assert.deepEqual(
    counts,
    [...counts].sort((a, b) => a - b),
  );
  assert.ok(buckets.find((bucket) => Number(bucket.labels.le) === 0.25).value < 2);
  assert.deepEqual([buckets.at(-1).labels.le, counts.at(-1)], ['+Inf', 2]);
});

test('each refusal counts for its own limit', async (t) => {
  const own = await serverForTest(t, { sticky: true });
  const trees = await own.createDatabase({ partitioned: true }, [
    ...TREES,
    { _id: '_design/s', indexes: { i: { index: 'function (doc) { index("k", doc.k); }' } } },
  ]);
  const [oak, laborious] = [`${trees}/_partition/oak`, await laboriousQuery(own)];
  const post = (path, body) => () => own.request('POST', path, { body });
  const put = (path, body) => () => own.request('PUT', path, { body });
  const get = (path) => () => own.request('GET', path);
  const large = { text: 'x'.repeat(1000) };
  const cases = [
    ['partition_size', 'couchdb/max_partition_size', 1, put(`${trees}/oak:9`, large)],
    [
      'partition_size',
      'couchdb/max_partition_size',
      1,
      post(`${oak}/_bulk_docs`, { docs: [{ _id: 'oak:9', n: 1 }, { _id: 'oak:1' }] }),
    ],
    ['indexes', 'partitions/max_indexes', 1, post(trees, designDoc('d'))],
    ['rows', 'query_server_config/partition_query_limit', 1, get(`${oak}/_all_docs?limit=2`)],
    ['rows', 'partitions/max_find_rows', 1, post(`${oak}/_find`, { selector: {}, limit: 2 })],
    [
      'search_hits',
      'dreyfus/max_limit_partitions',
      1,
      get(`${oak}/_design/s/_search/i?q=k:x&limit=2`),
    ],
    [
      'time',
      'partitions/query_timeout_ms',
      200,
      post(`${laborious.db}/_partition/oak/_find`, laborious.body),
    ],
    ['document_size', 'couchdb/max_document_size', 100, put(`${trees}/oak:9`, large)],
    ['attachment_size', 'couchdb/max_attachment_size', 100, put(`${trees}/oak:9/a`, large)],
    ['request_size', 'chttpd/max_http_request_size', 100, post(`${trees}/_find`, large)],
    [
      'request_memory',
      'chttpd/max_request_memory',
      1 << 20,
      post(trees, { text: 'x'.repeat(1 << 20) }),
    ],
    ['json_depth', 'couchdb/max_json_depth', 8, post(trees, { a: [[[[[[[[[[]]]]]]]]]] })],
    ['shards', 'cluster/max_q', 8, put('/wide?q=9')],
    ['shards', 'cluster/max_q', 8, post('/_reshard/jobs', { type: 'split', db: trees.slice(1) })],
    [
      'rate',
      `rate_limits${trees}`,
      1,
      () => until(async () => (await get(trees)()).status === 429),
    ],
  ];
  for (const [limit, setting, value, provoke] of cases) {
    const provoking = () => own.withSetting(setting, value, provoke);
    const grown = await growthDuring(own, provoking, Metrics.ofEveryNode);
    assert.deepEqual([grown(REFUSALS, { limit }), grown(REFUSALS)], [1, 1], setting);
  }

  const grown = await growthDuring(own, async () => {
    assertError(await get(`${trees}/oak:9`)(), 404);
    assertError(await get(`${oak}/_all_docs?limit=x`)(), 400);
  });
  assert.equal(grown(REFUSALS), 0);
});

test('a connection that is turned away counts as a refusal', async (t) => {
  const own = await serverForTest(t, { sticky: true, settings: { 'chttpd/max_connections': 16 } });
  const grown = await growthDuring(own, async () => {
    await Promise.all(times(16, () => Connection.open(t, own)));
    assertError(await (await send(t, own, 'GET', '/')).read(), 503);
  });
  assert.ok(grown(REFUSALS, { limit: 'connections' }) >= 1);
});

test('so do a login after too many wrong ones, and a body that finds no memory', async (t) => {
  const own = await serverForTest(t, {
    sticky: true,
    settings: { 'chttpd/max_request_memory': 8 << 20 },
  });
  await own.get('/_session');
  const login = { name: 'nobody', password: 'wrong' };
  await untilRefused(own, 'logins', () => send(t, own, 'POST', '/_session', login));

  const path = await own.createDatabase();
  await untilRefused(own, 'request_memory', async () => {
    const stalled = await Connection.open(t, own);
    await stalled.write(stalled.message('POST', path, { text: 'x'.repeat(500_000) }).slice(0, -1));
  });
  assert.equal((await Metrics.of(own)).value('sectional_http_responses_total', { code: '413' }), 0);
});

test('a full disk shows in the store and in the refusals', async (t) => {
  const own = await faultyServerForTest(t);
  const trees = await own.createDatabase({}, TREES);
  assert.equal((await Metrics.of(own)).value('sectional_store_writable'), 1);
  await own.order('fill-after', 0);
  assertError(await own.request('PUT', `${trees}/a`, { body: {} }), 507);
  const metrics = await Metrics.of(own);
  assert.equal(metrics.value(REFUSALS, { limit: 'disk' }), 1);
  assert.equal(metrics.value('sectional_store_writable'), 0);
});

test('an index that is behind shows under its name, whatever that holds', async (t) => {
  const own = await serverForTest(t, {
    sticky: true,
    settings: { 'couchdb/os_process_timeout': 600_000 },
  });
  const trees = await own.createDatabase({ q: 1 }, [...TREES, designDoc('quick')]);
  await own.get(`${trees}/_design/quick/_view/v`);
  const { rev } = await own.put(`${trees}/_design/stuck`, {
    views: { 'a"} 1\nforged_total{b="\\é': { map: ENDLESS } },
  });
  const lagsOf = async () => (await Metrics.of(own)).all('sectional_index_lag_documents');
  // A follower builds its own copy of the quick index, perhaps a moment after the primary.
  const behind = async () => (await lagsOf()).map(({ labels }) => labels.design_document).join();
  await until(async () => (await behind()) === '_design/stuck', 'one index is behind');
  const [lag] = await lagsOf();
  assert.deepEqual(lag.labels, {
    database: trees.slice(1),
    design_document: '_design/stuck',
    index: 'a"} 1?forged_total{b="\\é',
  });
  assert.ok(lag.value >= TREES.length);
  await until(async () => (await Metrics.of(own)).value('sectional_index_lag_seconds') >= 1);
  const metrics = await Metrics.of(own);
  // A follower may have taken another write since, so both figures come from one scrape.
  const [{ value }] = metrics.all('sectional_index_lag_documents');
  assert.equal(metrics.value('sectional_indexing_backlog_documents'), value);
  assert.equal(metrics.value('sectional_indexes'), 2);

  await own.delete(`${trees}/_design/stuck`, { rev });
  await until(async () => (await lagsOf()).length === 0, 'no index is behind');
});

test('work that waits for a thread shows in the queue', async (t) => {
  const own = await serverForTest(t, {
    sticky: true,
    settings: { 'couchdb/os_process_timeout': 600_000 },
  });
  const trees = await own.createDatabase({}, [{ _id: '_design/d', updates: { u: ENDLESS } }]);
  const threads = (await Metrics.of(own)).value('sectional_pool_max_threads');
  for (let i = 0; i < threads; i++) await send(t, own, 'POST', `${trees}/_design/d/_update/u`, {});
  await until(async () => {
    const metrics = await Metrics.of(own);
    const [queued, running] = ['queued', 'running'].map((state) =>
      metrics.value(`sectional_pool_${state}_jobs`),
    );
    // The scrape is a job too.
    return queued > 0 && queued + running === threads + 1;
  }, 'every request is queued or running');
  assert.equal((await Metrics.of(own)).value('sectional_http_requests_in_progress'), threads + 1);

  await untilRefused(own, 'queue', () => send(t, own, 'POST', `${trees}/_design/d/_update/u`, {}));
});

test('a feed counts as open until its client leaves', async (t) => {
  const open = async () => (await Metrics.of(server)).value('sectional_http_open_feeds');
  const feed = await Feed.open(t, server, `${db}/_changes`, { feed: 'continuous' });
  assert.equal(await open(), 1);
  feed.response.destroy();
  await until(async () => (await open()) === 0, 'the feed has ended');
});

test('databases, writes and the process show as they are', async () => {
  const grown = await growthDuring(server, async () => {
    const other = await server.createDatabase({ q: 3 });
    for (let n = 0; n < 10; n++) await server.put(`${other}/${n}`, { text: 'x'.repeat(10_000) });
  });
  assert.deepEqual([grown('sectional_databases'), grown('sectional_shards')], [1, 3]);
  assert.ok(grown('sectional_rocksdb_commits_total') >= 10);
  assert.ok(grown('sectional_rocksdb_log_syncs_total') >= 10);
  assert.ok(grown('sectional_rocksdb_log_bytes_total') >= 100_000);
  assert.ok(grown('process_cpu_seconds_total') > 0);

  const metrics = await Metrics.of(server);
  const resident = metrics.value('process_resident_memory_bytes') / 2 ** 20;
  assert.ok(resident > 1 && resident < 1.1 * server.peakMegabytes());
  const descriptors = readdirSync(`/proc/${server.run.child.pid}/fd`).length;
  assert.ok(metrics.value('process_open_fds') > descriptors / 2);
  assert.ok(metrics.value('sectional_disk_free_bytes') > 0);
  assert.ok(metrics.value('process_start_time_seconds') <= Date.now() / 1000);
});

test("a family's bytes move from memory to files", async (t) => {
  const own = await serverForTest(t, { sticky: true });
  await own.createDatabase({}, TREES);
  const bytesIn = async (place, family) =>
    (await Metrics.of(own)).value(`sectional_rocksdb_${place}_bytes`, { family });
  assert.ok((await bytesIn('memtable', 'documents')) > 0);
  await own.restart();
  assert.ok((await bytesIn('file', 'documents')) > 0);
  assert.equal(await bytesIn('file', 'attachments'), 0);
});

test('a replication shows as a job', support.alone('any node may run it'), async () => {
  const target = await server.createDatabase({ partitioned: true });
  const body = { source: db.slice(1), target: target.slice(1), continuous: true };
  const labels = { type: 'replication', state: 'running' };
  const running = async () => (await Metrics.of(server)).value('sectional_jobs', labels);
  await server.post('/_replicate', body);
  await until(async () => (await running()) === 1, 'it runs');
  assert.equal((await server.get('/_node/_local/_stats/couch_replicator/jobs/running')).value, 1);
  await server.post('/_replicate', { ...body, cancel: true });
  await until(async () => (await running()) === 0, 'it has ended');
});

test('the manual lists every metric and every limit', async () => {
  const manual = readFileSync(new URL('../../../docs/operations.md', import.meta.url), 'utf8');
  const metrics = await Metrics.of(server);
  const names = [...metrics.text.matchAll(/^# TYPE (\w+)/gm)].map((match) => match[1]);
  const limits = metrics.all(REFUSALS).map((sample) => sample.labels.limit);
  assert.deepEqual(
    [...names, ...limits].filter((name) => !manual.includes(`\`${name}\``)),
    [],
  );
});
