// Forms, lists and saved queries whose subject another tab has changed.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { anonymousRoles } from '../../../http/dashboard/assets/database/anonymous.js';
import { dashboardForFile } from '../support/browser.js';
import { assertError, clientAs, designDoc, serverForFile, times } from '../support/index.js';
import { until } from '../support/replication.js';

const server = await serverForFile();
const open = await dashboardForFile(server);
const anyone = clientAs(server);

const SECURITY = 'Security object';
const remove = async (db, id) =>
  server.delete(`${db}/${id}`, { rev: (await server.get(`${db}/${id}`))._rev });

async function deleteInAnotherTab(tab, db, id) {
  const other = await tab.duplicate();
  await other.visit(`/db${db}/document?id=${id}`);
  await other.press('Delete');
  await other.answer('Delete');
  await other.page.close();
}

test('a stale Settings form does not bring a member back', async (t) => {
  const db = await server.createDatabase();
  await server.put(`${db}/_security`, { members: { names: ['ann', 'bob'] } });
  const first = await open(t, `/db${db}/settings`);
  const stale = await first.duplicate();
  await first.edit(SECURITY, /,\s+"bob"/, '');
  await first.press('Save');
  await first.shows(first.toast, /Saved/);

  await stale.edit(SECURITY, '{', '{"admins": {"names": ["cy"]},');
  await stale.press('Save');
  await stale.shows(stale.find('alert'), /Not saved/);
  assert.deepEqual(await server.get(`${db}/_security`), { members: { names: ['ann'] } });
  await stale.press('Take members from Stored now');
  await stale.press('Save mine over it');
  await stale.shows(stale.toast, /Saved/);
  await stale.edit(SECURITY, 'cy', 'di');
  await stale.press('Save');
  const merged = { admins: { names: ['di'] }, members: { names: ['ann'] } };
  await until(async () => assert.deepEqual(await server.get(`${db}/_security`), merged));
});

test('of racing saves of one security object, one is stored', async () => {
  const path = `${await server.createDatabase()}/_security`;
  const headers = { 'if-match': (await server.request('GET', path)).headers.etag };
  const bodies = times(8, (n) => ({ members: { names: [`user${n}`] } }));
  const replies = await Promise.all(
    bodies.map((body) => server.request('PUT', path, { body, headers })),
  );
  const winner = replies.findIndex(({ status }) => status === 200);
  for (const reply of replies.filter((_, n) => n !== winner)) assertError(reply, 412);
  const stored = await server.request('GET', path);
  assert.deepEqual(
    [stored.body, stored.headers.etag],
    [bodies[winner], replies[winner].headers.etag],
  );
});

test('a save that makes a database public asks first', async (t) => {
  const db = await server.createDatabase();
  const tab = await open(t, `/db${db}/settings`);
  await tab.fill({ [SECURITY]: '{"members": {"names": []}}' });
  await tab.press('Save');
  await tab.shows(tab.dialog, /public\?[^]*read, change and delete/);
  await tab.answer('Cancel');
  assertError(await anyone.request('GET', db), 401);
  await tab.press('Save');
  await tab.answer('Make it public');
  await tab.shows(tab.toast, /Saved/);
  assert.equal((await anyone.request('GET', db)).status, 200);
});

test('the dashboard and the server agree on which security objects are public', async () => {
  const db = await server.createDatabase({ partitioned: true });
  const groups = [undefined, {}, { names: [], roles: [] }, { names: ['ann'] }, { roles: ['r'] }];
  const others = [
    {},
    { readers: {} },
    { readers: { names: ['ann'] } },
    { cloudant: {} },
    { cloudant: { nobody: ['_reader'] } },
    { cloudant: { nobody: ['_reader'] }, couchdb_auth_only: true },
    { partition_members: {} },
    { partition_members: { own: true } },
  ];
  for (const other of others) {
    for (const members of groups) {
      for (const admins of groups) {
        const security = JSON.parse(JSON.stringify({ members, admins, ...other }));
        const saving = await server.request('PUT', `${db}/_security`, { body: security });
        if (saving.status === 400 && security.readers) continue;
        assert.equal(saving.status, 200, saving.text);
        const { status } = await anyone.request('GET', `${db}/_all_docs`);
        const expected = anonymousRoles(security).includes('_reader');
        assert.equal(status === 200, expected, JSON.stringify(security));
      }
    }
  }
});

test('an index is replaced only on request, and a stale tab does not delete its successor', async (t) => {
  const db = await server.createDatabase();
  await server.post(`${db}/_index`, { index: { fields: ['a'] }, name: 'i', ddoc: 'i' });
  const fields = async () => (await server.get(`${db}/_index`)).indexes[1].def.fields;
  const tab = await open(t, `/db${db}/indexes`);
  const stale = await tab.duplicate();
  await stale.press('Delete i');

  await tab.press('New index');
  await tab.fill({ Name: 'i', Fields: 'b' });
  await tab.press('Create');
  await tab.shows(tab.dialog, /Replace the index i\?[^]*already: a/);
  await tab.press('Cancel');
  await tab.shows(tab.find('alert'), /is taken. Choose another/);
  assert.deepEqual(await fields(), [{ a: 'asc' }]);
  await tab.press('Create');
  await tab.find('button', 'Replace').waitFor();
  await server.post(`${db}/_index`, { index: { fields: ['c'] }, name: 'i', ddoc: 'i' });
  await tab.press('Replace');
  await tab.shows(tab.find('alert'), /changed that index meanwhile/);
  await tab.press('Create');
  await tab.press('Replace');
  await tab.dialog.waitFor({ state: 'detached' });

  await stale.press('Delete');
  await stale.shows(stale.find('alert'), /redefined this index/);
  assert.deepEqual(await fields(), [{ b: 'asc' }]);
});

test('a view’s pages go by key, so a deletion elsewhere loses no row', async (t) => {
  const docs = [...'abcdef'].map((_id) => ({ _id, times: _id === 'c' ? 5 : 1 }));
  const map = '(doc) => { for (let n = 0; n < doc.times; n++) emit("k", doc._id + n); }';
  const db = await server.createDatabase({}, [...docs, designDoc('d', { map })]);
  const tab = await open(t, `/db${db}/query?kind=view&index=d/v&limit=2&run=true`);
  const page = (...values) =>
    tab.column(
      2,
      values.map((value) => `"${value}"`),
    );
  await page('a0', 'b0');
  await deleteInAnotherTab(tab, db, 'a');
  for (const values of [
    ['c0', 'c1'],
    ['c2', 'c3'],
  ]) {
    await tab.press('Next');
    await page(...values);
  }
  await remove(db, 'c');
  await tab.press('Next');
  await page('d0', 'e0');
  await tab.press('Next');
  await page('f0');
});

test('so do the pages of groups in either direction, of a Mango query and of a search', async (t) => {
  const docs = times(5, (n) => ({ _id: `d${n}`, n }));
  const design = {
    ...designDoc('d', { map: '(doc) => emit([doc.n, "x"])', reduce: '_count' }),
    indexes: { s: { index: '(doc) => index("n", doc.n)' } },
  };
  const [ids, keys] = [docs.map(({ _id }) => _id), docs.map(({ n }) => `[${n}]`)];
  const tab = await open(t, '/');
  for (const [query, rows, deleted] of [
    ['kind=view&index=d/v&reduce=1', keys, 'd0'],
    ['kind=view&index=d/v&reduce=1&descending=true', [...keys].reverse(), 'd4'],
    ['query={"selector":{"n":{"$gte":0}},"limit":2}', ids, 'd0'],
    ['kind=search&index=d/s&sort=n', ids, 'd0'],
  ]) {
    const db = await server.createDatabase({}, [...docs, design]);
    await tab.visit(`/db${db}/query?${query}&limit=2&run=true`);
    await tab.column(1, rows.slice(0, 2));
    await remove(db, deleted);
    for (const page of [rows.slice(2, 4), rows.slice(4)]) {
      await tab.press('Next');
      await tab.column(1, page);
    }
  }
});

test('a saved query whose index is gone, or has another scope, says so and runs no other', async (t) => {
  const docs = [{ _id: 'ann:1' }, designDoc('first'), designDoc('saved')];
  const db = await server.createDatabase({ partitioned: true }, docs);
  const saved = `/db${db}/query?kind=view&index=saved/v&partition=ann&run=true`;
  const tab = await open(t, saved);
  await tab.find('region', 'Results').waitFor();
  await deleteInAnotherTab(tab, db, '_design/saved');
  const gone = /no index “saved\/v”.*Choose another/;
  await tab.press('Run');
  await tab.shows(tab.find('alert'), gone);
  await tab.visit(saved);
  await tab.shows(tab.find('alert'), gone);
  await tab.visit(saved.replace('view', 'search'));
  await tab.shows(tab.find('alert'), gone);

  await server.save(db, [designDoc('saved', { partitioned: false })]);
  await tab.visit(saved);
  await tab.page.getByText(/saved for one partition, but .* the whole database/).waitFor();
  assert.equal(await tab.page.locator('form[aria-busy], table').count(), 0);
});

test('a replication that is edited while its removal is being confirmed stays', async (t) => {
  const db = await server.createDatabase();
  await server.request('PUT', '/_replicator');
  const job = { source: db.slice(1), target: 'before', create_target: true, continuous: true };
  await server.put('/_replicator/job', job);
  const stale = await open(t, '/replications');
  const other = await stale.duplicate();
  await stale.press('Remove');
  await stale.shows(stale.dialog, /to before/);
  await other.follow('Edit');
  await other.edit('JSON', 'before', 'after');
  await other.saveAs(2);
  await stale.press('Remove');
  await stale.shows(stale.find('alert'), /has changed it.*Look at it again/);
  assert.equal((await server.get('/_replicator/job')).target, 'after');
});
