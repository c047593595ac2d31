// What a design function can reach. tests/query/js/confinement_test.cpp tries the system calls themselves.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { test } from 'node:test';
import { processTree } from '../../../scripts/lib/cpu.js';
import { designDoc, serverForFile, TREES } from '../support/index.js';
import { until, untilBusy } from '../support/load.js';

const server = await serverForFile();
const children = () =>
  processTree(server.run.child.pid)
    .slice(1)
    .map(({ pid }) => pid);

/** The value of an expression in a map function of a new database. */
async function evaluate(expression) {
  const map = `function () { emit(null, ${expression}); }`;
  const db = await server.createDatabase({ q: 1 }, [{}, designDoc('d', { map })]);
  return (await server.get(`${db}/_design/d/_view/v`)).rows[0].value;
}

test('a function has the language and the documented helpers, and nothing of a host', async () => {
  const names = await evaluate('Object.getOwnPropertyNames(globalThis)');
  const helpers = ['emit', 'index', 'isArray', 'log', 'require', 'sum', 'toJSON'];
  const builtIns = ['console', 'decodeURI', 'decodeURIComponent', 'encodeURI', 'encodeURIComponent']
    .concat(['escape', 'eval', 'globalThis', 'isFinite', 'isNaN', 'parseFloat', 'parseInt'])
    .concat(['undefined', 'unescape']);
  assert.ok(names.includes('emit'));
  const isKnown = (name) => helpers.includes(name) || builtIns.includes(name);
  assert.deepEqual(
    names.filter((name) => !/^[A-Z]/.test(name) && !isKnown(name)),
    [],
  );
  for (const name of [
    'WebAssembly',
    'ShadowRealm',
    'XMLHttpRequest',
    'WebSocket',
    'Worker',
    'Loader',
  ]) {
    assert.ok(!names.includes(name), name);
  }
});

test('no text becomes code', async () => {
  const makers = ['eval', 'Function', '(() => {}).constructor', '(async () => {}).constructor']
    .concat(['(function* () {}).constructor', '(async function* () {}).constructor'])
    .concat(['require.constructor', 'Object.constructor']);
  const attempts = makers.map((maker) => `() => ${maker}("1 + 1")`);
  const outcomes = await evaluate(
    `[${attempts}].map((attempt) => { try { attempt(); return 'ran'; } catch (error) { return error.name; } })`,
  );
  assert.deepEqual(
    outcomes,
    makers.map(() => 'EvalError'),
  );
  assert.deepEqual(await evaluate('[emit instanceof Function, emit.constructor.name]'), [
    true,
    'Function',
  ]);
});

test('require finds no file and no module of a host', async () => {
  const paths = ['fs', 'net', `${server.dataDir}/FORMAT`, '../../../x'];
  const attempt = '(path) => { try { require(path); return path; } catch { return null; } }';
  const found = await evaluate(`${JSON.stringify(paths)}.map(${attempt})`);
  assert.deepEqual(found, [null, null, null, null]);
});

test('changes to globals, prototypes and the symbol registry stay in their database', async () => {
  const marks = '[globalThis, Object.prototype, JSON, emit]';
  const expression = `${marks}.map((on, i) => (on[Symbol.for(i)] = (on[Symbol.for(i)] ?? 0) + 1))`;
  for (let i = 0; i < 3; i++) assert.deepEqual(await evaluate(expression), [1, 1, 1, 1]);
});

test("a child is filtered, and holds none of the server's files, sockets or variables", async () => {
  await evaluate('1');
  assert.notEqual(children().length, 0);
  for (const pid of children()) {
    assert.match(readFileSync(`/proc/${pid}/status`, 'utf8'), /NoNewPrivs:\s+1\nSeccomp:\s+2/);
    assert.doesNotMatch(readFileSync(`/proc/${pid}/environ`, 'utf8'), /COUCHDB|secret/);
    // The engine opens a few of its own at its start, which the filter then keeps it from reading.
    const open = readdirSync(`/proc/${pid}/fd`)
      .map((fd) => readlinkSync(`/proc/${pid}/fd/${fd}`).replace(/:.*/, ''))
      .filter((target) => !/^(\/dev\/(null|urandom)|\/proc\/\d+\/statm|anon_inode)$/.test(target));
    assert.deepEqual(open.sort(), ['pipe', 'socket']);
  }
});

test('a child that is killed while it is idle or at work is replaced, and no row is lost', async () => {
  const map = '(doc) => { for (const end = Date.now() + 250; Date.now() < end; ); emit(doc.n); }';
  const db = await server.createDatabase({ q: 1 }, [{ n: 0 }, designDoc('d', { map })]);
  const keys = async () => (await server.get(`${db}/_design/d/_view/v`)).rows.map((row) => row.key);
  const killed = [];
  const killChildren = () => {
    for (const pid of children()) (killed.push(pid), process.kill(pid, 'SIGKILL'));
  };
  await keys();
  killChildren();
  await server.post(db, { n: 5 });
  assert.deepEqual(await keys(), [0, 5]);

  await server.save(db, TREES);
  const answer = keys();
  await untilBusy(server, 0.2);
  killChildren();
  assert.deepEqual(await answer, [0, 1, 2, 3, 4, 5, 10]);
  await until(() => children().some((pid) => !killed.includes(pid)), 'a new child runs');
});
