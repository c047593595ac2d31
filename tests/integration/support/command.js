import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BINARY, temporaryFolder } from './server.js';

let folder;

/** Writes a file of this name in a folder of its own, and returns its path. */
export function fileWith(name, content) {
  folder ??= temporaryFolder();
  const path = join(mkdtempSync(join(folder, 'file-')), name);
  writeFileSync(path, content);
  return path;
}

export function jsonLines(records) {
  return records.map((record) => `${JSON.stringify(record)}\n`).join('');
}

/** A table of the first record's fields, for values that need no quotes. */
export function csv(records) {
  const rows = [Object.keys(records[0]), ...records.map((record) => Object.values(record))];
  return rows.map((row) => `${row.join(',')}\n`).join('');
}

function runToEnd(program, args, input = '') {
  const child = spawn(program, args);
  const result = { code: -1, stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (result.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (result.stderr += text));
  // A command may end without reading its input.
  child.stdin.on('error', () => {}).end(input);
  return new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (code) => resolve({ ...result, code }));
  });
}

/** Runs a subcommand to its end. Resolves to `{code, stdout, stderr}`. */
export function sectional(args, input) {
  return runToEnd(BINARY, args, input);
}

/** The same with a terminal for all its streams. Resolves to what the terminal was sent. */
export async function onTerminal(args) {
  const line = [BINARY, ...args].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
  return (await runToEnd('script', ['--quiet', '--command', line, '/dev/null'])).stdout;
}

/** Insists that the subcommand succeeds. */
export async function succeeds(args, input) {
  const result = await sectional(args, input);
  assert.equal(result.code, 0, result.stderr);
  return result;
}

/** Insists that the subcommand fails with this message, and prints no result. */
export async function refuses(args, message) {
  const result = await sectional(args);
  assert.ok(result.code > 0, `${args.join(' ')} ended with ${result.code}`);
  assert.match(result.stderr, message);
  assert.equal(result.stdout, '');
  return result;
}
