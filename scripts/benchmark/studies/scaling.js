// Requests whose cost must not grow with something that they do not ask for.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { figure } from '../report.js';

/**
 * @typedef {import('../bench.js').Figure} Figure
 * @typedef {import('../target.js').Target} Target
 */

const DOCUMENTS = 20;
const LARGE_BYTES = 5_000_000;
const MANY_VIEWS = 50;
const WARM_UP_WRITES = 40;
const IDLE_DATABASES = 3000;

/**
 * The server's CPU for one call of `ask`, in ms, with the background work that follows.
 * @param {Target} target
 * @param {number} seconds
 * @param {(turn: number) => Promise<unknown>} ask
 */
async function cpuOf(target, seconds, ask) {
  await ask(0);
  await target.settle();
  const [before, end] = [target.cpuSeconds(), Date.now() + 1000 * seconds];
  let count = 0;
  while (Date.now() < end) await ask(++count);
  await target.settle();
  return ((target.cpuSeconds() - before) * 1000) / count;
}

/**
 * @param {Target} target
 * @param {string} method
 * @param {string} path
 */
async function fetchText(target, method, path) {
  const response = await fetch(target.origin + path, { method, headers: target.headers });
  assert.equal(response.status, 200);
  return response.text();
}

/** @type {import('../bench.js').Study['measure']} */
const measureLargeBodies = (bench) =>
  bench.withServer(async (target) => {
    const ids = Array.from({ length: DOCUMENTS }, (_, n) => `doc${n}`);
    for (const [db, bytes] of /** @type {const} */ ([
      ['/small', 100],
      ['/large', LARGE_BYTES],
    ])) {
      await target.send({ method: 'PUT', path: db });
      for (const id of ids) {
        const body = { text: randomBytes(bytes / 2).toString('hex') };
        await target.send({ method: 'PUT', path: `${db}/${id}`, body });
      }
    }
    const offered = Object.fromEntries(ids.map((id) => [id, ['9-new']]));
    /** @type {[string, (db: string) => Promise<unknown>][]} */
    const requests = [
      ['`_all_docs`', (db) => fetchText(target, 'GET', `${db}/_all_docs`)],
      [
        'The same by `keys`',
        (db) => target.send({ method: 'POST', path: `${db}/_all_docs`, body: { keys: ids } }),
      ],
      ['`_changes`', (db) => fetchText(target, 'GET', `${db}/_changes`)],
      [
        '`_revs_diff`',
        (db) => target.send({ method: 'POST', path: `${db}/_revs_diff`, body: offered }),
      ],
      ['`HEAD`', (db) => fetchText(target, 'HEAD', `${db}/${ids[0]}`)],
    ];
    /** @type {Figure[]} */
    const figures = [];
    for (const [title, ask] of requests) {
      const cpuIn = (/** @type {string} */ db) => cpuOf(target, bench.seconds / 2, () => ask(db));
      const ratio = (await cpuIn('/large')) / (await cpuIn('/small'));
      figures.push([`${title}: CPU with documents of 5 MB, against 100 bytes`, ratio, 'about 1']);
    }
    return figures;
  });

/** @type {import('../bench.js').Study['measure']} */
const measureManyViews = (bench) =>
  bench.withServer(async (target) => {
    /** Writes are so far apart that the indexer takes each by itself. @param {number} count */
    const cpuWith = async (count) => {
      const db = `/views${count}`;
      const views = Array.from({ length: count }, (_, n) => [
        `view${n}`,
        { map: `function (doc) { emit([doc.turn, ${n}], doc.text.length); }` },
      ]);
      await target.send({ method: 'PUT', path: db });
      await target.send({
        method: 'PUT',
        path: `${db}/_design/all`,
        body: { views: Object.fromEntries(views) },
      });
      const write = async (/** @type {number} */ turn) => {
        await target.send({
          method: 'PUT',
          path: `${db}/doc${turn}`,
          body: { turn, text: 'x'.repeat(400) },
        });
        await sleep(300);
      };
      // A shard's first write starts its indexes, and a process's first call compiles the functions.
      for (let turn = -WARM_UP_WRITES; turn < 0; turn++) await write(turn);
      return cpuOf(target, bench.seconds, write);
    };
    const [one, many] = [await cpuWith(1), await cpuWith(MANY_VIEWS)];
    return [
      ['CPU of a lone write and its indexing, with one JavaScript view, ms', one],
      [`The same with ${MANY_VIEWS} views`, many],
    ];
  });

/** @type {import('../bench.js').Study['measure']} */
const measureIdleDatabases = (bench) =>
  bench.withServer(async (target) => {
    const paths = ['/_active_tasks', '/_node/_local/_prometheus'];
    const cpuOfEach = async () => {
      const all = [];
      for (const path of paths)
        all.push(await cpuOf(target, bench.seconds / 2, () => fetchText(target, 'GET', path)));
      return all;
    };
    const before = await cpuOfEach();
    for (let n = 0; n < IDLE_DATABASES; n++) {
      await target.send({ method: 'PUT', path: `/db${n}` });
      await target.send({
        method: 'POST',
        path: `/db${n}/_index`,
        body: { index: { fields: ['n'] } },
      });
    }
    const after = await cpuOfEach();
    return paths.flatMap(
      (path, n) =>
        /** @type {Figure[]} */ ([
          [`CPU of \`${path}\` with no database, ms`, before[n]],
          [`The same with ${figure(IDLE_DATABASES)} idle ones that have an index`, after[n]],
        ]),
    );
  });

/** @type {import('../bench.js').Study[]} */
export const SCALING = [
  { name: 'large-bodies', measure: measureLargeBodies },
  { name: 'many-views', measure: measureManyViews },
  { name: 'idle-databases', measure: measureIdleDatabases },
];
