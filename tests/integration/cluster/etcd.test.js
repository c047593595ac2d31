// Sharing an etcd, what it may hold, and what it says when it is set up wrongly or full.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { test } from 'node:test';
import { makeCertificate } from '../support/certificate.js';
import { clusterForTest } from '../support/cluster.js';
import { Etcd } from '../support/etcd.js';
import { assertError, basicAuth, designDoc, times } from '../support/index.js';
import { until } from '../support/load.js';
import { Metrics } from '../support/metrics.js';

const largeSecurity = (n = 0) => ({
  members: { names: times(20_000, (i) => `member-${n}-of-a-list-${i}`.slice(0, 23)) },
});

async function assertWaitsWith(node, message) {
  const starting = assert.rejects(node.start(), /Stopped before it had joined/);
  await node.run.waitForOutput(message);
  node.signal('SIGTERM');
  await starting;
}

test('two clusters share an etcd, each as a user who may only touch its own prefix', async (t) => {
  const cluster = await clusterForTest(t, 0, { etcd: new Etcd({ args: ['--bcrypt-cost=4'] }) });
  const { etcd } = cluster;
  etcd.control('user', 'add', 'root:top');
  for (const user of ['shop', 'blog']) {
    etcd.control('user', 'add', `${user}:of-${user}`);
    etcd.control('role', 'add', user);
    etcd.control('role', 'grant-permission', user, '--prefix', 'readwrite', `/${user}/`);
    etcd.control('user', 'grant-role', user, user);
  }
  const nodeOf = (user, more) =>
    cluster.newNode({
      settings: {
        'cluster/etcd_user': user,
        'cluster/etcd_password': `of-${user}`,
        'cluster/etcd_prefix': `/${user}/`,
        ...more,
      },
    });
  // This one starts while logins are still off.
  const shop = await nodeOf('shop').start();
  etcd.control('auth', 'enable');
  const [blog, secondShop] = await Promise.all([nodeOf('blog').start(), nodeOf('shop').start()]);
  await shop.put('/orders');
  await blog.put('/posts');
  assert.deepEqual(await secondShop.get('/_all_dbs'), ['_replicator', '_users', 'orders']);
  assert.deepEqual(await blog.get('/_all_dbs'), ['_replicator', '_users', 'posts']);

  // A restart of etcd forgets every token.
  await etcd.kill();
  await etcd.start();
  await until(
    async () => (await blog.request('PUT', '/drafts')).status !== 503,
    'it has logged in again',
  );
  await assertWaitsWith(
    nodeOf('shop', { 'cluster/etcd_password': 'wrong' }),
    /waiting to join.*authentication failed/,
  );
  await assertWaitsWith(
    nodeOf('shop', { 'cluster/etcd_prefix': '/blog/' }),
    /waiting to join.*permission denied/,
  );
});

test('etcd holds nothing with which to log in, and the settings survive a change of the secret', async (t) => {
  const cluster = await clusterForTest(t, 2);
  const [a, b] = cluster.nodes;
  await a.configure('admins/ann', 'her password');
  await a.configure('jwt_keys/hmac:_default', btoa('a key for tokens'));
  const { admins, chttpd_auth, jwt_keys } = await b.get('/_node/_local/_config');
  const held = cluster.etcd.control('get', '--prefix', '/');
  assert.match(held, /settings\//);
  for (const secret of [
    admins.ann,
    chttpd_auth.secret,
    jwt_keys['hmac:_default'],
    a.settings['cluster/secret'],
  ]) {
    assert.ok(secret.length > 16 && !held.includes(secret.slice(-16)), secret);
  }

  await Promise.all([a.stop(), b.stop()]);
  cluster.settings['cluster/secret'] = a.settings['cluster/secret'] = 'the next secret';
  a.args.push('--restore-etcd');
  await a.start();
  const newcomer = await cluster.newNode().start();
  const headers = { authorization: basicAuth('ann', 'her password') };
  assert.equal((await newcomer.request('GET', '/_all_dbs', { headers })).status, 200);
});

test('a large security object is stored once, however often the database changes, and old ones are compacted', async (t) => {
  const {
    etcd,
    nodes: [a],
  } = await clusterForTest(t, 1);
  const db = await a.createDatabase();
  await a.put(`${db}/_security`, largeSecurity());
  const header = () => JSON.parse(etcd.control('endpoint', 'status', '--write-out=json'))[0].Status;
  const before = header();
  for (let n = 0; n < 10; n++) await a.save(db, [designDoc(`d${n}`)]);
  assert.ok(header().dbSize - before.dbSize < 2_000_000);
  assert.ok((await etcd.get(`/sectional/default/databases${db}`)).length < 2000);

  let n = 0;
  await until(async () => {
    await a.put(`${db}/_security`, largeSecurity(++n));
    try {
      return !etcd.control('get', `--rev=${before.header.revision}`, '/sectional/default/cluster');
    } catch (error) {
      return /compacted/.test(error.stderr);
    }
  }, 'the history is compacted');
  assert.deepEqual(await a.get(`${db}/_security`), largeSecurity(n));
});

test('a node starts on a catalog of over 64 MB', async (t) => {
  const [a] = (await clusterForTest(t, 1)).nodes;
  const body = Buffer.from(JSON.stringify(largeSecurity()));
  assert.ok((104 * body.length * 4) / 3 > 64 << 20);
  for (let n = 0; n < 104; n++) await a.put(`${await a.createDatabase({ q: 1 })}/_security`, body);
  await a.restart();
  await until(async () => (await a.request('GET', '/_all_dbs')).body.length === 106, 'it serves');
});

test('a full etcd shows in /_up, the metrics and the log, while documents are served', async (t) => {
  const etcd = new Etcd({ args: ['--quota-backend-bytes=3000000'] });
  const [a] = (await clusterForTest(t, 1, { etcd })).nodes;
  const db = await a.createDatabase();
  let reply;
  for (let n = 0; reply?.status !== 503; n++)
    reply = await a.request('PUT', `${db}/_security`, { body: largeSecurity(n) });
  assertError(reply, 503);
  await until(async () => (await a.get('/_up')).etcd === 'full', 'it shows');
  assert.equal((await Metrics.of(a)).value('sectional_cluster_etcd', { state: 'full' }), 1);
  await a.put(`${db}/doc`, {});

  // The node compacts by itself, so what its log advises is enough.
  assert.match(a.run.output, /etcd is full.*etcdctl defrag.*etcdctl alarm disarm/);
  await until(async () => {
    etcd.control('defrag');
    etcd.control('alarm', 'disarm');
    return (await a.request('PUT', '/another')).status !== 503;
  }, 'the catalog changes');
  await until(async () => (await a.get('/_up')).etcd === undefined, 'it is over');
});

test('a node says which setting of etcd keeps it out', async (t) => {
  const fromFile = await clusterForTest(t, 0, { etcd: new Etcd({ fromFile: true }) });
  await assertWaitsWith(fromFile.newNode(), /waiting to join.*enable-grpc-gateway: true/);

  const [own, client] = [makeCertificate({ usage: 'serverAuth' }), makeCertificate()];
  const args = [
    `--cert-file=${own.certFile}`,
    `--key-file=${own.keyFile}`,
    `--trusted-ca-file=${client.certFile}`,
    '--client-cert-auth',
  ];
  const settings = {
    'cluster/etcd_ca_file': own.certFile,
    'cluster/etcd_cert_file': client.certFile,
    'cluster/etcd_key_file': client.keyFile,
  };
  const strict = await clusterForTest(t, 0, {
    etcd: new Etcd({ scheme: 'https', args }),
    settings,
  });
  await assertWaitsWith(strict.newNode(), /waiting to join.*--cert-file.*clientAuth/);
});

test('a database with many shards is kept in pages, which are restored with it and deleted with it', async (t) => {
  const cluster = await clusterForTest(t, 2, { settings: { 'cluster/lease_s': 2 } });
  const [a, b] = cluster.nodes;
  const pages = () =>
    cluster.etcd.control('get', '--prefix', '--keys-only', '/').match(/pages\/.*/g) ?? [];
  const db = await a.createDatabase(
    { q: 200 },
    times(500, (n) => ({ _id: `doc${n}` })),
  );
  assert.equal(pages().length, 7);

  await Promise.all([a.kill(), b.kill(), cluster.etcd.kill()]);
  rmSync(cluster.etcd.folder, { recursive: true });
  await cluster.etcd.start();
  a.args.push('--restore-etcd');
  const restoring = a.start();
  await until(() => /restored/.test(a.run.output), 'etcd is restored');
  await Promise.all([restoring, b.start()]);
  await cluster.settled([db]);
  assert.equal((await b.get(db)).doc_count, 500);

  await b.delete(db);
  assert.deepEqual(pages(), []);
});
