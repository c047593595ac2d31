import assert from 'node:assert/strict';
import { test } from 'node:test';
import { clusterForTest } from '../support/cluster.js';
import { alone, serverForTest, sum, times, TREES } from '../support/index.js';
import { until } from '../support/load.js';
import { growthDuring, Metrics } from '../support/metrics.js';

test("a database's requests and bytes are counted, those of a long answer too", async (t) => {
  const server = await serverForTest(t, { sticky: true });
  const docs = times(600, () => ({ text: 'x'.repeat(1000) }));
  const [db, other] = await Promise.all([server.createDatabase({}, docs), server.createDatabase()]);
  const replies = [];
  const grown = await growthDuring(server, async () => {
    replies.push(await server.request('PUT', `${db}/a`, { body: { n: 1 } }));
    replies.push(await server.request('GET', `${db}/_all_docs?include_docs=true`));
    await server.get(other);
  });
  const labels = { database: db.slice(1) };
  assert.equal(grown('sectional_database_requests_total', labels), 2);
  assert.equal(grown('sectional_database_received_bytes_total', labels), '{"n":1}'.length);
  assert.equal(
    grown('sectional_database_sent_bytes_total', labels),
    sum(replies.map(({ text }) => text.length)),
  );
});

test("the nodes' figures add up to the database's, with no copy or forwarded request counted twice", async (t) => {
  const cluster = await clusterForTest(t, 3);
  const db = await cluster.nodes[0].createDatabase({ partitioned: true, q: 4 }, TREES);
  await cluster.settled([db]);
  const total = async (name) => {
    const scrapes = await Promise.all(cluster.nodes.map((node) => Metrics.of(node)));
    return sum(
      scrapes.map((one) => one.value(`sectional_database_${name}`, { database: db.slice(1) })),
    );
  };
  const info = await cluster.nodes[0].get(db);
  assert.equal(await total('documents'), info.doc_count);
  assert.equal(await total('bytes'), info.sizes.active);
  const before = await total('requests_total');
  for (const node of cluster.nodes) await node.get(`${db}/_partition/oak/_all_docs`);
  assert.equal(await total('requests_total'), before + 3);
});

test(
  'of many databases 500 are listed, with the largest and the busiest',
  alone('is about one node'),
  async (t) => {
    const server = await serverForTest(t);
    for (let n = 0; n < 520; n++) await server.put(`/d${n}?q=1`);
    await server.put('/z-busy?q=1');
    await server.put('/z-large?q=1');
    for (let n = 0; n < 260; n++) await server.put(`/d${n}/a`, {});
    await server.put('/z-large/a', { text: 'x'.repeat(1000) });
    for (let n = 0; n < 3; n++) await server.get('/z-busy');
    const metrics = await Metrics.of(server);
    const listed = metrics.all('sectional_database_bytes').map(({ labels }) => labels.database);
    assert.equal(listed.length, 500);
    assert.ok(listed.includes('z-large') && listed.includes('z-busy'));
  },
);

test(
  'the size follows a write, and a deletion that no request made',
  alone('has a delay'),
  async (t) => {
    const server = await serverForTest(t);
    const db = await server.createDatabase();
    const documents = async () =>
      (await Metrics.of(server)).value('sectional_database_documents', { database: db.slice(1) });
    await server.put(`${db}/_expiry`, { rules: [{ field: 'until' }] });
    assert.equal(await documents(), 0);
    await server.put(`${db}/lasting`, {});
    assert.equal(await documents(), 1);
    await server.put(`${db}/brief`, { until: Date.now() + 500 });
    await until(async () => (await documents()) === 1, 'it has expired');
  },
);
