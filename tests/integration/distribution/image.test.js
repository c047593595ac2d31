// The image's scripts. The entry point runs in a mount namespace, with a `sectional` that prints its arguments.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { dirname } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { fileWith, Server } from '../support/index.js';

const script = (name) => fileURLToPath(new URL(`../../../docker/${name}`, import.meta.url));
const inNamespace = (commands, env) =>
  spawnSync('unshare', ['-rmu', 'bash', '--norc', '-ec', commands], { env, encoding: 'utf8' });
const NEEDS_NAMESPACE = {
  skip: inNamespace('mount -t tmpfs none /opt').status !== 0 && 'needs a mount namespace',
};

function argumentsAfter(preparation, given = '') {
  const printer = fileWith('sectional', '#!/bin/sh\necho "$@"\n');
  chmodSync(printer, 0o755);
  const env = { PATH: `${dirname(printer)}:/usr/bin:/bin`, ENTRY: script('entrypoint') };
  const image =
    'exec 3< "$ENTRY"; mount -t tmpfs none /opt; mkdir -p /opt/couchdb/{data,etc}; cd /opt/couchdb';
  const { stdout, stderr } = inNamespace(
    `${image}; ${preparation}; bash --norc /dev/fd/3 ${given}`,
    env,
  );
  assert.equal(stderr, '');
  return stdout.trim();
}

test(
  "the entry point uses CouchDB's volume and settings where they are mounted",
  NEEDS_NAMESPACE,
  () => {
    assert.match(
      argumentsAfter('true'),
      /^serve --data \/data --bind 0.0.0.0 \S+ \/data\/first-password$/,
    );
    const mounted = argumentsAfter(
      'mount -t tmpfs none data; mkdir etc/local.d; touch etc/local.ini',
    );
    assert.match(
      mounted,
      /--data \/opt\/couchdb\/data .* --config \S+local.ini --config \S+local.d$/,
    );
    assert.equal(argumentsAfter('true', 'plan --size 1TB'), 'plan --size 1TB');
  },
);

test(
  "with SECTIONAL_ETCD, the entry point joins a cluster under CouchDB's names and secret",
  NEEDS_NAMESPACE,
  () => {
    const pod = [
      'echo "10.0.0.7 db-0.db.svc db-0" > hosts',
      'mount --bind hosts /etc/hosts',
      'hostname db-0',
      'export SECTIONAL_ETCD=http://etcd:2379 COUCHDB_ERLANG_COOKIE=crumbs',
    ].join('; ');
    const membership = (more) => argumentsAfter(`${pod}; ${more}`).replace(/.*?--etcd /, '');
    assert.equal(
      membership('true'),
      'http://etcd:2379 --node db-0 --advertise http://db-0.db.svc:5984 --set cluster.port=9100 ' +
        '--set-env cluster.secret=COUCHDB_ERLANG_COOKIE',
    );
    assert.equal(
      membership('export NODENAME=north SECTIONAL_CLUSTER_SECRET_FILE=/run/secret'),
      'http://etcd:2379 --node north --advertise http://north:5984 --set cluster.port=9100',
    );
  },
);

test('the health check passes where a login is required, and fails in maintenance', async (t) => {
  const server = await new Server().start();
  t.after(() => server.kill());
  const isHealthy = () => spawnSync(script('healthcheck'), [String(server.port)]).status === 0;
  assert.equal(isHealthy(), true);
  assert.equal(await server.withSetting('couchdb/maintenance_mode', true, isHealthy), false);
  assert.equal(await server.withSetting('chttpd/require_valid_user', true, isHealthy), true);
});
