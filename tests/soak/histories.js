import { times } from '../integration/support/data.js';
import { addCounts } from '../integration/support/history/seeded.js';

/**
 * Runs `history(seed)` for one seed after another, from TEST_SEED or else a random one, until the
 * seconds are up. Four run at a time. Prints the sum of their counts.
 */
export async function runHistories(seconds, history) {
  const first = Number(process.env.TEST_SEED ?? Math.floor(Math.random() * 1e9));
  const deadline = Date.now() + seconds * 1000;
  const totals = {};
  let next = first;
  const work = async () => {
    do addCounts(totals, await history(next++));
    while (Date.now() < deadline);
  };
  console.log(`First seed: ${first}`);
  await Promise.all(times(4, work));
  console.log(`Histories: ${next - first}`);
  for (const [name, count] of Object.entries(totals).sort()) console.log(`${name}: ${count}`);
}
