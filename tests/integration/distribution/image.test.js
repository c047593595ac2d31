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
  spawnSync('unshare', ['-rm', 'bash', '--norc', '-ec', commands], { env, encoding: 'utf8' });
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

test('the health check passes where a login is required, and fails in maintenance', async (t) => {
  const server = await new Server().start();
  t.after(() => server.kill());
  const isHealthy = () => spawnSync(script('healthcheck'), [String(server.port)]).status === 0;
  assert.equal(isHealthy(), true);
  assert.equal(await server.withSetting('couchdb/maintenance_mode', true, isHealthy), false);
  assert.equal(await server.withSetting('chttpd/require_valid_user', true, isHealthy), true);
});
