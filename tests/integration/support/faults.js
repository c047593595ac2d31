// The server on a disk that fails on request, and the tools that look into a stopped server's folder.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { cpSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { sectional } from './command.js';
import { until } from './load.js';
import { BINARY, Run, Server, temporaryFolder } from './server.js';

const FAULTY_BINARY = join(dirname(BINARY), 'faulty_sectional');

/** `tests/faults/main.cpp` lists the orders that its disk takes. */
export class FaultyServer extends Server {
  /** Obeyed at each start, before the store is opened. */
  firstOrder = '';

  launch(settings) {
    const args = ['serve', this.dataDir, this.firstOrder, ...settings];
    const run = new Run(args, this.env, { binary: FAULTY_BINARY, input: 'pipe' });
    // An order may find the power gone.
    run.child.stdin.on('error', () => {});
    return run;
  }

  /** Resolves once the disk has taken the order, or the process has ended. */
  async order(...words) {
    const obeyed = once(this.run.child.stdout, 'data');
    this.run.child.stdin.write(`${words.join(' ')}\n`);
    await Promise.race([obeyed, this.run.exited]);
  }

  /** Cuts the power, unless it is gone already. Resolves to the call that it interrupted. */
  async cutPower(seed = 1) {
    await this.order('cut-now', seed);
    const { output } = await this.run.exited;
    this.disconnect();
    assert.match(output, /^power cut during /m);
    return /^power cut during (.*)$/m.exec(output)[1];
  }
}

export function faultyServerForTest(t, options) {
  const server = new FaultyServer(options);
  t.after(() => server.kill());
  return server.start();
}

/** What `sectional check --json` prints. */
export async function checkFolder(folder, ...more) {
  const { code, stdout, stderr } = await sectional(['check', '--data', folder, '--json', ...more]);
  assert.ok(stdout, stderr);
  const report = JSON.parse(stdout);
  assert.equal(code, report.ok ? 0 : 1, stderr);
  return report;
}

export async function assertSound(folder) {
  const report = await checkFolder(folder);
  assert.deepEqual(report.problems, []);
  return report;
}

export function copyOf(folder) {
  const copy = temporaryFolder();
  cpSync(folder, copy, { recursive: true, filter: (path) => basename(path) !== 'BALLAST' });
  return copy;
}

/** A copy of a running server's folder at one moment, as a snapshot of its disk would be. */
export async function snapshotOf(server) {
  const { pid } = server.run.child;
  const tasks = `/proc/${pid}/task`;
  const isStopped = (task) => /\) T /.test(readFileSync(join(tasks, task, 'stat'), 'utf8'));
  process.kill(pid, 'SIGSTOP');
  await until(() => readdirSync(tasks).every(isStopped), 'every thread has stopped');
  const copy = copyOf(server.dataDir);
  process.kill(pid, 'SIGCONT');
  return copy;
}

/** Makes a member's disk take orders from its next start on, as that of a `FaultyServer`. `flags` are for that tool. */
export function makeFaulty(node, cluster, ...flags) {
  node.launch = (settings) =>
    FaultyServer.prototype.launch.call({ ...node, firstOrder: '' }, [
      ...settings,
      ...flags,
      `--etcd=${cluster.etcd.url}`,
      `--node=${node.name}`,
    ]);
  node.order = FaultyServer.prototype.order;
  return node;
}

export const newFaultyNode = (cluster) => makeFaulty(cluster.newNode(), cluster);

async function runTool(args) {
  const { code, output } = await new Run(args, {}, { binary: FAULTY_BINARY }).exited;
  assert.equal(code, 0, output);
  return output;
}

/** Stops a cluster's nodes, and has `sectional check` compare each copy's indexes with its documents. */
export async function assertSoundMembers(cluster) {
  await Promise.all(cluster.nodes.map((node) => node.kill()));
  for (const node of cluster.nodes) assert.ok((await assertSound(node.dataDir)).indexes > 0);
}

/** Makes one record wrong. `tests/faults/damage.cpp` lists the kinds. */
export function damageRecord(folder, kind) {
  return runTool(['damage', folder, kind]);
}

/** Resolves once every copy has applied what its primary has. A follower does so a moment later. */
export const untilApplied = (client, db) =>
  until(async () => {
    const shards = Object.values((await client.get(`${db}/_copies`)).shards);
    return shards.every(({ copies }) => new Set(copies.map((copy) => copy.position)).size === 1);
  }, 'every copy has applied its log');

/** How many records of each kind the folder has. */
export async function recordKinds(folder) {
  const lines = (await runTool(['kinds', folder])).matchAll(/^(\w+) (\d+)$/gm);
  return Object.fromEntries([...lines].map(([, kind, count]) => [kind, Number(count)]));
}

/** The paths of the store's files that end in `extension`, largest first. */
export function storeFiles(folder, extension) {
  const store = join(folder, 'store');
  return readdirSync(store)
    .filter((name) => name.endsWith(extension))
    .map((name) => join(store, name))
    .sort((a, b) => statSync(b).size - statSync(a).size);
}

/** The table files of a column family, whose name each one records. */
export function tablesOf(folder, family) {
  const property = new RegExp(`name${family}[^a-z]`);
  return storeFiles(folder, '.sst').filter((file) => property.test(readFileSync(file, 'latin1')));
}

/** Inverts the byte that is this share of the way into a file. */
export function flipByte(file, share) {
  const bytes = readFileSync(file);
  bytes[Math.floor(bytes.length * share)] ^= 0xff;
  writeFileSync(file, bytes);
}
