import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import net from 'node:net';
import { join } from 'node:path';
import { freePorts } from '../../../scripts/lib/ports.js';
import { Run, temporaryFolder } from './server.js';

/** A real etcd of one member. It keeps its port from one start to the next. */
export class Etcd {
  folder = join(temporaryFolder(), 'etcd');

  /** `args` are further arguments. With `fromFile`, etcd gets its usual ones from a configuration file instead. */
  constructor({ host = '127.0.0.1', scheme = 'http', args = [], fromFile = false } = {}) {
    Object.assign(this, { host, scheme, args, fromFile });
  }

  async start() {
    const isFirst = this.url === undefined;
    for (let tries = 1; ; tries++) {
      if (isFirst) {
        const [client, peer] = await freePorts(2);
        this.url = `${this.scheme}://${this.host}:${client}`;
        this.peerUrl = `http://127.0.0.1:${peer}`;
      }
      const flags = {
        'data-dir': this.folder,
        'listen-client-urls': this.url,
        'advertise-client-urls': this.url,
        'listen-peer-urls': this.peerUrl,
        'initial-advertise-peer-urls': this.peerUrl,
        'initial-cluster': `default=${this.peerUrl}`,
        'heartbeat-interval': 20,
        'election-timeout': 100,
      };
      const file = `${this.folder}.yaml`;
      writeFileSync(file, JSON.stringify(flags));
      const args = this.fromFile
        ? [`--config-file=${file}`]
        : Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
      this.run = new Run([...args, ...this.args], {}, { binary: 'etcd' });
      try {
        await this.run.waitForOutput(/serving (insecure )?client requests/);
        return this;
      } catch (error) {
        // Another test may have taken a port meanwhile.
        if (tries === 5 || !/address already in use/.test(error.message)) throw error;
      }
    }
  }

  async #call(method, members) {
    const base64 = ([name, bytes]) => [name, Buffer.from(bytes).toString('base64')];
    const body = JSON.stringify(Object.fromEntries(Object.entries(members).map(base64)));
    const reply = await fetch(`${this.url}/v3/kv/${method}`, { method: 'POST', body });
    assert.equal(reply.status, 200);
    return reply.json();
  }

  /** `value` is a string or a Buffer. */
  put(key, value) {
    return this.#call('put', { key, value });
  }

  async get(key) {
    return Buffer.from((await this.#call('range', { key })).kvs[0].value, 'base64');
  }

  /** Runs `etcdctl`, and returns its output. */
  control(...args) {
    return execFileSync('etcdctl', [`--endpoints=${this.url}`, ...args], {
      encoding: 'latin1',
      stdio: 'pipe',
      maxBuffer: Infinity,
    });
  }

  /** Another way to this etcd. While it is frozen no byte passes, and while it is deaf only those of open watches. */
  async link(t) {
    const sockets = new Set();
    let state = 'open';
    const server = net.createServer((near) => {
      const far = net.connect(new URL(this.url).port, this.host);
      for (const [from, to] of [
        [near, far],
        [far, near],
      ]) {
        sockets.add(from);
        from.on(
          'data',
          (bytes) => (state === 'open' || (state === 'deaf' && from === far)) && to.write(bytes),
        );
        from.on('error', () => {}).on('close', () => to.destroy());
      }
    });
    await once(server.listen(0, this.host), 'listening');
    const closeAll = () => sockets.forEach((socket) => socket.destroy());
    t.after(() => server.close() && closeAll());
    return {
      url: `http://${this.host}:${server.address().port}`,
      freeze: () => (state = 'frozen'),
      deafen: () => (state = 'deaf'),
      thaw() {
        state = 'open';
        closeAll();
      },
    };
  }

  async kill() {
    this.run.child.kill('SIGKILL');
    await this.run.exited;
  }
}
