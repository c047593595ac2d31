import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { arrivals, partitionKey, READINGS_A_PARTITION } from './readings.js';
import { Refusal } from './target.js';

export const BATCH_SIZE = 500;
export const BATCH_CONNECTIONS = 4;
const BUILD_LIMIT_MS = 30 * 60_000;

/** Each is also the name of its design document. @typedef {'global' | 'partitioned' | 'mango' | 'global-mango'} Index */

const VIEW = {
  map: "function (doc) { if (doc.type === 'reading') emit([doc.device, doc.ts], doc.value); }",
  reduce: '_stats',
};

/** The partitioned database of readings on one server, with whichever indexes a workload needs. */
export class Database {
  /** @type {Set<Index>} */
  #indexes = new Set();
  /** @type {string[]} */
  #partitionOfEachShard = [];

  /**
   * @param {import('./target.js').Target} target
   * @param {number} size the number of readings, a whole number of partitions
   */
  constructor(target, size, shards = 8) {
    this.shards = shards;
    this.target = target;
    this.size = size;
    this.partitions = size / READINGS_A_PARTITION;
    this.path = `/bench_${randomBytes(6).toString('hex')}`;
  }

  /**
   * @param {string} method
   * @param {string} route what follows the database's name
   * @param {unknown} [body]
   */
  send(method, route, body) {
    return this.target.send({ method, path: this.path + route, body });
  }

  async load() {
    await this.send('PUT', `?partitioned=true&q=${this.shards}`);
    const batches = arrivals(this.size, BATCH_SIZE);
    const write = async () => {
      for (const docs of batches) await this.send('POST', '/_bulk_docs', { docs });
    };
    await Promise.all(Array.from({ length: BATCH_CONNECTIONS }, write));
    assert.equal(await this.documentCount(), this.size);

    const byRange = new Map();
    for (let index = 0; index < this.partitions && byRange.size < this.shards; index++) {
      const key = partitionKey(index);
      byRange.set((await this.send('GET', `/_shards/${key}:any`)).range, key);
    }
    this.#partitionOfEachShard = [...byRange.values()];
    return this;
  }

  /** @returns {Promise<number>} */
  async documentCount() {
    return (await this.send('GET', '')).doc_count;
  }

  /**
   * Creates the index unless it exists, and resolves once every shard answers from all of it.
   * @param {Index} index
   */
  async build(index) {
    if (this.#indexes.has(index)) return;
    this.#indexes.add(index);
    if (index.endsWith('mango')) {
      await this.send('POST', '/_index', {
        ddoc: index,
        index: { fields: ['value'] },
        partitioned: index === 'mango',
      });
    } else {
      const options = { partitioned: index === 'partitioned' };
      await this.send('PUT', `/_design/${index}`, { options, views: { readings: VIEW } });
    }
    if (index === 'global-mango') {
      await untilAnswered(() => this.#countInMango(''));
      return;
    }
    if (index === 'global') {
      assert.equal(await untilAnswered(() => this.#countInView('', index)), this.size);
      return;
    }
    const awaitShard = async (/** @type {string} */ key) => {
      const scope = `/_partition/${key}`;
      const count = () =>
        index === 'mango' ? this.#countInMango(scope) : this.#countInView(scope, index);
      assert.equal(await untilAnswered(count), READINGS_A_PARTITION);
    };
    await Promise.all(this.#partitionOfEachShard.map(awaitShard));
  }

  /** Builds every index, compacts it all, and resolves to the bytes that CouchDB would report. */
  async compact() {
    /** @type {Index[]} */
    const indexes = ['global', 'partitioned', 'mango'];
    for (const index of indexes) await this.build(index);
    const info = async (/** @type {string} */ index) =>
      (await this.send('GET', `/_design/${index}/_info`)).view_index;
    await this.send('POST', '/_compact', {});
    for (const index of indexes) await this.send('POST', `/_compact/${index}`, {});
    for (;;) {
      await this.target.settle();
      const parts = await Promise.all([this.send('GET', ''), ...indexes.map(info)]);
      if (parts.some((part) => part.compact_running)) continue;
      return parts.reduce((bytes, part) => bytes + part.sizes.file, 0);
    }
  }

  async dropIndexes() {
    for (const index of this.#indexes) {
      const { _rev } = await this.send('GET', `/_design/${index}`);
      await this.send('DELETE', `/_design/${index}?rev=${_rev}`);
    }
    this.#indexes.clear();
  }

  /**
   * @param {string} scope
   * @param {Index} index
   */
  async #countInView(scope, index) {
    const { rows } = await this.send('GET', `${scope}/_design/${index}/_view/readings`);
    return rows[0].value.count;
  }

  /** The query waits for its index, so an answer proves that it is built. @param {string} scope */
  async #countInMango(scope) {
    const query = {
      selector: { value: { $gte: 0 } },
      sort: ['value'],
      // Without this, a partition would sort in memory while the index is being built.
      use_index: scope ? 'mango' : 'global-mango',
      limit: 2 * READINGS_A_PARTITION,
    };
    return (await this.send('POST', `${scope}/_find`, query)).docs.length;
  }
}

/**
 * Repeats a query for as long as it times out, as it does while its index is being built.
 * @param {() => Promise<number>} query
 */
async function untilAnswered(query) {
  const deadline = Date.now() + BUILD_LIMIT_MS;
  for (;;) {
    try {
      return await query();
    } catch (error) {
      const timedOut = error instanceof Refusal && /timeout/.test(error.code);
      if (!timedOut || Date.now() > deadline) throw error;
    }
  }
}
