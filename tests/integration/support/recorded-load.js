// Clients that work on a cluster through faults, and record what they were told.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkHistory } from './linearizability.js';
import { until } from './load.js';
import { Random } from './random.js';

const DOCUMENTS = 12;
const BATCH = 3;
/** A client gives up on a node after this long, though the request may still arrive. */
const PATIENCE_MS = 1500;

export class RecordedLoad {
  /** By document. */
  #histories = new Map();
  #insertions = new Set();
  #batches = 0;
  #inFeed = new Set();
  #since = '0';
  #values = 0;
  #isRunning = true;
  #pending = new Set();
  #failure;

  /** The database is partitioned. If there is a load balancer, half of the requests go through it. */
  constructor(cluster, db, balancer) {
    Object.assign(this, { cluster, db, balancer, random: new Random() });
    const steps = [
      this.#edit,
      this.#edit,
      this.#edit,
      this.#edit,
      this.#insert,
      this.#writeBatch,
      this.#readBatch,
      this.#follow,
    ];
    this.clients = steps.map(async (step) => {
      try {
        for (; this.#isRunning; await sleep(5)) await step.call(this);
      } catch (error) {
        this.#failure ??= error;
      }
    });
  }

  /** Resolves to the reply of any node, or to nothing if the outcome is unknown. */
  async #ask(method, path, options) {
    const { nodes } = this.cluster;
    const targets = this.balancer ? [...nodes, ...nodes.map(() => this.balancer)] : nodes;
    const asking = targets[this.random.int(0, targets.length - 1)]
      .request(method, this.db + path, options)
      .catch(() => {});
    this.#pending.add(asking);
    asking.then(() => this.#pending.delete(asking));
    const reply = await Promise.race([asking, sleep(PATIENCE_MS, undefined, { ref: false })]);
    if ([502, 503].includes(reply?.status) || reply?.body?.error === 'timeout') return undefined;
    assert.ok(reply === undefined || reply.status < 500, reply?.text);
    return reply;
  }

  async #record(id, operation, run) {
    const start = performance.now();
    const entry = {
      ...operation,
      start,
      outcome: 'unknown',
      ...(await run()),
      end: performance.now(),
    };
    this.#histories.set(id, this.#histories.get(id) ?? []);
    this.#histories.get(id).push(entry);
    return entry;
  }

  #read(id) {
    return this.#record(id, { kind: 'read' }, async () => {
      const reply = await this.#ask('GET', `/${id}`);
      if (reply?.status === 404) assert.equal(reply.body.reason, 'missing');
      return reply && { outcome: 'ok', rev: reply.body._rev ?? null, value: reply.body.value };
    });
  }

  async #edit() {
    const id = `edited${this.random.int(1, DOCUMENTS)}:doc`;
    const { outcome, rev: parent } = await this.#read(id);
    if (outcome !== 'ok') return;
    const value = ++this.#values;
    await this.#record(id, { kind: 'write', parent, value }, async () => {
      const reply = await this.#ask('PUT', `/${id}`, {
        body: { _rev: parent ?? undefined, value },
      });
      if (reply === undefined) return undefined;
      assert.ok([201, 409].includes(reply.status), reply.text);
      return reply.status === 201
        ? { outcome: 'ok', rev: reply.body.rev }
        : { outcome: 'conflict' };
    });
  }

  async #insert() {
    const id = `new${++this.#values}:doc`;
    if ((await this.#ask('PUT', `/${id}`, { body: {} }))?.status === 201) this.#insertions.add(id);
  }

  async #writeBatch() {
    const partition = `batch${++this.#batches}`;
    const docs = Array.from({ length: BATCH }, (_, n) => ({ _id: `${partition}:${n}` }));
    const reply = await this.#ask('POST', '/_bulk_docs', { body: { docs, all_or_nothing: true } });
    if (reply?.status === 201) for (const { _id } of docs) this.#insertions.add(_id);
  }

  async #readBatch() {
    const reply = await this.#ask('GET', `/_partition/batch${this.#batches}/_all_docs`);
    if (reply)
      assert.ok(
        [0, BATCH].includes(reply.body.rows.length),
        `Part of a batch shows: ${reply.text}`,
      );
  }

  /** Takes each token to another node. */
  async #follow() {
    const reply = await this.#ask('GET', '/_changes', { query: { since: this.#since } });
    if (reply === undefined) return false;
    const number = (token) => BigInt(token.split('-')[0]);
    for (const { id, seq } of reply.body.results) {
      assert.ok(
        number(seq) > number(this.#since),
        `The feed went back from ${this.#since} to ${seq}`,
      );
      this.#inFeed.add(id);
    }
    assert.ok(number(reply.body.last_seq) >= number(this.#since));
    this.#since = reply.body.last_seq;
    return true;
  }

  /** Resolves once this many more documents have been acknowledged. */
  async progress(count = 40) {
    const goal = this.#insertions.size + count;
    await until(() => this.#failure || this.#insertions.size >= goal, 'writes are acknowledged');
    if (this.#failure) throw this.#failure;
  }

  async stop() {
    this.#isRunning = false;
    await Promise.all(this.clients);
  }

  /** Once the faults are over: checks all that was recorded, and resolves to counts of it. */
  async check() {
    await this.stop();
    await Promise.all(this.#pending);
    if (this.#failure) throw this.#failure;
    await this.cluster.settled([this.db]);
    for (const [id, history] of this.#histories) {
      await until(async () => (await this.#read(id)).outcome === 'ok', `${id} is read`);
      checkHistory(id, history);
    }
    await until(() => this.#follow(), 'the feed is read');
    const stored = new Set(
      (await this.cluster.nodes[0].get(`${this.db}/_all_docs`)).rows.map(({ id }) => id),
    );
    assert.deepEqual(
      [...this.#insertions].filter((id) => !stored.has(id)),
      [],
      'acknowledged and lost',
    );
    assert.deepEqual(
      [...stored].filter((id) => !this.#inFeed.has(id)),
      [],
      'missed by the feed',
    );
    assert.equal([...stored].filter((id) => id.startsWith('batch')).length % BATCH, 0);
    const operations = [...this.#histories.values()].flat();
    const count = (outcome) => operations.filter((one) => one.outcome === outcome).length;
    return {
      ok: count('ok'),
      conflicts: count('conflict'),
      unknown: count('unknown'),
      inserted: this.#insertions.size,
    };
  }
}
