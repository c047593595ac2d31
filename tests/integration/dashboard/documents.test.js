import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dashboardForFile } from '../support/browser.js';
import {
  ADMIN,
  createUser,
  designDoc,
  padded,
  PASSWORD,
  replicated,
  revOf,
  serverForFile,
  times,
} from '../support/index.js';
import { until } from '../support/replication.js';

const server = await serverForFile();
const open = await dashboardForFile(server);

test('an admin logs in, makes a database and a document, deletes both and logs out', async (t) => {
  const tab = await open(t, '/', { login: null });
  const { keyboard } = tab.page;
  await keyboard.type(`${ADMIN.user}`);
  await keyboard.press('Tab');
  await keyboard.type('wrong\n');
  await tab.shows(tab.find('alert'), /incorrect/);
  await tab.fill({ Password: ADMIN.password });
  await keyboard.press('Enter');

  await tab.press('New database');
  await tab.answer('Create', { Name: 'a/b+c', Partitioned: true, Shards: '3' });
  const db = '/a%2Fb%2Bc';
  const info = await server.get(db);
  assert.deepEqual([info.props, info.cluster.q], [{ partitioned: true }, 3]);

  await tab.follow('Documents');
  await tab.follow('New document');
  await tab.fill({ JSON: '{"_id": "ann:a/b?#%+ é", "n": 1,}' });
  await tab.press('Save');
  await tab.shows(tab.find('alert'), /not valid JSON/);
  await tab.edit('JSON', '1,', '1');
  await tab.saveAs(1);
  assert.equal((await server.get(`${db}/${encodeURIComponent('ann:a/b?#%+ é')}`)).n, 1);

  await tab.press('Delete');
  await tab.answer('Delete');
  await tab.page.getByText('No documents here.').waitFor();
  await tab.follow('Settings');
  await tab.press('Delete database');
  await tab.answer('Delete', { 'Type its name to confirm': 'a/b+c' });
  assert.equal((await server.request('GET', db)).status, 404);

  await tab.find('heading', 'Databases').waitFor();
  await tab.press('Log out');
  await tab.find('button', 'Log in').waitFor();
  assert.equal((await tab.page.request.get(`${server.url}/_all_dbs`)).status(), 401);
});

test('an edit keeps big integers, spelling, order and attachments', async (t) => {
  const db = await server.createDatabase();
  const members = String.raw`"z":12345678901234567891,"10":1.50,"2":[1E3,-0,{}],"s":"\u00e9\/","n":"old"`;
  await server.put(`${db}/a`, Buffer.from(`{${members}}`));
  const tab = await open(t, `/db${db}/documents`);
  await tab.column(2, ['12345678901234567891']);
  await tab.follow('a');
  await tab.chooseFile('a b.txt', 'hello');
  await tab.answer('Attach');
  await tab.find('link', 'a b.txt').waitFor();
  await tab.edit('JSON', 'old', 'new');
  await tab.press('Format');
  await tab.saveAs(3);
  const { text } = await server.request('GET', `${db}/a`);
  assert.ok(text.includes(members.replace('old', 'new')), text);
  assert.equal((await server.request('GET', `${db}/a/a%20b.txt`)).text, 'hello');
});

test('conflicts show side by side, and can be merged and resolved', async (t) => {
  const db = await server.createDatabase();
  const docs = [
    replicated('d', 'ac', { same: 1, colour: 'red', size: 1 }),
    replicated('d', 'ab', { same: 1, colour: 'blue', size: 2 }),
  ];
  await server.post(`${db}/_bulk_docs`, { docs, new_edits: false });
  const tab = await open(t, `/db${db}/documents`);
  await tab.column(1, ['dConflict']);
  await tab.follow('d');
  await tab.column(1, ['colour', 'size']);
  await tab.press(`Take colour from ${revOf('ab').slice(0, 10)}…`);
  await tab.saveAs(3);
  await tab.column(1, ['size']);
  await tab.press(/^Keep only .*current/);
  await tab.answer('Keep it');
  const { _rev, ...merged } = await server.get(`${db}/d`, { conflicts: true });
  assert.deepEqual(merged, { _id: 'd', same: 1, colour: 'blue', size: 1 });
});

test('unsaved text outlives a link, the end of the session and a rival edit', async (t) => {
  const db = await server.createDatabase({}, [{ _id: 'd', by: 'nobody' }]);
  const tab = await open(t, `/db${db}/document?id=d`);
  await tab.edit('JSON', 'nobody', 'me');
  await tab.follow('Query');
  await tab.answer('Cancel');
  await until(() => assert.match(tab.page.url(), /document\?id=d$/));

  await server.put(`${db}/d`, { ...(await server.get(`${db}/d`)), by: 'rival' });
  await tab.page.context().clearCookies();
  await tab.press('Save');
  await tab.answer('Log in', { Password: ADMIN.password });
  await tab.shows(tab.find('region', 'Changed since you opened it'), /"me"\s+"rival"/);
  assert.equal((await server.get(`${db}/d`)).by, 'rival');
  await tab.saveAs(3, 'Save mine over it');
  assert.equal((await server.get(`${db}/d`)).by, 'me');
});

test('partitions and their documents are listed a page at a time', async (t) => {
  const keys = times(30, (n) => `k${padded(n)}`);
  const ids = times(30, (n) => `${keys[27]}:${padded(n)}`);
  const docs = [...keys.map((key) => `${key}:z`), ...ids].map((_id) => ({ _id, n: 1 }));
  const db = await server.createDatabase({ partitioned: true }, docs);
  const tab = await open(t, `/db${db}/partitions`);
  await tab.column(1, keys.slice(0, 25));
  await tab.follow('Next');
  await tab.column(1, keys.slice(25));
  await tab.follow('Largest first');
  await tab.shows(tab.page.locator('tbody tr').first(), /^k000027\s+\S+\s+31\s/);
  await tab.follow(keys[27]);
  await tab.follow('Next');
  await tab.column(1, [...ids.slice(25), `${keys[27]}:z`]);
  await tab.follow('Previous');
  await tab.column(1, ids.slice(0, 25));
});

test('markup in data stays text, and long names do not widen a narrow window', async (t) => {
  const markup = `<img src=x onerror=alert(1)><b>${'w'.repeat(80)}`;
  const db = await server.createDatabase({ partitioned: true }, [
    { _id: `${markup}:1`, [markup]: markup },
    designDoc(markup, { map: '(doc) => emit(doc._id, doc)', partitioned: false }),
  ]);
  const tab = await open(t, '/', { viewport: { width: 360, height: 700 } });
  const id = encodeURIComponent(`${markup}:1`);
  for (const page of [
    'overview',
    'partitions',
    'documents',
    `document?id=${id}`,
    'indexes',
    'query?kind=view&run=1',
  ]) {
    await tab.visit(`/db${db}/${page}`);
    await tab.page.locator('main :is(a, h2)', { hasText: markup }).first().waitFor();
    assert.equal(await tab.page.locator('main :is(img, b)').count(), 0, page);
    assert.equal(await tab.page.locator('html').evaluate((html) => html.scrollWidth), 360, page);
  }
});

test('members get as far as their rights go', async (t) => {
  const db = await server.createDatabase({ partitioned: true }, [
    { _id: 'ann:1', n: 1 },
    { _id: 'bob:1', n: 2 },
  ]);
  await Promise.all([createUser(server, 'ann'), createUser(server, 'staff')]);
  await server.put(`${db}/_security`, {
    members: { names: ['staff'] },
    partition_members: { own: true },
  });
  const tabsOf = (tab) => tab.find('navigation', 'Database').getByRole('link').allTextContents();

  const staff = await open(t, '/', { login: { user: 'staff', password: PASSWORD } });
  await staff.fill({ Database: db.slice(1) });
  await staff.press('Open');
  await staff.find('radiogroup', 'Shards').waitFor();
  assert.deepEqual(await tabsOf(staff), [
    'Overview',
    'Partitions',
    'Documents',
    'Conflicts',
    'Query',
    'Indexes',
  ]);
  assert.equal(await staff.find('button', /Resize|Split|Compact/).count(), 0);
  await staff.visit('/tasks');
  await staff.shows(staff.find('alert'), /not a server admin/);

  const ann = await open(t, `/db${db}`, { login: { user: 'ann', password: PASSWORD } });
  assert.deepEqual(await tabsOf(ann), ['Documents', 'Conflicts', 'Query']);
  await ann.column(1, ['ann:1']);
  await ann.follow('ann:1');
  await ann.edit('JSON', '"n": 1', '"n": 5');
  await ann.saveAs(2);
  await ann.follow('Query');
  await ann.press('Run');
  await ann.column(2, ['5']);
  await ann.visit(`/db${db}/documents?partition=bob`);
  await ann.shows(ann.find('alert'), /not allowed/);
});

test('a public database opens without a login, and a dot for an id reaches nothing else', async (t) => {
  const db = await server.createDatabase({}, [{ _id: '.', n: 1 }]);
  await server.put(`${db}/_security`, {});
  const tab = await open(t, `/db${db}/documents`, { login: null });
  await tab.follow('.');
  await tab.shows(tab.find('alert'), /cannot ask for “\.”/);
  await tab.visit('/db/_users');
  await tab.find('button', 'Log in').waitFor();
});
