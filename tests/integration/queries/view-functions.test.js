import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  assertError,
  designDoc,
  differentialForFile,
  idsOf,
  NEEDS_COUCHDB,
  serverForFile,
  serverForTest,
  times,
  TREES,
} from '../support/index.js';

const server = await serverForFile();
const both = differentialForFile(server);

const SCRIPT_TIMEOUT = 'couchdb/os_process_timeout';
const LOOP = 'function (doc) { while (doc.n === 3); emit(doc.k); }';

const LIB = {
  scale: 'var unit = require("./deep/unit"); exports.of = function (n) { return n * unit; };',
  deep: { unit: 'module.exports = require("../ten").value;' },
  ten: 'exports.value = 10; exports.id = module.id;',
  ping: 'exports.early = 1; exports.seen = require("./pong").seen; exports.late = 2;',
  pong: 'var ping = require("./ping"); exports.seen = [ping.early, ping.late];',
};

/** Map functions, and the `[key, value]` pairs that each emits for DOCUMENT. */
const DOCUMENT = { _id: 'a', n: 2, list: [2, 1], text: '😀é' };
const EXAMPLES = [
  ['function (doc) { emit(doc.n, doc.text); }; // the end', [[2, '😀é']]],
  [
    'var base = 1;\nfunction up(n) { return n + base; }\nfunction (doc) { emit(up(doc.n)); }',
    [[3, null]],
  ],
  ['({ n, list }) => emit(`n${n}`, [...list, n])', [['n2', [2, 1, 2]]]],
  [
    'function (doc) { emit(sum(doc.list), [isArray(doc.list), toJSON(doc.list)]); }',
    [[3, [true, '[2,1]']]],
  ],
  [
    'function (doc) { emit(NaN, [new Date(0), undefined, { a: undefined }]); }',
    [[null, ['1970-01-01T00:00:00.000Z', null, {}]]],
  ],
  ['function (doc) { emit(1, doc.text.slice(0, 1)); }', [[1, '\ufffd']]],
  ['function (doc) { doc.n = 9; doc.list[0] = 9; emit(doc.n, doc.list); }', [[2, [2, 1]]]],
  ['function (doc) { emit(1, doc.list.sort()); }', []],
  ['function (doc) { emit(1, 1); throw "too late"; }', []],
  [
    'function (doc) { emit(1, "b"); emit(1, "a"); emit(1, "b"); }',
    [
      [1, 'a'],
      [1, 'b'],
      [1, 'b'],
    ],
  ],
  [
    'function (doc) { emit(require("views/lib/scale").of(doc.n), require("views/lib/ten").id); }',
    [[20, 'views/lib/ten']],
  ],
  ['function (doc) { emit(require("views/lib/absent")); }', []],
];

const exampleDocs = () => [
  DOCUMENT,
  ...EXAMPLES.map(([map], n) => ({ _id: `_design/d${n}`, views: { lib: LIB, v: { map } } })),
];

test('map functions have their helpers and modules, and a read-only document', async () => {
  const db = await server.createDatabase({ q: 1 }, exampleDocs());
  for (const [n, [map, pairs]] of EXAMPLES.entries()) {
    const { rows } = await server.get(`${db}/_design/d${n}/_view/v`);
    assert.deepEqual([map, rows.map((row) => [row.key, row.value])], [map, pairs]);
  }
});

test('a module in a cycle sees what the other has exported so far', async () => {
  const map = 'function (doc) { emit(require("views/lib/ping").seen); }';
  const design = { _id: '_design/d', views: { lib: LIB, v: { map } } };
  const db = await server.createDatabase({}, [DOCUMENT, design]);
  assert.deepEqual((await server.get(`${db}/_design/d/_view/v`)).rows[0].key, [1, null]);
});

test('map functions answer as in CouchDB', NEEDS_COUCHDB, async () => {
  const db = await both.createDatabase({ q: 1 }, exampleDocs());
  await both.sameForAll(EXAMPLES.map((_, n) => ['GET', `${db}/_design/d${n}/_view/v`]));
});

test('a function that does not compile is refused by every way of saving', async () => {
  const db = await server.createDatabase();
  for (const view of [
    { map: 'function (doc) { emit(doc.a doc.b); }' },
    { map: '42' },
    { map: 'require("views/lib/absent"); function (doc) {}' },
    { reduce: 'function (keys, values) {' },
  ]) {
    const body = designDoc('broken', view);
    const reply = await server.request('PUT', `${db}/_design/broken`, { body });
    assertError(reply, 400, 'compilation_error');
    assert.match(reply.body.reason, /_design\/broken\/_view\/v/);
    assertError(await server.request('POST', db, { body }), 400, 'compilation_error');
    const batch = await server.request('POST', `${db}/_bulk_docs`, { body: { docs: [body] } });
    assert.equal((batch.body[0] ?? batch.body).error, 'compilation_error');
  }
  assert.equal((await server.get(db)).doc_count, 0);
});

test('a document on which the function throws is skipped and logged', async () => {
  const map = 'function (doc) { log({saw: doc.n}); if (doc.n === 3) doc.absent.x; emit(doc.n); }';
  const db = await server.createDatabase({}, [...TREES, designDoc('throws', { map })]);
  const view = await server.get(`${db}/_design/throws/_view/v`);
  assert.deepEqual(idsOf(view), ['oak:1', 'oak:2', 'oak:4', 'elm:1']);
  await server.run.waitForOutput(/_design\/throws\/_view\/v: skipped document "oak:3".*TypeError/);
  await server.run.waitForOutput(/_design\/throws\/_view\/v: \{"saw":10\}/);
});

test('a function can neither flood the log nor forge its lines', async () => {
  const map = 'function (doc) { log("noise\\nforged"); throw "noise"; }';
  const db = await server.createDatabase({}, [...times(5000, () => ({})), designDoc('d', { map })]);
  assert.equal((await server.get(`${db}/_design/d/_view/v`)).total_rows, 0);
  await server.run.waitForOutput(/noise.*further messages are dropped/);
  assert.ok(server.run.output.match(/noise/g).length < 100);
  assert.doesNotMatch(server.run.output, /^forged/m);
});

test('the same function shares no state between databases', async () => {
  const map = 'var seen = []; function (doc) { seen.push(doc._id); emit(null, seen); }';
  for (const id of ['first', 'second']) {
    const db = await server.createDatabase({}, [{ _id: id }, designDoc('d', { map })]);
    assert.deepEqual((await server.get(`${db}/_design/d/_view/v`)).rows[0].value, [id]);
  }
});

describe('a runaway function fails its own index alone, until its document is gone', () => {
  const hoard = 'for (var all = []; ; ) all.push(new Array(1e5).fill(0.5));';
  for (const [name, view, timeout, reason] of [
    ['a map that loops', { map: LOOP }, 500, /timed out.*os_process_timeout/],
    [
      'a map that eats memory',
      { map: `(doc) => { if (doc.n === 3) ${hoard} emit(doc.k); }` },
      60_000,
      /memory/,
    ],
    [
      'a reduce that loops',
      { reduce: '(keys, values) => { while (keys && values.includes(3)); return 1; }' },
      500,
      /timed out/,
    ],
  ]) {
    test(name, () =>
      server.withSetting(SCRIPT_TIMEOUT, timeout, async () => {
        const { views } = designDoc('d');
        views.bad = designDoc('d', view).views.v;
        const db = await server.createDatabase({}, [...TREES, { _id: '_design/d', views }]);
        const reply = await server.request('GET', `${db}/_design/d/_view/bad`);
        assertError(reply, 500, 'os_process_error');
        assert.match(reply.body.reason, /_design\/d\/_view\/bad/);
        assert.match(reply.body.reason, reason);
        assert.equal((await server.get(`${db}/_design/d/_view/v`)).total_rows, 5);

        await server.delete(`${db}/oak:3`, { rev: (await server.get(`${db}/oak:3`))._rev });
        const mended = await server.get(`${db}/_design/d/_view/bad`, { reduce: false });
        assert.equal(mended.total_rows, 4);
      }),
    );
  }
});

/** The JavaScript processes that a server has started. */
function childrenOf({ run }) {
  return readdirSync('/proc').filter((id) => statusOf(id).includes(`\nPPid:\t${run.child.pid}\n`));
}

function statusOf(id) {
  try {
    return readFileSync(`/proc/${id}/status`, 'utf8');
  } catch {
    return '';
  }
}

const isAlive = (id) => /^State:\s+[^ZX\s]/m.test(statusOf(id));

describe('while a function loops on every shard', () => {
  async function stuckServer(t) {
    const stuck = await serverForTest(t, { settings: { [SCRIPT_TIMEOUT]: 600_000 } });
    const docs = times(100, () => ({ n: 3 }));
    const db = await stuck.createDatabase({ q: 16 }, [...docs, designDoc('d', { map: LOOP })]);
    await stuck.withSetting('chttpd/request_timeout_ms', 1000, async () => {
      assertError(await stuck.request('GET', `${db}/_design/d/_view/v`), 500, 'timeout');
    });
    return { stuck, db };
  }

  test('other views build, and the server still stops cleanly', async (t) => {
    const { stuck, db } = await stuckServer(t);
    await stuck.save(db, [designDoc('sound', { reduce: '(keys, values) => sum(values)' })]);
    assert.equal((await stuck.get(`${db}/_design/sound/_view/v`)).rows[0].value, 300);
    assert.equal((await stuck.stop()).code, 0);
  });

  test('kill -9 leaves no JavaScript process behind', async (t) => {
    const { stuck } = await stuckServer(t);
    const children = childrenOf(stuck);
    assert.notEqual(children.length, 0);
    await stuck.kill();
    for (let attempt = 0; attempt < 200 && children.some(isAlive); attempt++) await sleep(50);
    assert.deepEqual(children.filter(isAlive), []);
  });
});
