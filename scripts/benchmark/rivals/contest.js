// Gives Sectional, MongoDB and PostgreSQL the same work in turns, and compares their CPU time.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { startMongoDb } from '../../lib/mongodb.js';
import { startPostgres } from '../../lib/postgres.js';
import { median } from '../bench.js';
import { BATCH_CONNECTIONS } from '../database.js';
import { figure } from '../report.js';
import { CONNECTIONS } from './contender.js';
import { mongoDbContender } from './mongodb.js';
import { POSTGRES_SETTINGS, postgresContender } from './postgres.js';
import { sectionalContender } from './sectional.js';

/**
 * @typedef {import('./contender.js').Contender} Contender
 * @typedef {import('./contender.js').Operation} Operation
 * @typedef {{cpu: number, rate: number}} Turn microseconds an operation, and operations a second
 */

const TURNS = 3;
const COMPARED_ANSWERS = 50;

/**
 * Waits until a server's own work has ended. A shorter lull can be the pause before Sectional flushes.
 * @param {Contender} contender
 */
async function settle(contender) {
  await contender.finishWrites();
  for (let before = -Infinity; contender.cpuSeconds() - before > 0.05; await sleep(1250))
    before = contender.cpuSeconds();
}

export class Contest {
  /** @type {string[][]} */
  #rows = [];

  /**
   * @param {Contender[]} contenders Sectional first
   * @param {number} seconds for each of them and each row
   */
  constructor(contenders, seconds) {
    this.contenders = contenders;
    this.turnSeconds = Math.ceil(seconds / TURNS);
  }

  /** @param {(contender: Contender) => Promise<unknown>} action */
  async each(action) {
    for (const contender of this.contenders) await action(contender);
    await Promise.all(this.contenders.map(settle));
  }

  /**
   * @param {boolean} partitioned
   * @param {() => Iterable<import('./contender.js').Doc[]>} batches
   */
  load(partitioned, batches) {
    return this.each(async (contender) => {
      await contender.create(partitioned);
      const left = batches();
      const write = async () => {
        for (const docs of left) await contender.run({ kind: 'insert', docs });
      };
      await Promise.all(Array.from({ length: BATCH_CONNECTIONS }, write));
    });
  }

  /**
   * Adds a row. `work` is one turn of a contender. With `writes`, the work that it puts off counts too.
   * @param {{title: string, goal: number, writes: boolean}} row `goal` is the most of MongoDB's CPU
   * @param {(contender: Contender) => Promise<{operations: number, seconds: number}>} work
   * @param {() => Promise<unknown>} [before] each round
   */
  async compare({ title, goal, writes }, work, before) {
    /** @type {Turn[][]} */
    const rounds = [];
    while (rounds.length < TURNS) {
      await before?.();
      const round = [];
      for (const contender of this.contenders) {
        const cpuBefore = contender.cpuSeconds();
        const { operations, seconds } = await work(contender);
        if (writes) await settle(contender);
        const cpu = ((contender.cpuSeconds() - cpuBefore) * 1e6) / operations;
        round.push({ cpu, rate: operations / seconds });
      }
      rounds.push(round);
    }
    const middle = (/** @type {(round: Turn[]) => number} */ of) => figure(median(rounds.map(of)));
    const cells = this.contenders.flatMap((_, n) => [
      middle((round) => round[n].rate),
      middle((round) => round[n].cpu),
      ...(n > 0 ? [middle((round) => round[0].cpu / round[n].cpu)] : []),
      ...(this.contenders[n].name.startsWith('MongoDB') ? [String(goal)] : []),
    ]);
    console.error(`${title}: ${cells.join(' | ')}`);
    this.#rows.push([title, ...cells]);
  }

  /**
   * Adds a row for a load of requests.
   * @param {{title: string, goal: number, operationsARequest?: number, connections?: number}} row
   * @param {Operation[]} operations
   */
  async drive({ title, goal, operationsARequest = 1, connections = CONNECTIONS }, operations) {
    const writes = operations.some(({ kind }) => kind === 'insert' || kind === 'update');
    const loads = new Map(
      this.contenders.map((one) => [one, one.prepare(operations, connections)]),
    );
    if (!writes) {
      await this.requireSameAnswers(operations);
      for (const load of loads.values()) await load(1);
    }
    /** @type {Map<Contender, number>} */
    const requests = new Map();
    const counts = await Promise.all(this.contenders.map((contender) => contender.count()));
    await this.compare({ title, goal, writes }, async (contender) => {
      const done = await loads.get(contender)?.(this.turnSeconds);
      assert.ok(done);
      requests.set(contender, (requests.get(contender) ?? 0) + done.requests);
      return { operations: done.requests * operationsARequest, seconds: done.seconds };
    });
    if (!operations.every(({ kind }) => kind === 'insert')) return;
    for (const [n, contender] of this.contenders.entries()) {
      const stored = ((await contender.count()) - counts[n]) / operationsARequest;
      // Each connection may have had one more request under way at the end of each turn.
      const unacknowledged = stored - (requests.get(contender) ?? 0);
      assert.ok(unacknowledged >= 0 && unacknowledged <= TURNS * connections, contender.name);
    }
  }

  /**
   * Runs some operations on each contender, one at a time, and compares what they read.
   * @param {Operation[]} operations
   */
  async requireSameAnswers(operations) {
    for (const operation of operations.slice(0, COMPARED_ANSWERS)) {
      const answers = await Promise.all(this.contenders.map((one) => one.run(operation)));
      // Documents of one value may come in any order.
      const [ours, ...others] = answers.map((docs) =>
        operation.kind === 'find' ? docs.map((doc) => doc.value) : docs,
      );
      for (const other of others) assert.deepEqual(ours, other);
    }
  }

  table() {
    const head = this.contenders.flatMap(({ name }, n) => [
      `${name}, a second`,
      'CPU, µs',
      ...(n > 0 ? ["Sectional's share"] : []),
      ...(name.startsWith('MongoDB') ? ['Goal'] : []),
    ]);
    return [['Operation', ...head], ['---', ...head.map(() => '--:')], ...this.#rows]
      .map((cells) => `| ${cells.join(' | ')} |`)
      .join('\n');
  }
}

/**
 * Resolves to nothing if the server's program is not on the PATH.
 * @template T
 * @param {Promise<T>} starting
 */
const ifInstalled = (starting) =>
  starting.catch((error) => {
    if (error.code !== 'ENOENT') throw error;
    console.error(`${error.path} is not on the PATH, so its columns are left out.`);
  });

/**
 * Makes a study that plays a contest on new servers, and prints its table.
 * @param {(contest: Contest, size: number) => Promise<void>} play
 * @returns {import('../bench.js').Study['measure']}
 */
export const contesting = (play) => (bench) =>
  bench.withFolder((folder) =>
    bench.withServer(async (target) => {
      const mongo = await ifInstalled(startMongoDb(folder));
      const postgres = await ifInstalled(startPostgres(CONNECTIONS, POSTGRES_SETTINGS));
      try {
        if (mongo?.isDebugBuild)
          console.error(`MongoDB ${mongo.version} is a debug build, and is left out.`);
        const contenders = [
          sectionalContender(target, bench.options().requestFile),
          ...(mongo && !mongo.isDebugBuild ? [mongoDbContender(mongo)] : []),
          ...(postgres ? [postgresContender(postgres)] : []),
        ];
        const contest = new Contest(contenders, bench.seconds);
        await play(contest, bench.size);
        return contest.table();
      } finally {
        await Promise.all([mongo?.stop(), postgres?.stop()]);
      }
    }),
  );
