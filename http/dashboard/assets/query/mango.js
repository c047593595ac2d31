import { send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, counted, duration } from '../lib/format.js';
import { compact, listIn, membersOf, parseTypedObject, withMember } from '../lib/json-text.js';
import { documentTable } from '../widgets/document-table.js';
import { codeBox, field } from '../widgets/forms.js';
import { folded, jsonBlock } from '../widgets/json-view.js';
import { badge, muted } from '../widgets/parts.js';
import { DEFAULT_LIMIT } from './kind.js';

/** @import { Database } from '../database/database.js' */
/** @import { Outcome, QueryForm, Setting } from './kind.js' */

/** @typedef {{name: string, type: string, def: {fields: object[]}}} PlannedIndex */

/**
 * @typedef {object} Plan
 * @property {PlannedIndex} index
 * @property {number} limit
 * @property {boolean} covering
 * @property {{index: PlannedIndex, ranges: number}[]} [scans]
 * @property {{index: PlannedIndex, analysis: {reasons: {name: string}[]}}[]} index_candidates
 */

const EXAMPLE = `{\n  "selector": {\n    "_id": { "$gt": null }\n  },\n  "limit": ${DEFAULT_LIMIT}\n}`;

/** @type {Record<string, string | undefined>} */
const REASONS = {
  scope_mismatch: 'it serves the other scope',
  building: 'it is still being built',
  field_mismatch: 'the selector does not require all its fields',
  sort_order_mismatch: 'it does not give this order',
  needs_text_search: 'the selector needs a text index',
  empty_selector: 'the selector is empty',
  is_partial: 'it is partial, and use_index does not name it',
  excluded_by_user: 'use_index names another',
  less_overlap: 'it narrows the search less, or does not cover it',
  too_many_fields: 'it has more fields',
  unfavored_type: 'another kind of index is preferred',
  alphabetically_comes_after: 'it is as good, but its name comes later',
};

/**
 * @param {PlannedIndex} index
 * @param {number} [ranges]
 */
function scan({ name, type, def }, ranges) {
  const fields = def.fields.flatMap((one) => Object.keys(one)).join(', ') || 'every field';
  const detail = [
    `${type === 'text' ? 'text of' : 'on'} ${fields}`,
    ranges !== undefined && counted(ranges, 'range'),
  ];
  return h('div', {}, h('code', {}, name), ' ', muted(detail.filter(Boolean).join(' · ')));
}

/**
 * @param {Plan} plan
 * @returns {Outcome['plan']}
 */
export function describePlan({ index, scans, covering, index_candidates: candidates }) {
  const passedOver = candidates
    .filter((candidate) => candidate.index.type !== 'special')
    .map(({ index: { name }, analysis }) => {
      const reasons = analysis.reasons.map(
        (reason) => REASONS[reason.name] ?? reason.name.replaceAll('_', ' '),
      );
      return h('div', {}, h('code', {}, name), ' ', muted(reasons.join('; ')));
    });
  const read = scans?.map((one) => scan(one.index, one.ranges)) ?? [scan(index)];
  /** @type {Outcome['plan']} */
  const lines = [['Index', [...read, covering && badge('Covering: no document is read', 'good')]]];
  if (passedOver.length > 0) lines.push(['Passed over', passedOver]);
  return lines;
}

/**
 * @param {Database} db
 * @param {string} scopePath
 * @param {string} body
 * @param {AbortSignal} signal
 * @returns {Promise<Outcome>}
 */
async function find(db, scopePath, body, signal) {
  const request = { path: `${scopePath}/_find`, body };
  const answer = await send('POST', request.path, {
    body: withMember(body, 'execution_stats', 'true'),
    signal,
    isRead: true,
  });
  const explanation = await send('POST', `${scopePath}/_explain`, { body, signal, isRead: true });
  /** @type {Plan} */
  const plan = JSON.parse(explanation.text);
  const { bookmark, warning, execution_stats: stats } = JSON.parse(answer.text);
  const documents = listIn(answer.text, 'docs').map(membersOf);
  const following = withMember(withMember(body, 'skip'), 'bookmark', JSON.stringify(bookmark));
  return {
    request,
    answer,
    warning,
    rows: documents.length,
    table: documentTable(db, documents),
    plan: describePlan(plan),
    costs: [
      ['In the server', duration(stats.execution_time_ms)],
      stats.total_keys_examined > 0 && ['Judged by key alone', count(stats.total_keys_examined)],
      ['Documents read', count(stats.total_docs_examined + stats.total_quorum_docs_examined)],
    ],
    remarks: folded('The plan as JSON', jsonBlock(explanation.text)),
    next:
      documents.length > 0 && documents.length === plan.limit
        ? () => find(db, scopePath, following, signal)
        : undefined,
  };
}

/**
 * @param {Setting} setting
 * @returns {QueryForm}
 */
export function mangoForm({ db, parameters }) {
  const box = codeBox(parameters.get('query') ?? EXAMPLE, 10);
  return {
    fields: field('Query', box, 'The body of _find: selector, fields, sort, limit, use_index'),
    state: () => ({ query: box.value }),
    run(scopePath, signal) {
      const query = parseTypedObject(box.value, 'The query');
      if ('partition' in query)
        throw new Error('Choose the partition under “Scope”, not in the query.');
      return find(db, scopePath, compact(box.value), signal);
    },
  };
}
