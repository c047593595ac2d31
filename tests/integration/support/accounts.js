import assert from 'node:assert/strict';
import { designDoc, sum, times } from './data.js';

export const ACCOUNTS = 12;
export const TOTAL = ACCOUNTS * 100;

const map = 'function (doc) { if (doc.balance !== undefined) emit(doc.balance, doc.balance); }';

/** A database whose partition `bank` holds accounts, with every kind of index on their balances. */
export async function createBank(client, query = {}) {
  const db = await client.createDatabase({ partitioned: true, ...query }, [
    ...times(ACCOUNTS, (n) => ({ _id: `bank:${n}`, balance: TOTAL / ACCOUNTS })),
    designDoc('local', { map, reduce: '_sum' }),
    designDoc('global', { map, reduce: '_sum', partitioned: false }),
    {
      _id: '_design/text',
      indexes: { i: { index: 'function (doc) { index("b", doc.balance, {store: true}); }' } },
    },
  ]);
  await client.post(`${db}/_index`, { index: { fields: ['balance'] } });
  return db;
}

/** Moves money among three accounts in one batch. Resolves to false if another transfer came first. */
export async function transfer(client, db, random) {
  const ids = random.shuffle(times(ACCOUNTS, (n) => `bank:${n}`)).slice(0, 3);
  const docs = await Promise.all(ids.map((id) => client.get(`${db}/${id}`)));
  const amount = random.int(1, 50);
  [-2 * amount, amount, amount].forEach((change, i) => (docs[i].balance += change));
  const body = { docs, all_or_nothing: true };
  const reply = await client.request('POST', `${db}/_bulk_docs`, { body });
  assert.ok([201, 409].includes(reply.status), reply.text);
  return reply.status === 201;
}

/** Each way to read all balances. A function resolves to their total. */
export function waysToAddUp(client, db) {
  const bank = `${db}/_partition/bank`;
  const ofDocs = (docs) => sum(docs.map((doc) => doc?.balance ?? 0));
  const rows = async (path, query) => (await client.get(path, query)).rows;
  const values = async (path, query) => sum((await rows(path, query)).map((row) => row.value));
  const docs = async (path, query) =>
    ofDocs((await rows(path, { include_docs: true, ...query })).map((row) => row.doc));
  const changes = async (path) => {
    const { results } = await client.get(path, { include_docs: true });
    return ofDocs(results.map((row) => row.doc));
  };
  const selector = { balance: { $gt: null } };
  const ids = times(ACCOUNTS, (n) => `bank:${n}`);
  return {
    _all_docs: () => docs(`${bank}/_all_docs`),
    '_all_docs by keys': () => docs(`${db}/_all_docs`, { keys: ids }),
    _bulk_get: async () => {
      const { results } = await client.post(`${db}/_bulk_get`, { docs: ids.map((id) => ({ id })) });
      return ofDocs(results.map((result) => result.docs[0].ok));
    },
    _find: async () => ofDocs((await client.post(`${bank}/_find`, { selector })).docs),
    'view rows': () => values(`${bank}/_design/local/_view/v`, { reduce: false }),
    'view documents': () => docs(`${bank}/_design/local/_view/v`, { reduce: false }),
    reduce: () => values(`${bank}/_design/local/_view/v`),
    'global reduce': () => values(`${db}/_design/global/_view/v`),
    search: async () => {
      const hits = await rows(`${bank}/_design/text/_search/i`, { q: '*:*' });
      return sum(hits.map((hit) => hit.fields.b));
    },
    'partition feed': () => changes(`${bank}/_changes`),
    'database feed': () => changes(`${db}/_changes`),
  };
}

/** Adds the balances up in every way, over and over while `goesOn()`. */
export async function audit(client, db, goesOn) {
  const ways = Object.entries(waysToAddUp(client, db));
  await Promise.all(
    ways.map(async ([name, addUp]) => {
      do assert.equal(await addUp(), TOTAL, name);
      while (await goesOn());
    }),
  );
}
