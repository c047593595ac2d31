// A login ends everywhere when it is logged out or expires, also under a feed that is open.
import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { test } from 'node:test';
import { clusterForTest } from '../support/cluster.js';
import { Feed } from '../support/feed.js';
import {
  ADMIN,
  assertError,
  clientAs,
  cookieOf,
  createUser,
  logIn,
  nameOf,
  Server,
  serverForFile,
  serverForTest,
  statusOf,
  userPath,
} from '../support/index.js';
import { until } from '../support/load.js';

const KEY = 'a shared secret.';
const server = await serverForFile({
  settings: { 'chttpd/authentication_handlers': 'cookie, default, jwt' },
});
await server.configure('jwt_keys/hmac:_default', btoa(KEY));
await createUser(server, 'ada', ['staff']);
const anonymous = clientAs(server);
const db = await server.createDatabase();
await server.put(`${db}/_security`, { members: { roles: ['staff'] } });

async function logOut(target, cookie) {
  assert.equal(await statusOf(clientAs(target), 'DELETE', '/_session', undefined, { cookie }), 200);
}

function bearer(exp) {
  const message = [{ alg: 'HS256' }, { sub: 'ada', '_couchdb.roles': ['staff'], exp }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  const signature = createHmac('sha256', KEY).update(message).digest('base64url');
  return { authorization: `Bearer ${message}.${signature}` };
}

/** With a heartbeat it has no timeout, and its first beat comes no sooner than `Feed` gives up. */
const silentFeed = (t, client, headers, path = `${db}/_changes`) =>
  Feed.open(t, client, path, { feed: 'continuous', since: 'now', heartbeat: 60_000 }, headers);

async function assertEnds(feed) {
  assert.ok('last_seq' in JSON.parse(await feed.line()));
  assert.deepEqual(await feed.rest(), []);
}

test('a logout ends that session with its renewals, and no other', async () => {
  const [cookie, other] = [await logIn(server, 'ada'), await logIn(server, 'ada')];
  let renewed;
  await server.withSetting('chttpd_auth/timeout', 15, () =>
    until(async () => {
      renewed = cookieOf(await anonymous.request('GET', '/', { headers: { cookie } }));
      return renewed;
    }, 'the session is renewed'),
  );
  assert.equal(await nameOf(server, renewed), 'ada');
  await logOut(server, cookie);
  const names = [cookie, renewed, other, await logIn(server, 'ada')].map((one) =>
    nameOf(server, one),
  );
  assert.deepEqual(await Promise.all(names), [null, null, 'ada', 'ada']);
});

test('a cookie with a wrong signature logs nobody out', async () => {
  const cookie = await logIn(server, 'ada');
  const token = Buffer.from(cookie.split('=')[1], 'base64url');
  token[token.length - 1] ^= 1;
  await logOut(server, `AuthSession=${token.toString('base64url')}`);
  assert.equal(await nameOf(server, cookie), 'ada');
});

test('a logout outlives kill -9', async (t) => {
  const own = await serverForTest(t);
  const admin = () => logIn(own, ADMIN.user, ADMIN.password);
  const [ended, kept] = [await admin(), await admin()];
  await logOut(own, ended);
  await own.restart('SIGKILL');
  assert.deepEqual([await nameOf(own, ended), await nameOf(own, kept)], [null, ADMIN.user]);
});

test('a logout holds on every node: one that was down, and one that joins a lone node', async (t) => {
  const lone = await new Server().start();
  const early = await logIn(lone, ADMIN.user, ADMIN.password);
  await logOut(lone, early);
  await lone.stop();
  const cluster = await clusterForTest(t, 1, { optionsOf: () => ({ dataDir: lone.dataDir }) });
  const [a] = cluster.nodes;
  const [b, c] = await Promise.all([cluster.newNode().start(), cluster.newNode().start()]);
  const admin = () => logIn(a, ADMIN.user, ADMIN.password);
  const [ended, kept] = [await admin(), await admin()];
  const feed = await silentFeed(t, clientAs(b), { cookie: ended }, '/_db_updates');
  await c.stop();
  await logOut(a, ended);
  assert.equal(await nameOf(b, ended), null);
  assert.ok('last_seq' in JSON.parse((await feed.rest()).at(-1)));
  await c.start();
  await until(async () => (await statusOf(c, 'GET', '/_up')) === 200, 'c serves');
  for (const node of cluster.nodes) {
    const names = await Promise.all([early, ended, kept].map((cookie) => nameOf(node, cookie)));
    assert.deepEqual(names, [null, null, ADMIN.user], node.name);
  }
});

test("a logout ends that session's feed, and not another's", async (t) => {
  const [cookie, other] = [await logIn(server, 'ada'), await logIn(server, 'ada')];
  const ended = await silentFeed(t, anonymous, { cookie });
  const kept = await silentFeed(t, anonymous, { cookie: other });
  await logOut(server, cookie);
  await assertEnds(ended);
  await server.put(`${db}/after-logout`, {});
  assert.equal((await kept.row()).id, 'after-logout');
});

test('a silent feed ends when its cookie, its token or its API key expires', async (t) => {
  await server.withSetting('chttpd_auth/timeout', 4, async () => {
    const byCookie = await silentFeed(t, anonymous, { cookie: await logIn(server, 'ada') });
    const soon = () => Date.now() / 1000 + 4;
    const byToken = await silentFeed(t, anonymous, bearer(soon()));
    const made = await server.post('/_api/v2/api_keys', { roles: ['staff'], expires: soon() });
    const client = clientAs(server, made.key, made.password);
    const byKey = await silentFeed(t, client);
    await Promise.all([byCookie, byToken, byKey].map(assertEnds));
    assertError(await client.request('GET', db), 401, 'unauthorized');
  });
});

test('a feed sends no change once the key of its token is gone', async (t) => {
  const feed = await silentFeed(t, anonymous, bearer(1e300));
  await server.put(`${db}/before`, {});
  assert.equal((await feed.row()).id, 'before');
  await server.delete('/_node/_local/_config/jwt_keys/hmac:_default');
  await server.put(`${db}/after`, {});
  await assertEnds(feed);
});

test("an API key's session ends with the key", async () => {
  const { key, password } = await server.post('/_api/v2/api_keys', { expires: '2999-01-01' });
  const cookie = await logIn(server, key, password);
  assert.equal(await nameOf(server, cookie), key);
  await server.put(userPath(key), { ...(await server.get(userPath(key))), expires: '2001-01-01' });
  assert.equal(await nameOf(server, cookie), null);
});
