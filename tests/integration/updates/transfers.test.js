// Clients move money with transactions, and retry under idempotency keys while servers fail.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { clusterForTest } from '../support/cluster.js';
import { assertSound, assertSoundMembers, faultyServerForTest } from '../support/faults.js';
import { Random, serverForTest, sum, times } from '../support/index.js';
import { until } from '../support/load.js';
import { resize } from '../support/reshard.js';
import { PARTITIONED, transact, uniqueIndex } from '../support/updates.js';

const BANKS = 3;
const ACCOUNTS = 4;
const OPENING = 100;
const accountsOf = (bank) => times(ACCOUNTS, (n) => `${bank}:${n}`);
const ALL_ACCOUNTS = times(BANKS, (n) => accountsOf(`bank${n}`)).flat();

class Transfers {
  #random = new Random();
  #isRunning = true;
  #started = 0;
  /** The transfers that were answered as done, and how many answers came from a kept key. */
  done = [];
  repeats = 0;

  static async start(nodes) {
    const db = await nodes[0].createDatabase(
      { ...PARTITIONED, q: 2 },
      ALL_ACCOUNTS.map((_id) => ({ _id, cents: OPENING })),
    );
    await nodes[0].post(`${db}/_index`, uniqueIndex(['account']));
    return new Transfers(nodes, db);
  }

  constructor(nodes, db) {
    Object.assign(this, { nodes, db });
    this.clients = times(8, async () => {
      while (this.#isRunning) await this.#transfer();
    });
  }

  async #transfer() {
    const key = `transfer-${this.#started++}`;
    const bank = `bank${this.#random.int(0, BANKS - 1)}`;
    const [from, to] = this.#random.shuffle(accountsOf(bank));
    const cents = this.#random.int(1, 60);
    const operations = [
      {
        op: 'patch',
        id: from,
        update: { $inc: { cents: -cents } },
        if: { cents: { $gte: cents } },
      },
      { op: 'patch', id: to, update: { $inc: { cents }, $set: { account: to } } },
      { op: 'put', doc: { key } },
    ];
    for (; ; await sleep(20)) {
      const node = this.#random.pick(this.nodes);
      const reply = await transact(node, `${this.db}/_partition/${bank}`, operations, {
        'idempotency-key': key,
      }).catch(() => undefined);
      if (reply === undefined || reply.status >= 500) continue;
      if (reply.headers['idempotent-replayed']) this.repeats++;
      if (reply.status === 201) return this.done.push({ key, from, to, cents });
      return assert.equal(reply.body.results?.[0].error, 'condition_failed', reply.text);
    }
  }

  progress() {
    const goal = this.done.length + 100;
    return until(() => this.done.length >= goal, 'transfers go on');
  }

  /** Every transfer that was answered has happened once, and no other has. */
  async finish() {
    this.#isRunning = false;
    await Promise.all(this.clients);
    const { rows } = await this.nodes[0].get(`${this.db}/_all_docs`, { include_docs: true });
    assert.deepEqual(
      rows.flatMap(({ doc }) => doc.key ?? []).sort(),
      this.done.map(({ key }) => key).sort(),
    );
    const change = (id, { from, to, cents }) => (id === to ? cents : 0) - (id === from ? cents : 0);
    assert.deepEqual(
      rows.filter(({ doc }) => 'cents' in doc).map(({ id, doc }) => [id, doc.cents]),
      ALL_ACCOUNTS.map((id) => [
        id,
        OPENING + sum(this.done.map((transfer) => change(id, transfer))),
      ]),
    );
  }

  abandon() {
    this.#isRunning = false;
    this.nodes = [{ request: async () => ({ status: 201, headers: {} }) }];
  }
}

async function transfersForTest(t, nodes) {
  const transfers = await Transfers.start(nodes);
  t.after(() => transfers.abandon());
  await transfers.progress();
  return transfers;
}

test('each transfer happens exactly once through kill -9 and resharding', async (t) => {
  const server = await serverForTest(t);
  const transfers = await transfersForTest(t, [server]);
  for (let round = 0; round < 5 || (transfers.repeats === 0 && round < 50); round++) {
    await server.restart('SIGKILL');
    if (round === 2) await resize(server, transfers.db, 3);
    await transfers.progress();
  }
  await transfers.finish();
  assert.ok(transfers.repeats > 0, 'no answer was lost');
});

test('each transfer happens exactly once through power cuts', async (t) => {
  const server = await faultyServerForTest(t);
  const transfers = await transfersForTest(t, [server]);
  for (let round = 0; round < 6; round++) {
    await server.cutPower(round + 1);
    await server.start();
    await transfers.progress();
  }
  await transfers.finish();
  await server.stop();
  await assertSound(server.dataDir);
});

test('each transfer happens exactly once through failovers', async (t) => {
  const cluster = await clusterForTest(t, 3, { settings: { 'cluster/lease_s': 3 } });
  const transfers = await transfersForTest(t, cluster.nodes);
  for (const node of cluster.nodes) {
    await node.kill();
    await transfers.progress();
    await node.start();
    await cluster.settled([transfers.db]);
  }
  await transfers.finish();
  await cluster.assertIdenticalCopies(transfers.db, 3);
  await assertSoundMembers(cluster);
});
