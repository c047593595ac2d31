import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { ADMIN, Client, refuses, Run, temporaryFolder } from '../support/index.js';

const NO_ADMIN = { COUCHDB_USER: undefined, COUCHDB_PASSWORD: undefined };

async function start(t, env) {
  const TMPDIR = temporaryFolder();
  const run = new Run(['serve', '--ephemeral', '--port', '0'], { TMPDIR, ...env });
  t.after(() => run.child.kill('SIGKILL'));
  let printed = '';
  run.child.stdout.on('data', (text) => (printed += text));
  const [, url] = await run.waitForOutput(/^(http:.*)\n/m);
  return { run, url, files: () => readdirSync(TMPDIR), printed: () => printed };
}

for (const signal of ['SIGTERM', 'SIGINT']) {
  test(`it prints only a URL with a login that works, and leaves nothing after ${signal}`, async (t) => {
    const { run, url, files, printed } = await start(t, NO_ADMIN);
    assert.match(url, /^http:\/\/admin:\w{24}@127\.0\.0\.1:\d+$/);
    assert.equal((await new Client(url).put('/notes')).ok, true);
    assert.equal((await new Client(new URL(url).origin).request('PUT', '/more')).status, 401);
    assert.equal(files().length, 1);
    run.child.kill(signal);
    assert.equal((await run.exited).code, 0);
    assert.deepEqual(files(), []);
    assert.equal(printed(), `${url}\n`);
  });
}

test('a password that was given is not printed', async (t) => {
  const { url } = await start(t);
  assert.match(url, /^http:\/\/127\.0\.0\.1:\d+$/);
  const admin = new Client(url.replace('//', `//${ADMIN.user}:${ADMIN.password}@`));
  assert.equal((await admin.put('/notes')).ok, true);
});

test('it cannot be pointed at data that would then be erased, nor join a cluster', async () => {
  await refuses(['serve', '--ephemeral', '--data', temporaryFolder()], /excludes/);
  await refuses(['serve', '--ephemeral', '--etcd', 'none', '--node', 'a'], /excludes/);
  await refuses(['serve'], /--data or --ephemeral is required/);
});
