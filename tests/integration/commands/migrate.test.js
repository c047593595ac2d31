// `sectional migrate`, from a CouchDB if COUCHDB_URL names one, and otherwise from another Sectional.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import {
  Client,
  clientAs,
  createUser,
  NEEDS_COUCHDB,
  replicated,
  Run,
  sectional,
  Server,
  serverForFile,
  statusOf,
  succeeds,
  times,
  uniqueName,
} from '../support/index.js';
import {
  fillWithVariety,
  leavesOf,
  proxyForTest,
  until,
  VARIETY_LEAVES,
} from '../support/replication.js';

const server = await serverForFile();
const own = process.env.COUCHDB_URL ? undefined : await new Server().start();
const oldUrl = process.env.COUCHDB_URL ?? own.adminUrl;
const old = new Client(oldUrl);
const made = [];
after(async () => {
  for (const db of made) await old.delete(db);
  await own?.stop();
});

async function oldDatabase(query = {}, name = uniqueName()) {
  await old.put(`/${name}`, undefined, { q: 2, ...query });
  made.push(`/${name}`);
  return `/${name}`;
}

const argsFor = (db, from = oldUrl) => [
  'migrate',
  '--from',
  from,
  '--url',
  server.adminUrl,
  '--db',
  db.slice(1),
];
const fill = (db) => fillWithVariety(old, db, { shortest: 'x' });

test('a database arrives with its type, leaves, security and local documents', async () => {
  const db = await oldDatabase({ partitioned: true });
  await fill(db);
  const security = { members: { names: ['ada'], roles: [] }, admins: { names: [], roles: [] } };
  await old.put(`${db}/_security`, security);
  await old.put(`${db}/_revs_limit`, 77);
  await old.save(
    db,
    times(520, (n) => ({ _id: `_local/n${n}`, n })),
  );
  // It would refuse every document that is older than it.
  await old.put(`${db}/_design/a`, {
    validate_doc_update: 'function () { throw { forbidden: "no" }; }',
  });

  const { stdout } = await succeeds(argsFor(db));
  assert.match(stdout, new RegExp(`copied ${VARIETY_LEAVES + 1} revisions. The leaves match`));
  assert.deepEqual(await leavesOf(server, db), await leavesOf(old, db));
  assert.equal((await server.get(db)).props.partitioned, true);
  assert.deepEqual(await server.get(`${db}/_security`), security);
  assert.equal(await server.get(`${db}/_revs_limit`), 77);
  const locals = (await server.get(`${db}/_local_docs`, { include_docs: true })).rows;
  assert.equal(locals.filter(({ id, doc }) => id === `_local/n${doc.n}`).length, 520);
  assert.equal(locals.length, 521);
  assert.doesNotMatch((await old.request('GET', `${db}/_local_docs`)).text, /migrated/);
  assert.match((await succeeds(argsFor(db))).stdout, /copied 0 revisions. The leaves match/);
});

test('a run that is killed midway goes on from its checkpoint', async (t) => {
  const db = await oldDatabase();
  await old.save(
    db,
    times(1700, (n) => ({ _id: `n${n}` })),
  );
  await fill(db);
  let pages = 0;
  const proxy = await proxyForTest(t, old, {
    intercept: ({ url }) => url.includes('/_changes') && ++pages === 3 && run.child.kill('SIGKILL'),
  });
  const { username, password } = new URL(oldUrl);
  const args = argsFor(db, proxy.as(username, password));
  const run = new Run(args);
  assert.equal((await run.exited).signal, 'SIGKILL');
  const before = Object.keys(await leavesOf(server, db)).length;
  assert.ok(before >= 990 && before < 1700, `${before} leaves`);

  proxy.requests.length = 0;
  assert.match(
    (await succeeds(args)).stdout,
    new RegExp(`copied ${1700 + VARIETY_LEAVES - before} revisions`),
  );
  assert.doesNotMatch(proxy.requests.find(({ url }) => url.includes('/_changes')).url, /since=0&/);
  assert.deepEqual(await leavesOf(server, db), await leavesOf(old, db));
});

test('a leaf that either side lacks fails the run, and a later run mends what it can', async () => {
  const db = await oldDatabase();
  await old.save(db, [{ _id: 'small' }, { _id: 'large', text: 'x'.repeat(5000) }]);
  const refused = await server.withSetting('couchdb/max_document_size', 1000, () =>
    sectional(argsFor(db)),
  );
  assert.equal(refused.code, 1);
  assert.match(refused.stdout, /the new server lacks 1, and the old one 0/);
  assert.match(refused.stderr, /lacks revision 1-\w+ of "large"/);
  assert.match((await succeeds(argsFor(db))).stdout, /copied 1 revision\./);

  await server.put(`${db}/small`, await server.get(`${db}/small`));
  assert.match((await sectional(argsFor(db))).stdout, /the new server lacks 0, and the old one 1/);
});

test('a database that holds other documents is left alone', async () => {
  const db = await oldDatabase();
  await old.put(`${db}/theirs`, {});
  await server.put(db);
  await server.put(`${db}/ours`, {});
  const { code, stderr } = await sectional(argsFor(db));
  assert.equal(code, 1);
  assert.match(stderr, /holds documents that are not from/);
  assert.equal((await server.get(db)).doc_count, 1);
});

test('a database without members is public only if its source is', async (t) => {
  const db = await oldDatabase();
  await old.put(`${db}/_security`, {});
  const proxy = await proxyForTest(t, old, {
    intercept: ({ headers }, response) => !headers.authorization && response.writeHead(401).end(),
  });
  const { username, password } = new URL(oldUrl);
  assert.match((await succeeds(argsFor(db, proxy.as(username, password)))).stderr, /admins only/);
  assert.equal(await statusOf(clientAs(server), 'GET', db), 401);
  await succeeds(argsFor(db));
  assert.equal(await statusOf(clientAs(server), 'GET', db), 200);
});

test('--follow copies changes until it is interrupted, and then compares', async () => {
  const db = await oldDatabase();
  const run = new Run([...argsFor(db), '--follow']);
  await run.waitForOutput(/Following/);
  await old.put(`${db}/later`, {});
  await until(() => server.get(`${db}/later`));
  await old.put(`${db}/last`, {});
  run.child.kill('SIGINT');
  const { code, output } = await run.exited;
  assert.equal(code, 0, output);
  assert.match(output, /The leaves match: 2/);
});

test('per-user databases become partitions that their users reach with their old passwords', async () => {
  const prefix = `${uniqueName()}-`;
  const names = [uniqueName('Ada'), uniqueName('bob')];
  if ((await statusOf(old, 'GET', '/_users')) === 404) await old.put('/_users');
  const sources = [];
  for (const name of names) {
    await createUser(old, name);
    const db = await oldDatabase({}, prefix + Buffer.from(name).toString('hex'));
    await fill(db);
    await old.put(`${db}/_local/note`, { name });
    await old.put(`${db}/_security`, { members: { names: [name] } });
    sources.push(db);
  }
  const into = uniqueName();
  const args = [
    'migrate',
    '--from',
    oldUrl,
    '--url',
    server.adminUrl,
    '--db-per-user',
    prefix,
    '--into',
    into,
  ];
  await succeeds(args);
  for (const [index, name] of names.entries()) {
    const kept = Object.entries(await leavesOf(old, sources[index])).filter(
      ([key]) => !key.startsWith('_design/'),
    );
    const expected = kept.map(([key, leaf]) => [
      `${name}:${key}`,
      { ...leaf, _id: `${name}:${leaf._id}` },
    ]);
    const [user, partition] = [clientAs(server, name), `/${into}/_partition/${name}`];
    assert.deepEqual(await leavesOf(user, partition), Object.fromEntries(expected));
    assert.equal((await user.get(`${partition}/_local/note`)).name, name);
    assert.equal(await statusOf(user, 'GET', `/${into}/_partition/${names[1 - index]}`), 403);
  }

  const used = await server.createDatabase({ partitioned: true }, [{ _id: `${names[0]}x:1` }]);
  const security = await server.get(`${used}/_security`);
  await succeeds(args.with(-1, used.slice(1)));
  assert.deepEqual(await server.get(`${used}/_security`), security);

  await oldDatabase({}, `${prefix}eve`);
  assert.match((await succeeds(args)).stderr, /has no member named "eve"/);
  const eve = await createUser(server, 'eve');
  assert.equal(await statusOf(eve, 'GET', `/${into}/_partition/eve`), 403);
});

test('--check lists what would not work, and copies nothing', async () => {
  const db = await oldDatabase();
  await old.put(`${db}/_design/fine`, { views: { v: { map: 'function (doc) { emit(doc.n); }' } } });
  assert.match((await succeeds([...argsFor(db), '--check'])).stdout, /found 0 obstacles/);
  await old.put(`${db}/_design/pages`, {
    lists: { l: 'function () {}' },
    rewrites: [{ from: 'a', to: 'b' }],
  });
  const { code, stdout } = await sectional([...argsFor(db), '--check']);
  assert.equal(code, 1);
  assert.match(
    stdout,
    /_design\/pages: _list is not.*\n.*_design\/pages: _rewrite is not.*\n.*found 2/,
  );
  assert.equal(await statusOf(server, 'GET', db), 404);
});

test(
  '--check finds other languages, and definitions that would be refused',
  NEEDS_COUCHDB,
  async () => {
    const db = await oldDatabase();
    const docs = [
      replicated('_design/erl', 'a', {
        language: 'erlang',
        views: { v: { map: 'fun(_) -> ok end.' } },
      }),
      replicated('_design/old', 'a', {
        indexes: { i: { analyzer: 'runic', index: 'function (doc) {}' } },
      }),
    ];
    await old.post(`${db}/_bulk_docs`, { docs, new_edits: false });
    const { stdout } = await sectional([...argsFor(db), '--check']);
    assert.match(
      stdout,
      /_design\/erl: Functions in "erlang".*\n.*_design\/old: There is no analyzer/,
    );
  },
);
