// Writes documents so that each request is one commit on one shard.
//
//   node examples/batch-by-shard.js http://admin:secret@127.0.0.1:5984/shop < documents.json
//
// The input is a JSON array of documents that have ids. It prints one line for each shard.
import { json } from 'node:stream/consumers';

const database = new URL(process.argv[2]);
const login = decodeURIComponent(`${database.username}:${database.password}`);

/**
 * @param {string} origin
 * @param {string} route
 * @param {object} body
 * @returns {Promise<any>}
 */
async function post(origin, route, body) {
  const response = await fetch(`${origin}${database.pathname}/${route}`, {
    method: 'POST',
    headers: {
      authorization: `Basic ${Buffer.from(login).toString('base64')}`,
      'content-type': 'application/json',
    },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const documents = /** @type {{_id: string}[]} */ (await json(process.stdin));
const byId = new Map(documents.map((document) => [document._id, document]));

/** @type {{groups: {range: string, primary: string, ids: string[]}[]}} */
const { groups } = await post(database.origin, '_shards', { ids: [...byId.keys()] });

await Promise.all(
  groups.map(async ({ range, primary, ids }) => {
    /** @type {{ok?: true}[]} */
    const results = await post(primary, '_bulk_docs', { docs: ids.map((id) => byId.get(id)) });
    console.log(range, results.filter((result) => result.ok).length);
  }),
);
