import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { audit, createBank, transfer } from '../support/accounts.js';
import { onTerminal, refuses, succeeds } from '../support/command.js';
import { altering, sendWhole } from '../support/faulty-proxy.js';
import {
  assertError,
  clientAs,
  createUser,
  designDoc,
  idsOf,
  Random,
  serverForFile,
  serverForTest,
  temporaryFolder,
  times,
  uniqueName,
} from '../support/index.js';
import { attachment, fillWithVariety, leavesOf, proxyForTest } from '../support/replication.js';
import { rangesOf, resize } from '../support/reshard.js';

const server = await serverForFile();
const at = (db) => ['--url', server.adminUrl, '--db', db.slice(1)];
const backup = (db, folder, ...more) => ['backup', ...at(db), '--to', folder, ...more];
const restore = (folder, db, ...more) => ['restore', '--from', folder, ...at(db), ...more];
const newPath = () => `/${uniqueName()}`;

async function backedUp(db) {
  const folder = join(temporaryFolder(), 'new', 'backup');
  await succeeds(backup(db, folder));
  return folder;
}

async function restored(folder, ...more) {
  const db = newPath();
  await succeeds(restore(folder, db, ...more));
  return db;
}

async function contentsOf(db) {
  const { doc_count, doc_del_count, props, sizes } = await server.get(db);
  const scope = props.partitioned ? `${db}/_partition/oak` : db;
  return {
    info: { doc_count, doc_del_count, props, external: sizes.external },
    leaves: await leavesOf(server, db),
    view: await server.get(`${scope}/_design/trees/_view/v`),
    local: await server.get(`${db}/_local_docs`, { include_docs: true }),
    ownLocal: await server.get(`${scope}/_local/own`),
    security: await server.get(`${db}/_security`),
    limits: [await server.get(`${db}/_revs_limit`), await server.get(`${db}/_purged_infos_limit`)],
  };
}

const docs = times(40, (n) => ({ _id: `p${n}:1`, text: 'sapling' }));
const small = await server.createDatabase({ partitioned: true, q: 2 }, docs);
const [FIRST, SECOND] = await rangesOf(server, small);
const smallBackup = await backedUp(small);

test('a database comes back with more indexes than the server now allows, but gains none', async () => {
  const indexed = (n) => designDoc(`d${n}`, { map: `function (doc) { emit(doc.text, ${n}); }` });
  const db = await server.withSetting('partitions/max_indexes', 12, () =>
    server.createDatabase({ partitioned: true, q: 2 }, [docs[0], ...times(12, indexed)]),
  );
  const copy = await restored(await backedUp(db));
  assert.deepEqual(await leavesOf(server, copy), await leavesOf(server, db));
  const { rows } = await server.get(`${copy}/_partition/p0/_design/d11/_view/v`);
  assert.deepEqual(rows, [{ id: 'p0:1', key: 'sapling', value: 11 }]);
  assertError(await server.request('POST', copy, { body: indexed(12) }), 400, 'too_many_indexes');
});

for (const partitioned of [true, false]) {
  test(`a backup restores whole into any shard count (partitioned=${partitioned})`, async () => {
    const db = await server.createDatabase({ partitioned, q: 3 });
    await fillWithVariety(server, db);
    const large = { _attachments: { f: attachment(randomBytes(5_000_000)) } };
    await server.put(`${db}/ash:large`, large);
    await server.put(`${db}/_local/checkpoint`, { seq: 5 });
    await server.put(`${db}${partitioned ? '/_partition/oak' : ''}/_local/own`, { seq: 6 });
    await server.put(`${db}/_security`, { members: { names: ['änn'] } });
    await server.put(`${db}/_revs_limit`, 77);
    await server.put(`${db}/_purged_infos_limit`, 88);
    const validate_doc_update = 'function () { throw {forbidden: "closed"}; }';
    await server.put(`${db}/_design/closed`, { validate_doc_update });
    const folder = await backedUp(db);
    const expected = await contentsOf(db);

    const empty = await server.createDatabase({ partitioned, q: 1 });
    await succeeds(restore(folder, empty));
    const copies = {
      3: await restored(folder),
      23: await restored(folder, '--shards', '23'),
      1: empty,
    };
    for (const [q, copy] of Object.entries(copies)) {
      assert.equal((await server.get(copy)).cluster.q, Number(q));
      assert.deepEqual(await contentsOf(copy), expected);
    }
    for (const name of readdirSync(folder))
      assert.equal(statSync(join(folder, name)).mode & 0o077, 0);
  });
}

test('a backup taken during transfers and resizes has no part of a batch', async () => {
  const db = await createBank(server, { q: 2 });
  await server.save(
    db,
    times(3000, (n) => ({ _id: `bank:${n % 12}-${n}`, text: 'x'.repeat(900) })).map((doc, n) =>
      n % 4 === 0 ? doc : { ...doc, _id: `p${n}:1` },
    ),
  );
  let busy = true;
  const random = new Random();
  const load = [
    (async () => {
      while (busy) await transfer(server, db, random);
    })(),
    (async () => {
      for (let q = 3; busy; q = 8 - q) await resize(server, db, q);
    })(),
  ];
  const folders = [];
  for (let n = 0; n < 3; n++) folders.push(await backedUp(db));
  busy = false;
  await Promise.all(load);
  for (const folder of folders) {
    const copy = await restored(folder);
    assert.equal((await server.get(copy)).doc_count, (await server.get(db)).doc_count);
    await audit(server, copy, () => false);
  }
});

test('shards are saved one at a time into one folder', async () => {
  const folder = temporaryFolder();
  await succeeds(backup(small, folder, '--range', SECOND));
  const part = newPath();
  assert.match(
    (await succeeds(restore(folder, part))).stderr,
    /only some of its database's shards/,
  );
  const { groups } = await server.post(`${small}/_shards`, { ids: idsOf({ docs }) });
  assert.deepEqual(idsOf(await server.get(`${part}/_all_docs`)), groups[1].ids.sort());

  await refuses(backup(small, folder, '--range', SECOND), /80000000-ffffffff.shard already/);
  await refuses(backup(part, folder, '--range', FIRST), /another database/);
  await succeeds(backup(small, folder, '--range', FIRST));
  assert.deepEqual(await leavesOf(server, await restored(folder)), await leavesOf(server, small));
});

test('a restored target of a replication is not ahead of its documents', async () => {
  for (const order of [
    [FIRST, SECOND],
    [SECOND, FIRST],
  ]) {
    const source = await server.createDatabase({ partitioned: true }, docs.slice(0, 1));
    const target = await server.createDatabase({ partitioned: true, q: 2 });
    const ends = { source: server.adminUrl + source, target: server.adminUrl + target };
    const folder = temporaryFolder();
    await server.post('/_replicate', ends);
    await succeeds(backup(target, folder, '--range', order[0]));
    await server.save(source, docs.slice(1));
    await server.post('/_replicate', ends);
    await succeeds(backup(target, folder, '--range', order[1]));
    await server.delete(target);
    await succeeds(restore(folder, target));
    await server.post('/_replicate', ends);
    assert.deepEqual(await leavesOf(server, target), await leavesOf(server, source));
  }
});

test("indexes keep their scope, whatever the new server's default", async () => {
  for (const [scope, other] of [
    ['partitioned', 'global'],
    ['global', 'database'],
  ]) {
    const query = { partitioned: true, default_index_scope: scope };
    const folder = await backedUp(await server.createDatabase(query, [...docs, designDoc('d')]));
    await server.withSetting('partitions/default_index_scope', other, async () => {
      const db = await restored(folder);
      const path = scope === 'global' ? db : `${db}/_partition/p1`;
      assert.ok((await server.get(`${path}/_design/d/_view/v`)).total_rows > 0);
      const empty = await server.createDatabase({ partitioned: true });
      await refuses(restore(folder, empty), /another default scope/);
    });
  }
});

test('a damaged backup is refused before anything is written', async () => {
  const edit = (name, change) => (folder) =>
    writeFileSync(join(folder, name), change(readFileSync(join(folder, name), 'latin1')), 'latin1');
  const shard = `${SECOND}.shard`;
  const cutWithMatchingSums = (folder) => {
    const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
    edit(shard, (bytes) => bytes.slice(0, -8))(folder);
    edit('manifest.json', (text) => {
      const manifest = JSON.parse(text);
      const bytes = readFileSync(join(folder, shard));
      Object.assign(manifest.backup.files[1], { bytes: bytes.length, sha256: sha256(bytes) });
      return JSON.stringify(
        { ...manifest, sha256: sha256(JSON.stringify(manifest.backup)) },
        null,
        2,
      );
    })(folder);
  };
  for (const [damage, message] of [
    [edit(shard, (bytes) => bytes.replace('sapling', 'sibling')), /shard is damaged: its checksum/],
    [edit(shard, (bytes) => bytes.slice(0, -1)), /shard is damaged: it has \S+ bytes and not/],
    [cutWithMatchingSums, /shard is damaged: it is cut short/],
    [(folder) => rmSync(join(folder, shard)), /shard is missing/],
    [(folder) => rmSync(join(folder, 'manifest.json')), /no finished backup/],
    [edit('manifest.json', (text) => text.replace('"shards":2', '"shards":3')), /json is damaged/],
    [edit('manifest.json', (text) => text.slice(0, 50)), /json is damaged: it is not JSON/],
    [edit('manifest.json', (text) => text.replace('"format":1', '"format":2')), /format 2/],
  ]) {
    const folder = temporaryFolder();
    cpSync(smallBackup, folder, { recursive: true });
    damage(folder);
    const db = newPath();
    await refuses(restore(folder, db), message);
    assertError(await server.request('GET', db), 404);
  }
});

test('a target that is not empty, or of the other type, is refused and left alone', async () => {
  const create = (held) => server.createDatabase({ partitioned: true, q: 1 }, held);
  for (const [db, message, ...more] of [
    [await create([{ _id: 'a:1' }]), /is not empty/],
    [await create([{ _id: 'a:1', _deleted: true }]), /is not empty/],
    [await create([{ _id: '_local/a' }]), /is not empty/],
    [await server.createDatabase(), /is not partitioned, and the backup is/],
    [await create(), /exists with 1 shard/, '--shards', '4'],
  ]) {
    const before = await server.get(db);
    await refuses(restore(smallBackup, db, ...more), message);
    assert.deepEqual(await server.get(db), before);
  }
});

test('bad arguments to backup name their cause', async () => {
  const before = readdirSync(smallBackup);
  await refuses(backup(small, smallBackup), /not an empty folder/);
  assert.deepEqual(readdirSync(smallBackup), before);
  await refuses(backup('/absent', temporaryFolder()), /does not exist/);
  await refuses(
    backup(small, temporaryFolder(), '--range', 'left'),
    /no shard with the range "left"/,
  );
});

test('a terminal shows the progress', async () => {
  assert.match(await onTerminal(backup(small, temporaryFolder())), /Backing up.*%/);
  assert.match(await onTerminal(restore(smallBackup, newPath())), /Checking.*%.*Restoring.*%/s);
});

test('slow work shows its rate and the time left, within 80 columns', async (t) => {
  const db = await server.createDatabase(
    { q: 4 },
    times(200, () => ({ text: 'x'.repeat(1000) })),
  );
  const proxy = await proxyForTest(t, server);
  proxy.intercept = altering(server, (response, answer) =>
    setTimeout(sendWhole, 200, response, answer),
  );
  const url = proxy.url.replace('//', '//admin:secret@');
  const screen = await onTerminal([
    'backup',
    '--url',
    url,
    '--db',
    db.slice(1),
    '--to',
    temporaryFolder(),
  ]);
  const lines = screen.match(/Backing up[^\r]*/g);
  assert.ok(
    lines.some((line) => /% [\d.]+ K?B\/s, (\d+[hm] )?\d+[ms] left$/.test(line)),
    screen,
  );
  assert.ok(lines.every((line) => line.length < 80));
});

test('_restore refuses what is not whole frames that fit the database, and stores none', async () => {
  const frames = readFileSync(join(smallBackup, `${FIRST}.shard`));
  const replaced = (from, to) => Buffer.from(frames.toString('latin1').replace(from, to), 'latin1');
  const db = await server.createDatabase({ partitioned: true });
  const headers = { 'content-type': 'application/octet-stream' };
  for (const body of [
    frames.subarray(0, -20),
    replaced('"sapling"', '"sapling,'),
    replaced(':1', '-1'),
  ]) {
    assertError(await server.request('POST', `${db}/_restore`, { body, headers }), 400);
  }
  assertError(await server.request('POST', `${db}/_restore`, { body: frames }), 415);
  assert.equal((await server.get(db)).doc_count, 0);
});

test('a backup of _users restores on a new server, also with a security object that it would refuse', async (t) => {
  const old = await serverForTest(t, { settings: { 'couchdb/users_db_security_editable': true } });
  await createUser(old, 'ann');
  for (const security of [undefined, { members: { names: ['ann'] } }]) {
    if (security) await old.put('/_users/_security', security);
    const folder = temporaryFolder();
    await succeeds(['backup', '--url', old.adminUrl, '--db', '_users', '--to', folder]);
    const fresh = await serverForTest(t);
    const before = await fresh.get('/_users/_security');
    const { stderr } = await succeeds([
      'restore',
      '--from',
      folder,
      '--url',
      fresh.adminUrl,
      '--db',
      '_users',
    ]);
    assert.equal(/keeps its own _security/.test(stderr), security !== undefined, stderr);
    assert.equal((await clientAs(fresh, 'ann').get('/_session')).userCtx.name, 'ann');
    assert.deepEqual(await fresh.get('/_users/_security'), before);
  }
});
