// A short run of the simulation of whole nodes, and the proof that it can fail.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';

const PROGRAM = fileURLToPath(new URL('../../build/simulation', import.meta.url));

/** Resolves to what it prints, and to the JSON of its last line. */
async function simulate(...args) {
  const output = await new Promise((resolve) => {
    execFile(PROGRAM, args.map(String), (error, stdout, stderr) => resolve(stdout + stderr));
  });
  const last = output.trim().split('\n').at(-1);
  assert.match(last, /^\{/, output);
  return { output, ...JSON.parse(last) };
}

describe('whole nodes in simulation', { concurrency: 2 }, () => {
  test('histories are linearizable, feeds complete and replicas equal through random faults', async () => {
    const { output, failures, requests, old_folders, reshardings } = await simulate(
      'seeds',
      0,
      300,
    );
    assert.equal(failures, 0, output);
    assert.ok(requests > 10_000 && old_folders > 20 && reshardings > 50, output);
  });

  test('it fails if a resharding starts before the sequences have settled', async () => {
    assert.match(
      (await simulate('seeds', 0, 2000, 'unsettled-resharding')).output,
      /^seed \d+: (Unequal replicas|Wrong index|Wrong read)/,
    );
  });

  test('it fails if an old folder is believed', async () => {
    assert.match(
      (await simulate('seeds', 0, 2000, 'believes-old-folders')).output,
      /^seed \d+: (Not linearizable|Wrong read)/,
    );
  });

  test('a node stops although members that it may not evict are silent', async () => {
    const { output, failures } = await simulate('seeds', 7972, 1);
    assert.equal(failures, 0, output);
  });

  test('a seed runs the same way each time', async () => {
    const [first, second] = [await simulate('trace', 7), await simulate('trace', 7)];
    assert.match(first.output, /FAULT/);
    assert.equal(first.output, second.output);
  });

  test('an idle node sends no more in a larger cluster, and moving a shard costs no more among more shards', async () => {
    const [small, large] = [await simulate('scale', 6, 50), await simulate('scale', 18, 300)];
    const figures = small.output + large.output;
    for (const name of ['idle_messages', 'idle_bytes', 'idle_etcd_requests']) {
      assert.ok(large[name] > 0 && large[name] < 1.25 * small[name], figures);
    }
    const [few, many] = [100, 997].map((q) => large[`etcd_bytes_to_move_one_of_${q}_shards`]);
    // A move writes its page of shards two or three times, and either database may take the longer way.
    assert.ok(many > 0 && many < 1.6 * few, figures);
    assert.ok(large.databases_that_failed_over > 0 && large.failover_seconds < 10, figures);
    // A node has a copy of about one database in six.
    assert.ok(large.entries_changed_by_failover < 300 / 3, figures);
  });
});
