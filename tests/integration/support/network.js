// A network of the test's own: a namespace for each node, on a bridge in the test's namespace, which has etcd.
import { execFileSync, spawnSync } from 'node:child_process';
import { BINARY, Run } from './server.js';

export const HUB = '10.99.0.1';

const ISOLATE = ['--map-root-user', '--net', '--mount'];

/** False where the kernel lets no user make namespaces. */
export const canIsolate = () => spawnSync('unshare', [...ISOLATE, 'true']).status === 0;

/** Runs a Node script with a network and mounts of its own. Nothing that it does reaches the machine's. */
export const runIsolated = (script, ...args) =>
  new Run(
    [...ISOLATE, process.execPath, script, ...args],
    { NODE_TEST_CONTEXT: undefined, PATH: `${process.env.PATH}:/usr/sbin:/sbin` },
    { binary: 'unshare' },
  ).exited;

const run = (line) => execFileSync(line.split(' ')[0], line.split(' ').slice(1));

/** For a script that `runIsolated` has started. */
export class Network {
  #addresses = new Map();

  constructor() {
    if (JSON.parse(run('ip -json link')).some((link) => link.flags.includes('UP'))) {
      throw new Error('This script must run in a network namespace of its own.');
    }
    run('mount -t tmpfs none /run');
    run('ip link set lo up');
    run('ip link add hub up type bridge');
    run(`ip address add ${HUB}/24 dev hub`);
  }

  /** Makes the node start in a namespace of its own. */
  add(node) {
    const { name } = node;
    const address = `10.99.0.${10 + this.#addresses.size}`;
    this.#addresses.set(node, address);
    run(`ip netns add ${name}`);
    run(`ip link add to-${name} up master hub type veth peer name eth0 netns ${name}`);
    run(`ip -netns ${name} address add ${address}/24 dev eth0`);
    run(`ip -netns ${name} link set eth0 up`);
    node.launch = (settings) => {
      const serve = ['serve', '--data', node.dataDir, '--bind', address, ...node.args];
      const options = settings.flatMap((setting) => ['--set', setting]);
      return new Run(['netns', 'exec', name, BINARY, ...serve, ...options], node.env, {
        binary: 'ip',
      });
    };
    return node;
  }

  #filter(node, rules) {
    execFileSync('ip', ['netns', 'exec', node.name, 'nft', '-f', '-'], {
      input: `flush ruleset\n${rules}`,
    });
  }

  /** Drops every packet between the node and these others, and with `etcd` that too. Clients still reach it. */
  cut(node, others, etcd) {
    const drops = (side) =>
      [
        ...others.map((other) => `ip ${side}addr ${this.#addresses.get(other)} drop;`),
        ...(etcd ? [`ip ${side}addr ${HUB} tcp ${side}port ${new URL(etcd.url).port} drop;`] : []),
      ].join(' ');
    this.#filter(
      node,
      `table ip cut {
        chain input { type filter hook input priority 0; ${drops('s')} }
        chain output { type filter hook output priority 0; ${drops('d')} }
      }`,
    );
  }

  heal(node) {
    this.#filter(node, '');
  }
}
