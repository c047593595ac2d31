// Slips in what a replication asks for, edits of one that has ended, and what it reports.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  TREES,
  assertError,
  idsOf,
  replicated,
  serverForFile,
  uniqueName,
} from '../support/index.js';
import { schedulerState, until } from '../support/replication.js';

const server = await serverForFile();

const reaches = (state, id) => schedulerState(server, `/_replicator/${id}`, state);
const edit = async (path, members) => server.put(path, { ...(await server.get(path)), ...members });
const idsIn = async (name) => idsOf(await server.get(`/${name}/_all_docs`));

async function newJob(sourceDocs = TREES, targetDocs = []) {
  const source = await server.createDatabase({ partitioned: true }, sourceDocs);
  const target = await server.createDatabase({ partitioned: true }, targetDocs);
  return { source: source.slice(1), target: target.slice(1) };
}

test('a misspelt member is refused, and fails the job of a replicated document', async () => {
  const job = await newJob();
  for (const [members, meant] of [
    [{ selecter: { n: 1 } }, 'selector'],
    [{ docIds: ['oak:1'] }, 'doc_ids'],
    [{ continous: true }, 'continuous'],
    [{ cancle: true }, 'cancel'],
    [{ create_target_params: { partitoned: false } }, 'partitioned'],
    [{ source: { url: `${server.adminUrl}/${job.source}`, header: {} } }, 'headers'],
    [{ user_ctx: { role: [] } }, 'roles'],
  ]) {
    const body = { ...job, ...members };
    const id = uniqueName();
    const asked = await server.request('POST', '/_replicate', { body });
    assertError(asked, 400, 'bad_request');
    const saved = await server.request('PUT', `/_replicator/${id}`, { body });
    assertError(saved, 403, 'forbidden');
    await server.put(`/_replicator/${id}`, replicated(id, 'a', body), { new_edits: false });
    const { info } = await reaches('failed', id);
    for (const reason of [asked.body.reason, saved.body.reason, info.error])
      assert.ok(reason.includes(`\`${meant}\`?`), reason);
  }
  assert.deepEqual(await idsIn(job.target), []);
  await server.post('/_replicate', {
    ...job,
    note: 'nightly',
    worker_processes: 2,
    http_connections: 4,
  });
  assert.equal((await idsIn(job.target)).length, TREES.length);
});

test('a partition replicates only to one with the same key', async () => {
  const { source, target } = await newJob();
  const between = (from, to) => ({
    source: `${source}/_partition/${from}`,
    target: `${server.adminUrl}/${target}/_partition/${to}`,
  });
  for (const continuous of [false, true]) {
    const body = { ...between('oak', 'elm'), continuous };
    assertError(await server.request('POST', '/_replicate', { body }), 400);
  }
  assertError(
    await server.request('PUT', '/_replicator/across', { body: between('oak', 'elm') }),
    403,
  );
  assert.equal(
    (await server.post('/_replicate', between('oak', '%6Fak'))).history[0].docs_written,
    4,
  );
});

test('a completed document runs again when it asks for something else', async () => {
  const job = await newJob();
  await server.put('/_replicator/moved', job);
  await reaches('completed', 'moved');
  const { rev } = await edit('/_replicator/moved', { note: 'done' });
  await reaches('completed', 'moved');
  assert.equal((await server.get('/_replicator/moved'))._rev, rev);

  const target = (await server.createDatabase()).slice(1);
  await edit('/_replicator/moved', { target });
  await reaches('completed', 'moved');
  assert.deepEqual(await idsIn(target), await idsIn(job.source));
});

test('a failed document runs once it is corrected', async () => {
  const job = await newJob();
  const user_ctx = { name: 'admin', roles: ['_admin'] };
  await server.put(
    '/_replicator/fixed',
    replicated('fixed', 'a', { ...job, user_ctx, selecter: {} }),
    { new_edits: false },
  );
  await reaches('failed', 'fixed');
  await edit('/_replicator/fixed', { selecter: undefined });
  assert.equal((await reaches('completed', 'fixed')).info.docs_written, TREES.length);
});

test('refusals show with their reason, also in the runs that resume past them', async () => {
  const validate_doc_update =
    'function (doc) { if (doc.n === 3) throw { forbidden: "Not three." }; }';
  const job = await newJob(TREES, [{ _id: '_design/rules', validate_doc_update }]);
  const assertShown = ({ doc_write_failures, last_write_failure }) =>
    assert.deepEqual(
      [doc_write_failures, last_write_failure],
      [1, { id: 'oak:3', error: 'forbidden', reason: 'Not three.' }],
    );
  assertShown(await server.post('/_replicate', job));

  await server.put(`/${job.source}/oak:5`, {});
  await server.put('/_replicator/refused', job);
  assertShown((await reaches('completed', 'refused')).info);
  assertShown((await server.get('/_replicator/refused'))._replication_stats);

  await edit('/_replicator/refused', { continuous: true });
  await until(async () => assertShown((await reaches('running', 'refused')).info));
  assertShown((await server.get('/_active_tasks')).find((task) => task.doc_id === 'refused'));
  await server.delete(`/${job.source}`);
  assertShown((await reaches('crashing', 'refused')).info);
});

test('a running job starts from the beginning when its filter function changes', async () => {
  const filters = (k) => ({ byK: `function (doc) { return doc.k === '${k}'; }` });
  const options = { partitioned: false };
  const job = await newJob([...TREES, { _id: '_design/f', options, filters: filters('y') }]);
  await server.post('/_replicate', {
    ...job,
    filter: 'f/byK',
    continuous: true,
    checkpoint_interval: 50,
    connection_timeout: 2000,
  });
  await until(() => server.get(`/${job.target}/oak:3`));
  await edit(`/${job.source}/_design/f`, { filters: filters('z') });
  await until(() => server.get(`/${job.target}/oak:4`));
});
