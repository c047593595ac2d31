// Logins with IBM Cloud's IAM, and proxies. The token service is a mock written from IBM's documentation.
import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { assertError, createUser, serverForFile, times, uniqueName } from '../support/index.js';
import { fillWithVariety, leavesOf, proxyForTest, respond } from '../support/replication.js';

const server = await serverForFile();
const API_KEY = 'key with+signs&=';

/** A token service, and a Cloudant that takes only its newest token. */
async function mockCloud(t) {
  const cloud = { issued: 0, valid: undefined };
  const exchange = async (request, response) => {
    const form = new URLSearchParams(await text(request));
    const isForm = request.headers['content-type'] === 'application/x-www-form-urlencoded';
    const isGrant = form.get('grant_type') === 'urn:ibm:params:oauth:grant-type:apikey';
    if (
      request.url !== '/identity/token' ||
      !isForm ||
      !isGrant ||
      form.get('apikey') !== API_KEY
    ) {
      return respond(response, 400, {
        errorCode: 'BXNIM0415E',
        errorMessage: `No key ${form.get('apikey')}.`,
      });
    }
    cloud.valid = `token.${++cloud.issued}`;
    return respond(response, 200, {
      access_token: cloud.valid,
      token_type: 'Bearer',
      expires_in: 3600,
    });
  };
  const iam = await proxyForTest(t, server, { intercept: exchange });
  await server.configure('replicator/iam_token_url', `${iam.url}/identity/token`);
  cloud.cloudant = await proxyForTest(t, server, {
    intercept({ url, headers }, response) {
      if (url.includes('/_bulk_get') && cloud.issued === 1) cloud.valid = 'revoked';
      if (headers.authorization !== `Bearer ${cloud.valid}`)
        return respond(response, 401, { error: 'unauthorized', reason: 'expired' });
      headers.authorization = server.authorization;
      return false;
    },
  });
  return cloud;
}

test('an API key is exchanged for a token, and again when that is refused', async (t) => {
  const cloud = await mockCloud(t);
  const db = await server.createDatabase();
  await fillWithVariety(server, db);
  const source = { url: cloud.cloudant.url + db, auth: { iam: { api_key: API_KEY } } };
  const target = uniqueName();
  await server.post('/_replicate', { source, target, create_target: true });
  assert.deepEqual(await leavesOf(server, `/${target}`), await leavesOf(server, db));
  assert.equal(cloud.issued, 2);
});

test('a wrong API key fails the replication, and is not shown', async (t) => {
  const cloud = await mockCloud(t);
  const source = { url: `${cloud.cloudant.url}/db`, auth: { iam: { api_key: 'wrong-key' } } };
  const reply = await server.request('POST', '/_replicate', { body: { source, target: 'none' } });
  assert.match(reply.body.reason, /IAM service .* answered 400 .* No key \*+\./);
  assert.deepEqual(cloud.cloudant.requests, []);
});

test('each end goes through its own proxy, with the login of that', async (t) => {
  const intercept = (request) => {
    request.headers.host = new URL(server.url).host;
    return false;
  };
  const [first, second] = await Promise.all(times(2, () => proxyForTest(t, server, { intercept })));
  const [source, target] = [
    await server.createDatabase({}, [{ _id: 'a' }]),
    await server.createDatabase(),
  ];
  const ends = { source: server.adminUrl + source, target: server.adminUrl + target };
  await server.post('/_replicate', {
    ...ends,
    source_proxy: first.as('ada', 'pw'),
    target_proxy: second.url,
  });
  assert.equal((await server.get(target)).doc_count, 1);
  const named = (proxy, db) =>
    proxy.requests.filter(({ url }) => url.startsWith(server.url + db)).length;
  assert.deepEqual([named(first, target), named(second, source)], [0, 0]);
  assert.ok(named(first, source) > 0 && named(second, target) > 0);
  assert.equal(first.requests[0].headers['proxy-authorization'], `Basic ${btoa('ada:pw')}`);

  const both = { ...ends, proxy: first.url, source_proxy: first.url };
  assertError(await server.request('POST', '/_replicate', { body: both }), 400);
});

test('only a server admin may name a proxy', async (t) => {
  const proxy = await proxyForTest(t, server);
  const user = await createUser(server, uniqueName());
  const body = { source: `${server.url}/a`, target: `${server.url}/b`, proxy: proxy.url };
  const reply = await server.withSetting('replicator/allowed_hosts', '127.0.0.1', () =>
    user.request('POST', '/_replicate', { body }),
  );
  assertError(reply, 403, 'forbidden');
  assert.deepEqual(proxy.requests, []);
});
