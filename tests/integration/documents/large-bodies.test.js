// A body of over 16 KiB is stored apart from its document's revisions.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertSound, recordKinds, untilApplied } from '../support/faults.js';
import { idsOf, replicated, serverForTest } from '../support/index.js';
import { resize } from '../support/reshard.js';

const large = (letter) => ({ n: 1, text: letter.repeat(20_000) });

test('every kind of read has a large body as it wins, loses, shrinks and is resharded', async (t) => {
  const own = await serverForTest(t);
  const db = await own.createDatabase({ partitioned: true, q: 2 }, [
    {
      _id: '_design/d',
      views: { v: { map: 'function (doc) { emit(doc.text); }' } },
      ...large('d'),
    },
  ]);
  const oak = `${db}/_partition/oak`;
  const replicate = (doc) => own.post(`${db}/_bulk_docs`, { docs: [doc], new_edits: false });
  const assertText = async ({ text }) => {
    const read = await own.request('GET', `${db}/oak:1`);
    const head = await own.request('HEAD', `${db}/oak:1`);
    assert.equal(head.headers['content-length'], String(Buffer.byteLength(read.text)));
    assert.equal(head.headers.etag, read.headers.etag);
    const byKey = await own.post(`${db}/_all_docs?include_docs=true`, { keys: ['oak:1'] });
    const bulk = await own.post(`${db}/_bulk_get`, {
      docs: [{ id: 'oak:1', rev: read.body._rev }],
    });
    const selector = { text };
    const texts = [
      read.body.text,
      byKey.rows[0].doc.text,
      bulk.results[0].docs[0].ok.text,
      (await own.get(`${db}/_all_docs?include_docs=true`)).rows[1].doc.text,
      (await own.get(`${oak}/_changes?include_docs=true`)).results[0].doc.text,
      (await own.get(`${oak}/_design/d/_view/v`)).rows[0].key,
      (await own.get(`${oak}/_design/d/_view/v?include_docs=true`)).rows[0].doc.text,
      (await own.post(`${db}/_find`, { selector })).docs[0].text,
    ];
    assert.ok(texts.every((found) => found === text));
    assert.deepEqual(idsOf(await own.post(`${db}/_changes?filter=_selector`, { selector })), [
      'oak:1',
    ]);
    assert.equal((await own.get(`${db}/_all_docs`)).rows[1].value.rev, read.body._rev);
    return read.body._rev;
  };

  await replicate(replicated('oak:1', 'b', large('b')));
  const first = await assertText(large('b'));
  await replicate(replicated('oak:1', 'a', large('a')));
  await assertText(large('b'));
  await replicate(replicated('oak:1', 'c', { text: 'small' }));
  const small = await assertText({ text: 'small' });
  await own.post(`${db}/_purge`, { 'oak:1': [small] });
  await resize(own, db, 3);
  await own.restart('SIGKILL');
  assert.equal(await assertText(large('b')), first);

  await own.request('PATCH', `${db}/oak:1`, { body: { update: { $set: large('é') } } });
  const patched = await assertText(large('é'));
  assert.equal((await own.get(`${db}/oak:1?rev=${first}`)).text, large('b').text);
  await own.put(`${db}/oak:1`, { _rev: patched, _deleted: true, ...large('x') });
  const last = await assertText(large('a'));
  await own.put(`${db}/oak:1`, { _rev: last, text: 'shrunk' });
  await assertText({ text: 'shrunk' });

  await untilApplied(own, db);
  await own.stop();
  await assertSound(own.dataDir);
  // Those of the design document and of the deleted leaf.
  assert.equal((await recordKinds(own.dataDir)).conflict_body, 2);
});
