import assert from 'node:assert/strict';
import { test } from 'node:test';
import { designDoc, padded, serverForTest, times } from '../support/index.js';
import { patience } from '../support/patience.js';
import { until } from '../support/replication.js';
import { rangesOf } from '../support/reshard.js';

const LIMIT = 150_000;
const settings = { 'cluster/auto_split_bytes': LIMIT };
const filled = (_id) => ({ _id, k: 1, n: 1, text: 'x'.repeat(1000) });
const sizesOf = async (client, db) =>
  Object.values((await client.get(`${db}/_shards`, { stats: true })).stats).map(
    ({ sizes }) => sizes.active,
  );
/** A shard that is between primaries when a node looks is found by the next full look, a minute later. */
const untilSplit = (client, db) =>
  until(
    async () => assert.ok(Math.max(...(await sizesOf(client, db))) <= LIMIT),
    patience(200_000),
  );

test('shards split until all are below the limit, under writes and through kill -9', async (t) => {
  const server = await serverForTest(t, { settings });
  const db = await server.createDatabase({ partitioned: true, q: 1 }, [
    designDoc('d', { reduce: '_count', partitioned: false }),
  ]);
  const write = (batch) =>
    server.save(
      db,
      times(50, (n) => filled(`p${n}:${padded(batch)}`)),
    );
  let batches = 0;
  while (batches < 4) await write(batches++);
  await until(async () => assert.ok((await rangesOf(server, db)).length > 1));
  while (batches < 8) await write(batches++);
  await server.restart('SIGKILL');
  await untilSplit(server, db);
  assert.equal((await server.get(`${db}/_design/d/_view/v`)).rows[0].value, 400);
  assert.equal((await server.get(`${db}/_changes`)).results.length, 401);
});

test('a shard is left whole if it is nearly all one partition, or the limit is 0', async (t) => {
  const server = await serverForTest(t, { settings: { 'cluster/auto_split_bytes': 0 } });
  const giant = times(300, (n) => filled(`giant:${n}`));
  const one = await server.createDatabase({ partitioned: true, q: 1 }, giant);
  const nearlyOne = await server.createDatabase({ partitioned: true, q: 1 }, [
    ...giant,
    ...times(5, (n) => filled(`p${n}:1`)),
  ]);
  const flat = await server.createDatabase({ q: 1 }, giant);
  await server.restart();
  assert.deepEqual((await server.get('/_reshard/jobs')).jobs, []);

  await server.configure('cluster/auto_split_bytes', LIMIT);
  await untilSplit(server, flat);
  const { jobs } = await server.get('/_reshard/jobs');
  assert.deepEqual(new Set(jobs.map(({ db }) => `/${db}`)), new Set([flat]));
  for (const db of [one, nearlyOne]) assert.equal((await rangesOf(server, db)).length, 1);
});
