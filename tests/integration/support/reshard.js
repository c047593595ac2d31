import assert from 'node:assert/strict';
import { until } from './replication.js';

/** Adds a job for the database at the path `db`, and resolves to the job's path. */
export async function startJob(client, db, job) {
  const [{ ok, id }] = await client.post('/_reshard/jobs', { db: db.slice(1), ...job });
  assert.equal(ok, true);
  return `/_reshard/jobs/${id}`;
}

/** Resolves to the job once it has ended. */
export function endOf(client, path) {
  return until(async () => {
    const job = await client.get(path);
    assert.ok(['completed', 'failed'].includes(job.job_state), JSON.stringify(job));
    return job;
  });
}

export async function completionOf(client, path) {
  const job = await endOf(client, path);
  assert.equal(job.job_state, 'completed', JSON.stringify(job));
  return job;
}

export async function resize(client, db, q) {
  await completionOf(client, await startJob(client, db, { type: 'resize', q }));
  // Another node than the one that showed the job may learn of the new shards a moment later.
  await until(async () => assert.equal((await client.get(db)).cluster.q, q));
}

/** Resolves once the job has got at least as far as a step. */
export function reaching(client, path, step) {
  return until(async () => {
    const { history } = await client.get(path);
    const run = history.slice(history.findLastIndex((event) => event.type === 'running'));
    assert.ok(run.some((event) => event.type === step));
  });
}

export async function rangesOf(client, db) {
  return Object.keys((await client.get(`${db}/_shards`)).shards);
}
