import { AIM_NAMES, runPowerHistory } from '../integration/support/history/power-history.js';
import { Random } from '../integration/support/random.js';
import { runHistories } from './histories.js';

await runHistories(Number(process.argv[2]), (seed) =>
  runPowerHistory(seed, new Random(seed).shuffle([...AIM_NAMES, ...AIM_NAMES])),
);
