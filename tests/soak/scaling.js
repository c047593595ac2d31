// Below the limits, ten times the input must cost about ten times the server's CPU time, and ten times of what a request
// does not ask for must cost it little.
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { processTree } from '../../scripts/lib/cpu.js';
import { designDoc, padded, times } from '../integration/support/data.js';
import { multipartRequest } from '../integration/support/multipart.js';
import { Server } from '../integration/support/server.js';

/** Sorting, and caches that the larger input outgrows, explain this much. A quadratic cost gives 100. */
const MOST_RATIO = 25;
/** For the second kind. Summary trees that deepen and fill explain this much, and a cost in proportion gives 10. */
const MOST_FLAT_RATIO = 5;
const ROUNDS = 3;

const server = new Server();
const hash = (n) => n.toString(16).padStart(32, '0');
const wide = (size) => Object.fromEntries(times(size, (n) => [`field${n}`, n]));
const conflicts = (size) => times(size, (n) => ({ _id: 'a', _rev: `1-${hash(n)}` }));
const withFile = (docs, file) => docs.map((doc) => ({ ...doc, _attachments: { file } }));
const history = (size) => ({ _id: 'a', _revisions: { start: size, ids: times(size, hash) } });
const replicate = (db, docs) => server.post(`${db}/_bulk_docs`, { docs, new_edits: false });

async function numbered(db, size) {
  await server.save(db, [...times(size, (n) => ({ _id: `${n}`, k: n })), designDoc('d')]);
  await server.get(`${db}/_design/d/_view/v`, { limit: 0 });
}

/** Each has the smaller size, what is measured, and perhaps what comes before. Both take a new database and the size. */
const CASES = {
  'write a wide object': [20_000, (db, size) => server.put(`${db}/a`, wide(size))],
  'select by a wide selector': [
    5000,
    (db, size) =>
      server.post(`${db}/_find`, { selector: wide(size), fields: Object.keys(wide(size)) }),
    (db, size) => server.put(`${db}/a`, wide(size)),
  ],
  'write a batch': [
    3000,
    (db, size) =>
      server.save(
        db,
        times(size, () => ({})),
      ),
  ],
  '_all_docs by keys': [
    2000,
    (db, size) => server.post(`${db}/_all_docs`, { keys: times(size, String) }),
    numbered,
  ],
  'view by keys': [
    2000,
    (db, size) => server.post(`${db}/_design/d/_view/v`, { keys: times(size, Number) }),
    numbered,
  ],
  '_find by $in': [
    2000,
    (db, size) =>
      server.post(`${db}/_find`, { selector: { k: { $in: times(size, Number) } }, limit: size }),
    numbered,
  ],
  '_changes by doc_ids': [
    2000,
    (db, size) => server.post(`${db}/_changes?filter=_doc_ids`, { doc_ids: times(size, String) }),
    numbered,
  ],
  'write conflicts': [2000, (db, size) => replicate(db, conflicts(size))],
  ...Object.fromEntries(
    Object.entries({
      'read conflicts by open_revs': (db) =>
        server.get(`${db}/a`, { open_revs: 'all', revs: true }),
      'read conflicts by _bulk_get': (db, size) =>
        server.post(`${db}/_bulk_get?revs=true&latest=true`, {
          docs: conflicts(size).map((doc) => ({ id: doc._id, rev: doc._rev })),
        }),
      '_revs_diff against conflicts': (db, size) =>
        server.post(`${db}/_revs_diff`, { a: conflicts(2 * size).map((doc) => doc._rev) }),
      'refuse edits to conflicts': (db, size) =>
        server.post(`${db}/_bulk_docs`, { docs: times(size, () => ({ _id: 'a' })) }),
      'delete conflicts': (db, size) =>
        server.save(
          db,
          conflicts(size).map((doc) => ({ ...doc, _deleted: true })),
        ),
    }).map(([name, run]) => [name, [500, run, (db, size) => replicate(db, conflicts(size))]]),
  ),
  'purge conflicts': [
    100,
    (db, size) => server.post(`${db}/_purge`, { a: conflicts(size).map((doc) => doc._rev) }),
    (db, size) => replicate(db, conflicts(5 * size)),
  ],
  'validate edits of conflicts': [
    500,
    (db, size) => server.save(db, conflicts(size)),
    async (db, size) => {
      await replicate(db, conflicts(size));
      await server.put(`${db}/_design/v`, { validate_doc_update: 'function () {}' });
    },
  ],
  'keep the attachments of conflicts': [
    300,
    (db, size) => server.save(db, withFile(conflicts(size), { stub: true })),
    (db, size) => replicate(db, withFile(conflicts(size), { data: 'AAAA' })),
  ],
  'write a long history': [10_000, (db, size) => replicate(db, [history(size)])],
  'read a long history': [
    5000,
    (db) => server.get(`${db}/a`, { revs: true, revs_info: true }),
    async (db, size) => {
      await server.put(`${db}/_revs_limit`, size);
      await replicate(db, [history(size)]);
    },
  ],
  'write many attachments': [
    2000,
    async (db, size) => {
      const doc = { _attachments: { ...times(size, () => ({ follows: true })) } };
      const reply = await server.request(
        'PUT',
        `${db}/a`,
        multipartRequest(doc, times(size, String)),
      );
      if (reply.status !== 201) throw new Error(reply.text);
    },
  ],
};

/** A request that is too cheap to measure alone. */
const repeated = (ask) => async (db, size) => {
  for (let n = 0; n < 200; n++) await ask(db, size, n);
};

async function load(db, docs) {
  for (let at = 0; at < docs.length; at += 5000) await server.save(db, docs.slice(at, at + 5000));
}

const byIndex = async (db, ...fields) => {
  for (const field of fields) {
    await server.post(`${db}/_index`, { index: { fields: [field] } });
    await server.post(`${db}/_find`, {
      selector: { [field]: { $gte: 0 } },
      sort: [field],
      limit: 1,
    });
  }
};
const ranked = (size) => times(size, (n) => ({ _id: padded(n), rank: n, third: n % 3 }));
const LARGE = times(20, String);

/** Clients that scan one partition without pause. Returns the function that stops them. */
async function scanning(db, clients) {
  await load(db, [...times(20_000, (n) => ({ _id: `busy:${n}`, n })), { _id: 'calm:1', n: 1 }]);
  let goesOn = true;
  const scans = times(clients, async () => {
    while (goesOn) await server.post(`${db}/_partition/busy/_find`, { selector: { n: -1 } });
  });
  return () => ((goesOn = false), Promise.all(scans));
}

/**
 * The same, with the size being of what the request does not ask for. What comes before may return a function that
 * ends it, and a fourth member has the options of the database.
 */
const FLAT_CASES = {
  'a page behind tombstones': [
    5000,
    repeated((db) => server.get(`${db}/_all_docs`, { limit: 20 })),
    (db, size) =>
      load(db, [
        ...times(size, (n) => ({ _id: `a${n}`, _deleted: true })),
        ...times(20, (n) => ({ _id: `b${n}` })),
      ]),
  ],
  'a narrow range beside a common value': [
    5000,
    repeated((db) =>
      server.post(`${db}/_find`, { selector: { third: 1, rank: { $gte: 100, $lt: 130 } } }),
    ),
    (db, size) => load(db, ranked(size)).then(() => byIndex(db, 'third', 'rank')),
  ],
  ...Object.fromEntries(
    Object.entries({
      'skip in _all_docs': (db, size) => server.get(`${db}/_all_docs`, { skip: size - 20 }),
      'skip in _find': (db, size) =>
        server.post(`${db}/_find`, { selector: { rank: { $gte: 0 } }, skip: size - 20 }),
    }).map(([name, ask]) => [
      name,
      [5000, repeated(ask), (db, size) => load(db, ranked(size)).then(() => byIndex(db, 'rank'))],
    ]),
  ),
  ...Object.fromEntries(
    Object.entries({
      _all_docs: (db) => server.get(`${db}/_all_docs`),
      _changes: (db) => server.get(`${db}/_changes`),
      _revs_diff: (db) =>
        server.post(`${db}/_revs_diff`, Object.fromEntries(LARGE.map((id) => [id, ['9-new']]))),
      HEAD: (db) => server.request('HEAD', `${db}/0`),
    }).map(([name, ask]) => [
      `${name} of large documents`,
      [
        300_000,
        repeated(ask),
        async (db, size) => {
          for (const id of LARGE)
            await server.put(`${db}/${id}`, { text: randomBytes(size / 2).toString('hex') });
        },
      ],
    ]),
  ),
  'update a document with a long history': [
    100,
    repeated((db) => server.patch(`${db}/a`, { update: { $inc: { n: 1 } } })),
    (db, size) => replicate(db, [history(size)]),
  ],
  'a lone write that views follow': [
    5,
    async (db) => {
      for (let n = 0; n < 8; n++) {
        await server.post(db, wide(2500));
        await sleep(400);
      }
    },
    (db, size) => {
      const view = (n) => [`v${n}`, { map: `function (doc) { emit(doc.field${n}, null); }` }];
      return server.put(`${db}/_design/d`, { views: Object.fromEntries(times(size, view)) });
    },
  ],
  // Its cost is the CPU time that passes while it waits.
  'a _find beside scans of another partition': [
    6,
    repeated((db) => server.post(`${db}/_partition/calm/_find`, { selector: { n: 1 } })),
    scanning,
    { partitioned: true },
  ],
  '_active_tasks beside idle databases': [
    100,
    repeated(() => server.get('/_active_tasks')),
    async (db, size) => {
      for (let n = 0; n < size; n++) {
        if ((await server.request('PUT', `/idle${n}`)).status === 201)
          await byIndex(`/idle${n}`, 'rank');
      }
    },
  ],
};

/** By thread, the server's and its children's, from the scheduler: `cpuSeconds` counts in steps of 10 ms. */
function cpuMilliseconds() {
  return new Map(
    processTree(server.run.child.pid).flatMap(({ pid }) =>
      readdirSync(`/proc/${pid}/task`).map((task) => [
        task,
        parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8')) / 1e6,
      ]),
    ),
  );
}

/** An idle child may end meanwhile, and takes its time with it. */
const spentSince = (before) =>
  [...cpuMilliseconds()].reduce((sum, [task, now]) => sum + now - (before.get(task) ?? 0), 0);

/** The least of a few rounds, since background work can only add. */
async function cost(size, run, prepare) {
  const costs = [];
  while (costs.length < ROUNDS) {
    const db = await server.createDatabase();
    await prepare?.(db, size);
    const before = cpuMilliseconds();
    await run(db, size);
    costs.push(spentSince(before));
    await server.delete(db);
  }
  return Math.min(...costs);
}

/** The same in one database, with pauses in which the background work that loading it has caused can end. */
async function settledCost(size, run, prepare, options) {
  const db = await server.createDatabase(options);
  const end = await prepare(db, size);
  const costs = [];
  while (costs.length < 2 * ROUNDS) {
    await sleep(1000);
    const before = cpuMilliseconds();
    await run(db, size);
    costs.push(spentSince(before));
  }
  if (typeof end === 'function') await end();
  await server.delete(db);
  return Math.min(...costs);
}

async function compare(cases, mostRatio, costOf) {
  for (const [name, [size, ...steps]] of Object.entries(cases)) {
    const small = await costOf(size, ...steps);
    const large = await costOf(10 * size, ...steps);
    const holds = large / small <= mostRatio;
    console.log(
      `${holds ? 'ok    ' : 'FAILED'} ${name}: ${size} in ${small.toFixed(1)} ms, ` +
        `${10 * size} in ${large.toFixed(1)} ms, ${(large / small).toFixed(1)} times`,
    );
    if (!holds) process.exitCode = 1;
  }
}

await server.start();
await compare(CASES, MOST_RATIO, cost);
await compare(FLAT_CASES, MOST_FLAT_RATIO, settledCost);
await server.stop();
