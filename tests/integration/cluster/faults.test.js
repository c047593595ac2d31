// Real processes under kill -9, SIGSTOP and network partitions, while clients record their histories.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { checkHistory } from '../support/linearizability.js';
import { canIsolate, runIsolated } from '../support/network.js';

const SCRIPT = fileURLToPath(new URL('../support/cluster-faults.js', import.meta.url));
const ROUNDS = Number(process.env.TEST_ROUNDS ?? 1);
const options = { skip: !canIsolate() && 'this kernel lets no user make a network namespace' };

for (const faults of [
  ['kill', 'pause', 'stop', 'kill-all', 'old-folder', 'reshard', 'reshard-under-writes'],
  ['isolate', 'cut-from-nodes', 'cut-from-etcd', 'cut-one-link'],
  ['kill-etcd', 'cut-all-from-etcd', 'regain-etcd-alone', 'isolate-without-etcd'],
]) {
  test(
    `histories are linearizable, nothing is lost and the copies and their indexes end identical through ${faults.join(', ')}`,
    options,
    async (t) => {
      const { code, output } = await runIsolated(SCRIPT, ...Array(ROUNDS).fill(faults).flat());
      assert.equal(code, 0, output);
      const counts = output.trim().split('\n').at(-1);
      t.diagnostic(counts);
      const { ok, unknown } = JSON.parse(counts);
      assert.ok(ok > 100 && unknown > 0, counts);
    },
  );
}

test('the checker notices stale reads, lost writes, two winners and needless conflicts', () => {
  const write = (start, parent, value, outcome, rev) => ({
    kind: 'write',
    start,
    end: start + 1,
    parent,
    value,
    outcome,
    rev,
  });
  const read = (start, rev, value) => ({
    kind: 'read',
    start,
    end: start + 1,
    outcome: 'ok',
    rev,
    value,
  });
  const first = write(0, null, 1, 'ok', '1-a');
  const second = write(2, '1-a', 2, 'ok', '2-b');
  const unknown = write(2, '1-a', 2, 'unknown');
  for (const history of [
    [first, second, read(2.5, '1-a', 1), read(4, '2-b', 2), write(6, '1-a', 3, 'conflict')],
    [first, unknown, read(4, '1-a', 1), read(6, '2-b', 2)],
    [first, unknown, write(4, '1-a', 3, 'conflict')],
  ]) {
    checkHistory('sound', history);
  }
  for (const history of [
    [first, second, read(4, '1-a', 1)],
    [first, read(2, null)],
    [first, second, write(2, '1-a', 3, 'ok', '2-c')],
    [first, write(2, '1-a', 2, 'conflict')],
    [first, write(2, '1-a', 2, 'conflict'), read(4, '2-b', 2)],
    [first, unknown, read(4, '2-b', 2), read(6, '1-a', 1)],
  ]) {
    assert.throws(() => checkHistory('wrong', history), /not linearizable/);
  }
});
