// The verdict on the partition key, and the partitions that it rests on.
import { h } from '../lib/dom.js';
import { bytes, counted, percent, ratio } from '../lib/format.js';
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
function verdictCard({ verdict, findings, partitions, nodes_not_counted: silent }) {
  /** @type {(summary: string, tone: string, message: string) => HTMLElement} */
  const item = (summary, tone, message) =>
    h('li', { class: tone }, h('strong', {}, summary), note(message));
  const items = findings.map(({ code, message }) => {
    const [summary, tone] = FINDINGS[code] ?? [code, 'warn'];
    return item(summary, tone, message);
  });
  if (silent > 0) {
    const gap = `The requests through ${counted(silent, 'node')} are not counted, as no answer came, so a hot partition may be missed. A server admin can look at the Nodes page.`;
    items.push(item('Some traffic is missing', 'warn', gap));
  } else if (verdict === 'good') {
    const praise = 'There are many partitions, and none is too large or too busy.';
    items.unshift(item('The key spreads well', 'good', praise));
  }
  const title = 'Partition key';
  const unsure = silent > 0 && badge('Incomplete', 'warn');
  const mark = verdict === 'good' ? unsure || badge('Good', 'good') : badge('Poor', 'bad');
  if (partitions === 0)
    return card({ title, class: 'verdict' }, note('It is judged once there are documents.'));
  return card({ title, class: 'verdict', actions: mark }, h('ul', { class: 'findings' }, items));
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
