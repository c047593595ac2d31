// Resharding under load, and looking at very many partitions.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadDatabase, timed } from '../bench.js';
import { prepareQueries, prepareWrites } from '../measure.js';
import { partitionAllDocs, readDocument } from '../queries.js';
import { figure } from '../report.js';
import { runWrk } from '../wrk.js';

const LONGEST_SECONDS = 3600;
const BATCH = 5000;

/**
 * @param {import('../database.js').Database} database
 * @param {number} q
 */
async function resize({ target, path }, q) {
  const body = { type: 'resize', db: path.slice(1), q };
  const [{ id }] = await target.send({ method: 'POST', path: '/_reshard/jobs', body });
  for (; ; await sleep(100)) {
    const job = await target.send({ method: 'GET', path: `/_reshard/jobs/${id}` });
    assert.notEqual(job.job_state, 'failed', JSON.stringify(job));
    if (job.job_state === 'completed') return;
  }
}

/** @type {import('../bench.js').Study['measure']} */
const measureResize = (bench) =>
  bench.withServer(async (target) => {
    const database = await loadDatabase(target, bench.size * 10);
    await database.build('mango');
    const options = (/** @type {string} */ name) => ({ ...bench.options(name), connections: 1 });
    const loads = [
      prepareWrites(database, 1, options('writes')).load,
      (await prepareQueries(database, readDocument, options('reads'))).load,
    ];
    const before = await database.documentCount();
    await target.settle();

    const end = new AbortController();
    const running = Promise.all(
      loads.map((load) => runWrk(target, { ...load, seconds: LONGEST_SECONDS, until: end.signal })),
    );
    const took = await timed(() => resize(database, 97));
    await sleep(1000).finally(() => end.abort());
    const [writes, reads] = await running;

    const { cluster, doc_count } = await database.send('GET', '');
    assert.equal(cluster.q, 97);
    // One more write may have been under way when wrk stopped.
    const surplus = doc_count - before - writes.requests;
    assert.ok(
      [0, 1].includes(surplus),
      `${writes.requests} writes were acknowledged, and the count is off by ${surplus}`,
    );
    const { path } = partitionAllDocs.request(0);
    assert.equal((await database.send('GET', path)).rows.length, partitionAllDocs.expect[1]);
    return [
      [
        `Resizing ${figure(database.size)} documents and a Mango index from 8 shards to 97, s`,
        took / 1000,
      ],
      ['Writes and reads meanwhile, none of which failed', writes.requests + reads.requests],
      ['The slowest of those writes, ms', writes.max / 1000, 'under 1,000'],
      ['The slowest of those reads, ms', reads.max / 1000],
    ];
  });

/** @type {import('../bench.js').Study['measure']} */
const measureListing = (bench) =>
  bench.withServer(async (target) => {
    const count = bench.size * 10;
    await target.send({ method: 'PUT', path: '/many?partitioned=true' });
    for (let first = 0; first < count; first += BATCH) {
      const docs = Array.from({ length: BATCH }, (_, n) => ({
        _id: `user${first + n}:profile`,
        n,
      }));
      await target.send({ method: 'POST', path: '/many/_bulk_docs', body: { docs } });
    }
    await target.settle();
    const time = (/** @type {string} */ route) =>
      timed(async () => {
        const answer = await target.send({ method: 'GET', path: `/many/${route}` });
        assert.equal(answer.total_rows ?? answer.partitions, count);
      });
    return [
      [
        `The first \`_partition_health\` of ${figure(count)} partitions, ms`,
        await time('_partition_health'),
      ],
      ['The next, ms', await time('_partition_health')],
      ['The 100 largest of `_partitions`, ms', await time('_partitions?sort=size&limit=100')],
      ['100 of them from a key, ms', await time('_partitions?start_key=user5&limit=100')],
    ];
  });

/** @type {import('../bench.js').Study[]} */
export const PARTITIONS = [
  { name: 'reshard', measure: measureResize },
  { name: 'partitions', measure: measureListing },
];
