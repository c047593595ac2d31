// The cluster's version, the links between nodes, and the requests that one node passes to another.
import assert from 'node:assert/strict';
import { createHmac, pbkdf2Sync } from 'node:crypto';
import { once } from 'node:events';
import { test } from 'node:test';
import tls from 'node:tls';
import { clusterForTest } from '../support/cluster.js';
import { assertError, createUser } from '../support/index.js';
import { until } from '../support/load.js';

test('a node does not join a cluster that runs at a version which it does not speak', async (t) => {
  const cluster = await clusterForTest(t, 2);
  const [a, b] = cluster.nodes;
  await until(async () => (await b.get('/_membership')).version === 1, 'the version is agreed');
  assert.equal((await a.get('/_membership')).nodes.b.newest_version, 1);

  await b.stop();
  await cluster.etcd.put('/sectional/default/version', '2');
  await assert.rejects(
    b.start(),
    /cluster runs at version 2, and this build speaks versions 1 to 1/,
  );
});

test('a message that does not decode closes its link, and the node goes on', async (t) => {
  const [node] = (await clusterForTest(t, 1)).nodes;
  const port = Number(/other nodes on port (\d+)/.exec(node.run.output)[1]);
  const secret = pbkdf2Sync(
    node.settings['cluster/secret'],
    (await node.get('/')).uuid,
    50_000,
    32,
    'sha256',
  );
  const psk = createHmac('sha256', secret).update('links').digest();

  // No request, a field that is cut short, a request of an unknown kind, and a read of nothing.
  for (const hex of ['', '1aff', '1a03fa0700', '1a020a00']) {
    const pskCallback = () => ({ psk, identity: 'sectional' });
    const link = tls.connect({ host: '127.0.0.1', port, pskCallback, checkServerIdentity() {} });
    await once(link, 'secureConnect');
    const head = Buffer.alloc(16);
    head.writeBigUInt64BE(BigInt(hex.length / 2));
    head.writeBigUInt64BE(1n, 8);
    link.on('error', () => {}).write(Buffer.concat([head, Buffer.from(hex, 'hex')]));
    await new Promise((resolve) => link.resume().on('close', resolve));
  }
  await node.put('/db');
  await until(() => node.run.output.match(/closing a link/g)?.length === 4, 'each is logged');
});

test('a request that another node answers keeps its caller and its headers', async (t) => {
  const [a, b] = (await clusterForTest(t, 2)).nodes;
  const { leader } = await a.get('/_membership');
  const follower = leader === 'a' ? b : a;
  await a.put('/closed');
  const ann = await createUser(follower, 'ann');
  const replication = { source: 'closed', target: 'closed' };
  assertError(await ann.request('POST', '/_replicate', { body: replication }), 403);

  const direct = await b.request('GET', '/_node/b/_prometheus');
  const forwarded = await a.request('GET', '/_node/b/_prometheus');
  assert.deepEqual(Object.keys(forwarded.headers).sort(), Object.keys(direct.headers).sort());
  assert.equal(forwarded.headers['content-type'], direct.headers['content-type']);
  assert.match(forwarded.headers['x-couch-request-id'], /^[0-9a-f]+$/);
});

test('a read that is passed to its primary answers as it would there', async (t) => {
  const cluster = await clusterForTest(t, 2);
  const [a] = cluster.nodes;
  const db = await a.createDatabase({ partitioned: true, q: 1 }, [
    { _id: 'oak:1' },
    { _id: 'oak:2', text: 'x'.repeat(600_000) },
  ]);
  const { _rev } = await a.get(`${db}/oak:1`);
  for (const [method, path, options] of [
    ['HEAD', '/oak:1'],
    ['GET', '/oak:1', { headers: { 'if-none-match': ['"1-other"', `"${_rev}"`] } }],
    ['GET', '/oak:absent'],
    ['GET', '/_partition/oak/_all_docs?include_docs=true'],
    ['POST', '/_partition/oak/_find', { body: { selector: { text: { $exists: true } } } }],
    ['POST', '/_partition/oak/_find', { body: Buffer.from('{"selector":') }],
  ]) {
    const replies = await Promise.all(
      cluster.nodes.map((node) => node.request(method, db + path, options)),
    );
    const [one, other] = replies.map(({ status, text, headers }) => [
      status,
      text,
      headers.etag,
      headers['content-type'],
    ]);
    assert.deepEqual(one, other, path);
  }
});

test('replications start and stop through any node where every request needs a login', async (t) => {
  const { nodes } = await clusterForTest(t, 2, { settings: { 'chttpd/require_valid_user': true } });
  const [source, target] = await Promise.all(
    nodes.map(async (node) => (await node.createDatabase()).slice(1)),
  );
  for (const [one, other] of [nodes, nodes.toReversed()]) {
    const { _local_id } = await one.post('/_replicate', { source, target, continuous: true });
    await other.post('/_replicate', { cancel: true, replication_id: _local_id });
  }
});
