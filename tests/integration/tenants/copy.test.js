import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { createBank, TOTAL, transfer } from '../support/accounts.js';
import {
  assertError,
  createUser,
  idsOf,
  Random,
  replicated,
  serverForFile,
  sum,
  times,
  TREES,
} from '../support/index.js';
import { deleteDocuments, liveIds } from '../support/lifecycle.js';
import { attachment } from '../support/replication.js';

const server = await serverForFile();
const PARTITIONED = { partitioned: true };
const copying = (client, db, body, key = 'oak') =>
  client.request('POST', `${db}/_partition/${key}/_copy`, { body });

/** Every leaf of a partition, with its history and its attachments' bytes, and without the key. */
async function contentOf(db, key) {
  const scope = `${db}/_partition/${key}`;
  const docs = idsOf(await server.get(`${scope}/_changes`))
    .sort()
    .map((id) => ({ id }));
  const { results } = await server.post(
    `${scope}/_bulk_get`,
    { docs },
    { revs: true, attachments: true },
  );
  return results.flatMap((result) =>
    result.docs.map(({ ok }) => ({ ...ok, _id: ok._id.slice(key.length) })),
  );
}

test('a copy has every leaf, history and attachment, under another key or in another database', async () => {
  const big = {
    big: attachment(randomBytes(700_000)),
    small: attachment(Buffer.from('hi'), 'text/plain'),
  };
  const db = await server.createDatabase(PARTITIONED, [
    ...TREES,
    { _id: 'oak:file', _attachments: big },
    ...times(1200, (n) => ({ _id: `oak:many:${n}`, n })),
  ]);
  await server.put(`${db}/oak:file`, { ...(await server.get(`${db}/oak:file`)), edited: true });
  const leaves = [
    replicated('oak:split', 'abc', { _attachments: big }),
    replicated('oak:split', 'ad', { _attachments: { big: big.big } }),
    replicated('oak:split', 'ae', { _deleted: true }),
  ];
  await server.post(`${db}/_bulk_docs`, { docs: leaves, new_edits: false });
  await deleteDocuments(server, db, ['oak:2']);
  await server.put(`${db}/_partition/oak/_local/checkpoint`, {});
  const content = await contentOf(db, 'oak');
  assert.equal(content.length, 1208);

  const other = await server.createDatabase({ ...PARTITIONED, q: 3 });
  for (const [body, path, key] of [
    [{ partition: 'ash' }, db, 'ash'],
    [{ db: other.slice(1) }, other, 'oak'],
    [{ db: other.slice(1), partition: 'yew' }, other, 'yew'],
  ]) {
    assert.deepEqual((await copying(server, db, body)).body, {
      ok: true,
      copied: 1206,
      failed: 0,
      errors: [],
    });
    assert.deepEqual(await contentOf(path, key), content);
    assert.deepEqual((await server.get(`${path}/_partition/${key}/_local_docs`)).rows, []);
  }
  assert.deepEqual(await contentOf(db, 'oak'), content);
  await server.delete(`${db}/_partition/oak`, { erase: true });
  assert.deepEqual(await contentOf(db, 'ash'), content);
});

test('a destination with documents is refused unless they are to be merged, which can be repeated', async () => {
  const db = await server.createDatabase(PARTITIONED, TREES);
  assertError(await copying(server, db, { partition: 'elm' }), 409);
  assert.deepEqual(await liveIds(server, `${db}/_partition/elm`), ['elm:1']);
  await copying(server, db, { partition: 'elm', merge: true });
  const { update_seq } = await server.get(db);
  assert.equal((await copying(server, db, { partition: 'elm', merge: true })).body.copied, 4);
  assert.equal((await server.get(db)).update_seq, update_seq);
  assert.deepEqual(idsOf(await server.get(`${db}/_conflicts`)), ['elm:1']);
});

test('a copy that cannot be meant, or cannot fit, changes nothing', async () => {
  const db = await server.createDatabase(PARTITIONED, TREES);
  const flat = await server.createDatabase();
  await server.put(`${db}/_quotas`, {
    partitions: { frozen: { access: 'read_only' }, tiny: { max_bytes: 10 } },
  });
  for (const [body, status, error] of [
    [{}, 400],
    [{ partition: 'oak' }, 400],
    [{ partition: 'a:b' }, 400],
    [{ partition: 7 }, 400],
    [{ partitions: 'ash' }, 400],
    [{ partition: 'ash', merge: 'yes' }, 400],
    [{ db: flat.slice(1) }, 400],
    [{ db: 'missing' }, 404],
    [{ partition: 'frozen' }, 403, 'forbidden'],
    [{ partition: 'tiny' }, 403, 'partition_overflow'],
  ]) {
    assertError(await copying(server, db, body), status, error);
  }
  assert.equal((await server.get(db)).doc_count, TREES.length);
});

test('it takes the rights to read the source and write the destination, whose rules judge each document', async () => {
  const db = await server.createDatabase(PARTITIONED, TREES);
  const validate_doc_update =
    'function (doc, old, user) { if (doc.n === 3) throw {forbidden: "Not for " + user.name}; }';
  const other = await server.createDatabase(PARTITIONED, [
    { _id: '_design/rules', validate_doc_update },
  ]);
  const ann = await createUser(server, 'ann', ['sees-oak', 'edits-ash']);
  const security = { partition_members: { role_prefix: 'edits-', reader_role_prefix: 'sees-' } };
  await server.put(`${db}/_security`, security);
  assertError(await copying(ann, db, { partition: 'ash' }, 'elm'), 403);
  assertError(await copying(ann, db, { partition: 'yew' }), 403);
  assertError(await copying(ann, db, { db: other.slice(1), partition: 'ash' }), 403);
  await server.put(`${other}/_security`, security);
  assert.deepEqual((await copying(ann, db, { db: other.slice(1), partition: 'ash' })).body, {
    ok: false,
    copied: 3,
    failed: 1,
    errors: [{ id: 'ash:3', error: 'forbidden', reason: 'Not for ann' }],
  });
});

test('a copy is of one moment, while the source is written', async () => {
  const db = await createBank(server);
  const random = new Random(1);
  let goesOn = true;
  const transfers = (async () => {
    while (goesOn) await transfer(server, db, random);
  })();
  for (let n = 0; n < 8; n++) {
    // These keep the accounts that have lately changed a batch away from the others.
    await server.save(
      db,
      times(300, (i) => ({ _id: `bank:filler-${n}-${i}` })),
    );
    assert.equal((await copying(server, db, { partition: `copy${n}` }, 'bank')).status, 201);
    const { docs } = await server.post(`${db}/_partition/copy${n}/_find`, {
      selector: { balance: { $gt: null } },
    });
    assert.equal(sum(docs.map((doc) => doc.balance)), TOTAL);
  }
  goesOn = false;
  await transfers;
});
