import assert from 'node:assert/strict';
import { test } from 'node:test';
import { refuses, succeeds } from '../support/index.js';

async function plan(line) {
  return JSON.parse((await succeeds(['plan', ...line.split(' '), '--json'])).stdout);
}

test("OceanBase's published examples give its shard counts", async () => {
  assert.deepEqual(await plan('--size 24TB --replicas 3'), {
    shards: 97,
    minimum: 80,
    databases: 1,
    shard_bytes: 82_474_226_804,
    warnings: [],
  });
  assert.equal((await plan('--size 50TB')).shards, 193);
});

test('each count serves up to 100 GB a shard, and not a byte more', async () => {
  const counts = [8, 23, 59, 97, 193, 389, 997];
  assert.equal((await plan('--size 1MB')).shards, 8);
  for (const [i, count] of counts.slice(0, -1).entries()) {
    const full = await plan(`--size ${count * 300}GB`);
    const past = await plan(`--size ${count * 300e9 + 1}B`);
    assert.deepEqual([full.minimum, full.shards], [count, count]);
    assert.deepEqual([past.minimum, past.shards], [count + 1, counts[i + 1]]);
  }
});

test('the size is shared among the replicas', async () => {
  assert.equal((await plan('--size 24TB --replicas 1')).minimum, 240);
  assert.equal((await plan('--size 24TB --replicas 5')).minimum, 48);
});

test('a size may be spelled in any decimal unit', async () => {
  for (const size of ['24tb', '24 TB', '24000GB', '0.024PB']) {
    const { stdout } = await succeeds(['plan', '--size', size, '--json']);
    assert.equal(JSON.parse(stdout).minimum, 80, size);
  }
});

test('past 997 shards it says to use several databases', async () => {
  assert.deepEqual((await plan('--size 299.1TB')).warnings, []);
  const { minimum, shards, databases, warnings } = await plan('--size 1PB');
  assert.deepEqual([minimum, shards, databases], [3334, 997, 4]);
  assert.match(warnings.join(), /several databases: 4 or more/);
});

test('7 shards on 3 nodes are a third out of balance', async () => {
  const uneven = await plan('--size 1TB --shards 7 --nodes 3');
  assert.deepEqual([uneven.placement, uneven.imbalance], [[3, 2, 2], 0.33]);
  const even = await plan('--shards 6 --nodes 3');
  assert.deepEqual([even.placement, even.imbalance], [[2, 2, 2], 0]);
});

test('global queries get a power of two, 20 GB a shard, and a warning past 16', async () => {
  const shardsFor = async (size) => (await plan(`--size ${size} --global-queries`)).shards;
  assert.deepEqual(await Promise.all(['60GB', '61GB', '300GB'].map(shardsFor)), [1, 2, 8]);
  const largest = await plan('--size 960GB --global-queries');
  assert.deepEqual([largest.shards, largest.warnings], [16, []]);
  const past = await plan('--size 961GB --global-queries');
  assert.equal(past.shards, 32);
  assert.match(past.warnings.join(), /reads all 32 shards/);
});

test('a count or a cluster that does not fit gets a warning', async () => {
  assert.match((await plan('--size 24TB --shards 8')).warnings.join(), /1 TB, past the limit/);
  assert.match((await plan('--size 1TB --nodes 2')).warnings.join(), /3 replicas need as many/);
  assert.match((await plan('--size 1TB --nodes 9')).warnings.join(), /lead none/);
});

test('bad arguments get a message that names the cause', async () => {
  const cases = {
    '--replicas 3': /--size is required/,
    '--size 24': /"24" needs one of the decimal units/,
    '--size 24TiB': /decimal units/,
    '--size lots': /"lots" is not a number/,
    '--size nanTB': /is not a number/,
    '--size 1,5TB': /has a comma/,
    '--size 0TB': /more than zero/,
    '--size=-1TB': /more than zero/,
    '--size 11EB': /limit of 10 EB/,
    '--size 1TB --replicas 0': /--replicas takes a whole number/,
    '--size 1TB --nodes 2.5': /--nodes takes a whole number from 1 to 10,000, not "2.5"/,
    '--size 1TB --shards 998': /--shards takes a whole number from 1 to 997/,
  };
  for (const [line, message] of Object.entries(cases)) {
    await refuses(['plan', ...line.split(' ')], message);
  }
});
