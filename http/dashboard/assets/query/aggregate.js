// Aggregation: its form, its rows and their chart.
import { send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clipped } from '../lib/format.js';
import { compact, elementsOf, listIn, membersOf, parseTypedObject } from '../lib/json-text.js';
import { barChart } from '../widgets/chart.js';
import { codeBox, field } from '../widgets/forms.js';
import { folded, jsonBlock, jsonCell } from '../widgets/json-view.js';
import { note, table } from '../widgets/parts.js';
import { describePlan } from './mango.js';

/** @typedef {{keys: string[], values: Map<string, string>}} Group both as JSON */

const EXAMPLE = `{
  "group_by": ["type"],
  "compute": { "count": { "$count": {} } },
  "limit": 100
}`;
const MOST_ROWS_SHOWN = 1000;
const MOST_BARS = 100;

/** @param {Group} group */
const labelOf = ({ keys }) =>
  keys.map((key) => (key.startsWith('"') ? JSON.parse(key) : key)).join(' · ') || 'All';

/**
 * A chart for each computed value that is a number.
 * @param {Group[]} groups
 * @param {string[]} names
 */
function chartsOf(groups, names) {
  const charts = names.flatMap((name) => {
    const bars = groups.slice(0, MOST_BARS).map((group) => {
      const text = group.values.get(name) ?? 'null';
      return { label: labelOf(group), value: Number(text), text };
    });
    return bars.some(({ value }) => Number.isFinite(value)) ? barChart(name, bars) : [];
  });
  if (charts.length === 0) return [];
  const more = groups.length > MOST_BARS && note(`The charts show the first ${MOST_BARS} rows.`);
  return [h('div', { class: 'columns halves' }, charts), more];
}

/**
 * @param {Group[]} groups
 * @param {unknown} groupBy as in the query
 */
function results(groups, groupBy) {
  const names = [...(groups[0]?.values.keys() ?? [])];
  const titles = [groupBy ?? []].flat().map((one) => String(Object(one).field ?? one));
  const rows = table(groups.slice(0, MOST_ROWS_SHOWN), [
    ...titles.map((title, i) => ({
      title: clipped(title, 40),
      class: 'value',
      cell: (/** @type {Group} */ { keys }) => jsonCell(keys[i]),
    })),
    ...names.map((name) => ({
      title: clipped(name, 40),
      class: 'number',
      cell: (/** @type {Group} */ { values }) => jsonCell(values.get(name)),
    })),
  ]);
  const more = `The table has the first ${MOST_ROWS_SHOWN} rows. “skip” gives later ones.`;
  return [...chartsOf(groups, names), rows, groups.length > MOST_ROWS_SHOWN && note(more)];
}

/**
 * @param {import('./kind.js').Setting} setting
 * @returns {import('./kind.js').QueryForm}
 */
export function aggregateForm({ parameters }) {
  const box = codeBox(parameters.get('query') ?? EXAMPLE, 10);
  const hint = 'The body of _aggregate: selector, unwind, group_by, compute, sort, limit';
  return {
    fields: field('Query', box, hint),
    state: () => ({ query: box.value }),
    async run(scopePath, signal) {
      const query = parseTypedObject(box.value, 'The query');
      if ('partition' in query) {
        throw new Error('Choose the partition under “Scope”, not in the query.');
      }
      const request = { path: `${scopePath}/_aggregate`, body: compact(box.value) };
      const options = { body: request.body, signal, isRead: true };
      const answer = await send('POST', request.path, options);
      const explanation = await send('POST', `${scopePath}/_explain`, options);
      const groups = listIn(answer.text, 'rows')
        .map(membersOf)
        .map((one) => ({
          keys: elementsOf(one.get('key') ?? '[]'),
          values: membersOf(one.get('value') ?? '{}'),
        }));
      return {
        request,
        answer,
        warning: JSON.parse(answer.text).warning,
        rows: groups.length,
        table: results(groups, query.group_by),
        plan: describePlan(JSON.parse(explanation.text)),
        remarks: folded('The plan as JSON', jsonBlock(explanation.text)),
      };
    },
  };
}
