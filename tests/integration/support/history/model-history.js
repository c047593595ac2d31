import assert from 'node:assert/strict';
import { backingUpTo, newDestination } from '../backup.js';
import { assertSound } from '../faults.js';
import { Random } from '../random.js';
import { Server } from '../server.js';
import { noteMoment, verifyMoments } from './backups.js';
import { finishResharding } from './database-changes.js';
import { DatabaseModel } from './model.js';
import { QUERIES, verify } from './queries.js';
import { addCounts, withSeed } from './seeded.js';
import { OWNER, Writer } from './writer.js';

const RESTART_CHANCE = 0.01;
const MOMENT_CHANCE = 0.03;
const MOMENTS_RESTORED = 5;

/** One change, and often a query. */
export async function takeStep(client, writer) {
  const { db, random } = writer;
  await writer.change(client);
  if (db.exists && random.chance(0.7)) await random.pick(QUERIES)({ client, db, random });
}

/**
 * Makes random changes and queries, one at a time, with restarts in between. The seed decides them
 * all, though not where background work has got to. Resolves to how many of each there were.
 */
export function runModelHistory(seed, steps) {
  const random = new Random(seed);
  const server = new Server(backingUpTo(newDestination(), { 'storage/cache_size': 1 << 20 }));
  const weights = { ...OWNER, restorePartition: 2 };
  const writers = [true, false].map(
    (partitioned, i) => new Writer(new DatabaseModel(`db${i}`, partitioned), 'a', random, weights),
  );
  let restarts = 0;
  const restart = async (signal) => {
    const { code } = await server.stop(signal);
    assert.equal(code, signal === 'SIGTERM' ? 0 : null);
    await assertSound(server.dataDir);
    await server.start();
    for (const { db } of writers) await verify(server, db, random);
    restarts++;
  };
  return withSeed(seed, server, async () => {
    await server.start();
    for (let step = 0; step < steps; step++) {
      await takeStep(server, random.pick(writers));
      if (random.chance(MOMENT_CHANCE)) for (const { db } of writers) await noteMoment(db);
      if (random.chance(RESTART_CHANCE)) await restart(random.pick(['SIGTERM', 'SIGKILL']));
    }
    for (const { db } of writers) if (db.exists) await finishResharding(server, db);
    await restart('SIGTERM');
    let moments = 0;
    for (const { db } of writers)
      moments += await verifyMoments(server, db, random, MOMENTS_RESTORED);
    return writers.reduce((totals, writer) => addCounts(totals, writer.made), {
      restarts,
      moments,
    });
  });
}
