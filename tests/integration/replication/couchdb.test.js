// Replication with a real CouchDB, by each side's replicator in turn.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  Client,
  NEEDS_COUCHDB,
  TREES,
  idsOf,
  serverForFile,
  uniqueName,
} from '../support/index.js';
import {
  VARIETY_LEAVES,
  attachment,
  fillWithVariety,
  leavesOf,
  until,
} from '../support/replication.js';

const server = await serverForFile();
const couchUrl = process.env.COUCHDB_URL?.replace(/\/$/, '');
const couch = couchUrl && new Client(couchUrl);
const sides = {
  Sectional: { client: server, url: server.adminUrl },
  CouchDB: { client: couch, url: couchUrl },
};

/** A database on one side that is deleted when the test ends. Without `query` it is only named. */
async function database(t, side, query, docs = []) {
  const { client, url } = sides[side];
  const path = query ? await client.createDatabase({ q: 2, ...query }, docs) : `/${uniqueName()}`;
  t.after(() => client.request('DELETE', path));
  return { client, path, url: url + path, leaves: () => leavesOf(client, path) };
}

async function replicate(side, source, target, options = {}) {
  const { history } = await sides[side].client.post('/_replicate', { source, target, ...options });
  return history[0];
}

describe('with CouchDB', { ...NEEDS_COUCHDB, concurrency: true }, () => {
  for (const by of ['Sectional', 'CouchDB']) {
    for (const [from, to] of [
      ['Sectional', 'CouchDB'],
      ['CouchDB', 'Sectional'],
    ]) {
      test(`${by}'s replicator copies every leaf from ${from} to ${to}, then what changes`, async (t) => {
        const source = await database(t, from, { partitioned: true });
        const target = await database(t, to, { partitioned: true });
        // CouchDB 3.3.1's replicator hangs on an empty attachment, between two CouchDBs too.
        await fillWithVariety(source.client, source.path, {
          shortest: by === 'CouchDB' ? '.' : '',
        });
        const first = await replicate(by, source.url, target.url);
        assert.equal(first.docs_written, VARIETY_LEAVES);
        assert.equal(first.doc_write_failures, 0);
        assert.deepEqual(await target.leaves(), await source.leaves());

        const doc = await source.client.get(`${source.path}/oak:edited`);
        doc._attachments.third = attachment('a third file', 'text/plain');
        await source.client.save(source.path, [doc]);
        const second = await replicate(by, source.url, target.url);
        assert.equal(second.start_last_seq, first.recorded_seq);
        // CouchDB's counts run on from the checkpoint's.
        const count = by === 'CouchDB' ? VARIETY_LEAVES + 1 : 1;
        assert.deepEqual([second.missing_checked, second.docs_written], [count, count]);
        assert.deepEqual(await target.leaves(), await source.leaves());
      });
    }

    test(`${by}'s replicator syncs one partition with a CouchDB database`, async (t) => {
      const whole = await database(t, 'Sectional', { partitioned: true }, TREES);
      const docs = [{ _id: 'oak:5', _attachments: { a: attachment('acorn') } }, { _id: 'elm:2' }];
      const copy = await database(t, 'CouchDB', {}, docs);
      const partition = `${whole.url}/_partition/oak`;
      const [, pushed] = await Promise.all([
        replicate(by, partition, copy.url),
        replicate(by, copy.url, partition),
      ]);
      assert.equal(pushed.doc_write_failures, 1);
      const oaks = ['oak:1', 'oak:2', 'oak:3', 'oak:4', 'oak:5'];
      assert.deepEqual(idsOf(await couch.get(`${copy.path}/_all_docs`)), ['elm:2', ...oaks]);
      assert.deepEqual(idsOf(await server.get(`${whole.path}/_all_docs`)), ['elm:1', ...oaks]);
      assert.equal((await server.request('GET', `${whole.path}/oak:5/a`)).text, 'acorn');
    });

    test(`${by}'s replicator follows the other's live feed`, async (t) => {
      const source = await database(t, by === 'CouchDB' ? 'Sectional' : 'CouchDB', {}, TREES);
      const target = await database(t, by, {});
      const job = { source: source.url, target: target.url, continuous: true };
      await sides[by].client.post('/_replicate', job);
      try {
        await until(() => target.client.get(`${target.path}/elm:1`));
        await source.client.put(`${source.path}/late`, {});
        await until(async () => assert.deepEqual(await target.leaves(), await source.leaves()));
      } finally {
        await sides[by].client.post('/_replicate', { ...job, cancel: true });
      }
    });
  }

  test('a copy of a partitioned CouchDB database is partitioned, and so is the copy back', async (t) => {
    const source = await database(t, 'CouchDB', { partitioned: true }, TREES);
    const [here, back] = [await database(t, 'Sectional'), await database(t, 'CouchDB')];
    await replicate('Sectional', source.url, here.url, { create_target: true });
    await replicate('Sectional', here.url, back.url, { create_target: true });
    for (const copy of [here, back]) {
      assert.equal((await copy.client.get(copy.path)).props.partitioned, true);
      assert.deepEqual(await copy.leaves(), await source.leaves());
    }
  });

  for (const [by, from, to] of [
    ['Sectional', 'Sectional', 'CouchDB'],
    ['CouchDB', 'CouchDB', 'Sectional'],
  ]) {
    test(`one id without a colon does not sink a push to a partitioned ${to}`, async (t) => {
      const source = await database(t, from, {}, [...TREES, { _id: 'stray' }]);
      const target = await database(t, to, { partitioned: true });
      const run = await replicate(by, source.url, target.url);
      assert.deepEqual([run.docs_written, run.doc_write_failures], [5, 1]);
      assert.equal((await target.client.get(target.path)).doc_count, 5);
    });
  }

  test("CouchDB applies the filters that Sectional's replicator asks for", async (t) => {
    const filters = { byK: 'function (doc, req) { return doc.k === req.query.k; }' };
    const source = await database(t, 'CouchDB', {}, [...TREES, { _id: '_design/f', filters }]);
    for (const [options, ids] of [
      [{ doc_ids: ['oak:2', 'absent'] }, ['oak:2']],
      [{ selector: { n: { $gt: 3 } } }, ['elm:1', 'oak:4']],
      [{ filter: 'f/byK', query_params: { k: 'y' } }, ['oak:3']],
    ]) {
      const target = await database(t, 'Sectional', {});
      await replicate('Sectional', source.url, target.url, options);
      assert.deepEqual(idsOf(await server.get(`${target.path}/_all_docs`)), ids);
    }
  });
});
