import assert from 'node:assert/strict';
import { test } from 'node:test';
import { alone, assertError, serverForFile } from '../support/index.js';
import { until } from '../support/replication.js';

const server = await serverForFile({ sticky: true });
const ids = (results) => results.map((row) => row.id);

/** A feed's body as it is, since it is not one JSON value. */
async function feedText(path) {
  const headers = { authorization: server.authorization };
  return (await fetch(`${server.url}${path}`, { headers })).text();
}

test('a follower misses no change while writers race over many shards', async () => {
  const db = await server.createDatabase({ q: 16 });
  const writers = Array.from({ length: 8 }, async (_, writer) => {
    for (let n = 0; n < 50; n++) await server.put(`${db}/${writer}-${n}`, {});
  });
  const seen = [];
  for (let since = '0'; seen.length < 400;) {
    const page = await server.get(`${db}/_changes`, { feed: 'longpoll', since, timeout: 20_000 });
    assert.notEqual(page.results.length, 0, `the feed fell silent after ${seen.length} changes`);
    seen.push(...ids(page.results));
    since = page.last_seq;
  }
  await Promise.all(writers);
  assert.equal(new Set(seen).size, 400);
});

test("a partition's feed shows its own changes alone", async () => {
  const db = await server.createDatabase({ partitioned: true, q: 1 }, [{ _id: 'oak:1' }]);
  const oak = `${db}/_partition/oak`;
  const since = (await server.get(oak)).update_seq;
  const waiting = server.get(`${oak}/_changes`, { feed: 'longpoll', since });
  await server.put(`${db}/elm:1`, {});
  await server.put(`${oak}/oak:2`, {});
  assert.deepEqual(ids((await waiting).results), ['oak:2']);
  assertError(await server.request('PUT', `${oak}/elm:2`, { body: {} }), 403, 'forbidden');
  assertError(await server.request('GET', `${oak}/elm:1`), 404);
});

test('continuous and eventsource feeds end at their limit', async () => {
  const db = await server.createDatabase({ q: 1 }, [{ _id: 'a' }]);
  const lines = async (query) =>
    (await feedText(`${db}/_changes?feed=continuous&heartbeat=10&${query}`))
      .split('\n')
      .filter(Boolean)
      .map((line) => JSON.parse(line).id ?? 'end');
  const waiting = lines('limit=2');
  await server.put(`${db}/b`, {});
  assert.deepEqual(await waiting, ['a', 'b', 'end']);
  const events = await feedText(`${db}/_changes?feed=eventsource&limit=1`);
  assert.match(events, /^data: \{.*"id":"a".*\}\nid: ".+"\n\n/);
});

test('a function or a view filters the feed', async () => {
  const db = await server.createDatabase({}, [
    { _id: 'a', n: 1 },
    { _id: 'b', n: 2 },
    {
      _id: '_design/d',
      filters: { n: '(doc, req) => doc.n == req.query.n' },
      views: { odd: { map: '(doc) => doc.n % 2 && emit(1)' } },
    },
  ]);
  const filtered = async (query) => ids((await server.get(`${db}/_changes`, query)).results);
  assert.deepEqual(await filtered({ filter: 'd/n', n: 2 }), ['b']);
  assert.deepEqual(await filtered({ filter: '_view', view: 'd/odd' }), ['a']);
});

test(
  '_db_updates lists each changed database once, in the order of their last changes',
  alone("a node hears of another's commits a moment later"),
  async () => {
    const [a, b] = [await server.createDatabase(), await server.createDatabase()];
    let since = (await server.get('/_db_updates')).last_seq;
    for (const order of [[a, b, a], [a, b], [b]]) {
      for (const db of order) await server.post(db, {});
      const { results, last_seq } = await server.get('/_db_updates', { since });
      assert.deepEqual(
        results.map((event) => `/${event.db_name}`),
        order.slice(-2),
      );
      since = last_seq;
    }
  },
);

test("_db_updates tells of a database's life", async () => {
  const since = (await server.get('/_db_updates')).last_seq;
  const db = await server.createDatabase({}, [{ _id: 'a' }]);
  // In a cluster, the node may hear of the write a moment later.
  await until(async () =>
    assert.equal((await server.get('/_db_updates', { since })).results.length, 2),
  );
  await server.delete(db);
  const { results } = await server.get('/_db_updates', { since });
  assert.deepEqual(
    results.map((event) => `/${event.db_name} ${event.type}`),
    [`${db} created`, `${db} updated`, `${db} deleted`],
  );
  const newest = await server.get('/_db_updates', { descending: true, limit: 2 });
  assert.deepEqual(newest.results, results.slice(1).reverse());
});
