import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { audit, createBank, transfer } from '../support/accounts.js';
import { Feed } from '../support/feed.js';
import { designDoc, Random, SEED, serverForTest, sum, times } from '../support/index.js';
import { patience } from '../support/patience.js';
import { attachment, leavesOf } from '../support/replication.js';
import { completionOf, reaching, resize, startJob } from '../support/reshard.js';

/** Creates, edits, deletes and purges its own documents, and remembers what was acknowledged. */
class Writer {
  /** By id: the revision and, unless it is deleted, the number that it holds. */
  known = new Map();
  /** The id whose write has not been answered. */
  doubtful;

  constructor(client, db, number) {
    Object.assign(this, { client, db, number, random: new Random(SEED + number) });
  }

  async write() {
    const { client, db, random } = this;
    const id = `p${random.int(0, 60)}:w${this.number}-${random.int(0, 3)}`;
    const old = this.known.get(id);
    const isLive = old?.n !== undefined;
    this.doubtful = id;
    if (isLive && random.chance(0.05)) {
      await client.post(`${db}/_purge`, { [id]: [old.rev] });
      this.known.delete(id);
    } else if (isLive && random.chance(0.1)) {
      this.known.set(id, { rev: (await client.delete(`${db}/${id}`, { rev: old.rev })).rev });
    } else {
      const n = random.int(1, 1000);
      const doc = {
        _rev: isLive ? old.rev : undefined,
        n,
        _attachments: { n: attachment(`${n}`) },
      };
      this.known.set(id, { rev: (await client.put(`${db}/${id}`, doc)).rev, n });
    }
    this.doubtful = undefined;
  }

  /** Learns what became of the write that a crash cut off. */
  async recover() {
    const id = this.doubtful;
    if (id === undefined) return;
    const query = { keys: [id], include_docs: true };
    const [{ value, doc }] = (await this.client.get(`${this.db}/_all_docs`, query)).rows;
    if (value) this.known.set(id, { rev: value.rev, n: doc?.n });
    else this.known.delete(id);
  }
}

/** Enough for each step of a job to last a moment. */
const BALLAST = process.env.SECTIONAL_SANITIZED ? 2000 : 20_000;

async function createDatabase(server) {
  const db = await createBank(server, { q: 3 });
  const map = 'function (doc) { if (doc.n) emit(doc._id, doc.n); }';
  await server.save(db, [designDoc('n', { map, reduce: '_sum', partitioned: false })]);
  await server.save(
    db,
    times(BALLAST, (n) => ({ _id: `q${n % 999}:${n}`, text: `${n} `.repeat(50) })),
  );
  return db;
}

/** Asserts that documents, attachments, counters and indexes are what the writers were told. */
async function assertHolds(server, db, writers) {
  const known = writers.flatMap((writer) => [...writer.known]);
  const live = known.filter(([, { n }]) => n !== undefined).sort(([a], [b]) => (a < b ? -1 : 1));
  const query = { start_key: 'p', end_key: 'q', include_docs: true, attachments: true };
  const { rows, total_rows, offset } = await server.get(`${db}/_all_docs`, query);
  assert.deepEqual(
    rows.map(({ id, doc }) => [id, doc._rev, doc.n, atob(doc._attachments.n.data)]),
    live.map(([id, { rev, n }]) => [id, rev, n, `${n}`]),
  );
  assert.equal(total_rows, offset + live.length + BALLAST);
  assert.equal((await server.get(db)).doc_del_count, known.length - live.length);
  const [{ value }] = (await server.get(`${db}/_design/n/_view/v`)).rows;
  assert.equal(value, sum(live.map(([, { n }]) => n)));
  await audit(server, db, () => false);
}

/** Asserts that a follower got each change at most once, and every document's last. */
function assertFollowed(rows, writers) {
  assert.equal(new Set(rows.map((row) => row.seq)).size, rows.length);
  const last = new Map(rows.map((row) => [row.id, row.changes[0].rev]));
  for (const [id, { rev }] of writers.flatMap((writer) => [...writer.known])) {
    assert.equal(last.get(id), rev, id);
  }
}

test('writers, readers and a follower go on without a failure through resizes and a split', async (t) => {
  const limit = patience(60_000);
  const settings = { 'partitions/query_timeout_ms': limit, 'chttpd/request_timeout_ms': limit };
  const server = await serverForTest(t, { settings });
  const db = await createDatabase(server);
  const feed = await Feed.open(t, server, `${db}/_changes`, { feed: 'continuous', since: 'now' });
  const writers = times(4, (number) => new Writer(server, db, number));
  let busy = true;
  const goesOn = async () => {
    // Clients that never rest leave an instrumented server no time to build the new shards' indexes.
    if (process.env.SECTIONAL_SANITIZED) await sleep(500);
    return busy;
  };
  const repeat = async (action) => {
    while (await goesOn()) await action();
  };
  const random = new Random();
  const jobs = async () => {
    await resize(server, db, 23);
    await resize(server, db, 2);
    const split = await startJob(server, db, { type: 'split', range: '00000000-7fffffff' });
    await server.save(db, [designDoc('late', { partitioned: false })]);
    await completionOf(server, split);
  };
  const tasks = [
    jobs(),
    ...writers.map((writer) => repeat(() => writer.write())),
    repeat(() => transfer(server, db, random)),
    audit(server, db, goesOn),
  ];
  await Promise.all(tasks.map((task) => task.finally(() => (busy = false))));

  await assertHolds(server, db, writers);
  assert.equal(
    (await server.get(`${db}/_design/late/_view/v`, { limit: 0 })).total_rows,
    (await server.get(db)).doc_count - 6,
  );
  await server.put(`${db}/end:end`, {});
  const rows = [];
  do rows.push(await feed.row());
  while (rows.at(-1).id !== 'end:end');
  assertFollowed(rows, writers);
});

test('killed at each step under writers, a job ends after the restart and loses nothing', async (t) => {
  const server = await serverForTest(t);
  const db = await createDatabase(server);
  const writers = times(4, (number) => new Writer(server, db, number));
  let since = (await server.get(db)).update_seq;
  const rows = [];
  const follow = async () => {
    const { results, last_seq } = await server.get(`${db}/_changes`, { since });
    rows.push(...results);
    since = last_seq;
  };
  const steps = { initial_copy: 11, build_indices: 4, topoff: 7, completed: 1 };
  for (const [step, q] of Object.entries(steps)) {
    let killed = false;
    const untilKilled = async (action) => {
      try {
        for (;;) await action();
      } catch (error) {
        if (!killed) throw error;
      }
    };
    const load = [
      ...writers.map((writer) => untilKilled(() => writer.write())),
      untilKilled(follow),
    ];
    const path = await startJob(server, db, { type: 'resize', q });
    await Promise.race([reaching(server, path, step), ...load]);
    killed = true;
    await server.kill();
    await Promise.all(load);

    await server.start();
    for (const writer of writers) await writer.recover();
    await completionOf(server, path);
    assert.equal((await server.get(db)).cluster.q, q);
    await assertHolds(server, db, writers);
  }
  await follow();
  assertFollowed(rows, writers);
});

test('a replication goes on from its checkpoint after both ends are resized', async (t) => {
  const server = await serverForTest(t);
  const docs = (name) => times(50, (n) => ({ _id: `p${n}:${name}` }));
  const source = await server.createDatabase({ partitioned: true, q: 2 }, docs('early'));
  const target = await server.createDatabase({ partitioned: true, q: 2 });
  const ends = { source: server.adminUrl + source, target: server.adminUrl + target };
  await server.post('/_replicate', ends);
  await resize(server, source, 7);
  await resize(server, target, 3);
  await server.save(source, docs('late'));
  const { history } = await server.post('/_replicate', ends);
  assert.deepEqual([history[0].missing_checked, history[0].docs_written], [50, 50]);
  assert.deepEqual(await leavesOf(server, target), await leavesOf(server, source));
});

test('a resize ends although bulk writers never let up', async (t) => {
  const server = await serverForTest(t);
  const db = await server.createDatabase({ partitioned: true, q: 2 });
  const batch = JSON.stringify({
    docs: times(1000, (n) => ({ _id: `p${n}:#`, text: 'x'.repeat(500) })),
  });
  let sent = 0;
  let busy = true;
  const write = () => server.post(`${db}/_bulk_docs`, Buffer.from(batch.replaceAll('#', sent++)));
  await Promise.all(times(20, write));
  const writers = times(6, async () => {
    while (busy) await write();
  });
  await Promise.all([resize(server, db, 5).finally(() => (busy = false)), ...writers]);
  assert.equal((await server.get(db)).doc_count, sent * 1000);
});
