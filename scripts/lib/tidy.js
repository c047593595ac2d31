// Runs clang-tidy, in parallel, on the given sources and on the sources that include the given
// headers. Run it from the repository's root, once build/ is configured.
//
// A clean pass leaves a stamp in the user's cache, named by a hash of all that the verdict depends
// on: the tool's version, its configuration, the flags, the source and the project's headers that
// it includes. A source that has a stamp is skipped.
import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { availableParallelism, homedir } from 'node:os';
import { dirname, join, relative, resolve } from 'node:path';

/** @typedef {{directory: string, file: string, command: string}} CompileCommand */

const TOOL = 'clang-tidy-19';
const ROOT = process.cwd();
const DATABASE_FOLDER = join(ROOT, 'build', 'tidy');
const STAMPS = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'sectional', 'tidy');
const OPTIONS = [
  '--quiet',
  '--warnings-as-errors=*',
  // The commands are g++'s, and clang lacks some of its flags.
  '--extra-arg=-Wno-unknown-warning-option',
  '--extra-arg=-Wno-ignored-optimization-argument',
  '--extra-arg=-Wno-unused-command-line-argument',
];

/**
 * The build's commands, with one for each source of a unity file, and without precompiled headers.
 * A source that is linted alone fails if it lacks an include, which both of those hide.
 * @returns {CompileCommand[]}
 */
function readCompileCommands() {
  /** @type {CompileCommand[]} */
  const entries = JSON.parse(readFileSync('build/compile_commands.json', 'utf8'));
  return entries.flatMap((entry) => {
    const command = entry.command.replace(
      / -include ("[^"]*cmake_pch\.hxx"|\S*cmake_pch\.hxx)/g,
      '',
    );
    if (!entry.file.endsWith('_cxx.cxx')) return { ...entry, command };
    const flags = command.slice(0, command.lastIndexOf(' -o '));
    const sources = readFileSync(entry.file, 'utf8').matchAll(/^#include "(.+)"/gm);
    return [...sources].map(([, file]) => ({ ...entry, file, command: `${flags} -c "${file}"` }));
  });
}

/**
 * The source and every header that it reaches through its own folder or an -I folder. An include
 * inside an #if counts too, which at worst lints a file needlessly.
 * @param {CompileCommand} entry
 */
function findInputs({ directory, file, command }) {
  const includeFolders = [...command.matchAll(/ -I(?:"([^"]+)"|(\S+))/g)]
    .map((match) => resolve(directory, match[1] ?? match[2]))
    .filter((folder) => folder.startsWith(ROOT));
  const inputs = new Set([file]);
  for (const input of inputs) {
    for (const [, name] of readFileSync(input, 'utf8').matchAll(
      /^\s*#\s*include\s*["<](.+?)[">]/gm,
    )) {
      const header = [dirname(input), ...includeFolders]
        .map((folder) => join(folder, name))
        .find((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
      if (header) inputs.add(header);
    }
  }
  return [...inputs];
}

/**
 * The .clang-tidy files between a source and the root.
 * @param {string} file
 */
function findConfigurations(file) {
  const paths = [];
  for (let folder = dirname(file); folder.startsWith(ROOT); folder = dirname(folder)) {
    paths.push(join(folder, '.clang-tidy'));
    if (folder === ROOT) break;
  }
  return paths.filter((path) => existsSync(path));
}

/**
 * The root's own path is left out of the hash, so that clones share their stamps.
 * @param {CompileCommand} entry
 * @param {string} toolVersion
 */
function stampPath(entry, toolVersion) {
  const files = [...findInputs(entry), ...findConfigurations(entry.file)];
  const contents = files.map((path) => [relative(ROOT, path), readFileSync(path, 'utf8')]);
  const facts = [toolVersion, OPTIONS, entry.command.replaceAll(ROOT, ''), contents];
  return join(STAMPS, createHash('sha256').update(JSON.stringify(facts)).digest('hex'));
}

/**
 * Lints one source, and prints its findings in one piece. Resolves to whether it is clean.
 * @param {string} file
 * @returns {Promise<boolean>}
 */
function lint(file) {
  const started = Date.now();
  const child = spawn(TOOL, [...OPTIONS, '-p', DATABASE_FOLDER, file]);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => (output += text));
  }
  return new Promise((settle) => {
    child.on('close', (code) => {
      const seconds = Math.round((Date.now() - started) / 1000);
      console.log(`${code === 0 ? 'clean ' : 'FAILED'} ${relative(ROOT, file)} (${seconds} s)`);
      if (code !== 0) console.log(output);
      settle(code === 0);
    });
  });
}

/** @param {string[]} paths */
async function main(paths) {
  const wanted = new Set(paths.map((path) => resolve(path)));
  const entries = readCompileCommands();
  mkdirSync(DATABASE_FOLDER, { recursive: true });
  mkdirSync(STAMPS, { recursive: true });
  writeFileSync(join(DATABASE_FOLDER, 'compile_commands.json'), JSON.stringify(entries));

  const unbuilt = [...wanted].filter(
    (path) => path.endsWith('.cpp') && !entries.some((entry) => entry.file === path),
  );
  for (const path of unbuilt) console.log(`FAILED ${relative(ROOT, path)}: no target builds it`);

  const toolVersion = execFileSync(TOOL, ['--version'], { encoding: 'utf8' });
  const isGenerated = (/** @type {string} */ path) => path.startsWith(join(ROOT, 'build/'));
  const selected = entries
    .filter(({ file }) => !isGenerated(file))
    .filter((entry) => findInputs(entry).some((input) => wanted.has(input)));
  const pending = selected
    .map((entry) => ({ entry, stamp: stampPath(entry, toolVersion) }))
    .filter(({ stamp }) => !existsSync(stamp));
  console.log(`${pending.length} to lint, ${selected.length - pending.length} unchanged`);

  let failures = unbuilt.length;
  const work = async () => {
    for (let job = pending.shift(); job; job = pending.shift()) {
      if (!(await lint(job.entry.file))) failures++;
      // A file that was edited during its run has not been judged.
      else if (stampPath(job.entry, toolVersion) === job.stamp) writeFileSync(job.stamp, '');
    }
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
  return failures === 0 ? 0 : 1;
}

process.exitCode = await main(process.argv.slice(2));
