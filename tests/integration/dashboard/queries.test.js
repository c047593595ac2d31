import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dashboardForFile } from '../support/browser.js';
import { createUser, designDoc, PASSWORD, serverForFile } from '../support/index.js';

const server = await serverForFile({ settings: { 'partitions/max_indexes': 2 } });
const open = await dashboardForFile(server);

const createShop = () =>
  server.createDatabase({ partitioned: true, q: 4 }, [
    { _id: 'ann:1', item: 'green tea', total: 12 },
    { _id: 'ann:2', item: 'tea strainers', total: 30 },
    { _id: 'ann:3', item: 'cups', total: 7 },
    { _id: 'bob:1', item: 'black tea', total: 18 },
  ]);

async function addIndex(tab, values) {
  await tab.press('New index');
  await tab.answer('Create', values);
}

test('indexes are created and deleted, and counted against the limit', async (t) => {
  const db = await createShop();
  const tab = await open(t, `/db${db}/indexes`);
  const usage = tab.find('meter', 'Partitioned indexes');
  await addIndex(tab, { Name: 'totals', Fields: 'total' });
  await addIndex(tab, { Kind: ['View'], Name: 'ids' });
  await addIndex(tab, {
    Kind: ['Mango text'],
    Scope: ['Global'],
    Name: 'words',
    Fields: 'item, total:number',
  });
  await tab.shows(usage, /2 of 2/);
  await tab.column(1, ['ids', 'totals'], tab.find('region', 'Partitioned indexes'));
  await tab.column(4, ['item, total'], tab.find('region', 'Global indexes'));

  await tab.press('New index');
  await tab.fill({ Name: 'third', Fields: 'item' });
  await tab.press('Create');
  await tab.shows(tab.find('alert'), /limit is 2.*Delete an index/);
  await tab.page.keyboard.press('Escape');

  for (const name of ['ids', 'totals']) {
    await tab.press(`Delete ${name}`);
    await tab.answer('Delete');
  }
  await tab.shows(usage, /0 of 2/);
  assert.deepEqual(
    (await server.get(`${db}/_design_docs`)).rows.map(({ id }) => id),
    ['_design/words'],
  );
});

// A real build does not stay half done for as long as a test needs.
test('an index shows the progress of its build until that ends', async (t) => {
  const db = await createShop();
  await server.post(`${db}/_index`, { index: { fields: ['total'] }, name: 'totals' });
  const json = await server.get(`${db}/_index`);
  json.indexes[1].build_progress = 0;
  const tab = await open(t, '/');
  await tab.page.route(`**${db}/_index`, (route) => route.fulfill({ json }));
  await tab.visit(`/db${db}/indexes`);
  await tab.column(1, ['totalsBuilding: 0%']);
  delete json.indexes[1].build_progress;
  await tab.column(1, ['totals']);
});

test('a Mango query shows its rows, plan and time in either scope', async (t) => {
  const db = await createShop();
  await server.post(`${db}/_index`, { index: { fields: ['total'] }, name: 'totals' });
  const tab = await open(t, `/db${db}/query?partition=ann`);
  const plan = tab.find('region', 'Plan');
  await tab.fill({ Query: '{"selector": {"total": {"$gt": 0}}, "limit": 2}' });
  await tab.page.keyboard.press('Control+Enter');
  await tab.column(1, ['ann:3', 'ann:1']);
  await tab.shows(plan, /Round trip\s+[\d.]+ m?s[^]*1 of 4 shards\s+Index\s+totals on total/);
  await tab.press('Next');
  await tab.column(1, ['ann:2']);

  await tab.fill({ Scope: ['Whole database'], Query: '{"selector": {"total": 18}}' });
  await tab.press('Run');
  await tab.shows(plan, /Documents read\s+4[^]*_all_docs[^]*totals it serves the other scope/);
  await tab.follow('bob:1');
  await tab.field('JSON').waitFor();
  await tab.page.goBack();
  await tab.column(1, ['bob:1']);
});

test('views and searches run in the scope of their index', async (t) => {
  const db = await createShop();
  const tab = await open(t, `/db${db}/indexes`);
  const view = {
    Kind: ['View'],
    'Map function': '(doc) => emit(doc.total, doc.total)',
    'Reduce (optional)': '_sum',
  };
  const search = { Kind: ['Search'], 'Index function': '(doc) => index("default", doc.item)' };
  for (const [scope, design] of [
    ['Partitioned', 'near'],
    ['Global', 'wide'],
  ]) {
    await addIndex(tab, { ...view, Scope: [scope], Name: 'sums', 'Design document': design });
    await addIndex(tab, { ...search, Scope: [scope], Name: 'items', 'Design document': design });
  }
  const run = async (values, expected, column = 1) => {
    await tab.fill(values);
    await tab.press('Run');
    await tab.column(column, expected);
  };
  await tab.visit(`/db${db}/query?kind=view`);
  await run({ View: ['near/sums'], Partition: 'ann', 'Start key': '10' }, ['12', '30']);
  await run({ View: ['wide/sums'], Reduce: ['To one value'] }, ['60'], 2);
  await tab.shows(tab.find('region', 'Plan'), /whole database, on 4 shards/);

  await tab.follow('Search');
  await run({ 'Search index': ['near/items'], Partition: 'bob', Query: 'tea' }, ['bob:1']);
  await run({ 'Search index': ['wide/items'], Limit: '2' }, ['ann:1', 'ann:2']);
  await tab.press('Next');
  await tab.column(1, ['bob:1']);
});

test('an error says what to do', async (t) => {
  const db = await createShop();
  await createUser(server, 'ann');
  await server.put(`${db}/_security`, { partition_members: { own: true } });
  await server.save(db, [designDoc('d')]);
  const ann = await open(t, `/db${db}/query`, { login: { user: 'ann', password: PASSWORD } });
  const fails = async (values, advice) => {
    await ann.fill(values);
    await ann.press('Run');
    await ann.shows(ann.find('alert'), advice);
  };
  await fails({ Query: '{"selector": {"total": {"$in": 3}}}' }, /\$in: 3.*takes an array/);
  await fails({ Query: '{"selector": {"total": {"$within": 3}}}' }, /Check its spelling.*\$in,/);
  await ann.follow('View');
  await fails({ View: 'd/w' }, /no index “d\/w”. Check its spelling/);
  await fails({ View: 'e/v' }, /no index “e\/v”. Check its spelling/);

  const admin = await open(t, '/');
  await admin.press('New database');
  await admin.fill({ Name: db.slice(1) });
  await admin.press('Create');
  await admin.shows(admin.find('alert'), /exists. Choose another name/);
});
