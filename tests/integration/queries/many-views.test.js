// Views that follow a trickle of writes share their steps, which must not show in their rows.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Random, serverForFile, times } from '../support/index.js';

const server = await serverForFile();
const random = new Random();

const VIEWS = times(6, (n) => n);
const pathOf = (db, name) => `${db}/_design/d/_view/${name}`;

/** View `n` throws on a document whose `k` is `n`, and would change the document for the others if it could. */
const viewOf = (n) => ({
  map: `function (doc) { if (doc.k === ${n}) throw 'no'; emit(doc.k, doc.k + ${n}); doc.k = -1; }`,
  reduce: '_sum',
});

async function databaseWith(views) {
  const db = await server.createDatabase({ q: 1 });
  const numbered = Object.fromEntries(VIEWS.map((n) => [n, viewOf(n)]));
  await server.put(`${db}/_design/d`, { views: { ...numbered, ...views } });
  return db;
}

/** Waits until the views have caught up by themselves, since a query that waits would have each step alone. */
async function assertViewsReach(db, docs) {
  for (const n of VIEWS) {
    const rows = [...docs]
      .filter(([, { k }]) => k !== n)
      .map(([id, { k }]) => ({ id, key: k, value: k + n }))
      .sort((a, b) => a.key - b.key || (a.id < b.id ? -1 : 1));
    const stored = async (query) =>
      (await server.get(pathOf(db, n), { update: false, ...query })).rows;
    const isThere = async () =>
      JSON.stringify(await stored({ reduce: false })) === JSON.stringify(rows);
    for (let attempt = 0; attempt < 1500 && !(await isThere()); attempt++) await sleep(20);
    assert.deepEqual(await stored({ reduce: false }), rows);
    assert.equal(
      (await stored())[0]?.value ?? 0,
      rows.reduce((sum, { value }) => sum + value, 0),
    );
  }
}

test('each has its own rows through edits, deletions, purges and queries of another', async () => {
  const db = await databaseWith({});
  const docs = new Map();
  for (let round = 0; round < 16; round++) {
    for (let step = 0; step < 6; step++) {
      const id = `d${random.int(0, 9)}`;
      const rev = docs.get(id)?.rev;
      if (rev && random.int(0, 2) === 0) {
        if (round % 4 === 3) await server.post(`${db}/_purge`, { [id]: [rev] });
        else await server.delete(`${db}/${id}`, { rev });
        docs.delete(id);
      } else {
        const k = random.int(0, 9);
        docs.set(id, { k, rev: (await server.put(`${db}/${id}`, { _rev: rev, k })).rev });
      }
      if (step % 3 === 1) await server.get(pathOf(db, random.pick(VIEWS)));
    }
    await assertViewsReach(db, docs);
  }
  await server.get(pathOf(db, 0));
  const { indexes } = await server.get(`${db}/_design/d/_info`);
  assert.deepEqual(
    indexes.map(({ failed_docs }) => failed_docs),
    VIEWS.map((n) => [...docs.values()].filter(({ k }) => k === n).length),
  );
});

test('a function that starts to loop fails only its own view', async () => {
  const db = await databaseWith({ loops: { map: 'function (doc) { while (doc.k === 9); }' } });
  const docs = new Map();
  await server.withSetting('couchdb/os_process_timeout', 1000, async () => {
    for (const k of [6, 7, 8, 9, 10]) {
      await server.put(`${db}/d${k}`, { k });
      await assertViewsReach(db, docs.set(`d${k}`, { k }));
    }
    const { status, body } = await server.request('GET', pathOf(db, 'loops'));
    assert.equal(status, 500);
    assert.match(body.reason, /_view\/loops timed out/);
  });
});
