// Joining, growing from one node, secrets, TLS, and losing etcd.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import tls from 'node:tls';
import { makeCertificate } from '../support/certificate.js';
import { clusterForTest } from '../support/cluster.js';
import { Etcd } from '../support/etcd.js';
import { assertSound, damageRecord } from '../support/faults.js';
import { Feed } from '../support/feed.js';
import { assertError, Run, Server, temporaryFolder, times } from '../support/index.js';
import { until } from '../support/load.js';

const serves = (node, path) =>
  until(async () => (await node.request('GET', path)).status === 200, `${path} is served`);

test('a data folder becomes the first member, with its data, logins, settings and tokens', async (t) => {
  const alone = await new Server().start();
  const design = {
    _id: '_design/d',
    views: { v: { map: 'function (doc) { emit(doc.n); }', reduce: '_count' } },
  };
  const db = await alone.createDatabase({ q: 4 }, [
    design,
    ...times(500, (n) => ({ _id: `doc${n}`, n })),
  ]);
  await alone.configure('uuids/max_count', 7);
  const { update_seq: since } = await alone.get(db);
  const { uuid } = await alone.get('/');
  const login = await alone.request('POST', '/_session', {
    body: { name: 'admin', password: 'secret' },
  });
  await alone.put(`${db}/last-alone`, { n: 1 });
  await alone.stop();

  const cluster = await clusterForTest(t, 1, { optionsOf: () => ({ dataDir: alone.dataDir }) });
  const [a] = cluster.nodes;
  assert.equal((await a.get(db)).cluster.n, 1);
  await a.put(`${db}/first-together`, { n: 1 });
  const [b, c] = await Promise.all([cluster.newNode().start(), cluster.newNode().start()]);
  await until(async () => (await c.get(db)).cluster.n === 3, 'it has three copies');
  await cluster.settled();
  await cluster.assertIdenticalCopies(db, 3);
  await a.stop();

  assert.deepEqual(
    (await b.get(`${db}/_changes`, { since })).results.map(({ id }) => id),
    ['last-alone', 'first-together'],
  );
  assert.equal((await c.get(`${db}/_design/d/_view/v`)).rows[0].value, 502);
  assert.deepEqual(
    [(await c.get('/')).uuid, await c.get('/_node/_local/_config/uuids/max_count')],
    [uuid, '7'],
  );
  const cookie = login.headers['set-cookie'][0].split(';')[0];
  assert.equal(
    (await b.request('GET', db, { headers: { authorization: undefined, cookie } })).status,
    200,
  );

  assert.equal((await assertSound(a.dataDir)).documents, 503);
  await assert.rejects(alone.start(), /belongs to a cluster. Start it with --etcd/);
});

test('a folder that had begun to found a cluster joins no other, and can found its own', async (t) => {
  const alone = await new Server().start();
  const db = await alone.createDatabase({ q: 2 }, [{ _id: 'kept' }]);
  await alone.stop();
  const { dataDir } = alone;
  await damageRecord(dataDir, 'founding-unfinished');

  const other = await clusterForTest(t, 1);
  await assert.rejects(other.newNode({ dataDir }).start(), /has begun to found a cluster/);
  const own = await clusterForTest(t, 1, { optionsOf: () => ({ dataDir }) });
  assert.equal((await own.nodes[0].get(`${db}/kept`))._id, 'kept');
});

test('a node is refused with another secret, a name in use, or data of its own', async (t) => {
  const cluster = await clusterForTest(t, 1, { settings: { 'cluster/lease_s': 2 } });
  const refused = (options, reason) => assert.rejects(cluster.newNode(options).start(), reason);
  await refused(
    { settings: { 'cluster/secret': 'another' } },
    /cluster\/secret is not that of the cluster/,
  );
  await refused({ settings: { 'cluster/secret': undefined } }, /needs the setting cluster\/secret/);
  await refused({ name: 'a' }, /A node named a is running with another data folder/);
  await refused({ name: 'two words' }, /--node takes a name/);
  await refused({ args: ['--bind', '0.0.0.0'] }, /needs --advertise/);
  const alone = await new Server().start();
  await alone.put('/orders');
  assertError(await alone.request('POST', '/_node/_local/_drain'), 400);
  await alone.stop();
  await refused({ dataDir: alone.dataDir }, /has the database orders/);
  await (await alone.start()).get('/orders');
  await alone.stop();
  assert.deepEqual((await cluster.nodes[0].get('/_membership')).cluster_nodes, ['a']);
  const { code, output } = await new Run(['serve', '--data', temporaryFolder(), '--node', 'a'])
    .exited;
  assert.notEqual(code, 0);
  assert.match(output, /--node requires --etcd/);
});

test('the port for other nodes completes no handshake without the key', async (t) => {
  const cluster = await clusterForTest(t, 1);
  const [, port] = /listens for other nodes on port (\d+)/.exec(cluster.nodes[0].run.output);
  const wrongKey = () => ({ identity: 'sectional', psk: Buffer.alloc(32, 1) });
  for (const options of [{}, { pskCallback: wrongKey }]) {
    const socket = tls.connect({
      host: '127.0.0.1',
      port: Number(port),
      rejectUnauthorized: false,
      ...options,
    });
    await assert.rejects(once(socket, 'secureConnect'));
  }
  await cluster.nodes[0].get('/_up');
});

test('etcd is reached by TLS with a certificate, and past a dead endpoint', async (t) => {
  const { certFile: cert, keyFile: key } = makeCertificate();
  const args = [
    `--cert-file=${cert}`,
    `--key-file=${key}`,
    `--trusted-ca-file=${cert}`,
    '--client-cert-auth',
  ];
  const etcd = new Etcd({ scheme: 'https', args });
  const settings = {
    'cluster/etcd_ca_file': cert,
    'cluster/etcd_cert_file': cert,
    'cluster/etcd_key_file': key,
  };
  const cluster = await clusterForTest(t, 0, { etcd, settings });
  const dead = await new Etcd().start();
  await dead.kill();
  const node = await cluster.newNode({ args: ['--etcd', `${dead.url},${etcd.url}`] }).start();
  assert.equal((await node.get(await node.createDatabase({}, [{ _id: 'a' }]))).doc_count, 1);

  const untrusting = cluster.newNode({ settings: { 'cluster/etcd_ca_file': undefined } });
  const starting = assert.rejects(untrusting.start(), /Stopped before it had joined/);
  await untrusting.run.waitForOutput(/waiting to join.*certificate/);
  untrusting.signal('SIGTERM');
  await starting;
});

test('once a node has restarted without etcd every node answers 503, and all recover by themselves', async (t) => {
  const cluster = await clusterForTest(t, 3, { settings: { 'cluster/lease_s': 2 } });
  const [a, b] = cluster.nodes;
  const db = await a.createDatabase({}, [{ _id: 'kept' }]);
  const feed = await Feed.open(t, a, `${db}/_changes`, {
    feed: 'continuous',
    since: 'now',
    heartbeat: 100,
  });
  await cluster.etcd.kill();
  assertError(await a.request('PUT', '/another'), 503, 'service_unavailable');
  await b.restart();
  assert.ok((await feed.row()).last_seq, 'a feed ends where rights can no longer be known');
  for (const node of cluster.nodes) {
    const reply = await node.request('GET', `${db}/kept`);
    assertError(reply, 503, 'service_unavailable');
    assert.match(reply.body.reason, /no lease from etcd.*cannot be used/);
    await node.get('/_node/_local/_config');
  }
  await cluster.etcd.start();
  for (const node of cluster.nodes) await serves(node, `${db}/kept`);
  await cluster.settled();
  await b.put(`${db}/later`, {});
});

for (const loss of ['emptied', 'put back from an old backup']) {
  test(`an etcd that was ${loss} is not followed, and is restored from a node`, async (t) => {
    const cluster = await clusterForTest(t, 3, { settings: { 'cluster/lease_s': 2 } });
    const {
      etcd,
      nodes: [a, b],
    } = cluster;
    const backup = join(temporaryFolder(), 'etcd');
    cpSync(etcd.folder, backup, { recursive: true });
    const db = await a.createDatabase(
      {},
      times(50, (n) => ({ _id: `doc${n}` })),
    );
    const { update_seq: since } = await a.get(db);
    await cluster.settled();
    await etcd.kill();
    rmSync(etcd.folder, { recursive: true });
    if (loss !== 'emptied') cpSync(backup, etcd.folder, { recursive: true });
    await etcd.start();
    await until(
      async () => /--restore-etcd/.test((await b.request('GET', db)).body.reason),
      'b says what to do',
    );
    await a.stop();
    await assert.rejects(a.start(), /--restore-etcd/);

    a.args.push('--restore-etcd');
    await a.start();
    await serves(b, db);
    await cluster.settled();
    await b.put(`${db}/later`, {});
    assert.equal((await b.get(db)).doc_count, 51);
    assert.deepEqual(
      (await a.get(`${db}/_changes`, { since })).results.map(({ id }) => id),
      ['later'],
    );
    await cluster.assertIdenticalCopies(db, 3);
  });
}

test('a restored cluster waits for every node, so restoring from one that is behind loses nothing', async (t) => {
  const cluster = await clusterForTest(t, 3, { settings: { 'cluster/lease_s': 2 } });
  const {
    etcd,
    nodes: [a, b, c],
  } = cluster;
  const refusal = (node, reason) =>
    until(
      async () => reason.test((await node.request('GET', '/_all_dbs')).body.reason),
      `${node.name} refuses`,
    );
  await a.stop();
  const db = await b.createDatabase({}, [{ _id: 'unknown-to-a' }]);
  await Promise.all([b.stop(), c.stop()]);
  await etcd.kill();
  rmSync(etcd.folder, { recursive: true });
  await etcd.start();

  a.args.push('--restore-etcd');
  await a.start();
  await refusal(a, /may know of a later state/);
  await assert.rejects(b.start(), /older state/);
  b.args.push('--restore-etcd');
  await b.start();
  await refusal(b, /c may know of a later state/);
  await until(
    async () => (await b.request('POST', '/_node/c/_drain')).status === 202,
    'c is given up',
  );
  await serves(a, `${db}/unknown-to-a`);
});

test('a member that has just started validates a write by any route, while the shard of the function is down', async (t) => {
  const cluster = await clusterForTest(t, 2);
  const [a] = cluster.nodes;
  const guard = {
    _id: '_design/guard',
    validate_doc_update: '() => { throw { forbidden: "No." }; }',
  };
  const db = await a.createDatabase({ q: 2, n: 1 }, [guard]);
  const { groups } = await a.post(`${db}/_shards`, {
    ids: [guard._id, ...times(20, (n) => `doc${n}`)],
  });
  const free = groups.find(({ ids }) => !ids.includes(guard._id));
  const node = cluster.nodes.find(({ url }) => url === free.primary);
  const other = cluster.nodes.find((one) => one !== node);
  const locals = times(20, (n) => `_local/${n}`);
  for (const id of locals) await a.put(`${db}/${id}`, {});
  await other.stop();
  await node.restart();
  const readable = await Promise.any(locals.map((id) => node.get(`${db}/${id}`)));
  const copying = () =>
    node.request('COPY', `${db}/${readable._id}`, { headers: { destination: free.ids[0] } });
  assertError(await copying(), 403, 'forbidden');
});
