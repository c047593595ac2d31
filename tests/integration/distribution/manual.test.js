// distribution/package.test.js and scripts/check-install run the one test here that has README in its name.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { BINARY, fileWith, Server, serverForFile, temporaryFolder } from '../support/index.js';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const server = await serverForFile();
const read = (path) => readFileSync(join(ROOT, path), 'utf8');

function filesUnder(folder, pattern) {
  return readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, name));
}

const PAGES = ['README.md', 'CONTRIBUTING.md', ...filesUnder('docs', /\.md$/)];
/** `{"section", "key", "default"` in a table of settings. The default may be several literals. */
const TABLE_ROW = /(?:\b(?:all|texts),\s*|^ +)\{"(\w+)",\s+"(\w+)",((?:\s*"[^"]*")+)/gm;
const FENCED = /^```(\w*)\n([^]*?)^```$/gm;

/** Whether `actual` has all that `expected` shows. An example may leave members out. */
function shows(actual, expected) {
  if (typeof expected !== 'object' || expected === null) return actual === expected;
  if (Array.isArray(expected) && actual?.length !== expected.length) return false;
  return Object.entries(expected).every(([name, value]) => shows(actual?.[name], value));
}

/** Whether `actual` has the text that `expected` shows, where a line of `...` stands for any lines. */
function showsText(actual, expected) {
  const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return new RegExp(`^${expected.split('...\n').map(literal).join('[^]*')}`, 'm').test(actual);
}

/**
 * A page's commands and answers, in order. An answer is a `json` or `text` block, or a comment that holds an object.
 * Commands that run one of the repository's scripts are left out: the test has its own server.
 */
function stepsOf(page) {
  const text = read(page).replaceAll('127.0.0.1:5984', `127.0.0.1:${server.port}`);
  return [...text.matchAll(FENCED)].flatMap(([, kind, body]) => {
    if (kind === 'json' || kind === 'text') return [{ kind, body }];
    if (kind !== 'sh' || body.includes('scripts/')) return [];
    return body
      .split(/^# (\{.*)$/m)
      .map((part, i) => ({ kind: i % 2 ? 'json' : 'sh', body: part }));
  });
}

/** Runs the commands as one script, in a stand-in for a checkout. Gives what the last command before each answer printed. */
async function outputsOf(steps) {
  const cwd = temporaryFolder();
  mkdirSync(join(cwd, 'build'));
  symlinkSync(resolve(BINARY), join(cwd, 'build/sectional'));
  const script = steps.map(({ kind, body }) =>
    kind === 'sh' ? body.replace(/^(curl|sectional) /gm, "printf '\\2'; $&") : "printf '\\1'",
  );
  const { stdout } = await promisify(execFile)('bash', ['-ec', `exec 2>&1\n${script.join('\n')}`], {
    cwd,
    env: { ...process.env, TMPDIR: cwd, PATH: `${join(cwd, 'build')}:${process.env.PATH}` },
  });
  const outputs = stdout.split('\x01').slice(0, -1);
  return outputs.map((output) => output.slice(output.lastIndexOf('\x02') + 1));
}

for (const page of [
  'README.md',
  'docs/tutorial.md',
  'docs/partitioning.md',
  'docs/querying.md',
  'docs/search.md',
  'docs/updates.md',
  'docs/aggregation.md',
  'docs/tenants.md',
  'docs/recipes.md',
  'docs/testing.md',
]) {
  test(`the examples of ${page} give the answers that it shows`, async () => {
    const steps = stepsOf(page);
    const answers = steps.filter(({ kind }) => kind !== 'sh');
    const outputs = await outputsOf(steps);
    assert.ok(answers.length > 0);
    assert.equal(outputs.length, answers.length);
    answers.forEach(({ kind, body }, i) => {
      const agrees =
        kind === 'json'
          ? shows(JSON.parse(outputs[i]), JSON.parse(body))
          : showsText(outputs[i], body);
      assert.ok(agrees, `The page shows\n${body}\nbut the answer is\n${outputs[i]}`);
    });
  });
}

for (const [n, client] of ['nano', 'the Cloudant SDK'].entries()) {
  test(`the script of docs/updates.md runs with ${client}`, async () => {
    const db = await server.createDatabase({ partitioned: true });
    const blocks = [...read('docs/updates.md').matchAll(FENCED)]
      .filter(([, kind]) => kind === 'js')
      .map(([, , body]) => body);
    const script = (blocks[n] + blocks.at(-1))
      .replaceAll('5984', server.port)
      .replaceAll('shop', db.slice(1));
    const { stdout } = await promisify(execFile)(
      process.execPath,
      ['--input-type=module', '--eval', script],
      { cwd: ROOT },
    );
    assert.ok(script.endsWith(`// ${stdout}`), stdout);
    assert.equal(
      (
        await server.patch(
          `${db}/bo:wallet`,
          { update: { $inc: { cents: 0 } } },
          { include_doc: true },
        )
      ).doc.cents,
      300,
    );
    const repeated = await server.request('PUT', `${db}/bo:wallet`, {
      body: {},
      headers: { 'idempotency-key': 'deposit-1' },
    });
    assert.equal(repeated.status, 422);
  });
}

test('the test of docs/testing.md passes', async () => {
  const [, , script] = [...read('docs/testing.md').matchAll(FENCED)].find(
    ([, kind]) => kind === 'js',
  );
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ['--test-reporter=tap', '--input-type=module', '--eval', script],
    {
      cwd: join(ROOT, 'examples'),
      // With NODE_TEST_CONTEXT, it would report as a file of this run.
      env: { ...process.env, SECTIONAL_BIN: resolve(BINARY), NODE_TEST_CONTEXT: undefined },
    },
  );
  assert.match(stdout, /^# pass 1$/m);
});

/** The example file's settings, from `section/key` to the default. */
function listedSettings() {
  const listed = {};
  let section;
  for (const line of read('config/sectional.ini').split('\n')) {
    section = /^\[(\w+)\]/.exec(line)?.[1] ?? section;
    const [, key, value] = /^;(\w+) = ?(.*)/.exec(line) ?? [];
    if (key) listed[`${section}/${key}`] = value;
  }
  return listed;
}

/** The same from the code: its tables of settings, and each `{"section", "key"}` that it reads by name. */
function declaredSettings() {
  const files = ['config', 'cli', 'http', 'server'].flatMap((top) => filesUnder(top, /\.[ch]pp$/));
  const tables = files.filter((file) => /settings\.[ch]pp$/.test(file));
  const code = files.map(read).join('\n');
  const sections = [...read('config/sectional.ini').matchAll(/^\[(\w+)\]/gm)].map((m) => m[1]);

  const declared = {};
  const byName = `(?:SettingName \\w+\\{"(\\w+)"|\\{"(${sections.join('|')})"), "(\\w+)"\\}`;
  for (const [, any, known, key] of code.matchAll(new RegExp(byName, 'g'))) {
    declared[`${any ?? known}/${key}`] = '';
  }
  const rows = tables.map(read).join('\n');
  for (const [, section, key, text] of rows.matchAll(TABLE_ROW)) {
    // A long list of choices looks like a row too.
    if (section === 'debug') continue;
    declared[`${section}/${key}`] = text.trim().slice(1, -1).replace(/"\s*"/g, '');
  }
  // It is read only to be refused.
  delete declared['cluster/seedlist'];
  // These have their defaults where they are read.
  declared['chttpd/bind_address'] = /kBindAddress, "([^"]+)"/.exec(code)?.[1];
  for (const [, key, text] of code.matchAll(/cluster_setting\(config, "(\w+)", "([^"]+)"/g)) {
    declared[`cluster/${key}`] = text;
  }
  declared['jwt_auth/roles_claim_name'] = /roles_path_\{"([^"]+)"/.exec(code)?.[1];
  declared['jwt_auth/required_claims'] = /kDefaultClaims = "([^"]+)"/.exec(code)?.[1];
  return declared;
}

test('the example settings file has every setting at its default, and no other', () => {
  assert.deepEqual(listedSettings(), declaredSettings());
});

test('the server takes every default as the example settings file writes it', async (t) => {
  const file = fileWith('all.ini', read('config/sectional.ini').replace(/^;(?=\w+ = .)/gm, ''));
  const configured = new Server({
    args: ['--config', file],
    settings: { 'chttpd_auth/iterations': undefined },
  });
  t.after(() => configured.kill());
  await configured.start();
  const { jwt_auth } = await configured.get('/_node/_local/_config');
  assert.deepEqual(jwt_auth, { required_claims: 'exp', roles_claim_name: '_couchdb.roles' });
  assert.doesNotMatch((await configured.stop()).output, /unknown setting|no setting|not supported/);
});

/** The anchors that GitHub gives to a page's headings. */
function anchorsOf(page) {
  const headings =
    read(page)
      .replace(FENCED, '')
      .match(/(?<=^#+ ).*/gm) ?? [];
  return headings.map((text) =>
    text
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test('every link between pages leads to a file and a heading', () => {
  const broken = PAGES.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)# ]*)#?([^) ]*)\)/g)]
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  assert.deepEqual(broken, []);
});

test('the front page lists every page', () => {
  const front = read('README.md');
  assert.deepEqual(
    PAGES.slice(1).filter((page) => !front.includes(`](${page}) |`)),
    [],
  );
});
