import assert from 'node:assert/strict';
import { test } from 'node:test';
import { backedUp, backingUpTo, moment, newDestination } from '../support/backup.js';
import { dashboardForFile } from '../support/browser.js';
import { idsOf, serverForFile, serverForTest } from '../support/index.js';

const server = await serverForFile({ sticky: true, ...backingUpTo(newDestination()) });
const open = await dashboardForFile(server);

/** A database that has changed since `at`, which is given as a person in Tokyo would type it. */
async function changedDatabase() {
  const db = await server.createDatabase({ partitioned: true }, [{ _id: 'a:1' }, { _id: 'b:1' }]);
  await backedUp(server, db);
  const time = Date.parse(await moment());
  await server.post(`${db}/_bulk_docs`, { docs: [{ _id: 'a:2' }, { _id: 'b:2' }] });
  await backedUp(server, db);
  const at = new Date(time + 9 * 3_600_000).toISOString().replace(/(:00)?\.000Z$|0*Z$/, '');
  return { db, name: db.slice(1), at };
}
const IN_TOKYO = { timezoneId: 'Asia/Tokyo' };
const ids = async (db) => idsOf(await server.get(`${db}/_all_docs`));

test('a database is restored to a moment in local time, after a check that changes nothing', async (t) => {
  const { db, name, at } = await changedDatabase();
  const tab = await open(t, '/backups', IN_TOKYO);
  await tab.press(`Restore ${name}`);
  await tab.fill({ Moment: '2001-01-01T00:00' });
  await tab.press('Check');
  await tab.shows(tab.dialog.getByRole('alert'), /outside the backup/);
  await tab.fill({ Moment: at });
  await tab.press('Check');
  await tab.shows(tab.dialog, /Would restore/);
  assert.equal((await server.request('GET', `${db}-restored`)).status, 404);
  await tab.answer('Restore');
  await tab.shows(tab.find('region', 'Restored'), /Restored 2 documents/);
  await tab.follow(`Open ${name}-restored`);
  await tab.column(1, ['a:1', 'b:1']);
});

test('one partition is put back, and the others stay', async (t) => {
  const { db, name, at } = await changedDatabase();
  const tab = await open(t, '/backups', IN_TOKYO);
  await tab.press(`Restore ${name}`);
  await tab.fill({ Moment: at, Restore: ['One partition, in place'], Partition: 'a' });
  await tab.press('Check');
  await tab.shows(tab.dialog, /Later changes to it are undone/);
  assert.deepEqual(await ids(db), ['a:1', 'a:2', 'b:1', 'b:2']);
  await tab.answer('Restore');
  assert.deepEqual(await ids(db), ['a:1', 'b:1', 'b:2']);
});

test('without a destination, the page says how to turn backups on', async (t) => {
  const tab = await open(t, '/backups', { server: await serverForTest(t, { sticky: true }) });
  await tab.shows(tab.find('region', 'Backups are off'), /backup\/destination/);
});
