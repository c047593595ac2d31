import { h } from '../lib/dom.js';
import { listIn, membersOf, withMember } from '../lib/json-text.js';
import { checkbox, field, fieldRow, input } from '../widgets/forms.js';
import { muted } from '../widgets/parts.js';
import { limitInput } from './kind.js';
import { rowTable } from './view.js';

/** @import { Outcome, QueryForm, Request, Setting } from './kind.js' */

/**
 * @param {Setting} setting
 * @param {Request} request
 * @param {Outcome['plan']} plan
 * @param {AbortSignal} signal
 * @returns {Promise<Outcome>}
 */
async function search(setting, request, plan, signal) {
  const { db, index } = setting;
  const answer = await index.query(request, signal);
  const { total_rows: total, bookmark } = JSON.parse(answer.text);
  const rows = listIn(answer.text, 'rows').map(membersOf);
  const body = withMember(request.body, 'bookmark', JSON.stringify(bookmark));
  // Earlier pages are not counted against the total, since their hits may have been deleted.
  const hasMore = rows.length === JSON.parse(request.body).limit && rows.length < total;
  return {
    request,
    answer,
    plan,
    total,
    rows: rows.length,
    table: rowTable(db, rows, {
      id: 'Id',
      fields: 'Stored fields',
      order: 'Order',
      doc: 'Document',
    }),
    next: hasMore ? () => search(setting, { ...request, body }, plan, signal) : undefined,
  };
}

/**
 * @param {Setting} setting
 * @returns {QueryForm}
 */
export function searchForm(setting) {
  const { parameters, index } = setting;
  const query = input({ value: parameters.get('query') ?? '*:*', required: true });
  const sort = input({ value: parameters.get('sort') ?? '', placeholder: '-year, title' });
  const limit = limitInput(parameters);
  const documents = checkbox('With documents', parameters.has('include_docs'));
  return {
    fields: [
      index.field('Search index'),
      field('Query', query, 'As in fox, title:"red fox", fo*, year:[1900 TO 2000]'),
      fieldRow(field('Sort', sort), field('Limit', limit)),
      documents.element,
    ],
    state: () => ({
      index: index.value,
      query: query.value,
      sort: sort.value,
      limit: limit.value,
      include_docs: documents.box.checked ? 'true' : '',
    }),
    run(scopePath, signal) {
      // The commas of "<distance,…>" do not separate fields.
      const order = sort.value
        .match(/(?:<[^>]*>|[^,\s])(?:<[^>]*>|[^,])*/g)
        ?.map((one) => one.trim());
      const body = JSON.stringify({
        query: query.value,
        sort: order,
        limit: Number(limit.value),
        include_docs: documents.box.checked || undefined,
      });
      const how = order
        ? `every match, sorted by ${order.join(', ')}`
        : 'every match, the best first';
      const request = { path: scopePath + index.path('_search'), body };
      return search(
        setting,
        request,
        [['Index', [h('code', {}, index.value), ' ', muted(how)]]],
        signal,
      );
    },
  };
}
