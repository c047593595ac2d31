import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dashboardForFile } from '../support/browser.js';
import { ADMIN, createUser, PASSWORD, serverForFile, times, urlAs } from '../support/index.js';
import { until } from '../support/replication.js';
import { rangesOf } from '../support/reshard.js';

const server = await serverForFile({ sticky: true });
const open = await dashboardForFile(server);

const documentsOf = (key, count) =>
  times(count, (n) => ({ _id: `${key}:${n}`, text: 'x'.repeat(100) }));
const shardCount = (tab, count) =>
  until(async () => assert.equal(await tab.find('radio').count(), count));

test('the picture places partitions by size and traffic, beside the findings', async (t) => {
  const docs = [
    ...documentsOf('large', 90),
    ...documentsOf('busy', 30),
    ...documentsOf('quiet', 10),
  ];
  const db = await server.createDatabase({ partitioned: true, q: 4 }, docs);
  for (let n = 0; n < 120; n++) await server.get(`${db}/busy:0`);
  const ranges = await rangesOf(server, db);
  const tab = await open(t, `/db${db}`);
  const shardOf = async (key) =>
    tab.find('radio').nth(ranges.indexOf((await server.get(`${db}/_shards/${key}:0`)).range));
  const heightOf = async (key) =>
    (await (await shardOf(key)).locator(`.sizes [title^="${key}:"]`).boundingBox()).height;

  assert.equal(Math.round((await heightOf('large')) / (await heightOf('busy'))), 3);
  assert.deepEqual(await (await shardOf('busy')).locator('.traffic .hot').allTextContents(), [
    'busy',
  ]);
  const findings = await tab.find('region', 'Partition key').innerText();
  const health = await server.get(`${db}/_partition_health`);
  assert.deepEqual(
    health.findings.map(({ code }) => code),
    ['few_partitions', 'size_skew', 'hot_partition'],
  );
  for (const { message } of health.findings) assert.ok(findings.includes(message), findings);

  await tab.page.getByRole('radio', { checked: true }).press('Home');
  await tab.page.keyboard.press('ArrowRight');
  await tab.shows(tab.find('group', 'Chosen shard'), RegExp(`Shard 2\\s+${ranges[1]}`));
  await tab.page.keyboard.press('ArrowRight');
  await tab.shows(tab.find('group', 'Chosen shard'), /Shard 3/);
});

test('a resize and a split are started from the picture, which follows them', async (t) => {
  const db = await server.createDatabase({ q: 2 }, documentsOf('a', 50));
  const tab = await open(t, `/db${db}`);
  await server.put('/_reshard/state', { state: 'stopped' });
  await tab.press('Resize');
  await tab.answer('Resize', { Shards: '5' });
  await tab.shows(tab.find('group', 'Resize to 5 shards'), /Stopped/);
  await shardCount(tab, 2);
  await server.put('/_reshard/state', { state: 'running' });
  await tab.shows(tab.find('group', 'Resize to 5 shards'), /Completed/);
  await shardCount(tab, 5);

  await tab.press('Split');
  await tab.answer('Split');
  await shardCount(tab, 6);
  await tab.follow('Tasks');
  await tab.find('group', 'Resize to 5 shards').getByRole('button', { name: 'Dismiss' }).click();
  await until(async () =>
    assert.deepEqual(
      (await server.get('/_reshard/jobs')).jobs.map(({ type }) => type),
      ['split'],
    ),
  );
});

test('a replication is started, watched as a task and removed', async (t) => {
  const db = await server.createDatabase({}, documentsOf('a', 7));
  const tab = await open(t, '/replications');
  await tab.press('New replication');
  await tab.answer('Start', {
    Source: db.slice(1),
    Target: 'copy',
    'Keep following the source': true,
  });
  await tab.column(3, ['Running']);
  await tab.column(4, ['7']);
  await tab.follow('Tasks');
  await tab.shows(tab.find('region', 'Running now'), /Replicating[^]*7 documents written/);
  await tab.follow('Nodes');
  await tab.column(1, (await server.get('/_membership')).all_nodes);
  await tab.follow('Replications');
  await tab.press('Remove');
  await tab.answer('Remove');
  await tab.column(1, []);
  assert.equal((await server.get('/_replicator')).doc_del_count, 1);
  assert.equal((await server.get('/copy')).doc_count, 7);
});

// A real node is not down, and a real job is not half done, for as long as a test needs.
test('scripted answers show a cluster’s nodes, a move, and a resize in progress', async (t) => {
  const db = await server.createDatabase({ q: 1 }, documentsOf('a', 5));
  const [range] = await rangesOf(server, db);
  const database = db.slice(1);
  const node = (live) => ({
    url: 'http://127.0.0.1',
    zone: 'z',
    live,
    draining: false,
    copies: 1,
    primaries: 0,
  });
  const nodes = { a: node(true), b: node(false), c: node(true) };
  const job = {
    id: '1',
    type: 'resize',
    db: database,
    q: 3,
    job_state: 'running',
    split_state: 'build_indices',
    progress: 80,
    state_info: {},
    source: `shards/${range}/${database}.${(await server.get(db)).instance_start_time}`,
  };
  const answers = {
    '/_membership': { all_nodes: ['a', 'c'], cluster_nodes: ['a', 'b', 'c'], nodes },
    '/_active_tasks': [{ type: 'shard_move', database, range, node: 'c', bytes_copied: 2500 }],
    '/_reshard/jobs': { jobs: [job] },
    [`${db}/_shards`]: {
      ...(await server.get(`${db}/_shards`, { stats: true })),
      shards: { [range]: ['a', 'b'] },
    },
    '/_node/a/_drain': { ok: true },
  };
  const tab = await open(t, '/');
  await tab.page.route(
    (url) => url.pathname in answers,
    (route) => {
      const { pathname } = new URL(route.request().url());
      if (pathname.endsWith('_drain')) nodes.a.draining = route.request().method() === 'POST';
      return route.fulfill({ json: answers[pathname] });
    },
  );

  await tab.visit(`/db${db}`);
  await tab.shows(
    tab.find('group', 'Chosen shard'),
    /a · primary\s+b · down\s+Moving to c · 2.5 kB/,
  );
  assert.equal(await tab.find('progressbar').getAttribute('aria-valuenow'), '80');
  await tab.shows(tab.page.locator('[aria-current=step]'), /Build the indexes/);

  await tab.follow('Nodes');
  const cluster = tab.find('region', 'Cluster');
  await tab.press('Drain a');
  await tab.answer('Drain');
  await tab.column(2, ['LiveDraining', 'Down', 'Live'], cluster);
  await tab.press('End the drain of a');
  await tab.column(2, ['Live', 'Down', 'Live'], cluster);
  await tab.shows(tab.find('region', 'Shard moves'), /2.5 kB copied/);
});

const REFUSES = {
  _id: '_design/rules',
  validate_doc_update: 'function () { throw { forbidden: "<b>No</b> trees here." }; }',
};

test('a replication whose documents are refused shows how many, and why', async (t) => {
  const source = (await server.createDatabase({}, documentsOf('a', 3))).slice(1);
  const target = (await server.createDatabase({}, [REFUSES])).slice(1);
  const refusals = /refused 3 documents. The last was “a:\d”: <b>No<\/b> trees here/;
  const tab = await open(t, '/replications');
  await tab.press('New replication');
  await tab.answer('Start', { Source: source, Target: target });
  const state = tab.page.locator('tr', { hasText: target }).locator('td:nth-child(3)');
  await tab.shows(state, /^Completed with failures/);
  assert.match(await state.innerText(), refusals);
  assert.equal(await state.locator('.good').count(), 0);

  await createUser(server, 'ann');
  for (const db of [source, target])
    await server.put(`/${db}/_security`, { members: { names: ['ann'] } });
  const ann = await open(t, '/replications', { login: { user: 'ann', password: PASSWORD } });
  await ann.fill({ Source: source, Target: target });
  await ann.press('Copy');
  await ann.shows(ann.find('alert'), refusals);
});

test('the dialog that deletes a database names the replications that use it', async (t) => {
  const source = (await server.createDatabase()).slice(1);
  const options = { source, create_target: true, continuous: true };
  await server.request('PUT', '/_replicator');
  await server.save('/_replicator', [
    { _id: 'by-name', target: 'made/here', ...options },
    {
      _id: 'by-url',
      target: `${urlAs(server, ADMIN.user, ADMIN.password)}/made%2Fhere`,
      ...options,
    },
    { _id: 'unrelated', target: 'made', ...options },
  ]);
  await until(() => server.get('/made%2Fhere'));
  const tab = await open(t, '/db/made%2Fhere/settings');
  await tab.press('Delete database');
  await tab.shows(tab.dialog, /may create it again/);
  assert.deepEqual((await tab.dialog.locator('strong').allTextContents()).sort(), [
    'by-name: ',
    'by-url: ',
  ]);

  await tab.visit(`/db/${source}/settings`);
  await tab.press('Delete database');
  await tab.shows(tab.dialog, /reads from this database[^]*unrelated/);
});
