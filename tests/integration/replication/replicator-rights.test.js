// Who may make the server send requests, and what becomes of a job when its user loses rights.
import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { test } from 'node:test';
import {
  PASSWORD,
  TREES,
  assertError,
  clientAs,
  createUser,
  editUser,
  replicated,
  serverForFile,
  statusOf,
  uniqueName,
  userPath,
} from '../support/index.js';
import { proxyForTest, respond, schedulerState, until } from '../support/replication.js';

const server = await serverForFile();
const ann = await createUser(server, 'ann');
const JOBS = '/team%2F_replicator';
await server.put(JOBS);
await server.put(`${JOBS}/_security`, { members: { names: ['ann'], roles: ['staff'] } });

const reaches = (state, id) => schedulerState(server, `${JOBS}/${id}`, state);
const allowing = (hosts, action) => server.withSetting('replicator/allowed_hosts', hosts, action);

/** Two databases for those who have this role. */
async function jobFor(role, options = {}) {
  const [source, target] = [await server.createDatabase({}, TREES), await server.createDatabase()];
  for (const db of [source, target])
    await server.put(`${db}/_security`, { members: { names: ['ann'], roles: [role] } });
  return { source: source.slice(1), target: target.slice(1), ...options };
}

/** Starts a job by a request and another by a document, as `client`, and waits until both have copied. */
async function startBoth(client, role, address = (name) => name) {
  const jobs = [await jobFor(role), await jobFor(role)];
  const [asked, saved] = jobs.map((job) => ({
    ...job,
    source: address(job.source),
    continuous: true,
  }));
  const { _local_id } = await client.post('/_replicate', asked);
  const { id } = await client.put(`${JOBS}/${uniqueName()}`, saved);
  for (const { target } of jobs) await until(() => server.get(`/${target}/elm:1`));
  const write = (name) =>
    Promise.all(jobs.map(({ source }) => server.put(`/${source}/${name}`, {})));
  return {
    id,
    async goOn() {
      const name = uniqueName();
      await write(name);
      for (const { target } of jobs) await until(() => server.get(`/${target}/${name}`));
    },
    async end(reason, { idle = false } = {}) {
      if (!idle) await write('late');
      assert.match((await reaches('failed', id)).info.error, reason);
      await until(async () =>
        assert.equal(await statusOf(server, 'GET', `/_scheduler/jobs/${_local_id}`), 404),
      );
      for (const { target } of jobs)
        assert.equal(await statusOf(server, 'GET', `/${target}/late`), 404);
    },
  };
}

test('a user may not give a URL, in a request or in a document', async (t) => {
  const proxy = await proxyForTest(t, server);
  const job = await jobFor('staff');
  const url = `${proxy.url}/db`;
  for (const members of [{ source: url }, { target: { url } }, { source: url, continuous: true }]) {
    const body = { ...job, ...members };
    const reply = await ann.request('POST', '/_replicate', { body });
    assertError(reply, 403, 'forbidden');
    assert.match(reply.body.reason, /allowed_hosts/);
    assertError(await ann.request('PUT', `${JOBS}/url`, { body }), 403, 'forbidden');
    const docs = [replicated('url', 'a', { ...body, owner: 'ann' })];
    const [result] = await ann.post(`${JOBS}/_bulk_docs`, { docs, new_edits: false });
    assert.equal(result.error, 'forbidden');
  }
  const claiming = replicated('url', 'a', { ...job, owner: 'ann', owner_roles: ['_admin'] });
  assertError(await ann.request('PUT', `${JOBS}/url?new_edits=false`, { body: claiming }), 403);

  // As an earlier release stored it, or as it arrives from another server.
  const stored = replicated('stored', 'a', {
    ...job,
    source: url,
    owner: 'ann',
    owner_roles: ['_admin'],
  });
  await server.put(`${JOBS}/stored`, stored, { new_edits: false });
  assert.match((await reaches('failed', 'stored')).info.error, /allowed_hosts/);
  assert.deepEqual(proxy.requests, []);
});

test('a user may use the hosts that are listed, and no redirect leaves them', async (t) => {
  const [proxy, elsewhere] = [await proxyForTest(t, server), await proxyForTest(t, server)];
  const { host, port } = new URL(proxy.url);
  const job = await jobFor('staff');
  const source = `${proxy.as('ann', PASSWORD)}/${job.source}`;
  const status = (members) => statusOf(ann, 'POST', '/_replicate', { ...job, source, ...members });
  for (const hosts of ['*', '127.0.0.1', `other.invalid, ${host}`, proxy.url]) {
    assert.equal(await allowing(hosts, status), 200, hosts);
  }
  for (const hosts of [
    '127.0.0.11',
    `127.0.0.1:${Number(port) + 1}`,
    `https://${host}`,
    'http://127.0.0.1',
  ]) {
    assert.equal(await allowing(hosts, status), 403, hosts);
  }
  await allowing(host, async () => {
    assert.equal(await status({ source: `http://${host}@${new URL(elsewhere.url).host}/db` }), 403);
    assert.equal(
      await status({ source: { url: source, headers: { Host: 'inner.invalid' } } }),
      403,
    );
    proxy.intercept = ({ url }, response) =>
      respond(response, 307, {}, { location: elsewhere.url + url });
    assert.equal(await status(), 500);
  });
  assert.deepEqual(elsewhere.requests, []);
});

test('jobs end when their host is no longer listed', async (t) => {
  const proxy = await proxyForTest(t, server);
  const jobs = await allowing('127.0.0.1', () =>
    startBoth(ann, 'staff', (name) => `${proxy.as('ann', PASSWORD)}/${name}`),
  );
  await jobs.end(/allowed_hosts/);
});

test('jobs outlive the loss of a role that they do not need, and end with one that they do', async () => {
  const jobs = await startBoth(
    await createUser(server, 'bob', ['staff', 'sales', 'spare']),
    'sales',
  );
  await editUser(server, 'bob', { roles: ['staff', 'sales'] });
  await jobs.goOn();
  await editUser(server, 'bob', { roles: ['staff'] });
  await jobs.end(/403/);

  await editUser(server, 'bob', { roles: ['staff', 'sales'] });
  await server.put(`${JOBS}/${jobs.id}`, await server.get(`${JOBS}/${jobs.id}`));
  await reaches('running', jobs.id);
});

test('idle jobs end when their user is deleted', async () => {
  const jobs = await startBoth(await createUser(server, 'cat', ['staff']), 'staff');
  await server.delete(userPath('cat'), { rev: (await server.get(userPath('cat')))._rev });
  await jobs.end(/`cat`/, { idle: true });
});

test('jobs end when their admin is removed, by name or by URL', async () => {
  await server.configure('admins/dan', PASSWORD);
  const dan = clientAs(server, 'dan');
  const all = [
    await startBoth(dan, 'none'),
    await startBoth(dan, 'none', (name) => `${server.adminUrl}/${name}`),
  ];
  await server.delete('/_node/_local/_config/admins/dan');
  for (const jobs of all) await jobs.end(/`dan`/);
});

test("a token's jobs need no account, and end when tokens are no longer accepted", async () => {
  const secret = 'a shared secret.';
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const claims = {
    sub: 'eve',
    exp: Math.floor(Date.now() / 1000) + 3600,
    '_couchdb.roles': ['staff'],
  };
  const message = `${encode({ alg: 'HS256' })}.${encode(claims)}`;
  const eve = clientAs(server);
  eve.authorization = `Bearer ${message}.${createHmac('sha256', secret).update(message).digest('base64url')}`;
  await server.configure('jwt_keys/hmac:_default', btoa(secret));
  const handlers = ['jwt', 'cookie', 'default'].map(
    (name) => `{chttpd_auth, ${name}_authentication_handler}`,
  );
  const jobs = await server.withSetting(
    'chttpd/authentication_handlers',
    handlers.join(', '),
    async () => {
      const started = await startBoth(eve, 'staff');
      await started.goOn();
      return started;
    },
  );
  await jobs.end(/`eve`/);
});
