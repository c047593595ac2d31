import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dashboardForFile } from '../support/browser.js';
import {
  clientAs,
  createUser,
  PASSWORD,
  serverForFile,
  statusOf,
  times,
} from '../support/index.js';

const server = await serverForFile({ sticky: true });
const open = await dashboardForFile(server);

const tenants = () =>
  server.createDatabase({ partitioned: true }, [{ _id: 'acme:1' }, { _id: 'globex:1' }]);

async function grant(tab, name, db, values) {
  await tab.press(`Access for ${name}`);
  await tab.answer('Save', { Database: db.slice(1), ...values });
}
const partition = (key, access) => ({ Scope: ['One partition'], Partition: key, Access: [access] });

test('a user is created, given a database, given a new password and deleted', async (t) => {
  const db = await tenants();
  const tab = await open(t, '/users');
  await tab.press('New user');
  await tab.fill({ Name: 'ann <b>', Password: 'first' });
  await tab.press('Create');
  await tab.shows(tab.dialog, /Access for ann <b>/);
  await tab.answer('Save', { Database: db.slice(1) });
  const logIn = async (password) =>
    (await clientAs(server).request('POST', '/_session', { body: { name: 'ann <b>', password } }))
      .status;
  assert.equal(await logIn('first'), 200);
  assert.deepEqual((await server.get(`${db}/_security`)).members.names, ['ann <b>']);

  await grant(tab, 'ann <b>', db, { Access: ['Manage: also indexes, access and rules'] });
  const { members, admins } = await server.get(`${db}/_security`);
  assert.deepEqual([members.names, admins.names], [[], ['ann <b>']]);

  await tab.press('Password of ann <b>');
  await tab.answer('Save', { Password: 'second' });
  assert.deepEqual([await logIn('first'), await logIn('second')], [401, 200]);
  await tab.visit('/users');
  await tab.press('Delete ann <b>');
  await tab.answer('Delete');
  assert.equal(await logIn('second'), 401);
});

test('taking away the last member leaves a database closed, and closing a public one asks', async (t) => {
  const [db, shared] = await Promise.all(times(2, tenants));
  const bea = await createUser(server, 'bea');
  await server.put(`${db}/_security`, { members: { names: ['bea'] } });
  await server.put(`${shared}/_security`, {});
  const tab = await open(t, '/users');
  await grant(tab, 'bea', db, { Access: ['Take it away'] });
  assert.equal(await statusOf(bea, 'GET', db), 403);
  assert.equal(await statusOf(clientAs(server), 'GET', db), 401);

  await tab.press('Access for bea');
  await tab.fill({ Database: shared.slice(1) });
  await tab.press('Save');
  await tab.shows(tab.dialog, /End public access/);
  assert.equal(await statusOf(clientAs(server), 'GET', shared), 200);
  await tab.press('End it');
  await tab.dialog.waitFor({ state: 'detached' });
  assert.equal(await statusOf(clientAs(server), 'GET', shared), 401);
});

test('a partition is granted in one database alone, and its member picks among theirs', async (t) => {
  const [db, other] = await Promise.all(times(2, tenants));
  const cy = await createUser(server, 'cy', ['kept']);
  await createUser(server, 'di');
  const tab = await open(t, '/users');
  await grant(tab, 'di', other, partition('acme', 'Read and write'));
  await grant(tab, 'cy', db, partition('acme', 'Read and write'));
  await grant(tab, 'cy', db, partition('globex', 'Read only'));
  assert.equal(await statusOf(cy, 'PUT', `${db}/acme:2`, {}), 201);
  assert.equal(await statusOf(cy, 'PUT', `${db}/globex:2`, {}), 403);
  assert.equal(await statusOf(cy, 'GET', `${other}/acme:1`), 403);

  const own = await open(t, `/db${db}`, { login: { user: 'cy', password: PASSWORD } });
  await own.column(1, ['acme:1', 'acme:2']);
  await own.fill({ 'Your partition': ['globex'] });
  await own.column(1, ['globex:1']);
  await own.follow('Conflicts');
  await own.holds('Your partition', /^globex$/);
  await own.shows(own.page.locator('main'), /No conflicts here/);

  await grant(tab, 'cy', db, partition('acme', 'Take it away'));
  assert.equal(await statusOf(cy, 'GET', `${db}/acme:1`), 403);
  assert.deepEqual((await cy.get('/_session')).userCtx.roles, [
    'kept',
    `${db.slice(1)}:sees:globex`,
  ]);
});

test('the audit log shows changes and refusals, by page', async (t) => {
  const db = await tenants();
  for (let n = 0; n < 50; n++) await server.put(`${db}/_revs_limit`, 100 + n);
  await (await createUser(server, 'eve')).request('DELETE', db);
  const tab = await open(t, '/audit');
  const first = tab.page.locator('tbody tr').first();
  await tab.shows(first, RegExp(`eve\\s+127.0.0.1\\s+delete database\\s+${db}\\s+Refused: 401`));
  await tab.follow('Older');
  await tab.shows(
    tab.page.locator('tbody'),
    RegExp(`admin\\s+\\S+\\s+create database\\s+${db}\\s+Done`),
  );
  await tab.follow('Newer');
  await tab.shows(first, /eve/);
});
