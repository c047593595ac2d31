// Fills a real file system to its last byte, and gets out again by deleting. `runIsolated` starts it.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { statfsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { assertError } from './client.js';
import { times } from './data.js';
import { assertSound } from './faults.js';
import { until } from './load.js';
import { Server, temporaryFolder } from './server.js';

const disk = temporaryFolder();
execFileSync('ip', ['link', 'set', 'lo', 'up']);
execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=256m', 'none', disk]);
const server = new Server({
  dataDir: join(disk, 'data'),
  settings: { 'storage/cache_size': 8 << 20 },
});
let fillers = 0;
const fill = () =>
  spawnSync('dd', ['if=/dev/zero', `of=${join(disk, `filler${fillers++}`)}`, 'bs=64k']);
const writing = (id) => server.request('PUT', `/db/${id}`, { body: { text: 'x'.repeat(20_000) } });
const refusing = () =>
  until(
    async () => (await writing(randomBytes(4).toString('hex'))).status === 507,
    'writes are refused',
  );
const freeBlocks = () => statfsSync(disk).bfree;
const ballast = () => statSync(join(server.dataDir, 'store', 'BALLAST')).size;

try {
  await server.start();
  const whole = ballast();
  const written = [];
  for (const db of ['/db', '/spare']) {
    await server.put(db, undefined, { q: 1 });
    for (let batch = 0; batch < 12; batch++) {
      const docs = times(50, (n) => ({
        _id: `doc${batch}-${n}`,
        text: randomBytes(37_500).toString('base64'),
      }));
      const results = await server.save(db, docs);
      if (db === '/db') written.push(...results);
    }
  }
  await server.restart();
  // A compaction that met the full disk would give back the room of its unfinished files.
  for (let before = -1; before !== freeBlocks(); await sleep(1000)) before = freeBlocks();

  console.log('deleting, purging and compacting make room');
  fill();
  await refusing();
  const [deleted, purged, kept, ...rest] = written;
  await server.delete(`/db/${deleted.id}`, { rev: deleted.rev });
  await server.post('/db/_purge', { [purged.id]: [purged.rev] });
  await server.save(
    '/db',
    rest.map(({ id, rev }) => ({ _id: id, _rev: rev, _deleted: true })),
  );
  assertError(await writing('no'), 507, 'insufficient_storage');
  await server.post('/db/_compact', {});
  await until(async () => (await writing('first')).status === 201, 'writes are taken');

  for (const signal of ['SIGTERM', 'SIGKILL']) {
    console.log(`it starts with no room after ${signal}`);
    await server.stop(signal);
    fill();
    await server.start();
    assert.equal((await server.get(`/db/${kept.id}`))._rev, kept.rev);
    assertError(await writing('no'), 507, 'insufficient_storage');
  }

  console.log('deleting a database makes room, and the ballast comes back');
  await server.delete('/spare');
  await until(async () => (await writing('second')).status === 201, 'writes are taken');
  execFileSync('rm', [join(disk, 'filler0')]);
  await until(
    async () => (await writing(`more${fillers++}`)).status === 201 && ballast() === whole,
    'the ballast is whole',
  );
  await server.stop();
  await assertSound(server.dataDir);
} catch (error) {
  console.log(server.run.output.slice(-3000));
  throw error;
} finally {
  await server.kill();
  execFileSync('umount', ['--lazy', disk]);
}
