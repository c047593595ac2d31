import { go } from '../lib/address.js';
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes, count, counted, percent, ratio } from '../lib/format.js';
import { field, fieldRow, form, input, submit } from '../widgets/forms.js';
import { PAGE_ROWS, Pager } from '../widgets/pager.js';
import { bar, empty, link, note, table, tabs } from '../widgets/parts.js';
import { rangesOf } from './survey.js';

/** @import { PartitionRow } from '../lib/answers.js' */
/** @import { Database } from './database.js' */

/** The list by size has no further pages. */
const LARGEST_LISTED = 100;

/**
 * @param {Database} db
 * @param {PartitionRow[]} rows
 */
async function partitionTable(db, rows) {
  const ranges = await rangesOf(
    db,
    rows.map(({ partition }) => partition),
  );
  const largest = Math.max(...rows.map(({ sizes }) => sizes.external));
  const whole = db.info?.sizes.external ?? 0;
  return table(rows, [
    {
      title: 'Key',
      class: 'name',
      cell: ({ partition }) => link(db.partitionAddress(partition), partition),
    },
    {
      title: 'Shard',
      class: 'name',
      cell: ({ partition }) => h('code', {}, ranges.get(partition)),
    },
    { title: 'Documents', class: 'number', cell: (row) => count(row.doc_count) },
    { title: 'Deleted', class: 'number', cell: (row) => count(row.doc_del_count) },
    { title: 'Data', class: 'number', cell: ({ sizes }) => bytes(sizes.external) },
    { title: 'Share', class: 'number', cell: ({ sizes }) => percent(ratio(sizes.external, whole)) },
    {
      title: 'Relative size',
      class: 'gauge',
      cell: ({ sizes }) => bar(ratio(sizes.external, largest)),
    },
  ]);
}

/**
 * @param {import('../lib/address.js').Visit} visit
 * @param {Database} db
 */
export async function partitionsTab(visit, db) {
  const bySize = visit.parameters.get('sort') === 'size';
  const pager = new Pager(visit);
  /** @type {{total_rows: number, rows: PartitionRow[]}} */
  const { total_rows: total, rows } = await get(
    `${db.path}/_partitions`,
    bySize ? { sort: 'size', limit: LARGEST_LISTED } : pager.query,
  );
  const start = input({ value: visit.parameters.get('start') ?? '' });
  const jump = () => go(db.address('partitions', { start: start.value }));
  const orders = [
    { text: 'By key', href: db.address('partitions'), current: !bySize },
    { text: 'Largest first', href: db.address('partitions', { sort: 'size' }), current: bySize },
  ];
  const all = counted(total, 'partition');
  return h(
    'div',
    { class: 'card' },
    h(
      'div',
      { class: 'toolbar' },
      form(jump, fieldRow(field('Start at key', start), submit('Show', ''))),
      tabs('Order', orders, 'switch'),
    ),
    rows.length > 0
      ? await partitionTable(db, bySize ? rows : rows.slice(0, PAGE_ROWS))
      : empty('No partitions here.'),
    bySize
      ? note(`The largest ${rows.length} of ${all}`)
      : pager.links(
          rows.map(({ partition }) => partition),
          all,
        ),
  );
}
