import assert from 'node:assert/strict';
import { until } from './replication.js';

export const PARTITIONED = { partitioned: true };
export const OPEN_TO_MEMBERS = { members: { roles: ['_admin'] }, partition_members: { own: true } };
export const INCREMENT = { update: { $inc: { n: 1 } } };

/** A document without its id and revision. */
export async function bodyOf(client, path) {
  const { _id, _rev, ...body } = await client.get(path);
  assert.ok(_id && _rev);
  return body;
}

/** Resolves to the reply of a transaction in the partition at `scope`. */
export const transact = (client, scope, operations, headers) =>
  client.request('POST', `${scope}/_transaction`, { body: { operations }, headers });

/** Asserts that a transaction was aborted, with these errors for its operations. */
export function assertAborted(reply, errors) {
  assert.deepEqual([reply.status, reply.body.error], [409, 'aborted'], reply.text);
  assert.deepEqual(
    reply.body.results.map((result) => result.error),
    errors,
  );
}

export const uniqueIndex = (fields, more = {}) => ({ index: { fields, ...more }, unique: true });

export const validator = (source) => ({
  _id: '_design/rules',
  validate_doc_update: `function (doc, old, user) { ${source} }`,
});

/** Resolves to the status of a bulk update's job once it has ended. */
export const endOfJob = (client, scope, job) =>
  until(async () => {
    const status = await client.get(`${scope}/_bulk_update/${job}`);
    assert.notEqual(status.state, 'running');
    return status;
  });

/** Runs a bulk update to its end, and resolves to its counts. */
export async function bulkUpdate(client, scope, body) {
  const answer = await client.post(`${scope}/_bulk_update`, body);
  const { matched, changed, failed } = answer.job
    ? await endOfJob(client, scope, answer.job)
    : answer;
  return { matched, changed, failed };
}

/** It makes a bulk update last: 3 ms for each id that ends in 0. */
export const SLOW_RULES = validator(
  'for (var end = Date.now() + (doc._id.slice(-1) === "0" ? 3 : 0); Date.now() < end; );',
);
