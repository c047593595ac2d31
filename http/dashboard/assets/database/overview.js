import { post } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { bytes, count, counted, percent, ratio } from '../lib/format.js';
import { live } from '../lib/live.js';
import { button } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { field, input } from '../widgets/forms.js';
import { card, figures, note } from '../widgets/parts.js';
import { isUnderWay, jobPanel } from '../widgets/reshard-job.js';
import { healthCards } from './health.js';
import { picture } from './picture.js';
import { shardPanel } from './shard-panel.js';
import { survey } from './survey.js';

/** @import { Database } from './database.js' */
/** @import { Shard, Survey } from './survey.js' */

const MOST_JOBS = 3;

/**
 * @param {Database} db
 * @param {Survey} survey
 * @param {() => Promise<void>} refresh
 */
function resize(db, { info, shards, health }, refresh) {
  const q = input({ type: 'number', min: 1, required: true, value: shards.length });
  const outlook = h('span');
  const foresee = () => {
    const mean = info.sizes.external / Math.max(1, Number(q.value));
    const [largest] = health?.largest ?? [];
    fill(
      outlook,
      `A shard would hold ${bytes(mean)} on average.`,
      largest?.sizes.external > mean &&
        ` The partition “${largest.partition}” alone has ${bytes(largest.sizes.external)}, and stays on one shard.`,
    );
  };
  q.oninput = foresee;
  foresee();
  const work = () =>
    post('/_reshard/jobs', { type: 'resize', db: db.name, q: Number(q.value) }).then(refresh);
  return ask(
    { title: `Resize ${db.name}`, verb: 'Resize', work },
    note(
      `It has ${counted(shards.length, 'shard')}. Reads and writes go on during a resize, `,
      'which needs free disk for a second copy of the data and its indexes.',
    ),
    field('Shards', q, outlook),
  );
}

/** @param {Survey} survey */
function totals({ info, shards, health }) {
  const sizes = shards.map((shard) => shard.bytes);
  const [least, most] = [Math.min(...sizes), Math.max(...sizes)];
  const indexes = info.partitioned_indexes;
  return figures([
    ['Documents', count(info.doc_count)],
    ['Data', bytes(info.sizes.external)],
    health && ['Partitions', count(health.partitions)],
    ['Shards', count(shards.length)],
    info.cluster.n > 1 && ['Copies of each', info.cluster.n],
    ['Shard imbalance', percent(ratio(most - least, most))],
    indexes && ['Partitioned indexes', `${indexes.count} of ${indexes.limit}`],
  ]);
}

/**
 * The jobs under way, or else the last that ended.
 * @param {Survey} survey
 */
function shownJobs({ jobs }) {
  const open = jobs.filter(isUnderWay);
  if (open.length > 0) return open.slice(0, MOST_JOBS);
  return jobs.toSorted((a, b) => a.update_time.localeCompare(b.update_time)).slice(-1);
}

/**
 * @param {import('../lib/address.js').Visit} visit
 * @param {Database} db
 */
export async function overviewTab({ signal, isAdmin }, db) {
  let chosenRange = '';
  const { element } = await live(signal, {
    read: () => survey(db, isAdmin),
    isBusy: ({ jobs, shards }) =>
      jobs.some(isUnderWay) || shards.some(({ moves }) => moves.length > 0),
    draw: (data, { refresh, redraw }) => {
      const chosen =
        data.shards.find(({ range }) => range === chosenRange) ??
        data.shards.reduce((largest, shard) => (shard.bytes > largest.bytes ? shard : largest));
      chosenRange = chosen.range;
      /** @param {Shard} shard */
      const choose = ({ range }) => {
        chosenRange = range;
        redraw();
      };
      const shards = card(
        { title: 'Shards', actions: isAdmin && button('Resize', () => resize(db, data, refresh)) },
        shownJobs(data).map((job) => jobPanel(job, refresh)),
        picture(data, chosen, choose),
        shardPanel(db, chosen, isAdmin, refresh),
      );
      if (!data.health) return [totals(data), shards];
      const { verdict, rankings } = healthCards(db, data.info, data.health);
      return [totals(data), verdict, shards, h('div', { class: 'columns' }, rankings)];
    },
  });
  return element;
}
