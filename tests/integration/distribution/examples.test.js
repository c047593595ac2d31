import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { BINARY, temporaryFolder } from '../support/index.js';
import { patience } from '../support/patience.js';

/** Resolves to the lines that an example prints. It must leave no file behind. */
async function run(name) {
  const TMPDIR = temporaryFolder();
  const script = fileURLToPath(new URL(`../../../examples/${name}`, import.meta.url));
  const { stdout } = await promisify(execFile)(process.execPath, [script], {
    env: { ...process.env, SECTIONAL_BIN: BINARY, TMPDIR },
    timeout: patience(120_000),
  });
  assert.deepEqual(readdirSync(TMPDIR), []);
  return stdout.trimEnd().split('\n');
}

test('the shops sync, sell and meet their quota', async () => {
  assert.deepEqual(await run('tenant-shop.js'), [
    'Orders filled: 3 of 5',
    'Loaves left on the till: 1',
    "Documents on the florist's till: 1",
    'The florist reads the bakery: forbidden',
    'The florist past its quota: partition_overflow',
    'The bakery sells its last loaf: true',
  ]);
});

test('the readings expire, are aggregated and come back', async () => {
  assert.deepEqual(await run('sensor-pipeline.js'), [
    'Readings stored: 144',
    'Readings after expiry: 96',
    'Daily peaks of north: 43, 33',
    'After the mistake: north 0, south 49',
    'After the restore: north 48, south 49',
  ]);
});
