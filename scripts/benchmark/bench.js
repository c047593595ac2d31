import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { freePorts } from '../lib/ports.js';
import { Database } from './database.js';
import { figure } from './report.js';
import { startSectional } from './target.js';

/**
 * @typedef {import('./target.js').Target} Target
 * @typedef {[title: string, value: number, goal?: string]} Figure
 * @typedef {object} Study what is measured on servers of its own, beside the workloads
 * @property {string} name for --only
 * @property {boolean} [quick] whether --quick has it
 * @property {(bench: Bench) => Promise<Figure[] | string>} measure resolves to figures, or to a table of its own
 */

/** One run's conditions, and its servers. */
export class Bench {
  #binary = process.env.SECTIONAL_BIN ?? 'build/sectional';
  #scratch = mkdtempSync(join(tmpdir(), 'sectional-bench-'));
  /** CouchDB's rates, by the workload's name. @type {Map<string, number>} */
  peerRates = new Map();

  /**
   * @param {number} size the number of documents that the workloads start with
   * @param {number} seconds
   * @param {Target} [peer] a CouchDB
   */
  constructor(size, seconds, peer) {
    this.peer = peer;
    this.size = size;
    this.seconds = seconds;
    const floor = join(dirname(this.#binary), 'bench_floor');
    this.floor = existsSync(floor) ? floor : undefined;
    process.on('exit', () =>
      rmSync(this.#scratch, { recursive: true, force: true, maxRetries: 3 }),
    );
  }

  /**
   * Loads that run side by side need names of their own.
   * @returns {import('./measure.js').Options}
   */
  options(name = 'requests') {
    return { seconds: this.seconds, requestFile: join(this.#scratch, name) };
  }

  /**
   * Runs `use` on a new server, so that nothing pays for clearing up after something else.
   * @template T
   * @param {(target: Target, bytesOnDisk: () => number, folder: string) => Promise<T>} use
   * @param {string[]} [settings]
   */
  async withServer(use, settings) {
    const data = mkdtempSync(join(this.#scratch, 'data-'));
    const { target, stop } = await startSectional(this.#binary, data, settings);
    try {
      return await use(target, () => bytesIn(data), data);
    } finally {
      await stop();
      rmSync(data, { recursive: true });
    }
  }

  /**
   * Runs `use` with an empty folder, and removes that.
   * @template T
   * @param {(folder: string) => Promise<T>} use
   */
  withFolder(use) {
    const folder = mkdtempSync(join(this.#scratch, 'folder-'));
    return use(folder).finally(() => rmSync(folder, { recursive: true }));
  }

  /**
   * Runs a subcommand of the binary against a server, and resolves to its output.
   * @param {Target} target
   * @param {string[]} args
   */
  async command(target, args) {
    const env = { ...process.env, SECTIONAL_URL: target.url };
    return (await promisify(execFile)(this.#binary, args, { env })).stdout;
  }

  /**
   * Runs `use` on a new etcd, with a function that starts one more node there.
   * @template T
   * @param {(addNode: () => ReturnType<typeof startSectional>) => Promise<T>} use
   */
  async withEtcd(use) {
    const data = mkdtempSync(join(this.#scratch, 'cluster-'));
    const [client, peer] = (await freePorts(2)).map((port) => `http://127.0.0.1:${port}`);
    const urls = [
      `--listen-client-urls=${client}`,
      `--advertise-client-urls=${client}`,
      `--listen-peer-urls=${peer}`,
    ];
    const etcd = spawn('etcd', [`--data-dir=${join(data, 'etcd')}`, ...urls], { stdio: 'ignore' });
    process.on('exit', () => etcd.kill('SIGKILL'));
    const closed = once(etcd, 'close');
    /** @type {Awaited<ReturnType<typeof startSectional>>[]} */
    const nodes = [];
    const addNode = async () => {
      const name = `node${nodes.length + 1}`;
      const flags = ['--etcd', client, '--node', name];
      nodes.push(
        await startSectional(this.#binary, join(data, name), ['cluster.secret=bench'], flags),
      );
      return nodes[nodes.length - 1];
    };
    try {
      return await use(addNode);
    } finally {
      await Promise.all(nodes.map((node) => node.stop()));
      etcd.kill();
      await closed;
      rmSync(data, { recursive: true });
    }
  }
}

/**
 * @param {string} path
 * @returns {number}
 */
export function bytesIn(path) {
  const status = statSync(path, { throwIfNoEntry: false });
  if (!status?.isDirectory()) return status?.size ?? 0;
  // The ballast is a fixed reserve of free space, whatever is stored.
  const names = readdirSync(path).filter((name) => name !== 'BALLAST');
  return names.reduce((bytes, name) => bytes + bytesIn(join(path, name)), 0);
}

/**
 * @param {Target} target
 * @param {number} size
 * @param {number} [shards]
 */
export function loadDatabase(target, size, shards) {
  console.error(`${target.name}: loading ${figure(size)} documents`);
  return new Database(target, size, shards).load();
}

/**
 * The milliseconds that an action takes.
 * @param {() => Promise<unknown>} action
 */
export async function timed(action) {
  const started = performance.now();
  await action();
  return performance.now() - started;
}

/** @param {number[]} values */
export const median = (values) => [...values].sort((a, b) => a - b)[Math.floor(values.length / 2)];
