import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { backingUpTo, newDestination } from '../backup.js';
import { sum } from '../data.js';
import { assertSound, FaultyServer } from '../faults.js';
import { Random } from '../random.js';
import { noteMoment, verifyMoments } from './backups.js';
import { DiskFull } from './change.js';
import { finishResharding, poll } from './database-changes.js';
import { DatabaseModel } from './model.js';
import { verify } from './queries.js';
import { addCounts, withSeed } from './seeded.js';
import { GUEST, HOST, OWNER, Writer } from './writer.js';

/**
 * What a cut is aimed at: the `change` that is sent once the cut is set, one to make `before` that,
 * about how many `calls` to the disk the work takes, and whether the database must be one writer's `alone`.
 */
const AIMS = {
  write: { change: 'bulk', calls: 4 },
  'atomic batch': { change: 'atomicBatch', calls: 3 },
  upload: { change: 'attachLarge', calls: 8 },
  indexing: { change: 'design', calls: 12 },
  purge: { change: 'purge', calls: 4 },
  compaction: { before: 'attachLarge', change: 'compact', calls: 8 },
  'compaction of files': { before: 'attachLarge', change: 'compact', calls: 60, only: 'not-logs' },
  resharding: { change: 'reshard', calls: 30 },
  restore: { before: 'attachLarge', change: 'restoreOverItself', calls: 6, alone: true },
  deletion: { change: 'drop', calls: 3, alone: true },
  expiry: { change: 'expire', calls: 10, alone: true },
  'removal of tombstones': { before: 'remove', change: 'removeTombstones', calls: 8, alone: true },
  'deletion of a partition': { change: 'deletePartition', calls: 3, alone: true },
  erasure: { before: 'attachLarge', change: 'erasePartition', calls: 150, alone: true },
  'restore of a partition': { change: 'restorePartition', calls: 3, alone: true },
  'full disk': {},
  recovery: {},
};
const MOMENTS_RESTORED = 3;
export const AIM_NAMES = Object.keys(AIMS);

/** Resolves when the work ends or loses its server. */
function whilePowered(work) {
  return work.catch((error) => {
    const code = error.code ?? error.cause?.code;
    if (!/^(ECONN|EPIPE)/.test(code)) throw error;
  });
}

/** Resolves once every one has ended, and only then rejects. */
async function allEnded(works) {
  const failed = (await Promise.allSettled(works)).find(({ status }) => status === 'rejected');
  if (failed) throw failed.reason;
}

class PowerHistory {
  counts = {};

  constructor(seed, server) {
    this.server = server;
    this.random = new Random(seed);
    const writer = (db, name, weights) => new Writer(db, name, new Random(this.#seed()), weights);
    const [shared, own] = [
      new DatabaseModel('shared', true),
      new DatabaseModel('own', seed % 2 === 0),
    ];
    this.databases = [shared, own];
    this.writers = [writer(shared, 'a', HOST), writer(shared, 'b', GUEST), writer(own, 'c', OWNER)];
  }

  async prepare() {
    await this.server.start();
    for (const writer of this.writers) {
      const kinds = [
        'bulk',
        'bulk',
        'bulk',
        ...(writer.weights.design ? ['design', 'design'] : []),
      ];
      for (const kind of kinds) await writer.change(this.server, kind);
    }
    await this.#verify();
  }

  async cut(aim) {
    if (aim === 'full disk') await this.#fillDisk();
    else await this.#cutDuring(AIMS[aim === 'recovery' ? 'write' : aim]);
    if (aim === 'recovery') await this.#cutRecovery();
    this.#count(`aimed at ${aim}`);
    // Nothing syncs this file, so a real cut may leave it behind.
    if (this.server.firstOrder || this.random.chance(0.3)) {
      rmSync(join(this.server.dataDir, 'store', 'SYNCED'), { force: true });
    }
    await assertSound(this.server.dataDir);
    await this.server.start();
    for (const writer of this.writers) await writer.settle(this.server);
    for (const db of this.databases) if (db.exists) await finishResharding(this.server, db);
    await this.#verify();
    if (/now has \d+ shards/.test(this.server.run.output)) this.#count('resharding resumed');
  }

  async verifyBackup() {
    for (const db of this.databases) {
      const moments = await verifyMoments(this.server, db, this.random, MOMENTS_RESTORED);
      addCounts(this.counts, { moments });
    }
  }

  #seed() {
    return this.random.int(1, 2 ** 30);
  }

  #count(name) {
    addCounts(this.counts, { [name]: 1 });
  }

  async #verify() {
    for (const db of this.databases) {
      await verify(this.server, db, this.random);
      await noteMoment(db);
    }
  }

  async #cutPower() {
    this.#count(`during ${await this.server.cutPower(this.#seed())}`);
    this.#count('cuts');
  }

  async #cutDuring({ before, change, calls, only = '', alone }) {
    const { server, random } = this;
    const main =
      alone || (change !== 'atomicBatch' && random.chance(0.3)) ? this.writers[2] : this.writers[0];
    // Without the others, every call that is counted is of the work that the cut is aimed at.
    const isQuiet = random.chance(0.5);
    const [warmUp, cutAfter, grace] = [random.int(0, 5), random.int(0, calls), random.int(0, 30)];
    const seed = this.#seed();
    let busy = true;
    const keepBusy = async (work) => {
      while (busy) await work();
    };
    const others = [
      ...this.writers
        .filter((writer) => writer !== main)
        .map((writer) => () => writer.change(server)),
      () => this.#watch(this.databases[0]),
    ].map((work) => whilePowered(keepBusy(work)));
    const aimed = async () => {
      for (let i = 0; i < warmUp || !main.db.exists; i++) await main.change(server);
      if (before) await main.change(server, before);
      if (change === 'reshard') await finishResharding(server, main.db);
      busy = !isQuiet;
      if (isQuiet) await Promise.allSettled(others);
      await server.order('cut-after', cutAfter, seed, only);
      await main.change(server, change);
      await this.#follow(main.db, change);
      await Promise.race([sleep(grace), server.run.exited]);
    };
    await allEnded([...others, whilePowered(aimed()).finally(() => this.#cutPower())]);
  }

  /** Whatever a reader has been shown must survive too. */
  async #watch(db) {
    db.shown = Math.max(db.shown, parseInt((await this.server.get(db.path)).update_seq));
    await sleep(1);
  }

  /** Waits for the background work that a change has started. */
  async #follow(db, change) {
    const { server } = this;
    if (change === 'reshard') await finishResharding(server, db);
    if (change === 'compact') await poll(async () => !(await server.get(db.path)).compact_running);
    if (change !== 'design') return;
    await poll(async () =>
      (await server.get('/_active_tasks')).every(({ type }) => !/index/.test(type)),
    );
  }

  async #cutRecovery() {
    const { server } = this;
    const usual = server.firstOrder;
    server.firstOrder = `cut-after ${this.random.int(0, 45)} ${this.#seed()}`;
    await server.start().catch(() => {});
    server.firstOrder = usual;
    await this.#cutPower();
  }

  /** Writes until the disk is full, reads everything, and cuts the power while it is full or as it recovers. */
  async #fillDisk() {
    const { server, random } = this;
    const write = (kinds) =>
      allEnded(
        this.writers.map(async (writer) => {
          try {
            for (const kind of kinds) await writer.change(server, kind);
          } catch (error) {
            if (!(error instanceof DiskFull)) throw error;
          }
        }),
      );
    const someKinds = (count) =>
      Array.from({ length: count }, () => random.pick(Object.keys(GUEST)));
    const [host] = this.writers;
    await host.change(server, random.pick(['put', 'compact', 'reshard', 'design']));
    if (host.db.job) host.db.job.certain = false;
    await server.order(
      'fill-after',
      random.pick([0, random.int(1, 5000), random.int(1, 1_500_000)]),
    );
    await write(someKinds(random.int(5, 40)));
    await server.order('fill-after', 0);
    for (const writer of this.writers) await writer.settle(server);
    await this.#verify();
    if (random.chance(0.8)) {
      await server.order('make-room');
      await server.order('cut-after', random.int(0, 50), this.#seed(), 'not-logs');
      const writes = this.writers.map(async (writer) => {
        for (const kind of someKinds(4)) await writer.change(server, kind);
      });
      await allEnded(writes.map(whilePowered));
    }
    await this.#cutPower();
  }
}

/**
 * Cuts the power once for each of `aims`, while several clients write. After each cut, the folder must
 * pass `sectional check` and the server must agree with the model. Resolves to counts of what happened.
 */
export function runPowerHistory(seed, aims, { firstOrder = '' } = {}) {
  const server = new FaultyServer(backingUpTo(newDestination(), { 'storage/cache_size': 1 << 20 }));
  server.firstOrder = firstOrder;
  const history = new PowerHistory(seed, server);
  return withSeed(seed, server, async () => {
    await history.prepare();
    for (const aim of aims) await history.cut(aim);
    await history.verifyBackup();
    const acknowledged = sum(history.writers.flatMap((writer) => Object.values(writer.made)));
    return { ...history.counts, acknowledged };
  });
}
