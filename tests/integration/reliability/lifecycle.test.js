import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { processTree } from '../../../scripts/lib/cpu.js';
import {
  designDoc,
  idsOf,
  Run,
  serverForFile,
  serverForTest,
  temporaryFolder,
  times,
  TREES,
} from '../support/index.js';
import { Connection } from '../support/socket.js';

const server = await serverForFile();

/** Asserts that `serve` gives up with these arguments, and that its last line matches `pattern`. */
async function assertRefusesToStart(
  { data = temporaryFolder(), port = 0, args = [], env },
  pattern,
) {
  const run = new Run(['serve', '--data', data, '--port', String(port), ...args], env);
  run.waitForOutput(/listening on/).then(
    () => run.child.kill('SIGKILL'),
    () => {},
  );
  const { code, output } = await run.exited;
  assert.ok(code > 0, `It did not fail cleanly:\n${output}`);
  assert.match(output.trimEnd().split('\n').at(-1), pattern);
}

function fileWith(text) {
  const path = join(temporaryFolder(), 'file.ini');
  writeFileSync(path, text);
  return path;
}

describe('start-up fails with a message that names', () => {
  test('a port that is taken', async () => {
    await assertRefusesToStart({ port: server.port }, new RegExp(`${server.port}.*in use`));
  });

  test('a data folder that another server holds, and that server goes on', async () => {
    await assertRefusesToStart({ data: server.dataDir }, new RegExp(server.dataDir));
    const db = await server.createDatabase({}, TREES);
    assert.equal((await server.get(db)).doc_count, TREES.length);
  });

  test('a data folder that is a file', async () => {
    await assertRefusesToStart({ data: fileWith('') }, /file\.ini/);
  });

  test('a bad value given with --set', async () => {
    await assertRefusesToStart(
      { args: ['--set', 'couchdb.max_document_size=big'] },
      /max_document_size/,
    );
  });

  test('a --set without a section or a value', async () => {
    await assertRefusesToStart({ args: ['--set', 'nonsense'] }, /nonsense/);
  });

  test('a bad value in the settings file', async () => {
    await assertRefusesToStart(
      { args: ['--config', fileWith('[cluster]\nmax_q = lots\n')] },
      /max_q/,
    );
  });

  test('a settings file that is malformed or missing', async () => {
    await assertRefusesToStart({ args: ['--config', fileWith('[cluster\n')] }, /file\.ini/);
    await assertRefusesToStart(
      { args: ['--config', join(temporaryFolder(), 'absent.ini')] },
      /absent\.ini/,
    );
  });

  test('an admin without a password', async () => {
    await assertRefusesToStart({ env: { COUCHDB_PASSWORD: undefined } }, /COUCHDB_PASSWORD/);
  });
});

test('the data folder is created if it is missing', async (t) => {
  const own = await serverForTest(t, { dataDir: join(temporaryFolder(), 'not', 'yet') });
  assert.equal((await own.put('/first')).ok, true);
});

describe('stopping', () => {
  for (const signal of ['SIGTERM', 'SIGINT']) {
    test(`${signal} ends the server cleanly, despite idle and stalled connections`, async (t) => {
      const own = await serverForTest(t);
      const db = await own.createDatabase({}, TREES);
      await Connection.open(t, own);
      await (await Connection.open(t, own)).write('GET / HT');
      assert.equal((await own.stop(signal)).code, 0);
      await own.start();
      assert.equal((await own.get(db)).doc_count, TREES.length);
    });
  }

  test('SIGTERM does not wait for an index build that would never end', async (t) => {
    const own = await serverForTest(t, { settings: { 'couchdb/os_process_timeout': 600_000 } });
    const endless = designDoc('d', { map: 'function (doc) { for (;;); }' });
    const db = await own.createDatabase({}, [...TREES, endless]);
    await own.get(`${db}/_design/d/_view/v`, { update: 'lazy' });
    await sleep(300);
    const stopped = await Promise.race([
      own.stop(),
      sleep(30_000, { code: 'still running' }, { ref: false }),
    ]);
    assert.equal(stopped.code, 0);
  });

  test('no JavaScript process outlives kill -9', async (t) => {
    const own = await serverForTest(t);
    const db = await own.createDatabase({}, [...TREES, designDoc('d')]);
    await own.get(`${db}/_design/d/_view/v`);
    assert.ok(processTree(own.run.child.pid).length > 1, 'The view ran in no child process');
    // The children share the server's standard error, which closes only when the last has ended.
    const ended = await Promise.race([
      own.kill(),
      sleep(30_000, { signal: 'a child is left' }, { ref: false }),
    ]);
    assert.equal(ended.signal, 'SIGKILL');
  });

  for (const signal of ['SIGKILL', 'SIGTERM']) {
    test(`every acknowledged write outlives ${signal} under load, with counts, feed and view in step`, async (t) => {
      const own = await serverForTest(t);
      const db = await own.createDatabase({ partitioned: true }, [
        designDoc('d', { reduce: '_count', partitioned: false }),
      ]);
      const acknowledged = new Map();
      let stopped;
      const writeUntilCutOff = async (writer) => {
        for (let n = 0; ; n++) {
          const reply = await own
            .request('PUT', `${db}/p${writer}:${n}`, { body: { n } })
            .catch(() => {});
          if (reply?.status !== 201) return;
          acknowledged.set(reply.body.id, reply.body.rev);
          if (acknowledged.size === 400) stopped = own.stop(signal);
        }
      };
      await Promise.all(times(16, writeUntilCutOff));
      assert.ok(stopped, 'The writes failed before the signal');
      await stopped;
      await own.start();

      const all = await own.get(`${db}/_all_docs`);
      const stored = new Map(all.rows.map((row) => [row.id, row.value.rev]));
      for (const [id, rev] of acknowledged) assert.equal(stored.get(id), rev, id);
      assert.equal((await own.get(db)).doc_count, stored.size);
      assert.deepEqual(idsOf(await own.get(`${db}/_changes`)).sort(), idsOf(all).sort());
      assert.equal((await own.get(`${db}/_design/d/_view/v`)).rows[0].value, stored.size - 1);
    });
  }
});
