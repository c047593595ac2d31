// The documents that have conflicts, each with a link to the page that resolves them.
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, counted } from '../lib/format.js';
import { PAGE_ROWS, Pager } from '../widgets/pager.js';
import { empty, link, table } from '../widgets/parts.js';

/**
 * @param {import('../lib/address.js').Visit} visit
 * @param {import('./database.js').Database} db
 */
export async function conflictsTab(visit, db) {
  const pager = new Pager(visit);
  /** @type {{total_rows: number, rows: {id: string, value: {rev: string, conflicts: string[]}}[]}} */
  const { total_rows: total, rows } = await get(
    `${db.scopePath(db.confinedTo)}/_conflicts`,
    pager.query,
  );
  const list = table(rows.slice(0, PAGE_ROWS), [
    { title: 'Id', class: 'name', cell: ({ id }) => link(db.documentAddress(id), id) },
    { title: 'Current revision', class: 'name', cell: ({ value }) => h('code', {}, value.rev) },
    {
      title: 'Other revisions',
      class: 'number',
      cell: ({ value }) => count(value.conflicts.length),
    },
  ]);
  return h(
    'div',
    { class: 'card' },
    rows.length > 0 ? list : empty('No conflicts here.'),
    pager.links(
      rows.map(({ id }) => id),
      `${counted(total, 'document')} with conflicts`,
    ),
  );
}
