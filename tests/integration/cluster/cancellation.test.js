// A read that nobody waits for any more stops on every node, long before its time limit.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Cluster } from '../support/cluster.js';
import { assertError, designDoc, times } from '../support/index.js';
import { assertGoesIdle, laboriousQuery, send, until, untilBusy } from '../support/load.js';

const cluster = await new Cluster({
  settings: { 'chttpd/request_timeout_ms': 600_000, 'partitions/query_timeout_ms': 600_000 },
}).start(3);
after(() => cluster.kill());

const { db, body } = await laboriousQuery(cluster.nodes[0]);
await cluster.settled();
const [primary, other] = (await cluster.nodes[0].get(`${db}/_shards/oak:1`)).nodes.map((name) =>
  cluster.named(name),
);
const READS = [
  ['a query of the database', `${db}/_find`],
  ['a query of a partition', `${db}/_partition/oak/_find`],
];

/** The query would go on for far longer. A client's leaving is noticed within two seconds. */
const assertStops = () => assertGoesIdle(cluster, 12);

for (const [what, path] of READS) {
  for (const [where, node] of [
    ['on the primary', primary],
    ['on another node', other],
  ]) {
    test(`${what} stops when its client ${where} leaves`, async (t) => {
      const client = await send(t, node, 'POST', path, body);
      await untilBusy(primary);
      client.close();
      await assertStops();
    });

    test(`${what} stops when an admin ${where} says so`, async () => {
      const reply = node.request('POST', path, { body });
      await untilBusy(primary);
      const [query] = await node.get('/_active_queries');
      await node.delete(`/_active_queries/${query.id}`);
      assertError(await reply, 409, 'query_stopped');
      await assertStops();
    });
  }
}

test("a view with a limit stops too, of which a node reads its own shards on the query's thread", async (t) => {
  // Only a group has so few values. Each of a node's 32 shards reduces one before the first row.
  const reduce = `function (keys, values) {
    for (const end = Date.now() + 500; keys && values.length === 1 && Date.now() < end; );
    return 0;
  }`;
  const docs = times(3000, (n) => ({ _id: `${n}` }));
  const many = await primary.createDatabase({ q: 96, n: 1 }, docs);
  await primary.save(many, [designDoc('d', { map: '(doc) => emit(doc._id)', reduce })]);
  const view = `${many}/_design/d/_view/v`;
  await primary.get(view, { reduce: false, limit: 1 });
  const client = await send(t, primary, 'GET', `${view}?group=true&limit=1`);
  await untilBusy(primary);
  client.close();
  await assertStops();
});

test('the reads of other clients go on', async (t) => {
  const leaving = await send(t, other, 'POST', `${db}/_partition/oak/_find`, body);
  const staying = await send(t, other, 'POST', `${db}/_partition/oak/_find`, body);
  const running = async () => (await primary.get('/_active_queries')).length;
  await until(async () => (await running()) === 2, 'both run');
  leaving.close();
  await until(async () => (await running()) === 1, 'one has stopped');
  await untilBusy(primary);
  assert.equal(await running(), 1);
  staying.close();
  await assertStops();
});

test('the reads of a node stop when it dies', async (t) => {
  for (const [, path] of READS) await send(t, other, 'POST', path, body);
  await untilBusy(primary, 1);
  await other.kill();
  await assertGoesIdle(cluster, 30);
});
