import { runModelHistory } from '../integration/support/history/model-history.js';
import { runHistories } from './histories.js';

await runHistories(Number(process.argv[2]), (seed) => runModelHistory(seed, 1500));
