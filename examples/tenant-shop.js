// Two shops keep their stock in one database. Each syncs its own partition to a till with PouchDB, sells through
// transactions, and is held to a quota.
//
//   npm ci && SECTIONAL_BIN=build/sectional node examples/tenant-shop.js
// @ts-expect-error PouchDB has no types of its own.
import PouchDB from 'pouchdb';
// @ts-expect-error Nor has its adapter.
import memory from 'pouchdb-adapter-memory';
import { clientOf, startServer } from './throwaway-server.js';

PouchDB.plugin(memory);
const server = await startServer();
const admin = clientOf(server.url);

// The role `shop-bakery` opens the partition `bakery`, and nothing else.
await admin('PUT', '/shops?partitioned=true');
await admin('PUT', '/shops/_security', { partition_members: { role_prefix: 'shop-' } });
await admin('PUT', '/shops/_quotas', { default: { requests_per_second: 1000, max_bytes: 20_000 } });

/**
 * Signs a shop up, and gives it a till: a local database that works offline.
 * @param {string} key
 */
async function openShop(key) {
  const login = { username: `${key}-till`, password: `${key}-secret` };
  await admin('PUT', `/_users/org.couchdb.user:${login.username}`, {
    type: 'user',
    name: login.username,
    password: login.password,
    roles: [`shop-${key}`],
  });
  const url = Object.assign(new URL(server.url), login);
  const till = new PouchDB(key, { adapter: 'memory' });
  const sync = () => till.sync(`${url}shops/_partition/${key}`);
  return { key, till, sync, api: clientOf(url.href) };
}

/**
 * Takes from the stock and records the sale, or does neither.
 * @param {Awaited<ReturnType<typeof openShop>>} shop
 * @param {string} item
 * @param {number} quantity
 */
function sell({ key, api }, item, quantity) {
  return api('POST', `/shops/_partition/${key}/_transaction`, {
    operations: [
      {
        op: 'patch',
        id: `${key}:${item}`,
        if: { stock: { $gte: quantity } },
        update: { $inc: { stock: -quantity } },
      },
      { op: 'put', doc: { type: 'sale', item, quantity } },
    ],
  });
}

const bakery = await openShop('bakery');
const florist = await openShop('florist');

// Stock is entered offline, and reaches the server with the next sync.
await bakery.till.put({ _id: 'bakery:rye', stock: 10 });
await florist.till.put({ _id: 'florist:tulip', stock: 40 });
await Promise.all([bakery.sync(), florist.sync()]);

// Five customers want three loaves each, at the same moment.
const sales = await Promise.all(Array.from({ length: 5 }, () => sell(bakery, 'rye', 3)));
console.log(`Orders filled: ${sales.filter((sale) => sale.ok).length} of ${sales.length}`);
await Promise.all([bakery.sync(), florist.sync()]);
console.log(`Loaves left on the till: ${(await bakery.till.get('bakery:rye')).stock}`);

console.log(`Documents on the florist's till: ${(await florist.till.info()).doc_count}`);
console.log(
  `The florist reads the bakery: ${(await florist.api('GET', '/shops/bakery:rye')).error}`,
);

// The florist fills its 20 kB, and the bakery does not notice.
let upload;
for (let n = 0; !upload?.error; n++) {
  upload = await florist.api('PUT', `/shops/florist:photo-${n}`, { data: 'x'.repeat(8000) });
}
console.log(`The florist past its quota: ${upload.error}`);
console.log(`The bakery sells its last loaf: ${(await sell(bakery, 'rye', 1)).ok}`);

await server.stop();
