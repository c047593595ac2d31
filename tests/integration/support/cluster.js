import assert from 'node:assert/strict';
import { Etcd } from './etcd.js';
import { until } from './load.js';
import { Server } from './server.js';

/** One member, and a client of it. */
export class ClusterNode extends Server {
  /** `options` are as for `Server`. */
  constructor(etcd, name, { settings, args = [], ...options } = {}) {
    super({
      ...options,
      settings: { 'cluster/secret': 'a secret of the tests', ...settings },
      args: ['--etcd', etcd.url, '--node', name, ...args],
    });
    this.name = name;
  }

  get isUp() {
    return (
      this.run !== undefined &&
      this.run.child.exitCode === null &&
      this.run.child.signalCode === null
    );
  }

  signal(name) {
    this.run.child.kill(name);
  }
}

/** An etcd and its nodes, which are named a, b, c and so on. */
export class Cluster {
  nodes = [];

  /** Every node gets these `settings`. */
  constructor({ settings = {}, etcd = new Etcd() } = {}) {
    Object.assign(this, { settings, etcd });
  }

  /** A node that has yet to be started. */
  newNode({
    settings,
    etcd = this.etcd,
    name = String.fromCharCode(97 + this.nodes.length),
    ...options
  } = {}) {
    const node = new ClusterNode(etcd, name, {
      ...options,
      settings: { ...this.settings, ...settings },
    });
    this.nodes.push(node);
    return node;
  }

  /** Starts the nodes at the same time. `optionsOf` gives those of each by its number. */
  async start(count, optionsOf = () => ({})) {
    await this.etcd.start();
    const nodes = Array.from({ length: count }, (_, n) => this.newNode(optionsOf(n)));
    try {
      await Promise.all(nodes.map((node) => node.start()));
      await this.settled();
    } catch (error) {
      await this.kill();
      throw error;
    }
    return this;
  }

  named(name) {
    return this.nodes.find((node) => node.name === name);
  }

  /** Each shard's nodes, the primary first. */
  async placement(db, through = this.nodes.find((node) => node.isUp)) {
    return Object.values((await through.get(`${db}/_shards`)).shards);
  }

  /** Resolves once every running node sees each shard where it is meant to be, with all copies in sync. */
  async settled(databases) {
    const isSettled = async (node) => {
      const names = await node.request('GET', '/_all_dbs');
      if (names.status !== 200) return false;
      for (const db of databases ?? names.body.map((name) => `/${encodeURIComponent(name)}`)) {
        const { status, body } = await node.request('GET', `${db}/_copies`);
        if (status !== 200 || !Object.values(body.shards).every((shard) => shard.settled))
          return false;
      }
      return true;
    };
    const running = this.nodes.filter((node) => node.isUp);
    await until(
      async () => (await Promise.all(running.map(isSettled))).every(Boolean),
      'the cluster has settled',
    );
  }

  /** Waits for the copies of each shard to be at one entry, and asserts that they hold the same. */
  async assertIdenticalCopies(db, count) {
    await this.settled([db]);
    const node = this.nodes.find((one) => one.isUp);
    const distinct = (copies, field) => new Set(copies.map((copy) => copy[field])).size;
    let shards;
    await until(async () => {
      shards = Object.values((await node.get(`${db}/_copies`, { digest: true })).shards);
      return shards.every(({ copies }) => distinct(copies, 'position') === 1);
    }, 'the copies are at one entry');
    for (const { copies } of shards) {
      assert.equal(copies.length, count);
      assert.match(copies[0].digest, /^[0-9a-f]{64}$/);
      assert.equal(distinct(copies, 'digest'), 1, JSON.stringify(copies));
    }
  }

  async kill() {
    await Promise.all([
      ...this.nodes.filter((node) => node.isUp).map((node) => node.kill()),
      this.etcd.kill(),
    ]);
  }
}

/** Starts a cluster that lasts until the test `t` ends. */
export function clusterForTest(t, count, { optionsOf, ...options } = {}) {
  const cluster = new Cluster(options);
  t.after(() => cluster.kill());
  return cluster.start(count, optionsOf);
}

/** A cluster in the place of a `Server`. Its process, folder and URL are those of its first node. */
export class ClusterServer extends Server {
  #cluster = new Cluster();
  #turn = 0;

  /** With `options.sticky`, the first node takes every request. */
  constructor(count, options) {
    super(options);
    this.count = count;
    this.sticky = options?.sticky;
  }

  request(method, path, options = {}) {
    const { nodes } = this.#cluster;
    // What a node says of itself must come from the one whose process and URL the test knows.
    const node =
      this.sticky || path.startsWith('/_node/') ? nodes[0] : nodes[this.#turn++ % nodes.length];
    const headers = {
      host: new URL(this.url).host,
      authorization: this.authorization,
      ...options.headers,
    };
    return node.request(method, path, { ...options, headers });
  }

  async start() {
    const cluster = this.#cluster;
    await cluster.etcd.start();
    const before = cluster.nodes.splice(0);
    for (let n = 0; n < this.count; n++) {
      const dataDir = n === 0 ? this.dataDir : before[n]?.dataDir;
      cluster.newNode({ settings: this.settings, args: this.args, env: this.env, dataDir });
    }
    const [first, ...others] = cluster.nodes;
    try {
      // The first to join leads.
      await first.start();
      await Promise.all(others.map((node) => node.start()));
    } catch (error) {
      await cluster.kill();
      throw error;
    }
    ({ url: this.url, run: this.run } = first);
    const isUp = async (node) => (await node.request('GET', '/_up')).status !== 503;
    for (const node of cluster.nodes) await until(() => isUp(node), 'every node is up');
    if ((await first.request('GET', '/_all_dbs')).status === 200) await cluster.settled();
    return this;
  }

  async stop(signal = 'SIGTERM') {
    const { nodes, etcd } = this.#cluster;
    const exits = await Promise.all(nodes.map((node) => node.stop(signal)));
    await etcd.kill();
    return exits.find(({ code }) => code !== 0) ?? exits[0];
  }

  get nodes() {
    return this.#cluster.nodes;
  }

  /** Any node may run a job, so this has the output of all. */
  get log() {
    return this.#cluster.nodes.map((node) => node.log).join('');
  }

  disconnect() {
    for (const node of this.#cluster.nodes) node.disconnect();
  }
}
