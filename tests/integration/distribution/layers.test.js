// The check of scripts/lint that folders depend one way.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { temporaryFolder } from '../support/server.js';

const SCRIPT = fileURLToPath(new URL('../../../scripts/lib/layers.js', import.meta.url));

function check(file, text) {
  const cwd = temporaryFolder();
  const table = '| `low/` | |\n| `low/inner/` | |\n| `storage/rocksdb/` | |\n';
  for (const [path, content] of Object.entries({ 'docs/layers.md': table, [file]: text })) {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), content);
  }
  const { status, stderr } = spawnSync(process.execPath, [SCRIPT, file], { cwd, encoding: 'utf8' });
  return `${status} ${stderr}`;
}

test('an include may go down the table of layers, and not up', () => {
  assert.equal(check('low/inner/a.cpp', '#include "low/b.hpp"\n#include <vector>\n'), '0 ');
  assert.match(check('low/a.cpp', '#include "low/inner/b.hpp"\n'), /^1 .*in a later folder/);
  assert.match(check('other/a.cpp', ''), /^1 .*not in docs.layers.md/);
});

test('only one folder may include RocksDB', () => {
  assert.equal(check('storage/rocksdb/a.cpp', '#include <rocksdb/db.h>\n'), '0 ');
  assert.match(check('low/a.cpp', '#include <rocksdb/db.h>\n'), /^1 .*only storage.rocksdb/);
});
