import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { BINARY, temporaryFolder } from '../support/index.js';

// `scripts/check-install` goes further: it installs the package in a bare Debian, and boots that.

const BUILD = dirname(BINARY);
const inRepository = (path) => fileURLToPath(new URL(`../../../${path}`, import.meta.url));
const run = async (command, args, options) =>
  (await promisify(execFile)(command, args, options)).stdout;

async function assertInstalledAt(prefix) {
  for (const file of [
    'lib/systemd/system/sectional.service',
    'lib/sysusers.d/sectional.conf',
    'share/sectional/sectional.ini',
    'share/doc/sectional/docs/install.md',
  ]) {
    assert.ok(existsSync(join(prefix, file)), file);
  }
  const env = { PATH: process.env.PATH, SECTIONAL_BIN: join(prefix, 'bin/sectional') };
  const report = await run(
    process.execPath,
    [
      '--test-reporter=tap',
      '--test-name-pattern=README',
      inRepository('tests/integration/distribution/manual.test.js'),
    ],
    { env, cwd: prefix },
  );
  assert.match(report, /^ok \d+ - the examples of README\.md[^#]*$/m);
}

describe(
  'installation',
  { skip: 'SECTIONAL_BIN' in process.env && 'is of the release build' },
  () => {
    test("what cmake --install copies runs the README's example", async () => {
      const prefix = temporaryFolder();
      await run('cmake', ['--install', BUILD, '--prefix', prefix]);
      await assertInstalledAt(prefix);
    });

    const skip = !existsSync('/etc/debian_version') && 'needs dpkg';
    test(
      'so does the .deb, and the container image has the libraries that it needs',
      { skip },
      async () => {
        const folder = temporaryFolder();
        await run('cpack', ['-B', folder], { cwd: BUILD });
        const file = join(
          folder,
          readdirSync(folder).find((name) => name.endsWith('.deb')),
        );
        await run('dpkg-deb', ['--extract', file, join(folder, 'root')]);
        await assertInstalledAt(join(folder, 'root/usr'));

        if (!readFileSync('/etc/debian_version', 'utf8').startsWith('12.')) return;
        const needed = (await run('dpkg-deb', ['--field', file, 'Depends'])).match(
          /\bz?lib[^ ,\n]+/g,
        );
        const listed = readFileSync(inRepository('scripts/packages.txt'), 'utf8').split('\n');
        assert.ok(needed.includes('libc6'));
        assert.deepEqual(
          // spdlog is named through a virtual package, with its version of fmt.
          needed.filter((name) => !listed.includes(`runtime ${name.replace(/-fmt\d+$/, '')}`)),
          [],
        );
      },
    );
  },
);
