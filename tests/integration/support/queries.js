// What the tests of Mango's additions share.
import assert from 'node:assert/strict';

export const byId = (a, b) => (a._id < b._id ? -1 : 1);

/** Creates a JSON index in a design document of its own name. */
export const addIndex = (client, db, name, fields, more = {}) =>
  client.post(`${db}/_index`, { index: { fields }, name, ddoc: name, ...more });

/** All the matches of a query, read in pages of `limit` by bookmarks. */
export async function findInPages(client, scope, query, limit) {
  const docs = [];
  for (let bookmark; ;) {
    const page = await client.post(`${scope}/_find`, { ...query, limit, bookmark });
    docs.push(...page.docs);
    if (page.docs.length < limit) return docs;
    ({ bookmark } = page);
  }
}

/** The keys and the documents that a query has examined, with its answer. */
export async function findWithStats(client, scope, query) {
  const answer = await client.post(`${scope}/_find`, { ...query, execution_stats: true });
  const { total_keys_examined: keys, total_docs_examined: read } = answer.execution_stats;
  return { ...answer, keys, read };
}

/** Expects a 400 whose reason matches. */
export async function assertRefused(client, path, body, reason) {
  const reply = await client.request('POST', path, { body });
  assert.equal(reply.status, 400, `${JSON.stringify(body)}: ${reply.text}`);
  assert.match(reply.body.reason, reason);
}
