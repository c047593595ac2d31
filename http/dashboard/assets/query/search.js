import { send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { listIn, membersOf, withMember } from '../lib/json-text.js';
import { checkbox, field, fieldRow, input } from '../widgets/forms.js';
import { muted } from '../widgets/parts.js';
import { limitInput } from './kind.js';
import { rowTable } from './view.js';

/** @import { Outcome, QueryForm, Request, Setting } from './kind.js' */

/**
 * @param {import('../database/database.js').Database} db
 * @param {Request} request
 * @param {Outcome['plan']} plan
 * @param {number} [seen] the hits of earlier pages
 * @returns {Promise<Outcome>}
 */
async function search(db, request, plan, seen = 0) {
  const answer = await send('POST', request.path, { body: request.body });
  const { total_rows: total, bookmark } = JSON.parse(answer.text);
  const rows = listIn(answer.text, 'rows').map(membersOf);
  const body = withMember(request.body, 'bookmark', JSON.stringify(bookmark));
  const hasMore = rows.length > 0 && seen + rows.length < total;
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
    next: hasMore ? () => search(db, { ...request, body }, plan, seen + rows.length) : undefined,
  };
}

/**
 * @param {Setting} setting
 * @returns {QueryForm}
 */
export function searchForm({ db, parameters, index }) {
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
    run(scopePath) {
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
      return search(db, request, [['Index', [h('code', {}, index.value), ' ', muted(how)]]]);
    },
  };
}
