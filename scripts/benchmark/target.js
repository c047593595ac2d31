import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { cpuSeconds } from '../lib/cpu.js';

/** @typedef {{method: string, path: string, body?: unknown}} Request */

const SETTLE_LIMIT_MS = 300_000;
const PASSWORD = randomBytes(12).toString('hex');

/** A server's refusal. `code` is the `error` member of its answer. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {string} code
   */
  constructor(message, code) {
    super(message);
    this.code = code;
  }
}

/** A server under measurement. */
export class Target {
  /**
   * @param {string} name
   * @param {string} url with an admin's login
   * @param {number} [pid] without it, CPU time is not measured
   */
  constructor(name, url, pid) {
    const { origin, username, password } = new URL(url);
    const login = `${decodeURIComponent(username)}:${decodeURIComponent(password)}`;
    this.name = name;
    this.url = url;
    this.origin = origin;
    this.pid = pid;
    this.headers = {
      Authorization: `Basic ${Buffer.from(login).toString('base64')}`,
      Accept: 'application/json',
      'Content-Type': 'application/json',
    };
  }

  /**
   * Resolves to the parsed answer, or rejects with a `Refusal`.
   * @param {Request} request
   * @returns {Promise<any>}
   */
  async send({ method, path, body }) {
    const options = { method, headers: this.headers, body: JSON.stringify(body) };
    const response = await fetch(this.origin + path, options);
    const text = await response.text();
    const answer = JSON.parse(text);
    if (response.ok && !answer.error) return answer;
    throw new Refusal(
      `${this.name}: ${method} ${path} answered ${response.status} ${text}`,
      answer.error,
    );
  }

  /** The processes of the other nodes of its cluster. @type {number[]} */
  peers = [];

  /** The CPU time of the server, its peers and their children so far, or NaN if its process is unknown. */
  cpuSeconds() {
    return this.pid === undefined
      ? NaN
      : this.peers.reduce((sum, pid) => sum + cpuSeconds(pid), cpuSeconds(this.pid));
  }

  /**
   * The server's resident memory in MB: `VmRSS` now, or `VmHWM` at its peak.
   * @param {'VmRSS' | 'VmHWM'} field
   */
  residentMb(field) {
    const status = readFileSync(`/proc/${this.pid}/status`, 'utf8');
    return (Number(new RegExp(`${field}:\\s+(\\d+) kB`).exec(status)?.[1]) * 1024) / 1e6;
  }

  /** What the server has sent to its disk so far. */
  bytesWritten() {
    return Number(/^write_bytes: (\d+)/m.exec(readFileSync(`/proc/${this.pid}/io`, 'utf8'))?.[1]);
  }

  /** Waits for background work, such as compaction, to end, so that the next workload starts clean. */
  async settle() {
    const deadline = Date.now() + SETTLE_LIMIT_MS;
    while (await this.#isBusy()) {
      if (Date.now() > deadline) {
        console.error(`${this.name} is still busy in the background; measuring anyway`);
        return;
      }
    }
  }

  async #isBusy() {
    const before = this.cpuSeconds();
    await sleep(500);
    if (this.pid !== undefined) return this.cpuSeconds() - before > 0.025;
    return (await this.send({ method: 'GET', path: '/_active_tasks' })).length > 0;
  }
}

/**
 * Starts Sectional on a free port, with its default settings but for those given.
 * @param {string} binary
 * @param {string} dataFolder
 * @param {string[]} [settings] each as `section.key=value`
 * @param {string[]} [more] further arguments
 */
export function startSectional(binary, dataFolder, settings = [], more = []) {
  const overrides = settings.flatMap((setting) => ['--set', setting]);
  return startServer('Sectional', binary, [
    'serve',
    '--data',
    dataFolder,
    '--port',
    '0',
    ...overrides,
    ...more,
  ]);
}

/**
 * Starts a program that prints where it listens.
 * @param {string} name
 * @param {string} binary
 * @param {string[]} args
 */
export async function startServer(name, binary, args) {
  const child = spawn(binary, args, {
    env: { ...process.env, COUCHDB_USER: 'bench', COUCHDB_PASSWORD: PASSWORD },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  process.setMaxListeners(0);
  process.on('exit', () => child.kill('SIGKILL'));
  const closed = once(child, 'close');

  let log = '';
  const address = await new Promise((resolve, reject) => {
    child.stderr.setEncoding('utf8').on('data', (text) => {
      log += text;
      const match = /listening on http:\/\/(\S+)\s/.exec(log);
      if (match) resolve(match[1]);
    });
    closed.then(() => reject(new Error(`${name} did not start:\n${log}`)), reject);
  });
  return {
    target: new Target(name, `http://bench:${PASSWORD}@${address}`, child.pid),
    /** @param {NodeJS.Signals} [signal] */
    async stop(signal) {
      child.kill(signal);
      await closed;
    },
  };
}
