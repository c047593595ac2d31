import { go } from '../lib/address.js';
import { get, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes, counted } from '../lib/format.js';
import { listIn, membersOf } from '../lib/json-text.js';
import { button } from '../widgets/actions.js';
import { documentTable } from '../widgets/document-table.js';
import { field, fieldRow, form, input, submit } from '../widgets/forms.js';
import { PAGE_ROWS, Pager } from '../widgets/pager.js';
import { empty, row } from '../widgets/parts.js';
import { deletePartition } from './delete-partition.js';

/**
 * @param {import('../lib/address.js').Visit} visit
 * @param {import('./database.js').Database} db
 */
export async function documentsTab(visit, db) {
  const partition = db.confinedTo ?? visit.parameters.get('partition') ?? '';
  const scope = db.scopePath(partition);
  const pager = new Pager(visit);
  /** @type {[import('../lib/answers.js').Counters, {text: string}]} */
  const [counters, { text }] = await Promise.all([
    get(scope),
    send('GET', `${scope}/_all_docs`, {
      query: { ...pager.query, include_docs: true, conflicts: true },
    }),
  ]);
  const rows = listIn(text, 'rows').map(membersOf);
  const documents = rows.slice(0, PAGE_ROWS).map((one) => membersOf(one.get('doc') ?? '{}'));

  const key = input({ value: partition, placeholder: 'All', readonly: !!db.confinedTo });
  const start = input({ value: visit.parameters.get('start') ?? '' });
  const show = () => {
    const prefix =
      key.value && start.value && !start.value.startsWith(`${key.value}:`) ? `${key.value}:` : '';
    go(db.address('documents', { partition: key.value, start: prefix + start.value }));
  };
  const remove = async () => {
    if ((await deletePartition(db, partition)) && !visit.signal.aborted)
      go(db.address('partitions'));
  };
  return h(
    'div',
    { class: 'card' },
    h(
      'div',
      { class: 'toolbar' },
      form(
        show,
        fieldRow(
          db.partitioned && field('Partition', key),
          field('Start at id', start),
          submit('Show', ''),
        ),
      ),
      row(
        partition &&
          db.rights.maintain &&
          button('Delete this partition', remove, { class: 'danger' }),
        partition &&
          h(
            'a',
            { class: 'button', href: db.address('query', { partition }) },
            'Query this partition',
          ),
        h(
          'a',
          { class: 'button primary', href: db.address('document', { partition }) },
          'New document',
        ),
      ),
    ),
    documents.length > 0 ? documentTable(db, documents) : empty('No documents here.'),
    pager.links(
      rows.map((one) => JSON.parse(one.get('id') ?? '""')),
      `${counted(counters.doc_count, 'document')}, ${bytes(counters.sizes.external)}`,
    ),
  );
}
