import { times } from '../data.js';
import { RESTORES } from './backups.js';
import { DATABASE_CHANGES } from './database-changes.js';
import { DOCUMENT_CHANGES } from './document-changes.js';
import { PARTITIONS } from './model.js';
import { REMOVALS } from './removals.js';

const CHANGES = { ...DOCUMENT_CHANGES, ...DATABASE_CHANGES, ...REMOVALS, ...RESTORES };
const IDS_PER_PARTITION = 12;

/** How often each change is picked by a writer that shares its database, */
export const GUEST = {
  put: 20,
  remove: 4,
  copy: 4,
  bulk: 10,
  atomicBatch: 10,
  conflict: 3,
  replicate: 10,
  purge: 10,
  attach: 3,
  attachLarge: 1,
  detach: 3,
  local: 5,
};
/** by the one that also looks after it, */
export const HOST = {
  ...GUEST,
  design: 4,
  reshard: 2,
  cancelResharding: 1,
  compact: 2,
  configure: 2,
};
/** and by one that has it alone. */
export const OWNER = {
  ...HOST,
  restoreOverItself: 1,
  drop: 0.3,
  expire: 1,
  removeTombstones: 1,
  deletePartition: 1,
  erasePartition: 1,
};

/** Makes random changes, one at a time, to documents that no other writer touches. */
export class Writer {
  /** The change that was sent and not acknowledged. */
  #unsettled;
  /** How many changes of each kind were acknowledged. */
  made = {};

  constructor(db, name, random, weights) {
    Object.assign(this, { db, name, random, weights });
  }

  /** At most `count` different ids. */
  someIds(count, partition) {
    const all = (partition ? [partition] : PARTITIONS).flatMap((key) =>
      times(IDS_PER_PARTITION, (n) => `${key}:${this.name}${n}`),
    );
    return this.random.shuffle(all).slice(0, count);
  }

  /** `[id, leaf]`, or `[]` if none fits. */
  someLiveLeaf(fits = () => true) {
    for (const id of this.someIds(Infinity)) {
      const leaves = this.db.liveLeavesOf(id).filter(fits);
      if (leaves.length > 0) return [id, this.random.pick(leaves)];
    }
    return [];
  }

  /** Makes a change of this kind if it can, or else a random one. */
  async change(client, kind = this.#pick()) {
    if (!this.db.exists) kind = 'create';
    let change = CHANGES[kind](this);
    while (!change) change = CHANGES[(kind = this.#pick())](this);
    this.#unsettled = change;
    await change.send(client);
    this.#unsettled = undefined;
    this.made[kind] = (this.made[kind] ?? 0) + 1;
  }

  async settle(client) {
    await this.#unsettled?.settle(client);
    this.#unsettled = undefined;
  }

  #pick() {
    const entries = Object.entries(this.weights);
    let left = this.random.next() * entries.reduce((total, [, weight]) => total + weight, 0);
    return (entries.find(([, weight]) => (left -= weight) < 0) ?? entries[0])[0];
  }
}
