// Help, suggestions and completions.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { fileWith, refuses, succeeds } from '../support/index.js';
import { until } from '../support/replication.js';

const helpOf = async (words) => (await succeeds([...words, '--help'])).stdout;

/** Every command at or below these words, each with its help. */
async function commandsFrom(words) {
  const help = await helpOf(words);
  const names = /^Subcommands:\n((?: .*\n)+)/im.exec(help)?.[1].match(/(?<=^ {2})\w+/gm) ?? [];
  const below = await Promise.all(names.map((name) => commandsFrom([...words, name])));
  return [{ words, help }, ...below.flat()];
}
const commands = await commandsFrom([]);
const scriptFor = async (shell, name) =>
  fileWith(name, (await succeeds(['completions', shell])).stdout);

test('every help ends with an example of its command, whose options exist', () => {
  assert.ok(commands.some(({ words }) => words.join(' ') === 'backup verify'));
  for (const { words, help } of commands) {
    const [options, examples] = help.split('\nExamples:\n');
    assert.ok(examples?.includes(['sectional', ...words].join(' ')), help);
    if (words.length === 0) continue;
    for (const flag of examples.match(/--[\w-]+/g) ?? [])
      assert.match(options, RegExp(`${flag}\\s`));
  }
});

test('a mistyped command or option gets a suggestion, which shows no value', async () => {
  for (const [args, meant] of [
    [['stauts'], 'status'],
    [['imp'], 'import'],
    [['version'], '--version'],
    [['backup', 'verfy'], 'verify'],
    [['import', '--partiton-by', 'a', 'file.csv'], '--partition-by'],
    [['status', '--pasword-file=hunter2'], '--password-file'],
  ]) {
    const { stderr } = await refuses(args, RegExp(`Did you mean "${meant}"\\?`));
    assert.doesNotMatch(stderr, /hunter2/);
  }
  await refuses(['frobnicate'], /"frobnicate" is not a subcommand\.\n/);
});

test('bash completes commands and their options, and no option where a value belongs', async () => {
  const script = await scriptFor('bash', 'sectional');
  const complete = async (line) => {
    const program = `source "$0"; compopt() { echo "$2"; }; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
      _sectional sectional "\${COMP_WORDS[-1]}" "\${COMP_WORDS[-2]}"; echo "\${COMPREPLY[*]}"`;
    const args = ['-c', program, script, 'sectional', ...line.split(' ')];
    return (await promisify(execFile)('bash', args)).stdout.trim();
  };
  assert.equal(await complete('s'), 'serve status');
  assert.equal(await complete('backup v'), 'verify');
  assert.equal(await complete('backup verify --s3'), '--s3-endpoint --s3-region');
  assert.equal(await complete('import --db plan --par'), '--partition-by');
  assert.equal(await complete('serve --data '), 'dirnames');
  assert.equal(await complete('import ord'), 'default');
  assert.equal(await complete('export --db '), '');
});

test('zsh completes them at the prompt, with the script on its fpath or sourced', async (t) => {
  const script = await scriptFor('zsh', '_sectional');
  const start = 'autoload -U compinit; compinit -u -D';
  for (const setUp of [
    `fpath=(${dirname(script)} $fpath); ${start}`,
    `${start}; source ${script}`,
  ]) {
    const zsh = spawn('script', ['--quiet', '--command', 'zsh -f -i', '/dev/null']);
    t.after(() => zsh.kill());
    let screen = '';
    zsh.stdout.on('data', (text) => (screen += text));
    zsh.stdin.write(`${setUp}; sectional() { echo "ran [$*]" }; echo ready $((6 * 7))\n`);
    await until(() => assert.match(screen, /ready 42/));
    zsh.stdin.write('sectional ba\tver\t--key\t\n');
    await until(() => assert.match(screen, /ran \[backup verify --key-file\]/));
    zsh.stdin.end('exit\n');
  }
});
