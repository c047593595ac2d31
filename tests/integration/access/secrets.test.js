// No secret has to be on a command line, or in a log.
import assert from 'node:assert/strict';
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { makeCertificate } from '../support/certificate.js';
import { ADMIN, clientAs, fileWith, Run, Server, temporaryFolder } from '../support/index.js';

const CONFIG = '/_node/_local/_config';
const NO_ADMIN = { COUCHDB_USER: undefined, COUCHDB_PASSWORD: undefined };

function started(t, options) {
  const server = new Server(options);
  t.after(() => server.kill());
  return server.start();
}

test("the server's secrets come from files and from the environment", async (t) => {
  const server = await started(t, {
    env: {
      COUCHDB_PASSWORD: undefined,
      COUCHDB_PASSWORD_FILE: fileWith('password', `${ADMIN.password}\n`),
      COUCHDB_SECRET: 'for cookies',
      SECTIONAL_CLUSTER_SECRET_FILE: fileWith('secret', 'for nodes\r\n'),
      KEY_PASSWORD: 'for the key',
    },
    args: [
      '--set-file',
      `admins.root=${fileWith('root', 'of root')}`,
      '--set-env',
      'ssl.password=KEY_PASSWORD',
    ],
  });
  const { chttpd_auth, cluster, ssl } = await clientAs(server, 'root', 'of root').get(CONFIG);
  assert.deepEqual(
    [chttpd_auth.secret, cluster.secret, ssl.password],
    ['for cookies', 'for nodes', 'for the key'],
  );
  await server.get('/_all_dbs');
});

test('a secret that is missing, empty or given twice stops the start', async () => {
  const fromFile = (file) => ({
    env: { COUCHDB_PASSWORD: undefined, COUCHDB_PASSWORD_FILE: file },
  });
  for (const [options, message] of [
    [fromFile(join(temporaryFolder(), 'none')), /none: No such file/],
    [fromFile(temporaryFolder()), /Is a directory/],
    [fromFile(fileWith('empty', '\n')), /is empty/],
    [{ env: { COUCHDB_PASSWORD_FILE: fileWith('other', 'other') } }, /not both/],
    [{ args: ['--set-env', 'ssl.password=NOT_SET'] }, /NOT_SET, which is not set/],
  ]) {
    await assert.rejects(new Server(options).start(), message);
  }
});

test("the first admin's password can go to a private file, and a new data folder is private", async (t) => {
  const dataDir = join(temporaryFolder(), 'data');
  const file = join(dataDir, 'first-password');
  const server = await started(t, {
    dataDir,
    env: NO_ADMIN,
    args: ['--first-password-file', file],
  });
  const password = readFileSync(file, 'utf8').trim();
  await clientAs(server, 'admin', password).get('/_all_dbs');
  assert.ok(server.run.output.includes(file) && !server.run.output.includes(password));
  assert.deepEqual([statSync(file).mode & 0o077, statSync(dataDir).mode & 0o007], [0, 0]);
});

test('every command takes its login from a file or the environment, and trusts --cacert', async (t) => {
  const { certFile, keyFile } = makeCertificate();
  const server = await started(t, {
    settings: {
      'ssl/enable': true,
      'ssl/port': 0,
      'ssl/cert_file': certFile,
      'ssl/key_file': keyFile,
    },
  });
  const [, origin] = /TLS on (\S+)/.exec(server.run.output);
  const url = origin.replace('//', `//${ADMIN.user}@`);
  const whole = origin.replace('//', `//${ADMIN.user}:${ADMIN.password}@`);
  const passwordFile = fileWith('password', `${ADMIN.password}\n`);
  const backup = join(temporaryFolder(), 'backup');
  const run = (args, env) => new Run(args, env).exited;
  for (const [args, env] of [
    [
      [
        'import',
        fileWith('a.json', '{"_id": "a"}'),
        '--db',
        'one',
        '--url',
        url,
        '--password-file',
        passwordFile,
      ],
    ],
    [
      ['backup', '--to', backup, '--db', 'one', '--url', url],
      { SECTIONAL_PASSWORD: ADMIN.password },
    ],
    [['restore', '--from', backup, '--db', 'two'], { SECTIONAL_URL: whole }],
    [['export', '--db', 'two'], { SECTIONAL_URL: url, SECTIONAL_PASSWORD_FILE: passwordFile }],
  ]) {
    const { code, output } = await run([...args, '--cacert', certFile], env);
    assert.equal(code, 0, output);
  }
  assert.equal((await server.get('/two/a'))._id, 'a');

  for (const [args, message] of [
    [['--url', whole], /certificate/i],
    [['--url', whole, '--cacert', `${certFile}.none`], /--cacert/],
    [['--url', whole, '--password-file', passwordFile], /no password/],
    [[], /SECTIONAL_URL/],
  ]) {
    const { code, output } = await run(['export', '--db', 'two', ...args]);
    assert.equal(code, 1, output);
    assert.match(output, message);
  }
});

test('a flag wins over the environment', async (t) => {
  const env = { COUCHDB_SECRET: 'from the environment' };
  const server = await started(t, { env, args: ['--set', 'chttpd_auth.secret=from a flag'] });
  assert.equal(await server.get(`${CONFIG}/chttpd_auth/secret`), 'from a flag');
});
