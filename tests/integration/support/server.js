import { spawn } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client } from './client.js';
import { patience } from './patience.js';

export const BINARY =
  process.env.SECTIONAL_BIN ?? fileURLToPath(new URL('../../../build/sectional', import.meta.url));
export const ADMIN = { user: 'admin', password: 'secret' };

const START_TIMEOUT_MS = patience(60_000);

/** The default cost of a password hash would take most of the tests' time. */
const CHEAP_LOGINS = { 'chttpd_auth/iterations': 1000 };

// A test file that dies must leave neither servers nor data behind.
const children = new Set();
const folders = new Set();
process.on('exit', () => {
  for (const child of children) child.kill('SIGKILL');
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
});
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

/** An empty folder that is removed when the test file ends. */
export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'sectional-test-'));
  folders.add(folder);
  return folder;
}

/** One run of the binary. `output` is both its streams; `exited` gives `{code, signal, output}`. */
export class Run {
  output = '';

  /** A variable set to `undefined` in `env` is left out of the environment. */
  constructor(args, env = {}, { binary = BINARY, input = 'ignore' } = {}) {
    this.child = spawn(binary, args, {
      env: { ...process.env, COUCHDB_USER: ADMIN.user, COUCHDB_PASSWORD: ADMIN.password, ...env },
      stdio: [input, 'pipe', 'pipe'],
    });
    children.add(this.child);
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream.setEncoding('utf8').on('data', (text) => (this.output += text));
    }
    this.child.on('error', (error) => (this.output += error.message));
    this.exited = new Promise((resolve) => {
      this.child.on('close', (code, signal) => {
        children.delete(this.child);
        resolve({ code, signal, output: this.output });
      });
    });
  }

  /** Resolves to the match once the output matches `pattern`; rejects if the process ends first. */
  waitForOutput(pattern) {
    const streams = [this.child.stdout, this.child.stderr];
    let timer;
    let check;
    return new Promise((resolve, reject) => {
      const fail = (why) => reject(new Error(`${why} before printing ${pattern}:\n${this.output}`));
      check = () => {
        const match = pattern.exec(this.output);
        if (match) resolve(match);
      };
      timer = setTimeout(fail, START_TIMEOUT_MS, `${BINARY} ran out of time`);
      this.exited.then(() => fail(`${BINARY} ended`));
      for (const stream of streams) stream.on('data', check);
      check();
    }).finally(() => {
      clearTimeout(timer);
      for (const stream of streams) stream.off('data', check);
    });
  }
}

/** The real server on a free loopback port, and a client that is logged in as its admin. */
export class Server extends Client {
  /**
   * `settings` maps `section/key` to a value for `--set`, or to `undefined` for the server's default.
   * `args` are further arguments to `serve`.
   * These, and `env`, may be changed between one start and the next.
   */
  constructor({ settings = {}, args = [], env = {}, dataDir = temporaryFolder() } = {}) {
    super(`http://${ADMIN.user}:${ADMIN.password}@127.0.0.1`);
    Object.assign(this, { settings: { ...CHEAP_LOGINS, ...settings }, args, env, dataDir });
  }

  get port() {
    return Number(new URL(this.url).port);
  }

  /** The URL with the admin's login in it. */
  get adminUrl() {
    return this.url.replace('//', `//${ADMIN.user}:${ADMIN.password}@`);
  }

  /** The most memory that the process has had resident. */
  peakMegabytes() {
    const status = readFileSync(`/proc/${this.run.child.pid}/status`, 'utf8');
    return Number(/VmHWM:\s*(\d+)/.exec(status)[1]) / 1024;
  }

  /** Each setting is `section.key=value`. */
  launch(settings) {
    const options = [...settings.flatMap((setting) => ['--set', setting]), ...this.args];
    return new Run(['serve', '--data', this.dataDir, '--port', '0', ...options], this.env);
  }

  /** Starts on the data folder. Each start takes a new port. */
  async start() {
    const settings = Object.entries(this.settings)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${name.replace('/', '.')}=${value}`);
    this.run = this.launch(settings);
    [, this.url] = await this.run.waitForOutput(/listening on (http:\/\/[\d.]+:\d+)\D/);
    return this;
  }

  /** The output of its latest run. */
  get log() {
    return this.run.output;
  }

  /** Sends the signal and resolves to `{code, signal, output}` once the process has ended. */
  async stop(signal = 'SIGTERM') {
    this.run.child.kill(signal);
    const exit = await this.run.exited;
    this.disconnect();
    return exit;
  }

  /** `kill -9`. */
  kill() {
    return this.stop('SIGKILL');
  }

  async restart(signal = 'SIGTERM') {
    await this.stop(signal);
    return this.start();
  }
}
