import { rmSync } from 'node:fs';

/** Runs a history, and removes its server and data. A failure names the seed, and shows what the server last printed. */
export async function withSeed(seed, server, history) {
  try {
    return await history();
  } catch (cause) {
    const log = server.run?.output.slice(-2000);
    throw new Error(`The history failed with TEST_SEED=${seed}: ${cause.message}\n${log}`, {
      cause,
    });
  } finally {
    await server.kill();
    for (const folder of [server.dataDir, server.settings['backup/destination']])
      if (folder) rmSync(folder, { recursive: true, force: true });
  }
}

/** Adds each count of `more` to `totals`. */
export function addCounts(totals, more) {
  for (const [name, count] of Object.entries(more)) totals[name] = (totals[name] ?? 0) + count;
  return totals;
}
