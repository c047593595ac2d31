// Two tabs that change one document.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dashboardForFile } from '../support/browser.js';
import { replicated, revOf, serverForFile } from '../support/index.js';
import { attachment } from '../support/replication.js';

const server = await serverForFile();
const open = await dashboardForFile(server);

const CURRENT = /^Keep only .*current/;
const LOSER = `${revOf('ab').slice(0, 10)}…`;
const CHANGED = /has changed since you opened it/;

/** A document `d` whose current revision is red, and whose other one is blue. */
async function createConflict(red = {}, blue = {}) {
  const db = await server.createDatabase();
  const docs = [
    replicated('d', 'ac', { colour: 'red', ...red }),
    replicated('d', 'ab', { colour: 'blue', ...blue }),
  ];
  await server.post(`${db}/_bulk_docs`, { docs, new_edits: false });
  return db;
}

async function twoTabs(t, db, id = 'd') {
  const tab = await open(t, `/db${db}/document?id=${id}`);
  return [tab, await tab.duplicate()];
}

async function colours(db) {
  const leaves = await server.get(`${db}/d`, { open_revs: 'all' });
  return leaves.flatMap(({ ok }) => (ok._deleted ? [] : ok.colour)).sort();
}

async function filesOf(db, id = 'd') {
  const { _attachments: files = {} } = await server.get(`${db}/${id}`, { attachments: true });
  return Object.fromEntries(Object.entries(files).map(([name, { data }]) => [name, atob(data)]));
}

const withFiles = (files) => ({
  _attachments: Object.fromEntries(
    Object.entries(files).map(([name, text]) => [name, attachment(text, 'text/plain')]),
  ),
});

test('the second of two tabs that keep different revisions is told', async (t) => {
  const db = await createConflict();
  const [first, second] = await twoTabs(t, db);
  await first.press(CURRENT);
  await first.answer('Keep it');
  await first.shows(first.toast, /resolved/);
  await second.press(`Keep only ${LOSER}`);
  await second.answer('Keep it');
  await second.shows(second.toast, CHANGED);
  assert.equal(await second.find('button', /^Keep only/).count(), 0);
  assert.deepEqual(await colours(db), ['red']);
});

for (const [step, method, path, left] of [
  ['its first write', 'PUT', '/d', ['blue']],
  ['its deletions', 'POST', '/_bulk_docs', ['blue', 'red']],
]) {
  test(`a revision is left if a rival keeps another while a tab is at ${step}`, async (t) => {
    const db = await createConflict();
    const [slow, quick] = await twoTabs(t, db);
    // Both have found the document unchanged before either writes.
    const [slowStep, quickStart] = [await slow.hold(method, path), await quick.hold('PUT', '/d')];
    await quick.press(`Keep only ${LOSER}`);
    await quick.press('Keep it');
    await quickStart.reached;
    await slow.press(CURRENT);
    await slow.press('Keep it');
    await slowStep.reached;
    quickStart.release();
    await quick.shows(quick.toast, left.length === 1 ? /resolved/ : CHANGED);
    slowStep.release();
    await slow.shows(slow.toast, CHANGED);
    assert.deepEqual(await colours(db), left);
  });
}

test('a merge takes the attachments of another revision', async (t) => {
  const db = await createConflict(
    withFiles({ 'both.txt': 'red', 'red.txt': 'r' }),
    withFiles({ 'both.txt': 'blue', 'a/blue.txt': '\r\n--', 'unwanted.txt': 'u' }),
  );
  const tab = await open(t, `/db${db}/document?id=d`);
  for (const name of ['a/blue.txt', 'both.txt']) {
    await tab.press(`Take the attachment ${name} from ${LOSER}`);
  }
  await tab.saveAs(3);
  await tab.press(CURRENT);
  await tab.shows(tab.dialog, /go too: unwanted\.txt\./);
  await tab.answer('Keep it');
  assert.deepEqual(await filesOf(db), {
    'both.txt': 'blue',
    'red.txt': 'r',
    'a/blue.txt': '\r\n--',
  });
  assert.deepEqual(await colours(db), ['red']);
});

test('a stale edit keeps what another tab did to the attachments', async (t) => {
  const files = withFiles({ replaced: 'old', theirs: 'x', mine: 'y' });
  const db = await server.createDatabase({}, [{ _id: 'd', n: 1, ...files }]);
  const [first, stale] = await twoTabs(t, db);
  for (const [name, generation] of [
    ['added', 2],
    ['replaced', 3],
  ]) {
    await first.chooseFile(name, 'new');
    await first.answer('Attach');
    await first.holds('JSON', RegExp(`"_rev": "${generation}-`));
  }
  await first.press('Remove theirs');
  await first.answer('Remove');

  const doc = JSON.parse(await stale.field('JSON').inputValue());
  delete doc._attachments.mine;
  await stale.fill({ JSON: JSON.stringify({ ...doc, n: 2 }) });
  await stale.press('Save');
  const card = stale.find('region', 'Changed since you opened it');
  await stale.column(1, ['n', 'mineAttachment'], card);
  await stale.shows(card, /keeps their changes.*replaced, theirs, and added/);
  await stale.saveAs(5, 'Save mine over it');
  assert.deepEqual(await filesOf(db), { replaced: 'new', added: 'new' });
  assert.equal((await server.get(`${db}/d`)).n, 2);
});

test('a copy has the attachments, and so has a document saved over its deletion', async (t) => {
  const db = await server.createDatabase({}, [{ _id: 'd', n: 1, ...withFiles({ f: 'text' }) }]);
  const [first, stale] = await twoTabs(t, db);
  await first.edit('JSON', /"d",\s+"_rev": "[^"]+"/, '"copy"');
  await first.saveAs(1);
  assert.deepEqual(await filesOf(db, 'copy'), { f: 'text' });
  assert.match(first.page.url(), /id=copy$/);

  await first.visit(`/db${db}/document?id=d`);
  await first.press('Delete');
  await first.answer('Delete');
  await stale.edit('JSON', '"n": 1', '"n": 2');
  await stale.press('Save');
  await stale.find('region', 'Deleted since you opened it').waitFor();
  await stale.saveAs(3, 'Save mine over it');
  assert.deepEqual(await filesOf(db), { f: 'text' });
});

test('a stale attach, removal or deletion shows the newer document, and can be repeated', async (t) => {
  const db = await server.createDatabase({}, [{ _id: 'd', n: 0, ...withFiles({ old: 'x' }) }]);
  const [rival, stale] = await twoTabs(t, db);
  const actions = [
    () => stale.chooseFile('new', 'y').then(() => stale.answer('Attach')),
    () => stale.press('Remove old').then(() => stale.answer('Remove')),
    () => stale.press('Delete').then(() => stale.answer('Delete')),
  ];
  for (const [n, act] of actions.entries()) {
    await rival.edit('JSON', `"n": ${n}`, `"n": ${n + 1}`);
    await rival.saveAs(n + 2);
    await act();
    await stale.holds('JSON', RegExp(`"n": ${n + 1}`));
    await stale.shows(stale.toast, /has changed since you opened it.*try again/);
    assert.deepEqual(await filesOf(db), { old: 'x' });
  }
  await actions[0]();
  assert.deepEqual(await filesOf(db), { old: 'x', new: 'y' });
});

test('a stale edit of a local document is noticed too', async (t) => {
  const db = await server.createDatabase();
  await server.put(`${db}/_local/d`, { by: 'nobody' });
  const [first, stale] = await twoTabs(t, db, '_local/d');
  await first.edit('JSON', 'nobody', 'first');
  await first.press('Save');
  await first.shows(first.toast, /Saved/);
  await stale.edit('JSON', 'nobody', 'second');
  await stale.press('Save');
  await stale.shows(stale.find('region', 'Changed since you opened it'), /"second"\s+"first"/);
  await stale.press('Discard mine');
  await stale.holds('JSON', /"first"/);
  assert.equal(await stale.find('alert').count(), 0);
  assert.equal((await server.get(`${db}/_local/d`)).by, 'first');
});
