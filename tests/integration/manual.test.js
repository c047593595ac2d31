import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { serverForFile } from './support/index.js';

const server = await serverForFile();
const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

/** Whether `actual` has all that `expected` shows. An example may leave members out. */
function shows(actual, expected) {
  if (typeof expected !== 'object' || expected === null) return actual === expected;
  if (Array.isArray(expected) && actual?.length !== expected.length) return false;
  return Object.entries(expected).every(([name, value]) => shows(actual?.[name], value));
}

for (const page of ['README.md', 'docs/partitioning.md', 'docs/querying.md']) {
  test(`the examples of ${page} give the answers that it shows`, async () => {
    const blocks = [...read(page).matchAll(/^```sh\n([^`]*curl[^`]*)```/gm)];
    const script = blocks
      .map((block) => block[1])
      .join('')
      .replaceAll('127.0.0.1:5984', `127.0.0.1:${server.port}`);
    const expected = [...script.matchAll(/^# (\{.*)$/gm)].map((line) => JSON.parse(line[1]));
    const marked = script
      .replace(/^# \{.*$/gm, "printf '\\1'")
      .replace(/^curl /gm, "printf '\\2'; curl ");
    const { stdout } = await promisify(execFile)('bash', ['-ec', marked]);
    const answers = stdout.split('\x01').slice(0, -1);
    assert.ok(expected.length > 0);
    assert.equal(answers.length, expected.length);
    answers.forEach((output, i) => {
      const answer = output.split('\x02').at(-1);
      assert.ok(
        shows(JSON.parse(answer), expected[i]),
        `${answer} is not ${JSON.stringify(expected[i])}`,
      );
    });
  });
}

test('the example settings file has every setting at its default', () => {
  const declared = [...read('config/settings.hpp').matchAll(/\{"(\w+)", "(\w+)", "(\w+)"/g)]
    .filter((match) => match[1] !== 'debug')
    .map((match) => match.slice(1).join(' '));
  let section;
  const listed = [];
  for (const line of read('config/sectional.ini').split('\n')) {
    section = /^\[(\w+)\]/.exec(line)?.[1] ?? section;
    const setting = /^;(\w+) = (.*)/.exec(line);
    if (setting) listed.push(`${section} ${setting[1]} ${setting[2]}`);
  }
  assert.ok(declared.length > 30);
  assert.deepEqual(
    declared.filter((setting) => !listed.includes(setting)),
    [],
  );
});
