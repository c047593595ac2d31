import { after, before, describe, test } from 'node:test';
import {
  basicAuth,
  differentialForFile,
  NEEDS_COUCHDB,
  PASSWORD,
  serverForFile,
  uniqueName,
  userDoc,
  userPath,
} from '../support/index.js';

const both = differentialForFile(await serverForFile());
const [member, stranger] = [uniqueName('member'), uniqueName('stranger')];
const as = (name, password = PASSWORD) => ({ authorization: name && basicAuth(name, password) });

describe('access, compared with CouchDB', NEEDS_COUCHDB, () => {
  const revisions = new Map();
  before(async () => {
    for (const name of [member, stranger]) {
      const reply = await both.same('PUT', userPath(name), {
        body: userDoc(name, { roles: ['r'] }),
      });
      revisions.set(name, reply.body.rev);
    }
  });
  after(async () => {
    for (const [name, rev] of revisions)
      await both.same('DELETE', userPath(name), { query: { rev } });
  });

  async function memberDatabase(docs) {
    const db = await both.createDatabase({}, docs);
    await both.same('GET', `${db}/_security`);
    await both.same('PUT', `${db}/_security`, { body: { members: { names: [member] }, note: 1 } });
    return db;
  }

  test('logins', () =>
    both.sameForAll([
      ['GET', '/_session', { headers: as(member) }],
      ['GET', '/_session', { headers: as() }],
      ['GET', '/_session?basic=true', { headers: as() }],
      ['GET', '/', { headers: as(member, 'wrong') }],
      ['GET', '/_session', { headers: { ...as(), cookie: 'AuthSession=zzz' } }],
      ['POST', '/_session', { headers: as(), body: { name: member, password: PASSWORD } }],
      ['POST', '/_session', { headers: as(), body: { username: member, password: 'wrong' } }],
      ['POST', '/_session', { headers: as(), body: {} }],
      ['POST', '/_session', { headers: { ...as(), 'content-type': 'text/plain' }, body: 'x' }],
      ['DELETE', '/_session', { headers: as() }],
    ]));

  test('malformed users', () =>
    both.sameForAll(
      [
        { type: 'x' },
        { name: 'x' },
        { roles: 'r' },
        { roles: [1] },
        { roles: ['_admin'] },
        { password: 3 },
      ].map((members) => [
        'PUT',
        userPath(`${member}_odd`),
        { body: userDoc(`${member}_odd`, members) },
      ]),
    ));

  test('what anonymous callers, strangers and members are told', async () => {
    const db = await memberDatabase([{ _id: 'a' }]);
    const requests = [
      ['GET', '/_all_dbs'],
      ['GET', '/_node/_local/_config'],
      ['GET', `${db}_missing`],
      ['PUT', `${db}_missing`],
      ['DELETE', db],
      ['GET', `${db}/a`],
      ['GET', `${db}/_all_docs`],
      ['GET', `${db}/_security`],
      ['PUT', `${db}/b`, {}],
      ['PUT', `${db}/_design/b`, {}],
      ['GET', userPath(member)],
    ];
    await both.sameForAll(
      [undefined, stranger, member].flatMap((name) =>
        requests.map(([method, path, body]) => [method, path, { body, headers: as(name) }]),
      ),
    );
    await both.same('POST', `${db}/_view_cleanup`, { body: {}, headers: as(member) });
  });

  test('the arguments of a validator', async () => {
    const db = await memberDatabase([{ _id: 'a', n: 1 }]);
    const { _rev } = (await both.same('GET', `${db}/a`)).body;
    // Reasons are not compared, so each document brings the arguments that it expects.
    const validate_doc_update = `function (doc, old, user, security) {
      var seen = [doc._rev ? doc._revisions.start : null, old && [old.n, old._revisions.start],
        user.name, user.roles, '/' + user.db, security.note, this._id];
      if (JSON.stringify(seen) === JSON.stringify(doc.expected)) throw { unauthorized: 'as expected' };
      throw { forbidden: JSON.stringify(seen) };
    }`;
    await both.save(db, [{ _id: '_design/v', validate_doc_update }]);
    const put = (path, doc, ...first) => [
      'PUT',
      db + path,
      {
        headers: as(member),
        body: { ...doc, expected: [...first, member, ['r'], db, 1, '_design/v'] },
      },
    ];
    await both.sameForAll([
      put('/b', {}, null, null),
      put('/a', {}),
      put('/a', { _rev }, 1, [1, 1]),
      put('/a?new_edits=false', { _rev: '1-abc' }, 1, null),
      put(
        '/a?new_edits=false',
        { _revisions: { start: 3, ids: ['c', 'b', _rev.slice(2)] } },
        3,
        [1, 1],
      ),
    ]);
  });

  test('update functions', async () => {
    const updates = {
      show: `function (doc, req) {
        var seen = ['id', 'method', 'path', 'query', 'body', 'form', 'userCtx', 'secObj'];
        return [null, { json: [doc, req.headers['Content-Type'], seen.map(function (name) { return req[name]; })] }];
      }`,
      save: 'function (doc, req) { return [doc || { _id: req.id }, "saved"]; }',
      coded: 'function (doc, req) { return [{ _id: req.id }, { code: 202, json: {} }]; }',
      nameless: 'function () { return [{}, ""]; }',
      odd: 'function () { return 3; }',
      absent: 'function () { throw { error: "not_found", reason: "no" }; }',
    };
    const db = await memberDatabase([
      { _id: 'a', n: 1 },
      { _id: '_design/u', updates },
    ]);
    const form = { 'content-type': 'application/x-www-form-urlencoded' };
    const compareHeaders = ['content-type', 'x-couch-id'];
    await both.sameForAll(
      [
        ['show'],
        ['show/a?x=1', { body: { k: 1 } }],
        ['show/b/c', { body: Buffer.from('k=a+b'), headers: form }],
        ...['save/a', 'save/new', 'coded/c', 'coded/a', 'nameless', 'odd', 'absent', 'unknown'].map(
          (path) => [path],
        ),
      ].map(([path, options]) => [
        'POST',
        `${db}/_design/u/_update/${path}`,
        { ...options, compareHeaders, ignore: ['_revisions'] },
      ]),
    );
  });
});
