import { send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { compact, listIn, membersOf, parseTyped, withMember } from '../lib/json-text.js';
import { checkbox, field, fieldRow, input, select } from '../widgets/forms.js';
import { jsonCell } from '../widgets/json-view.js';
import { link, muted, row, table } from '../widgets/parts.js';
import { limitInput } from './kind.js';

/** @import { Database } from '../database/database.js' */
/** @import { Outcome, QueryForm, Request, Setting } from './kind.js' */

/** @type {[string, string][]} */
const REDUCTIONS = [
  ['none', 'No: the rows'],
  ['all', 'To one value'],
  ['key', 'For each key'],
  ['1', 'By a key’s first element'],
  ['2', 'By its first two'],
  ['3', 'By its first three'],
];

/** @param {string} choice */
function reduction(choice) {
  if (choice === 'none' || choice === 'all') return { reduce: choice === 'all' };
  return choice === 'key'
    ? { reduce: true, group: true }
    : { reduce: true, group_level: Number(choice) };
}

/**
 * A column for each of the named members that some row has.
 * @param {Database} db
 * @param {Map<string, string>[]} rows
 * @param {Record<string, string>} titles by the member's name
 */
export function rowTable(db, rows, titles) {
  /** @type {(name: string, text: string | undefined) => import('../lib/dom.js').Child} */
  const cell = (name, text) =>
    name === 'id' && text
      ? link(db.documentAddress(JSON.parse(text)), JSON.parse(text))
      : jsonCell(text);
  return table(
    rows,
    Object.entries(titles)
      .filter(([name]) => rows.some((members) => members.has(name)))
      .map(([name, title]) => ({
        title,
        class: name === 'id' ? 'name' : undefined,
        cell: (members) => cell(name, members.get(name)),
      })),
  );
}

/**
 * @param {Database} db
 * @param {Request} request
 * @param {Outcome['plan']} plan
 * @returns {Promise<Outcome>}
 */
async function readView(db, request, plan) {
  const answer = await send('POST', request.path, { body: request.body });
  const rows = listIn(answer.text, 'rows').map(membersOf);
  const { limit, skip = 0 } = JSON.parse(request.body);
  const body = withMember(request.body, 'skip', String(skip + limit));
  return {
    request,
    answer,
    plan,
    rows: rows.length,
    table: rowTable(db, rows, {
      key: 'Key',
      value: 'Value',
      error: 'Error',
      id: 'Id',
      doc: 'Document',
    }),
    next: rows.length === limit ? () => readView(db, { ...request, body }, plan) : undefined,
  };
}

/**
 * @param {Setting} setting
 * @returns {QueryForm}
 */
export function viewForm({ db, parameters, index }) {
  const start = input({
    value: parameters.get('start_key') ?? '',
    placeholder: '"a" or [2024, 1]',
  });
  const end = input({ value: parameters.get('end_key') ?? '' });
  const reduce = select(REDUCTIONS, parameters.get('reduce'));
  const limit = limitInput(parameters);
  const descending = checkbox('Descending', parameters.has('descending'));
  const documents = checkbox('With documents', parameters.has('include_docs'));
  return {
    fields: [
      index.field('View'),
      fieldRow(field('Start key', start), field('End key', end)),
      fieldRow(field('Reduce', reduce), field('Limit', limit)),
      row(descending.element, documents.element),
    ],
    state: () => ({
      index: index.value,
      start_key: start.value,
      end_key: end.value,
      reduce: reduce.value,
      limit: limit.value,
      descending: descending.box.checked ? 'true' : '',
      include_docs: documents.box.checked ? 'true' : '',
    }),
    run(scopePath) {
      let body = JSON.stringify({
        ...reduction(reduce.value),
        limit: Number(limit.value),
        descending: descending.box.checked || undefined,
        include_docs: documents.box.checked || undefined,
      });
      for (const [name, { value }] of Object.entries({ start_key: start, end_key: end })) {
        if (!value.trim()) continue;
        parseTyped(value, `The ${name.replace('_', ' ')}, where a string needs its quotes,`);
        body = withMember(body, name, compact(value));
      }
      const range = start.value || end.value ? 'one range of keys' : 'all keys';
      const how = reduce.value === 'none' ? `rows of ${range}` : `stored reductions of ${range}`;
      const request = { path: scopePath + index.path('_view'), body };
      return readView(db, request, [['Index', [h('code', {}, index.value), ' ', muted(how)]]]);
    },
  };
}
