// A moment's security object, limits and rules, however soon they changed again.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  backedUp,
  backingUpTo,
  moment,
  newDestination,
  restoreCopy,
  takeAwayFrom,
} from '../support/backup.js';
import { clusterForTest } from '../support/cluster.js';
import { serverForTest, times, TREES } from '../support/index.js';
import { until } from '../support/replication.js';

const ROUTES = ['_security', '_revs_limit', '_purged_infos_limit', '_auto_purge', '_quotas'];
const onlyFor = (...names) => ({ members: { names } });
const CHANGES = [
  ['_security', onlyFor('ann', 'bob')],
  ['_security', onlyFor('ann')],
  ['_revs_limit', 77],
  ['_auto_purge', { deleted_document_ttl: 86_400 }],
  ['_quotas/elm', { access: 'read_only' }],
  ['_purged_infos_limit', 5],
  ['_security', onlyFor('ann', 'bob')],
  ['_quotas/elm', { access: 'open' }],
];

const rulesOf = (client, db) => Promise.all(ROUTES.map((route) => client.get(`${db}/${route}`)));

/** Makes the changes. Resolves to the rules and a moment before the first, and after each. */
async function change(client, db, changes) {
  const note = async () => ({ rules: await rulesOf(client, db), at: await moment() });
  const moments = [await note()];
  for (const [route, body] of changes) {
    await client.put(`${db}/${route}`, body);
    moments.push(await note());
  }
  return moments;
}

async function assertRestored(folder, client, db, moments) {
  for (const { at, rules } of moments)
    assert.deepEqual(await rulesOf(client, await restoreCopy(folder, client, db, at)), rules);
}

test('each change within one round is restored, from the creation of a database on', async (t) => {
  const folder = newDestination();
  const server = await serverForTest(t, backingUpTo(folder));
  await backedUp(server, '/_users');
  const db = await server.createDatabase({ partitioned: true }, TREES);
  const moments = await change(server, db, CHANGES);
  await backedUp(server, db);
  await assertRestored(folder, server, db, moments);
});

test('so is each while the destination is away, over a crash and a deletion', async (t) => {
  const folder = newDestination();
  const server = await serverForTest(t, backingUpTo(folder));
  const db = await server.createDatabase({ partitioned: true }, TREES);
  await backedUp(server, db);
  const bringBack = await takeAwayFrom(server, folder);
  const moments = await change(server, db, CHANGES.slice(0, 4));
  await server.restart('SIGKILL');
  moments.push(...(await change(server, db, CHANGES.slice(4))));
  await server.delete(db);
  bringBack();
  await until(async () => assert.ok(await restoreCopy(folder, server, db, moments.at(-1).at)));
  await assertRestored(folder, server, db, moments);
});

test('etcd keeps earlier security objects within a bound, and only until the backup has them', async (t) => {
  const folder = newDestination();
  const cluster = await clusterForTest(t, 2, backingUpTo(folder));
  const [a, b] = cluster.nodes;
  const keptIn = () =>
    cluster.etcd.control('get', '--prefix', '--keys-only', '/').match(/\/superseded\//g)?.length ??
    0;
  const untilNoneKept = () => until(() => assert.equal(keptIn(), 0));
  const db = await a.createDatabase({ partitioned: true }, TREES);
  await backedUp(a, db);
  await untilNoneKept();
  const bringBack = await takeAwayFrom(a, folder);
  const large = times(40, (n) => ['_security', onlyFor(`${n}`.padEnd(520_000, 'x'))]);
  const moments = await change(b, db, large);
  // The first replaced an empty object, and 32 of the others fit in 16 MiB.
  assert.equal(keptIn(), 33);

  bringBack();
  await backedUp(a, db);
  await assertRestored(
    folder,
    a,
    db,
    [0, 1, 2, 32, 40].map((n) => moments[n]),
  );
  await untilNoneKept();

  await takeAwayFrom(a, folder);
  await change(b, db, CHANGES);
  assert.equal(keptIn(), CHANGES.length);
  for (let limit = 1; limit <= 1000; limit++) await b.put(`${db}/_revs_limit`, limit);
  assert.equal(keptIn(), 1000);
  await a.configure('backup/destination', '');
  await untilNoneKept();
});
