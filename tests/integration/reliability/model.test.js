import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runModelHistory } from '../support/history/model-history.js';
import { SEED } from '../support/index.js';

test(`a random history with restarts agrees with the model (seed ${SEED})`, async () => {
  const counts = await runModelHistory(SEED, 600);
  assert.ok(counts.restarts > 0 && counts.moments > 0, JSON.stringify(counts));
});
