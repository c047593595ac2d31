import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { assertSound, damageRecord, checkFolder } from '../support/faults.js';
import {
  alone,
  assertError,
  designDoc,
  idsOf,
  padded,
  replicated,
  serverForFile,
  serverForTest,
  times,
} from '../support/index.js';
import { assertAgrees, FUTURE, liveIds, newDevice, PAST, untilLive } from '../support/lifecycle.js';
import { assertGoesIdle } from '../support/load.js';
import { leavesOf, until } from '../support/replication.js';
import { resize } from '../support/reshard.js';

const server = await serverForFile();
const BY_AT = { rules: [{ field: 'at' }] };

test('rules are stored, replaced and removed', async () => {
  const db = await server.createDatabase();
  assert.deepEqual(await server.get(`${db}/_expiry`), { rules: [] });
  const rules = [{ field: 'a' }, { field: 'b.c', after_seconds: 5, selector: { type: 'x' } }];
  assert.deepEqual(await server.put(`${db}/_expiry`, { rules }), { ok: true });
  assert.deepEqual(await server.get(`${db}/_expiry`), { rules });
  await server.delete(`${db}/_expiry`);
  assert.deepEqual(await server.get(`${db}/_expiry`), { rules: [] });
});

test('a faulty rule is refused with its cause, and changes nothing', async () => {
  const db = await server.createDatabase();
  await server.put(`${db}/_expiry`, BY_AT);
  const rule = (members) => ({ rules: [{ field: 'a', ...members }] });
  for (const [body, reason, query] of [
    [{}, /`rules` must be an array/],
    [[], /must be a JSON object/],
    [{ rule: [] }, /Did you mean `rules`/],
    [rule({ after: 5 }), /Unknown member `after`/],
    [rule({ after_second: 5 }), /Did you mean `after_seconds`/],
    [rule({ field: 5 }), /needs `field`/],
    [rule({ after_seconds: -1 }), /`after_seconds` must be/],
    [rule({ after_seconds: '5' }), /`after_seconds` must be/],
    [rule({ selector: 'x' }), /`selector` must be/],
    [rule({ selector: { a: { $nope: 1 } } }), /\$nope/],
    [{ rules: times(11, () => ({ field: 'a' })) }, /at most 10/],
    [rule(), /Did you mean `dry_run`/, { dry: true }],
    [rule(), /dry_run|boolean/, { dry_run: 'yes' }],
  ]) {
    const reply = await server.request('PUT', `${db}/_expiry`, { body, query });
    assertError(reply, 400);
    assert.match(reply.body.reason, reason);
  }
  const large = rule({ selector: { a: 'x'.repeat(20_000) } });
  assertError(await server.request('PUT', `${db}/_expiry`, { body: large }), 413);
  assert.deepEqual(await server.get(`${db}/_expiry`), BY_AT);
});

test('each spelling of a time expires, and no other value does', async () => {
  const due = [
    ...['2020-01-02', '2020-01-02T03:04:05Z', '2020-01-02 03:04:05', '2020-01-02t03:04:05.678z'],
    ...['2020-01-02T03:04:05+05:30', '1969-07-20T20:17:00Z', 1e9, PAST + 0.5, 1e12, PAST * 1000],
  ];
  const later = ['2999-01-01', 1e11, 1e14, new Date(Date.now() + 3_600_000).toISOString()];
  // In UTC it is an hour from now, so reading past its offset would make it due.
  later.push(new Date(Date.now() - 7_200_000).toISOString().replace('Z', '-03:00'));
  const never = [
    ...[
      0,
      3600,
      1e9 - 1,
      1e11 + 1,
      1e12 - 1,
      1e14 + 1,
      -PAST,
      `${PAST}`,
      'soon',
      '',
      null,
      true,
      [PAST],
      {},
    ],
    ...[
      '2020',
      '2020-01',
      '2020/01/02',
      '2020-1-2',
      '2020-02-30',
      '2020-01-02T25:00:00Z',
      '2020-01-02T03:04',
    ],
    ...['2020-01-02 was a day', '0001-01-01T00:00:00Z', undefined],
  ];
  const docs = Object.entries({ due, later, never }).flatMap(([kind, values]) =>
    values.map((at, n) => ({ _id: `${kind}${padded(n)}`, at })),
  );
  const db = await server.createDatabase({}, [...docs, { _id: '_design/d', at: PAST }]);
  await server.put(`${db}/_local/l`, { at: PAST });

  assert.deepEqual(await server.put(`${db}/_expiry`, BY_AT, { dry_run: true }), {
    due_now: due.length,
    due_later: later.length,
    never: never.length,
  });
  assert.deepEqual(await server.get(`${db}/_expiry`), { rules: [] });
  await server.put(`${db}/_expiry`, BY_AT);
  await untilLive(server, db, ['_design/d', ...idsOf({ docs }).slice(due.length)]);
  assert.equal((await server.get(`${db}/_local/l`)).at, PAST);
});

test('the earliest rule that matches decides, and nothing goes before its time', async () => {
  const now = Date.now();
  const db = await server.createDatabase({ partitioned: true }, [
    { _id: 'a:both', meta: { ts: now }, type: 'reading', at: FUTURE },
    { _id: 'a:other-type', meta: { ts: now }, type: 'bill' },
    { _id: 'b:young', meta: { ts: FUTURE }, type: 'reading' },
  ]);
  const rules = [
    { field: 'at' },
    { field: 'meta.ts', after_seconds: 2, selector: { type: 'reading' } },
  ];
  const { update_seq: since } = await server.get(db);
  await server.put(`${db}/_expiry`, { rules });
  const { results } = await server.get(`${db}/_changes`, { feed: 'longpoll', since });
  assert.ok(Date.now() >= now + 2000);
  assert.deepEqual(
    results.map(({ id, deleted }) => [id, deleted]),
    [['a:both', true]],
  );
  assert.deepEqual(await liveIds(server, db), ['a:other-type', 'b:young']);
});

test('every leaf is deleted, past validation functions, and two servers make the same tombstones', async () => {
  const docs = [
    replicated('a', 'ab', { at: PAST }),
    replicated('a', 'ac', { at: PAST }),
    replicated('a', 'd', { at: FUTURE }),
  ];
  const dbs = [await server.createDatabase(), await server.createDatabase()];
  for (const db of dbs) {
    await server.post(`${db}/_bulk_docs`, { docs, new_edits: false });
    const validate_doc_update = 'function () { throw {forbidden: "no"}; }';
    await server.save(db, [{ ...designDoc('d'), validate_doc_update }]);
    assert.equal((await server.get(`${db}/_design/d/_view/v`)).total_rows, 1);
    await server.put(`${db}/_expiry`, BY_AT);
    await untilLive(server, db, ['_design/d']);
    assert.equal((await server.get(`${db}/_design/d/_view/v`)).total_rows, 0);
    const leaves = await server.get(`${db}/a`, { open_revs: 'all' });
    assert.deepEqual(
      leaves.map(({ ok }) => Object.keys(ok).sort()),
      times(3, () => ['_deleted', '_id', '_rev']),
    );
  }
  assert.deepEqual(await leavesOf(server, dbs[0]), await leavesOf(server, dbs[1]));
});

test('an edit that moves the time wins, and one that does not is no protection', async () => {
  const db = await server.createDatabase({ q: 1 });
  await server.put(`${db}/_expiry`, BY_AT);
  const at = Date.now() + 1000;
  /** Edits until the document is gone or `ends()`, and says whether it is still there. */
  const keepEditing = async (id, timeOf, ends) => {
    for (let { rev } = await server.put(`${db}/${id}`, { at }); !ends();) {
      const reply = await server.request('PUT', `${db}/${id}`, {
        body: { _rev: rev, at: timeOf() },
      });
      if (reply.status === 409) return false;
      ({ rev } = reply.body);
    }
    return true;
  };
  let isGone = false;
  const [moved] = await Promise.all([
    keepEditing(
      'moved',
      () => FUTURE,
      () => isGone,
    ),
    keepEditing(
      'busy',
      () => at,
      () => Date.now() > at + 60_000,
    ).then((stays) => {
      isGone = true;
      assert.ok(!stays);
    }),
  ]);
  assert.ok(moved);
  assert.deepEqual(await liveIds(server, db), ['moved']);
});

test('a document that is due earlier than those already deleted goes too, and again when it comes back', async () => {
  const db = await server.createDatabase({ q: 1 }, [{ _id: 'late', at: PAST }]);
  await server.put(`${db}/_expiry`, BY_AT);
  await untilLive(server, db, []);
  for (let round = 0; round < 2; round++) {
    await server.save(db, [{ _id: 'early', at: PAST - 1000 }]);
    await untilLive(server, db, []);
  }
});

test("a backlog goes whatever the order of its times and ids, and leaves no last revision's body", async () => {
  const docs = times(5000, (n) => ({
    _id: padded(n),
    at: n % 500 === 0 ? FUTURE : PAST + ((n * 7919) % 5000),
  }));
  const db = await server.createDatabase({ q: 1 }, docs);
  const { _rev } = await server.get(`${db}/${padded(1)}`);
  await server.put(`${db}/_expiry`, BY_AT);
  await untilLive(server, db, idsOf({ docs: docs.filter((doc) => doc.at === FUTURE) }));
  assert.equal((await server.request('GET', `${db}/${padded(1)}?rev=${_rev}`)).status, 404);
});

test('paused or removed rules delete nothing', async () => {
  const docs = [{ _id: 'a', at: PAST }];
  const [paused, removed, witness] = await Promise.all(times(3, () => server.createDatabase()));
  await server.put(`${paused}/_expiry`, { ...BY_AT, paused: true });
  await server.put(`${removed}/_expiry`, BY_AT);
  await server.delete(`${removed}/_expiry`);
  await server.put(`${witness}/_expiry`, BY_AT);
  for (const db of [paused, removed, witness]) await server.save(db, docs);
  await untilLive(server, witness, []);
  await sleep(500);
  assert.deepEqual([await liveIds(server, paused), await liveIds(server, removed)], [['a'], ['a']]);
  assert.deepEqual(await server.get(`${paused}/_expiry`), { ...BY_AT, paused: true });
  await server.put(`${paused}/_expiry`, BY_AT);
  await untilLive(server, paused, []);
});

test('expiry goes on through resharding and kill -9', async (t) => {
  const own = await serverForTest(t);
  const at = Date.now() + 500;
  const docs = times(6000, (n) => ({
    _id: `p${n % 40}:${padded(n)}`,
    at: n % 100 === 0 ? FUTURE : at + n / 3,
  }));
  const db = await own.createDatabase({ partitioned: true, q: 2 }, docs);
  await own.put(`${db}/_expiry`, BY_AT);
  await resize(own, db, 3);
  await own.restart('SIGKILL');
  await untilLive(own, db, idsOf({ docs: docs.filter((doc) => doc.at === FUTURE) }).sort());
  assert.equal((await own.get(db)).doc_del_count, 5940);
  await own.stop();
  assert.ok((await assertSound(own.dataDir)).indexes > 0);
});

test(
  'a server with rules is idle while nothing is due, and `check` repairs their index',
  alone('It changes one folder.'),
  async (t) => {
    const own = await serverForTest(t);
    const db = await own.createDatabase(
      { q: 1 },
      times(2000, (n) => ({ at: FUTURE + n })),
    );
    await own.put(`${db}/_expiry`, BY_AT);
    await own.save(db, [{ _id: 'due', at: PAST }]);
    await until(async () => assert.equal((await own.get(db)).doc_del_count, 1));
    await assertGoesIdle(own);
    await own.stop();
    await damageRecord(own.dataDir, 'row-missing');
    assert.match((await checkFolder(own.dataDir)).problems[0].place, /_expiry$/);
    assert.ok((await checkFolder(own.dataDir, '--repair')).ok);
    await assertSound(own.dataDir);
  },
);

test('devices that were offline, with conflicts, agree with the server afterwards', async () => {
  const db = await server.createDatabase(
    {},
    ['edited', 'extended', 'left'].map((_id) => ({ _id, at: PAST })),
  );
  const devices = [newDevice(), newDevice()];
  const sync = (device) => device.sync(server.adminUrl + db);
  for (const device of devices) await sync(device);
  await server.put(`${db}/_expiry`, BY_AT);
  await untilLive(server, db, []);

  for (const [n, device] of devices.entries())
    await device.put({ ...(await device.get('edited')), by: n });
  await devices[0].put({ ...(await devices[0].get('extended')), at: FUTURE });
  await until(async () => {
    for (const device of devices) await sync(device);
    assert.deepEqual(await liveIds(server, db), ['extended']);
    for (const device of devices) await assertAgrees(device, server, db);
  });
});
