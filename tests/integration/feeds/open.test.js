// What wakes a feed that is waiting, and what ends it.
import assert from 'node:assert/strict';
import { readdirSync, readlinkSync } from 'node:fs';
import { test } from 'node:test';
import { Feed } from '../support/feed.js';
import {
  createUser,
  editUser,
  serverForFile,
  serverForTest,
  times,
  uniqueName,
  userPath,
} from '../support/index.js';
import { until } from '../support/replication.js';
import { Connection } from '../support/socket.js';

const server = await serverForFile();

/** Its first heartbeat would come after a minute. */
const ENDLESS = { feed: 'continuous', heartbeat: true };

/** Asserts that the feed sends no further row, and returns the sequence that it ends with. */
async function endOf(feed) {
  const lines = (await feed.rest()).map((line) => JSON.parse(line));
  assert.deepEqual(lines.map(Object.keys), [['last_seq', 'pending']]);
  return lines[0].last_seq;
}

test('heartbeats keep a feed open past its timeout', async (t) => {
  const db = await server.createDatabase();
  const query = { feed: 'continuous', heartbeat: 5, timeout: 1 };
  const feed = await Feed.open(t, server, `${db}/_changes`, query);
  for (let n = 0; n < 5; n++) assert.equal(await feed.line(), '');
  await server.put(`${db}/a`, {});
  assert.equal((await feed.row()).id, 'a');
});

test("a feed outlasts the request's time limit", async (t) => {
  const own = await serverForTest(t);
  const db = await own.createDatabase({ partitioned: true });
  await own.configure('chttpd/request_timeout_ms', 1000);
  await own.configure('partitions/query_timeout_ms', 1000);
  const query = { feed: 'continuous', heartbeat: 400 };
  const feed = await Feed.open(t, own, `${db}/_partition/oak/_changes`, query);
  for (let n = 0; n < 3; n++) assert.equal(await feed.line(), '');
  await own.put(`${db}/oak:1`, {});
  assert.equal((await feed.row()).id, 'oak:1');
});

test('an event source resumes after its Last-Event-ID', async (t) => {
  const db = await server.createDatabase({ q: 1 }, [{ _id: 'a' }, { _id: 'b' }]);
  const query = { feed: 'eventsource', limit: 1 };
  const [, id] = await (await Feed.open(t, server, `${db}/_changes`, query)).rest();
  const headers = { 'last-event-id': id.slice('id: '.length) };
  const [data] = await (await Feed.open(t, server, `${db}/_changes`, query, headers)).rest();
  assert.equal(JSON.parse(data.slice('data: '.length)).id, 'b');
});

test('_db_updates waits for the next event', async (t) => {
  const feed = await Feed.open(t, server, '/_db_updates', { ...ENDLESS, since: 'now' });
  const db = await server.createDatabase();
  const { db_name, type } = await feed.row();
  assert.deepEqual([`/${db_name}`, type], [db, 'created']);
});

// A feed that woke while its caller had no right to it would end.
test("a write does not wake another partition's feed, even in the same shard", async (t) => {
  const db = await server.createDatabase({ partitioned: true, q: 1 });
  const allow = (own) => server.put(`${db}/_security`, { partition_members: { own } });
  await allow(true);
  const [oak, elm] = await Promise.all(
    ['oak', 'elm'].map(async (key) =>
      Feed.open(t, await createUser(server, key), `${db}/_partition/${key}/_changes`, ENDLESS),
    ),
  );
  await allow(false);
  await server.put(`${db}/elm:1`, {});
  await endOf(elm);
  await allow(true);
  await server.put(`${db}/oak:1`, {});
  assert.equal((await oak.row()).id, 'oak:1');
});

const LOSSES = {
  'is no longer a member': (db) => server.put(`${db}/_security`, { members: { names: ['x'] } }),
  'loses the role': (db, name) => editUser(server, name, { roles: [] }),
  'has a new password': (db, name) => editUser(server, name, { password: 'another' }),
  'is deleted': (db, name) => editUser(server, name, { _deleted: true }),
};
for (const [loss, cause] of Object.entries(LOSSES)) {
  test(`a feed ends, and shows nothing newer, when its user ${loss}`, async (t) => {
    const name = uniqueName('user');
    const user = await createUser(server, name, ['staff']);
    const db = await server.createDatabase({}, [{ _id: 'before' }]);
    await server.put(`${db}/_security`, { members: { roles: ['staff'] } });
    const feed = await Feed.open(t, user, `${db}/_changes`, ENDLESS);
    const { seq } = await feed.row();
    const query = { feed: 'longpoll', heartbeat: true, since: seq };
    const poll = await Feed.open(t, user, `${db}/_changes`, query);
    await cause(db, name);
    await server.put(`${db}/after`, {});
    assert.equal(await endOf(feed), seq);
    const answer = JSON.parse((await poll.rest()).join(''));
    assert.deepEqual([answer.results, answer.last_seq], [[], seq]);
  });
}

test("a feed goes on through edits that leave its user's right alone", async (t) => {
  const ada = await createUser(server, 'ada', ['staff']);
  const db = await server.createDatabase();
  await server.put(`${db}/_security`, { members: { roles: ['staff'] } });
  const feed = await Feed.open(t, ada, `${db}/_changes`, ENDLESS);
  await server.put(`${db}/_security`, { members: { roles: ['staff', 'guests'] } });
  await server.put(userPath('ada'), { ...(await server.get(userPath('ada'))), roles: ['guests'] });
  await server.put(`${db}/a`, {});
  assert.equal((await feed.row()).id, 'a');
});

test('deleting a database ends its feeds', async (t) => {
  const db = await server.createDatabase();
  const feed = await Feed.open(t, server, `${db}/_changes`, ENDLESS);
  await server.delete(db);
  await endOf(feed);
});

test('a stop does not wait for an idle feed', async (t) => {
  const own = await serverForTest(t);
  await Feed.open(t, own, `${await own.createDatabase()}/_changes`, ENDLESS);
  assert.equal((await own.stop()).code, 0);
});

test('a client that closes its sending half gets what there is, and a proper end', async (t) => {
  const db = await server.createDatabase({}, [{ _id: 'a' }]);
  const connection = await Connection.open(t, server);
  await connection.write(connection.head('GET', `${db}/_changes?feed=continuous&heartbeat=true`));
  connection.finishWriting();
  assert.equal((await connection.readHead()).status, 200);
  assert.match(String(await connection.readToEnd()), /"id":"a".*"last_seq".*\r\n0\r\n\r\n$/s);
});

test('the feeds of clients that have left give up their sockets, with no write to wake them', async (t) => {
  const own = await serverForTest(t);
  const db = await own.createDatabase();
  const folder = `/proc/${own.run.child.pid}/fd`;
  const sockets = () =>
    readdirSync(folder).filter((fd) => readlinkSync(`${folder}/${fd}`).startsWith('socket:'));
  const before = (await until(sockets)).length;
  const query = { feed: 'continuous', heartbeat: 60_000 };
  const feeds = await Promise.all(times(20, () => Feed.open(t, own, `${db}/_changes`, query)));
  assert.ok((await until(sockets)).length >= feeds.length);
  for (const { response } of feeds) response.destroy();
  await until(() => assert.ok(sockets().length <= before), 30_000);
});
