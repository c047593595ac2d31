import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertError,
  clientAs,
  createUser,
  designDoc,
  idsOf,
  replicated,
  revOf,
  serverForFile,
  times,
  userPath,
} from '../support/index.js';
import { newDevice } from '../support/lifecycle.js';
import { attachment } from '../support/replication.js';
import { bodyOf, INCREMENT, OPEN_TO_MEMBERS, PARTITIONED, validator } from '../support/updates.js';

const server = await serverForFile();
const MERGE = { 'content-type': 'application/merge-patch+json' };
const send = (path, body, options) => server.request('PATCH', path, { body, ...options });

// Each is a document, an update, and what that leaves.
const OPERATORS = [
  [{ a: 1 }, { $set: { a: [2], 'b.c.d': null } }, { a: [2], b: { c: { d: null } } }],
  [{ a: [1, { b: 1 }] }, { $set: { 'a.1.b': 2, 'a.4': 3 } }, { a: [1, { b: 2 }, null, null, 3] }],
  [{}, { $set: { 'a.0': 1, 'b\\.c': 2 } }, { a: { 0: 1 }, 'b.c': 2 }],
  [
    { a: 1, b: { c: 1 }, d: [1, 2] },
    { $unset: { a: '', 'b.c': 1, 'd.0': 1, 'x.y': 1 } },
    { b: {}, d: [null, 2] },
  ],
  [{ a: 1, b: 1.5 }, { $inc: { a: -3, b: 1, c: 2 } }, { a: -2, b: 2.5, c: 2 }],
  [{ a: 5, b: 5, c: 'a' }, { $min: { a: 3, b: 7, c: 'B', d: 1 } }, { a: 3, b: 5, c: 'B', d: 1 }],
  [{ a: 5, b: null, c: [] }, { $max: { a: 'x', b: 0, c: false } }, { a: 'x', b: 0, c: false }],
  [{ a: [1] }, { $push: { a: [2], b: { x: 1 } } }, { a: [1, [2]], b: [{ x: 1 }] }],
  [{ a: [1, 2] }, { $push: { a: { $each: [3, 4], $slice: -3 } } }, { a: [2, 3, 4] }],
  [{ a: [1, 2] }, { $push: { a: { $each: [3], $position: -1 } } }, { a: [1, 3, 2] }],
  [
    { a: [{ s: 1 }, { s: 5 }] },
    { $push: { a: { $each: [{ s: 3 }], $sort: { s: -1 }, $slice: 2 } } },
    { a: [{ s: 5 }, { s: 3 }] },
  ],
  [{ a: [1, 2, 1, [1]] }, { $pull: { a: 1, missing: 1 } }, { a: [2, [1]] }],
  [{ a: [1, 7, 'x', null] }, { $pull: { a: { $gte: 6 } } }, { a: [1, 'x', null] }],
  [
    { a: [{ s: 'x', n: 1 }, { s: 'y' }, 'x'] },
    { $pull: { a: { s: { $in: ['x'] } } } },
    { a: [{ s: 'y' }, 'x'] },
  ],
  [
    { a: [1, { b: 1 }] },
    { $addToSet: { a: { $each: [{ b: 1 }, 2, 2, 1] }, c: 'x' } },
    { a: [1, { b: 1 }, 2], c: ['x'] },
  ],
  [{ a: 1 }, { $setOnInsert: { a: 2, 'b.c': 1 }, $inc: { n: 1 } }, { a: 1, n: 1 }],
];

test('each operator does what it does in MongoDB', async () => {
  const db = await server.createDatabase(
    {},
    OPERATORS.map(([body], n) => ({ _id: `d${n}`, ...body })),
  );
  for (const [n, [, update, expected]] of OPERATORS.entries()) {
    const reply = await send(`${db}/d${n}`, { update }, { query: { include_doc: true } });
    assert.equal(reply.status, 201, reply.text);
    const stored = await server.get(`${db}/d${n}`);
    assert.deepEqual(reply.body, { ok: true, id: `d${n}`, rev: stored._rev, doc: stored });
    assert.deepEqual(await bodyOf(server, `${db}/d${n}`), expected, JSON.stringify(update));
    assert.match(stored._rev, /^2-[0-9a-f]{32}$/);
  }
});

test('what a patch does not name keeps its order, its spelling and its attachments, and integers stay exact', async () => {
  const db = await server.createDatabase();
  const members = '"z":1.50,"big":9007199254740993,"\\u0061":{"y":1e3,"x":"\\u00e9"}';
  const files = `"_attachments":{"f":${JSON.stringify(attachment('bytes'))}}`;
  await server.put(`${db}/d`, Buffer.from(`{${members},${files}}`));
  await server.patch(
    `${db}/d`,
    Buffer.from('{"update":{"$inc":{"big":2},"$set":{"m":2.0,"a.w":1,"b":1}}}'),
  );
  const { text } = await server.request('GET', `${db}/d`);
  assert.ok(
    text.includes(
      '"z":1.50,"big":9007199254740995,"\\u0061":{"y":1e3,"x":"\\u00e9","w":1},"m":2.0,"b":1',
    ),
    text,
  );
  assert.equal((await server.request('GET', `${db}/d/f`)).text, 'bytes');
  const overflow = await send(
    `${db}/d`,
    Buffer.from('{"update":{"$inc":{"big":9223372036854775807}}}'),
  );
  assertError(overflow, 400);
  assert.match(overflow.body.reason, /`big` would overflow/);
});

test('a bad operator, path or type is a 400 that names it, and changes nothing', async () => {
  const db = await server.createDatabase({}, [{ _id: 'd', s: 'text', list: [1], n: 1 }]);
  const before = await server.get(`${db}/d`);
  const deep = times(300, () => 'a').join('.');
  for (const [body, named] of [
    [{ update: { $incr: { n: 1 } } }, /`\$incr`.*`\$inc`/],
    [{ update: { n: 1 } }, /operator `n`/],
    [{ update: {} }, /at least one operator/],
    [{}, /`update`/],
    [{ update: { $set: { n: 2 } }, upsrt: true }, /`upsrt`.*`upsert`/],
    [{ update: { $set: { n: 2 } }, upsert: 'yes' }, /`upsert`/],
    [{ update: { $set: { n: 2 } }, if: [] }, /`if`/],
    [{ update: { $set: { n: 2 } }, if: { n: { $grt: 1 } } }, /\$grt/],
    [{ update: { $set: 1 } }, /\$set/],
    [{ update: { $set: { n: 2 }, $inc: { s: 1 } } }, /\$inc of `s`.*a string/],
    [{ update: { $inc: { n: '1' } } }, /\$inc of `n`.*a string/],
    [{ update: { $push: { n: 1 } } }, /\$push of `n`.*a number/],
    [{ update: { $pull: { s: 1 } } }, /\$pull of `s`/],
    [{ update: { $pull: { 's.x': 1 } } }, /`s` is a string/],
    [{ update: { $pull: { list: { $gtt: 1 } } } }, /`\$gtt`/],
    [{ update: { $addToSet: { list: { $each: 1 } } } }, /\$each/],
    [{ update: { $push: { list: { $slice: 1 } } } }, /\$each/],
    [{ update: { $set: { 's.x': 1 } } }, /`s\.x`.*`s` is a string/],
    [{ update: { $set: { 'list.x': 1 } } }, /`x` is no index/],
    [{ update: { $set: { 'list.99999999': 1 } } }, /too far/],
    [{ update: { $set: { 'list.$': 1 } } }, /positional/],
    [{ update: { $set: { 'a..b': 1 } } }, /a\.\.b/],
    [{ update: { $set: { a: 1 }, $inc: { 'a.b': 1 } } }, /`a\.b` conflicts.*`a`/],
    [{ update: { $set: { 'a.b': 1 }, $unset: { a: 1 } } }, /`a` conflicts.*`a\.b`/],
    [{ update: { $set: { [deep]: 1 } } }, /256 deep/],
    ...['_id', '_rev', '_deleted', '_attachments.f'].map((name) => [
      { update: { $set: { [name]: 1 } } },
      /special member/,
    ]),
  ]) {
    const reply = await send(`${db}/d`, body);
    assertError(reply, 400);
    assert.match(reply.body.reason, named);
  }
  assertError(await send(`${db}/d`, INCREMENT, { query: { include_docs: true } }), 400);
  assertError(await send(`${db}/d`, INCREMENT, { headers: { 'content-type': 'text/plain' } }), 415);
  assert.deepEqual(await server.get(`${db}/d`), before);
});

test('a condition, a revision and upsert decide whether a patch applies', async () => {
  const db = await server.createDatabase();
  const take = { update: { $inc: { stock: -1 } }, if: { stock: { $gt: 0 } } };
  assertError(await send(`${db}/d`, INCREMENT), 404, 'not_found');
  assertError(await send(`${db}/d`, { ...take, upsert: true }), 412, 'condition_failed');
  const create = { update: { $setOnInsert: { stock: 1 } }, upsert: true };
  const { rev: first } = await server.patch(`${db}/d`, create);
  assert.equal((await server.patch(`${db}/d`, create)).rev, first, 'nothing changed');
  const { rev } = await server.patch(`${db}/d`, take, { rev: first });
  assertError(await send(`${db}/d`, take), 412, 'condition_failed');
  assertError(await send(`${db}/d`, INCREMENT, { query: { rev: first } }), 409, 'conflict');
  assertError(
    await send(`${db}/d`, INCREMENT, { headers: { 'if-match': `"${first}"` } }),
    409,
    'conflict',
  );
  await server.delete(`${db}/d`, { rev });
  assertError(await send(`${db}/d`, INCREMENT), 404, 'not_found');
  assert.match((await server.patch(`${db}/d`, create)).rev, /^4-/);
  assert.deepEqual(await bodyOf(server, `${db}/d`), { stock: 1 });
});

test('a patch changes the winner, or the conflicting leaf that it names', async () => {
  const db = await server.createDatabase();
  const docs = [replicated('d', 'abd', { n: 10 }), replicated('d', 'c', { n: 20 })];
  await server.post(`${db}/_bulk_docs`, { docs, new_edits: false });
  assert.equal((await server.patch(`${db}/d`, INCREMENT, { include_doc: true })).doc.n, 11);
  assert.equal(
    (await server.patch(`${db}/d`, INCREMENT, { include_doc: true, rev: revOf('c') })).doc.n,
    21,
  );
  assert.equal((await server.get(`${db}/d`)).n, 11);
});

test('a merge patch follows RFC 7396', async () => {
  const db = await server.createDatabase({}, [
    { _id: 'd', a: { b: 1, c: 2 }, list: [1], s: 'x', gone: 1 },
  ]);
  const change = {
    _id: 'd',
    a: { b: null, d: { e: null } },
    list: [null],
    s: { t: 1 },
    gone: null,
    'x.y': 1,
  };
  const { body } = await send(`${db}/d`, change, { headers: MERGE });
  assert.deepEqual(await bodyOf(server, `${db}/d`), {
    a: { c: 2, d: {} },
    list: [null],
    s: { t: 1 },
    'x.y': 1,
  });
  for (const bad of [[1], null, { _id: 'other' }, { _deleted: true }])
    assertError(await send(`${db}/d`, bad, { headers: MERGE }), 400);
  assertError(await send(`${db}/d`, { _rev: revOf('a'), s: 1 }, { headers: MERGE }), 409);
  assert.equal((await send(`${db}/d`, { _rev: body.rev, s: 1 }, { headers: MERGE })).status, 201);
});

for (const [kind, designs] of [
  ['', []],
  [
    ' under a validation function',
    [validator('if (doc.n !== (old ? old.n + 1 : 1)) throw {forbidden: "skips"};')],
  ],
]) {
  test(`racing increments all apply, each as one revision${kind}`, async () => {
    const db = await server.createDatabase(PARTITIONED, designs);
    const counts = [];
    await Promise.all(
      times(16, async () => {
        for (let n = 0; n < 20; n++)
          counts.push(
            (await server.patch(`${db}/p:d`, { ...INCREMENT, upsert: true }, { include_doc: true }))
              .doc.n,
          );
      }),
    );
    assert.deepEqual(
      counts.sort((a, b) => a - b),
      times(320, (n) => n + 1),
    );
    const doc = await server.get(`${db}/p:d`, { revs: true, conflicts: true });
    assert.deepEqual(
      [doc.n, doc._revisions.start, new Set(doc._revisions.ids).size, doc._conflicts],
      [320, 320, 320, undefined],
    );
  });
}

test('validation functions and size limits judge the result of a patch', async () => {
  const rules = validator(
    'if (doc.n < 0) throw {forbidden: [user.name, old.n, doc.n, doc._rev === old._rev].join()};',
  );
  const db = await server.createDatabase(PARTITIONED, [
    { _id: 'p:d', n: 1, text: 'x'.repeat(100) },
    rules,
  ]);
  const refused = await send(`${db}/p:d`, { update: { $inc: { n: -2 } } });
  assertError(refused, 403, 'forbidden');
  assert.equal(refused.body.reason, 'admin,1,-1,true');
  const grow = { update: { $set: { more: 'x'.repeat(100) } } };
  await server.withSetting('couchdb/max_document_size', 200, async () =>
    assertError(await send(`${db}/p:d`, grow), 413, 'document_too_large'),
  );
  await server.withSetting('couchdb/max_partition_size', 100, async () => {
    assertError(await send(`${db}/p:d`, grow), 403, 'partition_overflow');
    await server.patch(`${db}/p:d`, { update: { $unset: { text: 1 } } });
  });
  await server.put(`${db}/_quotas/p`, { access: 'read_only' });
  assertError(await send(`${db}/p:d`, INCREMENT), 403, 'forbidden');
  assert.deepEqual(await bodyOf(server, `${db}/p:d`), { n: 1 });
});

test('feeds, views and PouchDB see a patch as any revision', async () => {
  const db = await server.createDatabase({}, [
    { _id: 'd', n: 1 },
    designDoc('n', { map: 'function (doc) { emit(doc.n); }' }),
  ]);
  const device = newDevice();
  await device.replicate.from(`${server.adminUrl}${db}`);
  const since = (await server.get(db)).update_seq;
  const { rev } = await server.patch(`${db}/d`, INCREMENT);
  assert.deepEqual(idsOf(await server.get(`${db}/_changes`, { since })), ['d']);
  assert.deepEqual(idsOf(await server.get(`${db}/_design/n/_view/v`, { key: 2 })), ['d']);
  await device.replicate.from(`${server.adminUrl}${db}`);
  assert.deepEqual(await device.get('d', { conflicts: true }), { _id: 'd', _rev: rev, n: 2 });
});

test('the same increment in two databases makes two revisions, so replication loses neither', async () => {
  const [a, b] = await Promise.all(times(2, () => server.createDatabase({}, [{ _id: 'd', n: 1 }])));
  for (const db of [a, b]) await server.patch(`${db}/d`, INCREMENT);
  await server.post('/_replicate', { source: a.slice(1), target: b.slice(1) });
  assert.equal((await server.get(`${b}/d`, { conflicts: true }))._conflicts.length, 1);
});

test('a patch needs the rights to read and to write, and a member has them in their partition alone', async () => {
  const db = await server.createDatabase(PARTITIONED, [{ _id: 'ann:d' }, { _id: 'bob:d' }]);
  const [ann, writer] = await Promise.all(
    ['ann', 'writer'].map((name) => createUser(server, name)),
  );
  await server.put(`${db}/_security`, { ...OPEN_TO_MEMBERS, cloudant: { writer: ['_writer'] } });
  const patch = (client, path) => client.request('PATCH', `${db}${path}`, { body: INCREMENT });
  assert.equal((await patch(ann, '/_partition/ann/ann:d')).status, 201);
  assertError(await patch(writer, '/ann:d'), 403);
  for (const scope of ['/_partition/ann', '/_partition/bob']) {
    const [there, missing] = await Promise.all(
      ['bob:d', 'bob:x'].map((id) => patch(ann, `${scope}/${id}`)),
    );
    assertError(there, 403);
    assert.deepEqual(there.body, missing.body);
  }
});

test('an admin patches users and design documents under their usual rules, and nobody else does', async () => {
  const cleo = await createUser(server, 'cleo');
  const update = { $addToSet: { roles: 'editor' }, $set: { password: 'another-one' } };
  assertError(await cleo.request('PATCH', userPath('cleo'), { body: { update } }), 403);
  const { doc } = await server.patch(userPath('cleo'), { update }, { include_doc: true });
  assert.equal(doc.password, undefined);
  assert.deepEqual((await clientAs(server, 'cleo', 'another-one').get('/_session')).userCtx.roles, [
    'editor',
  ]);
  assertError(await send(userPath('cleo'), { update: { $set: { type: 'other' } } }), 403);

  const db = await server.createDatabase({}, [{ _id: 'd', n: 1 }]);
  const view = (map) => ({ update: { $set: { 'views.v.map': map } }, upsert: true });
  assertError(await send(`${db}/_design/x`, view('not a function')), 400, 'compilation_error');
  await server.patch(`${db}/_design/x`, view('function (doc) { emit(doc.n); }'));
  assert.deepEqual(idsOf(await server.get(`${db}/_design/x/_view/v`)), ['d']);
});

test('a POST to a partition makes ids that sort by time', async () => {
  const db = await server.createDatabase(PARTITIONED);
  const ids = [];
  for (let n = 0; n < 50; n++) ids.push((await server.post(`${db}/_partition/a%20b`, { n })).id);
  assert.match(ids[0], /^a b:[0-9a-f]{32}$/);
  assert.deepEqual(idsOf(await server.get(`${db}/_partition/a%20b/_all_docs`)), ids);
  const raced = await Promise.all(times(100, () => server.post(`${db}/_partition/p`, {})));
  assert.equal(new Set(raced.map(({ id }) => id)).size, 100);
  assert.equal((await server.post(`${db}/_partition/p`, { _id: 'p:named' })).id, 'p:named');
  assertError(await server.request('POST', `${db}/_partition/p`, { body: { _id: 'q:1' } }), 403);
});
