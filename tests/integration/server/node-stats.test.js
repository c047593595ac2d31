import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as support from '../support/index.js';

const { assertError, Client, designDoc, NEEDS_COUCHDB, serverForFile, TREES } = support;

const NODE = '/_node/_local';
const server = await serverForFile({ sticky: true });

test('_stats counts requests by kind, method and status', async () => {
  const db = await server.createDatabase({ partitioned: true }, [...TREES, designDoc('d')]);
  const before = await server.get(`${NODE}/_stats/couchdb`);
  await server.save(db, [{ _id: 'ash:1' }]);
  await server.post(`${db}/_find`, { selector: {} });
  await server.post(`${db}/_partition/oak/_find`, { selector: {} });
  await server.get(`${db}/_partition/oak/_design/d/_view/v`);
  await server.request('HEAD', `${db}/ash:2`);
  const after = await server.get(`${NODE}/_stats/couchdb`);

  const growth = (group) =>
    Object.fromEntries(
      Object.entries(after[group])
        .map(([name, { value }]) => [name, value - before[group][name].value])
        .filter(([, count]) => count !== 0),
    );
  // The first reading is counted after it is made.
  assert.deepEqual(growth('httpd'), {
    requests: 6,
    bulk_requests: 1,
    view_reads: 1,
    partition_find_requests: 1,
    partition_view_requests: 1,
  });
  assert.deepEqual(growth('httpd_request_methods'), { GET: 2, HEAD: 1, POST: 3 });
  assert.deepEqual(growth('httpd_status_codes'), { 200: 4, 201: 1, 404: 1 });

  const time = after.request_time.value;
  assert.equal(time.n, after.httpd.requests.value);
  assert.equal(support.sum(time.histogram.map(([, count]) => count)), time.n);
  const rising = [time.min, ...time.percentile.map(([, value]) => value), time.max];
  assert.ok(rising[0] > 0 && rising.every((value, i) => i === 0 || value >= rising[i - 1]), rising);
  assert.ok(time.min <= time.arithmetic_mean && time.arithmetic_mean <= time.max);
});

test('a path leads to one statistic, of a node that exists', async () => {
  const { name } = await server.get(NODE);
  const stat = await server.get(`/_node/${name}/_stats/couchdb/httpd_status_codes/416`);
  assert.deepEqual([stat.value, stat.type], [0, 'counter']);
  assert.equal(await server.get(`${NODE}/_stats/couchdb/nothing`), null);
  for (const route of ['_stats', '_system', '_prometheus']) {
    assertError(await server.request('GET', `/_node/other@elsewhere/${route}`), 404, 'not_found');
  }
});

test('_system describes the process', async () => {
  const system = await server.get(`${NODE}/_system`);
  assert.ok(system.uptime >= 0 && system.uptime <= process.uptime() + 1);
  assert.ok(system.memory.resident > system.memory.cache / 2 && system.memory.resident > 1 << 20);
  assert.ok(system.process_count > system.cores);
  assert.equal(system.run_queue, 0);
});

test(
  'each statistic under a name of CouchDB has the shape that it has there',
  NEEDS_COUCHDB,
  async () => {
    const couchdb = new Client(process.env.COUCHDB_URL);
    const differences = [];
    const compare = (ours, theirs, path) => {
      if (typeof ours !== typeof theirs || (path.at(-1) === 'type' && ours !== theirs)) {
        differences.push(path.join('/'));
      } else if (typeof ours === 'object' && !Array.isArray(ours)) {
        for (const name of Object.keys(ours)) compare(ours[name], theirs[name], [...path, name]);
      }
    };
    const { sectional, ...shared } = await server.get(`${NODE}/_stats`);
    compare(shared, await couchdb.get(`${NODE}/_stats`), []);
    couchdb.disconnect();
    assert.deepEqual(differences, [
      'couchdb/httpd_request_methods/PATCH',
      'couchdb/httpd_request_methods/other',
      'couchdb/httpd_status_codes/429',
      'couchdb/httpd_status_codes/507',
    ]);
  },
);
