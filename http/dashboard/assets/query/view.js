import { h } from '../lib/dom.js';
import { compact, listIn, membersOf, parseTyped, withMember } from '../lib/json-text.js';
import { checkbox, field, fieldRow, input, select } from '../widgets/forms.js';
import { jsonCell } from '../widgets/json-view.js';
import { link, muted, row, table } from '../widgets/parts.js';
import { limitInput } from './kind.js';

/** @import { Database } from '../database/database.js' */
/** @import { Outcome, QueryForm, Request, Setting } from './kind.js' */

/** Past this, a page asks for no extra rows, which could pass the limit on partition queries. */
const SAFE_LIMIT = 1000;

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
 * Where a page ends. A document may emit one key several times, so `rows` counts the rows of this
 * key and id that have been shown.
 * @typedef {{key?: string, id?: string, rows: number}} Place
 */

/** @type {(members: Map<string, string>, place: Place) => boolean} */
const isAt = (members, { key, id }) => members.get('key') === key && members.get('id') === id;

/**
 * A later page starts at the last row that was shown, by its key and id, and leaves that row out.
 * So rows that come or go on earlier pages do not shift it.
 * @param {Request} first
 * @param {Place} [after]
 * @returns {Request}
 */
function requestAfter(first, after) {
  if (!after) return first;
  const { limit } = JSON.parse(first.body);
  const asked = Math.max(limit, after.rows + 1, Math.min(limit + after.rows, SAFE_LIMIT));
  const members = { start_key: after.key, start_key_doc_id: after.id, limit: String(asked) };
  let { body } = first;
  for (const [name, value] of Object.entries(members)) body = withMember(body, name, value);
  return { ...first, body };
}

/**
 * @param {Setting} setting
 * @param {{first: Request, plan: Outcome['plan'], signal: AbortSignal}} query
 * @param {Place} [after]
 * @returns {Promise<Outcome>}
 */
async function readView(setting, query, after) {
  const { db, index } = setting;
  const { first, plan, signal } = query;
  const request = requestAfter(first, after);
  const answer = await index.query(request, signal);
  const { limit, reduce, group, group_level: level } = JSON.parse(first.body);
  const all = listIn(answer.text, 'rows').map(membersOf);
  const repeated = after ? all.slice(0, after.rows).filter((one) => isAt(one, after)).length : 0;
  const read = all.slice(0, repeated + limit);
  const rows = read.slice(repeated);
  const last = { key: rows.at(-1)?.get('key'), id: rows.at(-1)?.get('id'), rows: 0 };
  last.rows = read.filter((one) => isAt(one, last)).length;
  const isFull = all.length === JSON.parse(request.body).limit || all.length > read.length;
  const hasMore = isFull && (!reduce || group || level);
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
    next: hasMore ? () => readView(setting, query, last) : undefined,
  };
}

/**
 * @param {Setting} setting
 * @returns {QueryForm}
 */
export function viewForm(setting) {
  const { parameters, index } = setting;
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
    run(scopePath, signal) {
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
      return readView(setting, {
        first: { path: scopePath + index.path('_view'), body },
        plan: [['Index', [h('code', {}, index.value), ' ', muted(how)]]],
        signal,
      });
    },
  };
}
