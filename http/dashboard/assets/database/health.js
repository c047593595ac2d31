// The verdict on the partition key, and the partitions that it rests on.
import { h } from '../lib/dom.js';
import { bytes, percent, ratio } from '../lib/format.js';
import { badge, bar, card, empty, link, note } from '../widgets/parts.js';
import { heatOf } from './picture.js';

/** @import { DatabaseInfo, Health } from '../lib/answers.js' */
/** @import { Database } from './database.js' */

/** @type {Record<string, [title: string, tone: 'bad' | 'warn'] | undefined>} */
const FINDINGS = {
  few_partitions: ['Too few partitions', 'bad'],
  singleton_partitions: ['Most partitions have one document', 'bad'],
  size_skew: ['One partition is too large a share', 'bad'],
  hot_partition: ['One partition takes too much traffic', 'bad'],
  near_size_limit: ['A partition is nearly full', 'warn'],
  large_shard: ['A shard is very large', 'warn'],
  global_fan_out: ['Global queries ask many shards', 'warn'],
};

/** @param {Health} health */
function verdictCard({ verdict, findings, partitions }) {
  const title = 'Partition key';
  if (partitions === 0)
    return card({ title }, empty('The key is judged once there are documents.'));
  const items = findings.map(({ code, message }) => {
    const [summary, tone] = FINDINGS[code] ?? [code, 'warn'];
    return h('li', { class: tone }, h('strong', {}, summary), note(message));
  });
  return card(
    { title, actions: verdict === 'good' ? badge('Good', 'good') : badge('Poor', 'bad') },
    h(
      'ul',
      { class: 'findings' },
      verdict === 'good' &&
        h(
          'li',
          { class: 'good' },
          h('strong', {}, 'The key spreads well'),
          note('There are many partitions, and none has a tenth of the data or of the traffic.'),
        ),
      items,
    ),
  );
}

/**
 * @param {Database} db
 * @param {{key: string, amount: number, figure: string, kind: string}[]} items the greatest first
 */
function ranking(db, items) {
  return h(
    'ol',
    { class: 'ranking' },
    items.map(({ key, amount, figure, kind }) =>
      h(
        'li',
        { 'data-key': key },
        link(db.partitionAddress(key), key),
        bar(ratio(amount, items[0].amount), kind),
        h('span', {}, figure),
      ),
    ),
  );
}

/**
 * @param {Database} db
 * @param {DatabaseInfo} info
 * @param {Health} health
 */
export function healthCards(db, info, health) {
  const largest = health.largest.map(({ partition, sizes }) => ({
    key: partition,
    amount: sizes.external,
    figure: `${bytes(sizes.external)} · ${percent(ratio(sizes.external, info.sizes.external))}`,
    kind: 'calm',
  }));
  const busiest = health.hottest.map(({ partition, requests, share }) => ({
    key: partition,
    amount: requests,
    figure: percent(share),
    kind: heatOf(share, health),
  }));
  return {
    verdict: verdictCard(health),
    rankings: [
      card(
        { title: 'Largest partitions' },
        largest.length > 0 ? ranking(db, largest) : empty('None yet.'),
      ),
      card(
        { title: 'Busiest partitions' },
        busiest.length > 0 ? ranking(db, busiest) : empty('None stands out in recent requests.'),
      ),
    ],
  };
}
