// A query's plan, its cost and its rows.
import { rangesOf } from '../database/survey.js';
import { get, urlOf } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, counted, duration } from '../lib/format.js';
import { button } from '../widgets/actions.js';
import { folded, jsonBlock } from '../widgets/json-view.js';
import { card, empty, figures } from '../widgets/parts.js';

/** @import { Child } from '../lib/dom.js' */
/** @import { Outcome } from './kind.js' */

/**
 * Which shards a query in the scope reaches, in words and as a strip.
 * @param {import('../database/database.js').Database} db
 * @param {string} partition empty for the whole database
 * @returns {Promise<Child>}
 */
export async function reachOf(db, partition) {
  if (db.confinedTo) return `Partition ${partition}, on one shard`;
  const ranges = Object.keys((await get(`${db.path}/_shards`)).shards);
  const own = partition && (await rangesOf(db, [partition])).get(partition);
  const all = counted(ranges.length, 'shard');
  return [
    partition ? `Partition ${partition}, on 1 of ${all}` : `The whole database, on ${all}`,
    h(
      'span',
      { class: 'reach', 'aria-hidden': 'true' },
      ranges.map((range) =>
        h('span', { class: (!partition || range === own) && 'read', title: range }),
      ),
    ),
  ];
}

/**
 * @param {Outcome} outcome
 * @param {Child} reach
 */
export function planCard({ answer, rows, total, costs = [], plan, warning, remarks }, reach) {
  /** @type {Outcome['plan']} */
  const lines = [['Scope', reach], ...plan];
  return card(
    { title: 'Plan' },
    figures([
      ['Rows', total === undefined ? count(rows) : `${count(rows)} of ${count(total)}`],
      ['Round trip', duration(answer.ms)],
      ...costs,
    ]),
    h(
      'dl',
      { class: 'facts' },
      lines.map(([label, value]) => [h('dt', {}, label), h('dd', {}, value)]),
    ),
    warning && h('p', { class: 'notice warn' }, warning),
    remarks,
  );
}

/** @param {string} text */
const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/**
 * @param {Outcome} outcome
 * @param {{number: number, previous?: () => void, next?: () => Promise<void>}} page
 * @param {string | null} user
 */
export function resultsCard({ request, answer, rows, table }, { number, previous, next }, user) {
  const command = [
    `curl ${user === null ? '' : `-u ${shellQuoted(user)} `}${shellQuoted(urlOf(request.path))}`,
    "-H 'Content-Type: application/json'",
    `-d ${shellQuoted(request.body)}`,
  ];
  const actions = [
    (previous || next) && h('span', { class: 'muted' }, `Page ${number}`),
    previous && button('Previous', previous),
    next && button('Next', next),
  ];
  return card(
    { title: 'Results', actions },
    rows > 0 ? table : empty(number > 1 ? 'No more rows.' : 'Nothing matches.'),
    folded('The answer as JSON', jsonBlock(answer.text)),
    folded('The request for curl', h('pre', { tabindex: 0 }, command.join(' \\\n  '))),
  );
}
