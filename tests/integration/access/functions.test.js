import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  assertError,
  clientAs,
  createUser,
  replicated,
  revOf,
  serverForFile,
  statusOf,
} from '../support/index.js';

const server = await serverForFile();
const ada = await createUser(server, 'ada', ['staff']);
const bob = await createUser(server, 'bob', ['staff']);
const SECURITY = { members: { roles: ['staff'] } };

async function databaseWith(design, query) {
  const db = await server.createDatabase(query, [{ _id: '_design/app', ...design }]);
  await server.put(`${db}/_security`, SECURITY);
  return db;
}

const OWNERS = {
  lib: { rules: 'exports.owns = (doc, user) => doc.owner === user.name;' },
  validate_doc_update: `function (doc, old, user) {
    if (!require('lib/rules').owns(old || doc, user)) throw { forbidden: 'not yours' };
  }`,
};

test('validation judges every way to write, and ends with its design document', async () => {
  const db = await databaseWith({
    ...OWNERS,
    updates: { touch: 'function (doc) { return [doc, ""]; }' },
  });
  const { rev } = await ada.put(`${db}/a`, { owner: 'ada' });
  const child = { _revisions: { start: 2, ids: ['b', rev.slice(2)] }, owner: 'bob' };
  for (const [method, path, body] of [
    ['PUT', '/a', { _rev: rev, owner: 'bob' }],
    ['POST', '', { owner: 'ada' }],
    ['DELETE', `/a?rev=${rev}`],
    ['COPY', '/a'],
    ['PUT', '/a?new_edits=false', child],
    ['PUT', '/_design/app/_update/touch/a'],
  ]) {
    const reply = await bob.request(method, db + path, { body, headers: { destination: 'b' } });
    assert.deepEqual(
      [reply.status, reply.body],
      [403, { error: 'forbidden', reason: 'not yours' }],
    );
  }
  assert.equal((await server.get(db)).doc_count, 2);
  await bob.put(`${db}/_local/a`, {});

  await server.delete(`${db}/_design/app`, { rev: (await server.get(`${db}/_design/app`))._rev });
  await bob.delete(`${db}/a`, { rev });
});

test('a revision that poses as a new document cannot take over the one that is there', async () => {
  const db = await databaseWith(OWNERS);
  const replicate = async (client, ...docs) =>
    (await client.post(`${db}/_bulk_docs`, { docs, new_edits: false })).map(({ reason }) => reason);
  assert.deepEqual(await replicate(ada, replicated('a', 'ab', { owner: 'ada' })), []);
  assert.deepEqual(
    await replicate(ada, replicated('a', 'e', { owner: 'ada', _deleted: true })),
    [],
  );
  // They share no history, an ancestor without a body, and a deleted one.
  for (const path of ['cdf', 'acd', 'ecd']) {
    assert.deepEqual(
      await replicate(bob, replicated('a', path, { owner: 'bob' })),
      ['not yours'],
      path,
    );
  }
  assert.equal((await bob.get(`${db}/a`)).owner, 'ada');

  assert.deepEqual(await replicate(ada, replicated('a', 'c', { owner: 'ada' })), []);
  assert.deepEqual(await replicate(server, replicated('a', 'd', { owner: 'admin' })), []);
});

test('in a batch each document gets its own verdict, from every design document', async () => {
  const db = await databaseWith(OWNERS);
  await server.put(`${db}/_design/more`, {
    validate_doc_update: `function (doc) {
      if (doc.n % 5 === 1) throw { unauthorized: 'who?' };
      if (doc.n % 5 === 2) doc.missing.member;
    }`,
  });
  const docs = Array.from({ length: 3000 }, (_, n) => ({
    n,
    owner: n % 5 ? 'ada' : 'bob',
    pad: 'x'.repeat(2000),
  }));
  const results = await ada.post(`${db}/_bulk_docs`, { docs });
  const expected = ['forbidden', 'unauthorized', 'script_error', undefined, undefined];
  assert.deepEqual(
    results.map(({ error }) => error),
    docs.map(({ n }) => expected[n % 5]),
  );
  assert.equal((await server.get(db)).doc_count, 2 + 1200);
});

test('a replicated revision is judged again if its ancestor arrives before it commits', async () => {
  const db = await databaseWith({
    validate_doc_update: `function (doc, old) { if (old && old.sealed) throw { forbidden: 'sealed' }; }`,
  });
  const docs = [replicated('a', 'a', { sealed: true }), replicated('a', 'ac')];
  const refused = await ada.post(`${db}/_bulk_docs`, { docs, new_edits: false });
  assert.deepEqual(refused, [{ id: 'a', rev: revOf('ac'), error: 'forbidden', reason: 'sealed' }]);
  assert.equal((await ada.get(`${db}/a`))._rev, revOf('a'));

  const siblings = ['ab', 'ac', 'ad'].map((path) => replicated('b', path));
  assert.deepEqual(await ada.post(`${db}/_bulk_docs`, { docs: siblings, new_edits: false }), []);
  assert.deepEqual(
    (await ada.get(`${db}/b`, { conflicts: true }))._conflicts,
    ['ac', 'ab'].map(revOf),
  );
});

test('racing writers never slip past a rule about the old document', async () => {
  const db = await databaseWith({
    validate_doc_update: `function (doc, old) { if (doc.n !== (old ? old.n + 1 : 0)) throw { forbidden: 'gap' }; }`,
  });
  await ada.put(`${db}/a`, { n: 0 });
  const increment = async () => {
    const doc = await ada.get(`${db}/a`);
    return statusOf(ada, 'PUT', `${db}/a`, { ...doc, n: doc.n + 1 });
  };
  const statuses = [];
  for (let round = 0; round < 10; round++)
    statuses.push(...(await Promise.all([1, 2, 3, 4].map(increment))));
  assert.deepEqual(new Set(statuses), new Set([201, 409]));
  assert.equal((await ada.get(`${db}/a`)).n, statuses.filter((status) => status === 201).length);
});

test('a validator that does not compile is not saved, and one that hangs lets nothing in', async () => {
  const db = await databaseWith({ validate_doc_update: 'function (doc) { while (doc.spin); }' });
  const broken = await server.request('PUT', `${db}/_design/b`, {
    body: { validate_doc_update: 'nope(' },
  });
  assertError(broken, 400, 'compilation_error');
  await server.withSetting('couchdb/os_process_timeout', 300, async () => {
    assertError(
      await ada.request('PUT', `${db}/a`, { body: { spin: true } }),
      500,
      'os_process_error',
    );
  });
  await ada.put(`${db}/a`, {});
});

test('validation holds after a restart', async () => {
  const db = await databaseWith(OWNERS);
  await server.restart();
  for (const client of [ada, bob]) client.url = server.url;
  assert.equal(await statusOf(bob, 'PUT', `${db}/a`, { owner: 'ada' }), 403);
});

test('an update function creates and changes a document', async () => {
  const count = `function (doc, req) {
    doc = doc || { _id: req.id, n: 0 };
    doc.n += Number(req.query.by || req.form.by);
    return [doc, 'now ' + doc.n];
  }`;
  const db = await databaseWith({ updates: { count } }, { partitioned: true });
  const path = `${db}/_design/app/_update/count/oak:a/b`;
  await ada.put(`${path}?by=2`);
  const form = {
    body: Buffer.from('by=3'),
    headers: { 'content-type': 'application/x-www-form-urlencoded' },
  };
  const { status, text, headers } = await ada.request('POST', path, form);
  assert.deepEqual([status, text, headers['x-couch-id']], [201, 'now 5', 'oak:a/b']);
  assert.equal(headers['content-security-policy'], 'sandbox');
  assert.deepEqual(await ada.get(`${db}/oak:a%2Fb`), {
    _id: 'oak:a/b',
    _rev: headers['x-couch-update-newrev'],
    n: 5,
  });
});

const ECHO = { updates: { echo: 'function (doc, req) { return JSON.parse(req.body); }' } };

test("an update function sees no secret of its caller, and has only the caller's rights", async () => {
  const db = await databaseWith({
    updates: { ...ECHO.updates, show: 'function (d, req) { return [null, { json: req }]; }' },
  });
  const login = await server.request('POST', '/_session', {
    body: { name: 'admin', password: 'secret' },
  });
  const cookie = `${login.headers['set-cookie'][0].split(';')[0]}; theme=dark`;
  const reply = await server.request('POST', `${db}/_design/app/_update/show`, {
    headers: { cookie },
  });
  assert.deepEqual(reply.body.cookie, { theme: 'dark' });
  assert.doesNotMatch(reply.text, /AuthSession|Basic/);
  assert.equal(
    await statusOf(ada, 'POST', `${db}/_design/app/_update/echo`, [{ _id: '_design/mine' }, '']),
    403,
  );
  assert.equal(
    await statusOf(clientAs(server), 'POST', `${db}/_design/app/_update/echo`, [null, '']),
    401,
  );
});

test("an update function's response cannot break out of its headers", async () => {
  const db = await databaseWith(ECHO);
  const answer = (body) => ada.request('POST', `${db}/_design/app/_update/echo`, { body });
  const headers = {
    'X-A': 'a\r\nX-B: b',
    'Set-Cookie': 'a=b',
    'Clear-Site-Data': '"storage"',
    'Content-Length': '1',
    'Content-Type': 'text/plain',
  };
  const reply = await answer([null, { code: 202, base64: btoa('bytes'), headers }]);
  assert.deepEqual(
    [reply.status, reply.text, reply.headers['content-type']],
    [202, 'bytes', 'text/plain'],
  );
  for (const name of ['x-b', 'set-cookie', 'clear-site-data'])
    assert.equal(reply.headers[name], undefined);
  for (const returned of [
    3,
    [3, ''],
    [{ _id: 'a' }, { code: 100 }],
    [null, { headers: { 'a\r\nb': '' } }],
    [null, { headers: { 'Content-Type': 'a\r\nb: c' } }],
  ]) {
    assertError(await answer(returned), 500, 'render_error');
  }
  assert.equal(await statusOf(ada, 'GET', `${db}/a`), 404);
  assertError(await answer(Buffer.from([0xff])), 400, 'bad_request');
});

test('_show, _list and _rewrite say that they are deprecated', async () => {
  const db = await databaseWith({ shows: { s: 'function () {}' } });
  for (const path of ['_show/s', '_show/s/doc', '_list/l/v', '_rewrite', '_rewrite/a/b']) {
    const reply = await ada.request('GET', `${db}/_design/app/${path}`);
    assertError(reply, 501, 'not_implemented');
    assert.match(reply.body.reason, /deprecated/);
  }
});
