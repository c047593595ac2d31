import assert from 'node:assert/strict';
import { createHmac, generateKeyPairSync, sign } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertError, clientAs, serverForFile, temporaryFolder } from '../support/index.js';

const SECRET = 'a shared secret.';
const PAIRS = {
  'rsa:_default': generateKeyPairSync('rsa', { modulusLength: 2048 }),
  'ec:ES256': generateKeyPairSync('ec', { namedCurve: 'P-256' }),
  'ec:ES384': generateKeyPairSync('ec', { namedCurve: 'P-384' }),
  'ec:ES512': generateKeyPairSync('ec', { namedCurve: 'P-521' }),
};
const pemOf = (name) => PAIRS[name].publicKey.export({ type: 'spki', format: 'pem' });

const file = join(temporaryFolder(), 'local.ini');
const handlers = ['jwt', 'proxy', 'default'].map(
  (name) => `{chttpd_auth, ${name}_authentication_handler}`,
);
writeFileSync(
  file,
  [
    '[chttpd]',
    `authentication_handlers = ${handlers.join(', ')}`,
    '[jwt_keys]',
    `hmac:_default = ${btoa(SECRET)}`,
    ...Object.keys(PAIRS).map((name) => `${name} = ${pemOf(name).replaceAll('\n', '\\n')}`),
  ].join('\n'),
);
const server = await serverForFile({ args: ['--config', file] });
const anonymous = clientAs(server);

const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');

function tokenOf(claims, alg = 'HS256', secret = SECRET) {
  const kid = alg.startsWith('ES') ? alg : undefined;
  const message = `${encode({ alg, kid })}.${encode({ exp: Date.now() / 1000 + 3600, ...claims })}`;
  const digest = `sha${alg.slice(2)}`;
  const key = PAIRS[kid ? `ec:${kid}` : 'rsa:_default'].privateKey;
  const signature = alg.startsWith('HS')
    ? createHmac(digest, secret).update(message).digest()
    : sign(digest, Buffer.from(message), { key, dsaEncoding: 'ieee-p1363' });
  return `${message}.${signature.toString('base64url')}`;
}

const sessionWith = (headers) => anonymous.request('GET', '/_session', { headers });
const sessionOf = (token) => sessionWith({ authorization: `Bearer ${token}` });

test('each algorithm accepts a signed token, and no changed one', async () => {
  for (const alg of ['HS', 'RS', 'ES'].flatMap((name) =>
    [256, 384, 512].map((bits) => name + bits),
  )) {
    const token = tokenOf({ sub: 'ada', '_couchdb.roles': ['staff'] }, alg);
    const { body } = await sessionOf(token);
    assert.deepEqual(body.userCtx, { name: 'ada', roles: ['staff'] }, alg);
    assert.equal(body.info.authenticated, 'jwt');
    const [header, claims, signature] = token.split('.');
    assertError(await sessionOf(`${header}.${encode({ sub: 'eve' })}.${signature}`), 400);
    assertError(await sessionOf(`${header}.${claims}.`), 400);
  }
});

test('a token that is malformed, unsigned or signed with a public key is refused', async () => {
  const claims = encode({ sub: 'ada' });
  for (const token of [
    'x',
    'a.b.c',
    `${encode([])}.${claims}.`,
    `${encode({ alg: 'none' })}.${claims}.`,
    `${encode({ alg: 'HS256', kid: 'unknown' })}.${claims}.AAAA`,
    tokenOf({ sub: 'ada' }, 'HS256', pemOf('rsa:_default')),
    tokenOf({ sub: 'ada', exp: 'never' }),
    tokenOf({ sub: 'ada', '_couchdb.roles': 'staff' }),
  ]) {
    assertError(await sessionOf(token), 400, 'bad_request');
  }
});

test('a token needs a subject, and holds only between nbf and exp', async () => {
  const now = Math.floor(Date.now() / 1000);
  assert.equal((await sessionOf(tokenOf({ sub: 'a', nbf: now - 5, exp: now + 500 }))).status, 200);
  for (const claims of [{}, { sub: 'a', exp: now - 5 }, { sub: 'a', nbf: now + 500 }]) {
    assertError(await sessionOf(tokenOf(claims)), 401, 'unauthorized');
  }
});

test('a token without an end, or for another audience, needs required_claims to say so', async () => {
  const statuses = () =>
    Promise.all(
      [{ exp: undefined }, { aud: 'other' }, { aud: 'db' }].map(
        async (claims) => (await sessionOf(tokenOf({ sub: 'ada', ...claims }))).status,
      ),
    );
  assert.deepEqual(await statuses(), [400, 400, 400]);
  for (const [claims, expected] of [
    ['sub', [200, 400, 400]],
    ['exp, {aud, "db"}', [400, 400, 200]],
    ['exp, aud', [400, 200, 200]],
  ]) {
    assert.deepEqual(
      await server.withSetting('jwt_auth/required_claims', claims, statuses),
      expected,
      claims,
    );
  }
});

test('required claims must be present, with their values', async () => {
  await server.withSetting(
    'jwt_auth/required_claims',
    'iat, {iss, "a, b"}, {aud, "db"}',
    async () => {
      const claims = { sub: 'ada', iat: 1, iss: 'a, b', aud: ['other', 'db'] };
      assert.equal((await sessionOf(tokenOf(claims))).status, 200);
      for (const change of [{ iat: undefined }, { iss: 'a' }, { aud: ['other'] }]) {
        assertError(await sessionOf(tokenOf({ ...claims, ...change })), 400, 'bad_request');
      }
    },
  );
});

test('roles may come from a nested claim', async () => {
  await server.withSetting('jwt_auth/roles_claim_path', 'my\\.app.roles', async () => {
    const { body } = await sessionOf(tokenOf({ sub: 'ada', 'my.app': { roles: ['staff'] } }));
    assert.deepEqual(body.userCtx.roles, ['staff']);
  });
});

test('a bad key or list is refused when it is set, without being quoted', async () => {
  for (const [setting, body] of [
    ['jwt_keys/rsa:a', 'top secret!'],
    ['jwt_keys/hmac:a', 'top secret!'],
    ['jwt_keys/rsa:a', pemOf('ec:ES256')],
    ['jwt_keys/plain', 'AAAA'],
    ['jwt_auth/required_claims', '{iss, "a"'],
    ['chttpd/authentication_handlers', 'magic'],
  ]) {
    const path = `/_node/_local/_config/${setting}`;
    const reply = await server.request('PUT', path, { body });
    assertError(reply, 400, 'bad_request');
    assert.ok(
      reply.body.reason.includes(setting) && !reply.text.includes('top secret'),
      reply.text,
    );
    assert.notEqual((await server.request('GET', path)).body, body);
  }
});

test('a proxy must sign the name of its user, unless proxy_use_secret is false', async () => {
  const headers = { 'x-auth-couchdb-username': 'ada', 'x-auth-couchdb-roles': 'staff, night' };
  const userWith = async (token) =>
    (await sessionWith({ ...headers, 'x-auth-couchdb-token': token })).body.userCtx;
  const secret = await server.get('/_node/_local/_config/chttpd_auth/secret');
  const signed = (digest, name) => createHmac(digest, secret).update(name).digest('hex');
  const ada = { name: 'ada', roles: ['staff', 'night'] };
  for (const digest of ['sha1', 'sha256'])
    assert.deepEqual(await userWith(signed(digest, 'ada')), ada);
  for (const token of [undefined, signed('sha256', 'bob')])
    assert.equal((await userWith(token)).name, null);

  await server.withSetting('chttpd_auth/hash_algorithms', 'sha512', async () => {
    assert.deepEqual(await userWith(signed('sha512', 'ada')), ada);
    assert.equal((await userWith(signed('sha1', 'ada'))).name, null);
  });
  assert.deepEqual(await server.withSetting('chttpd_auth/proxy_use_secret', false, userWith), ada);
});

test('by default neither tokens nor proxy headers count', async () => {
  await server.delete('/_node/_local/_config/chttpd/authentication_handlers');
  assert.equal((await sessionOf(tokenOf({ sub: 'ada' }))).body.userCtx.name, null);
  assert.equal((await sessionWith({ 'x-auth-couchdb-username': 'ada' })).body.userCtx.name, null);
});
