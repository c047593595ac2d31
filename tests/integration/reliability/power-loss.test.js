import assert from 'node:assert/strict';
import { test } from 'node:test';
import { AIM_NAMES, runPowerHistory } from '../support/history/power-history.js';
import { SEED } from '../support/index.js';

for (const seed of [SEED, SEED + 1]) {
  test(`a power cut in each kind of work loses nothing that was acknowledged (seed ${seed})`, async () => {
    const counts = await runPowerHistory(seed, AIM_NAMES);
    assert.ok(counts.cuts >= AIM_NAMES.length && counts.moments > 0, JSON.stringify(counts));
  });
}

test('the same test fails on a server whose log is not synced', async () => {
  const aims = Array(20).fill('write');
  await assert.rejects(runPowerHistory(SEED, aims, { firstOrder: 'ignore-log-syncs' }), (error) => {
    assert.match(error.message, new RegExp(`TEST_SEED=${SEED}`));
    assert.ok(error.cause instanceof assert.AssertionError, error.message);
    return true;
  });
});
