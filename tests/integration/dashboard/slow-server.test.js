// What the user does while the server has yet to answer.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dashboardForFile } from '../support/browser.js';
import { assertError, serverForFile } from '../support/index.js';
import { attachment, until } from '../support/replication.js';

const server = await serverForFile();
const open = await dashboardForFile(server);

test('what is typed during a slow save stays, and goes on from the new revision', async (t) => {
  const db = await server.createDatabase();
  const tab = await open(t, `/db${db}/document`);
  const { keyboard } = tab.page;
  await tab.fill({ JSON: '{"_id": "d", "n": 1}' });
  // The first save creates the document, and the second changes it. Both end on half-typed text.
  for (const name of ['a', 'b']) {
    const save = await tab.hold('PUT', '/d');
    await keyboard.press('Control+Enter');
    await save.reached;
    await keyboard.press('Control+End');
    await keyboard.press('ArrowLeft');
    await keyboard.type(`, "${name}": "ty`);
    save.release();
    await tab.holds('JSON', RegExp(`"_rev": "${name === 'a' ? 1 : 2}-`));
    await tab.shows(tab.toast, /except for what you have typed/);
    await keyboard.type('ped"');
  }
  await tab.saveAs(3);
  const { _rev, ...stored } = await server.get(`${db}/d`);
  assert.deepEqual(stored, { _id: 'd', n: 1, a: 'typed', b: 'typed' });
});

test('a cancelled upload stores no file, even if it reaches the server', async (t) => {
  const _attachments = { f: attachment('old', 'text/plain') };
  const db = await server.createDatabase({}, [{ _id: 'd', _attachments }]);
  const tab = await open(t, `/db${db}/document?id=d`);
  /** Resolves to a function that sends the upload, as a proxy that had buffered it would. */
  const startUpload = async (name) => {
    const upload = await tab.hold('PUT', `/d/${name}`);
    await tab.chooseFile(name, 'newer');
    await tab.press('Attach');
    const { pathname, search } = await upload.reached;
    return () => server.request('PUT', pathname + search, { body: Buffer.from('newer') });
  };
  const cancel = async (name) => {
    const aborted = tab.page.waitForEvent('requestfailed');
    await tab.answer('Cancel');
    await aborted;
    await tab.shows(tab.toast, RegExp(`Cancelled: ${name} `));
  };

  const late = await startUpload('late');
  await cancel('late');
  assertError(await late(), 409);
  for (const name of ['early', 'f']) {
    const early = await startUpload(name);
    assert.equal((await early()).status, 201);
    await cancel(name);
  }
  assert.deepEqual(Object.keys((await server.get(`${db}/d`))._attachments), ['f']);
  assert.equal((await server.request('GET', `${db}/d/f`)).text, 'old');
});

test('a dialog whose request has gone offers no Cancel, and says how it ended', async (t) => {
  const tab = await open(t, '/');
  const creation = await tab.hold('PUT', '/slow');
  await tab.press('New database');
  await tab.fill({ Name: 'slow' });
  await tab.press('Create');
  await creation.reached;
  assert.equal(await tab.field('Name').isEditable(), false);
  assert.equal(await tab.find('button', 'Cancel').count(), 0);
  await tab.answer('Close');
  await tab.shows(tab.toast, /goes on/);
  await tab.follow('Tasks');
  await tab.find('heading', 'Tasks').waitFor();
  creation.release();
  await tab.shows(tab.toast, /“New database” is done/);
  assert.match(tab.page.url(), /tasks$/);
  assert.equal((await server.get('/slow')).db_name, 'slow');
});

test('a query that is run during a slow one takes its place', async (t) => {
  const db = await server.createDatabase({}, [{ _id: 'a' }, { _id: 'b' }]);
  const tab = await open(t, `/db${db}/query`);
  const slow = await tab.hold('POST', '/_find');
  await tab.press('Run');
  await slow.reached;
  const aborted = tab.page.waitForEvent('requestfailed');
  await tab.fill({ Query: '{"selector": {"_id": "b"}}' });
  await tab.press('Run');
  await aborted;
  await tab.column(1, ['b']);
  assert.equal(await tab.find('alert').count(), 0);
});

test('while the server hangs, pages say that they are out of date', async (t) => {
  const db = await server.createDatabase();
  const nodes = await open(t, '/nodes');
  const [overview, leaving] = [await nodes.duplicate(), await nodes.duplicate()];
  await overview.visit(`/db${db}`);
  const states = nodes.page.locator('tbody td:nth-child(2)').first();
  const hangs = [
    await nodes.hold('GET', '/_membership'),
    await overview.hold('GET', db),
    await leaving.hold('GET', '/_session'),
  ];
  await leaving.follow('Tasks');
  await leaving.shows(leaving.toast, /out of date/);
  for (const tab of [nodes, overview]) await tab.shows(tab.find('alert'), /out of date/);
  assert.equal(await states.innerText(), 'Out of date');

  for (const { release } of hangs) release();
  await nodes.shows(states, /^Live$/);
  await overview.find('alert').waitFor({ state: 'detached' });
  await until(async () => assert.equal(await leaving.toast.innerText(), ''));
});
