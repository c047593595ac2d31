import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dashboardForFile } from '../support/browser.js';
import { assertError, serverForFile, times } from '../support/index.js';
import { until } from '../support/replication.js';

const server = await serverForFile({ sticky: true });
const open = await dashboardForFile(server);

const daysAgo = (days) => new Date(Date.now() - days * 86_400_000).toISOString();
const readings = () =>
  server.createDatabase({}, [
    { _id: 'old', type: 'reading', ts: daysAgo(40) },
    { _id: 'older', type: 'reading', ts: daysAgo(50) },
    { _id: 'new', type: 'reading', ts: daysAgo(1) },
    { _id: 'site', type: 'site', ts: daysAgo(90) },
  ]);
const RULE = {
  'Time field': 'ts',
  'Keep for': '30',
  'Only documents that match (optional)': '{"type": "reading"}',
};

test('an expiry rule is tried, asks before it deletes, and is removed again', async (t) => {
  const db = await readings();
  const tab = await open(t, `/db${db}/expiry`);
  await tab.press('Add a rule');
  await tab.fill(RULE);
  await tab.press('Dry run');
  await tab.shows(
    tab.find('region', 'Dry run'),
    /at once\s+2\s+Deleted later\s+1\s+Never deleted\s+1/,
  );
  await tab.press('Save');
  await tab.shows(tab.dialog, /Delete 2 documents now/);
  await tab.answer('Cancel');
  assert.deepEqual((await server.get(`${db}/_expiry`)).rules, []);

  await tab.press('Save');
  await tab.answer('Save and delete');
  await tab.shows(tab.toast, /Saved/);
  await until(async () => assert.equal((await server.get(db)).doc_count, 2));
  assert.deepEqual((await server.get(`${db}/_expiry`)).rules, [
    { field: 'ts', after_seconds: 30 * 86_400, selector: { type: 'reading' } },
  ]);

  await tab.visit(`/db${db}/expiry`);
  await tab.holds('Keep for', /^30$/);
  await tab.press('Remove rule 1');
  await tab.press('Save');
  await until(async () => assert.deepEqual((await server.get(`${db}/_expiry`)).rules, []));
});

test('paused rules are saved without a question, but not over the rules of someone else', async (t) => {
  const db = await readings();
  const tab = await open(t, `/db${db}/expiry`);
  await tab.press('Add a rule');
  await tab.fill({ ...RULE, 'Paused: keep the rules, and delete nothing': true });
  await tab.press('Save');
  await tab.shows(tab.toast, /Saved/);
  assert.equal((await server.get(`${db}/_expiry`)).paused, true);

  await server.put(`${db}/_expiry`, { rules: [{ field: 'theirs' }] });
  await tab.press('Save');
  await tab.shows(tab.page.locator('main [role=alert]'), /someone has changed the rules/);
  assert.equal((await server.get(`${db}/_expiry`)).rules[0].field, 'theirs');
});

test('the busiest tenant gets a quota, and a new default keeps it', async (t) => {
  const db = await server.createDatabase({ partitioned: true });
  for (const id of ['calm:1', '<b>:1', '<b>:2', '<b>:3']) {
    await server.put(`${db}/${encodeURIComponent(id)}`, {});
  }
  const tab = await open(t, `/db${db}/quotas`);
  const [own, busiest] = ['Partitions with their own quota', 'Busiest tenants'].map((name) =>
    tab.find('region', name),
  );
  await tab.column(1, ['<b>', 'calm'], busiest);
  await tab.column(5, ['3', '1'], busiest);
  await tab.press('Quota of <b>');
  await tab.answer('Save', { 'Size in MB': '1.5', Access: ['Read only'] });
  await tab.column(4, ['1.5 MB'], own);
  await tab.press('Change the default');
  await tab.answer('Save', { 'Requests a second': '500' });
  await tab.press('Set a quota');
  await tab.fill({ Partition: 'calm' });
  await tab.press('Next');
  await tab.answer('Save', { 'Requests a second': '0' });
  await tab.column(3, ['Default', 'No limit'], own);
  assert.deepEqual(await server.get(`${db}/_quotas`), {
    default: { requests_per_second: 500 },
    partitions: {
      '<b>': { max_bytes: 1_500_000, access: 'read_only' },
      calm: { requests_per_second: 0 },
    },
  });
});

test('a partition is deleted, or erased, once its key has been typed', async (t) => {
  const docs = ['a', 'b', 'c'].flatMap((key) => times(2, (n) => ({ _id: `${key}:${n}` })));
  const db = await server.createDatabase({ partitioned: true }, docs);
  const tab = await open(t, `/db${db}/documents?partition=a`);
  await tab.press('Delete this partition');
  await tab.fill({ 'Type its key to confirm': 'b' });
  await tab.press('Delete');
  await tab.shows(tab.dialog, /That is not its key/);
  await tab.answer('Delete', { 'Type its key to confirm': 'a' });
  await tab.shows(tab.toast, /Removed 2 documents of a/);

  await tab.visit(`/db${db}/documents?partition=b`);
  await tab.press('Delete this partition');
  await tab.answer('Delete', {
    'Erase it from every file, and close it': true,
    'Type its key to confirm': 'b',
  });
  await until(async () => {
    const { doc_count, doc_del_count } = await server.get(db);
    assert.deepEqual([doc_count, doc_del_count], [2, 2]);
  });
  assert.equal((await server.get(`${db}/_quotas/b`)).access, 'closed');
});

test('unique and array indexes are made and marked', async (t) => {
  const db = await server.createDatabase({ partitioned: true }, [
    { _id: 'a:1', email: 'x', tags: ['red'] },
  ]);
  const tab = await open(t, `/db${db}/indexes`);
  await tab.press('New index');
  await tab.answer('Create', { Name: 'email', Fields: 'email', 'Unique in each partition': true });
  await tab.press('New index');
  await tab.answer('Create', { Name: 'tags', Fields: 'tags.[]' });
  await tab.column(1, ['emailUnique', 'tagsArray'], tab.find('region', 'Partitioned indexes'));
  const repeated = await server.request('PUT', `${db}/a:2`, { body: { email: 'x' } });
  assertError(repeated, 409, 'duplicate_key');
  const selector = { tags: { $elemMatch: { $eq: 'red' } } };
  assert.equal((await server.post(`${db}/_partition/a/_explain`, { selector })).index.name, 'tags');
});

test('an aggregation is drawn to scale on both sides of 0, and listed', async (t) => {
  const db = await server.createDatabase({}, [
    { type: '<i>sale', cents: 200 },
    { type: '<i>sale', cents: 100 },
    { type: 'refund', cents: -100 },
  ]);
  const tab = await open(t, `/db${db}/query`);
  await tab.follow('Aggregate');
  await tab.holds('Query', /group_by/);
  await tab.edit('Query', '"count":', '"total": {"$sum": "cents"}, "count":');
  await tab.press('Run');
  await tab.column(1, ['"<i>sale"', '"refund"']);
  await tab.column(2, ['300', '-100']);
  const chart = tab.find('figure', 'total');
  assert.deepEqual(await chart.locator('.label').allTextContents(), ['<i>sale', 'refund']);
  const [sales, refunds] = await Promise.all(
    times(2, (n) => chart.locator('.mark').nth(n).boundingBox()),
  );
  assert.equal(Math.round(sales.width / refunds.width), 3);
  assert.ok(Math.abs(refunds.x + refunds.width - sales.x) < 1);
});

test('the documents that have conflicts are listed by page, and lead to their revisions', async (t) => {
  const db = await server.createDatabase({}, [{ _id: 'calm' }]);
  const ids = times(27, (n) => `d${10 + n}`);
  const docs = ids.flatMap((_id) => ['1-a', '1-b'].map((_rev) => ({ _id, _rev })));
  await server.post(`${db}/_bulk_docs`, { docs, new_edits: false });
  const tab = await open(t, `/db${db}/conflicts`);
  await tab.column(1, ids.slice(0, 25));
  await tab.follow('Next');
  await tab.column(1, ids.slice(25));
  await tab.column(3, ['1', '1']);
  await tab.follow('d36');
  await tab.holds('JSON', /"_rev": "1-b"/);
});

test('replications show their kind and their start', async (t) => {
  const source = (await readings()).slice(1);
  for (const [id, continuous] of Object.entries({ a: true, b: false })) {
    const target = `${source}-${id}`;
    await server.put(`/_replicator/${id}`, { source, target, continuous, create_target: true });
  }
  const tab = await open(t, '/replications', { locale: 'sv-SE', timezoneId: 'UTC' });
  await tab.column(3, ['Running', 'Completed']);
  await tab.column(7, ['Continuous', 'One time']);
  const { docs } = await server.get('/_scheduler/docs');
  const shown = await tab.page.locator('tbody td:nth-child(8)').allTextContents();
  assert.deepEqual(
    shown.map((text) => text.slice(-8)),
    docs.map(({ start_time }) => start_time.slice(11, 19)),
  );
});
