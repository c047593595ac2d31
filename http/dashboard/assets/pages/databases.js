import { address, go } from '../lib/address.js';
import { get, segment, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes, count, ratio } from '../lib/format.js';
import { button } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { checkbox, field, fieldRow, form, input, submit } from '../widgets/forms.js';
import { PAGE_ROWS, Pager } from '../widgets/pager.js';
import { badge, bar, card, empty, heading, link, note, stack, table } from '../widgets/parts.js';

/** @typedef {{key: string, info: import('../lib/answers.js').DatabaseInfo}} Listed */

/** @param {AbortSignal} leaving */
async function createDatabase(leaving) {
  const name = input({ required: true });
  const partitioned = checkbox('Partitioned');
  const shards = input({ type: 'number', min: 1, placeholder: 'The server’s default' });
  const work = () =>
    send('PUT', `/${segment(name.value)}`, {
      query: { partitioned: partitioned.box.checked, q: shards.value || undefined },
    });
  const created = await ask(
    { title: 'New database', verb: 'Create', work },
    field('Name', name, 'A lower-case letter, then letters, digits and _ $ ( ) + - /'),
    partitioned.element,
    note(
      'Partition a database whose documents come in many groups, such as each customer’s orders. ',
      'Its ids are “key:rest”, and a query for one key reads one shard. This cannot be changed later.',
    ),
    field('Shards', shards, 'Keep a shard within 100 GB. The count can change later.'),
  );
  if (created && !leaving.aborted) go(address(['db', name.value]));
}

/** @param {Listed[]} databases */
function databaseTable(databases) {
  const largest = Math.max(...databases.map(({ info }) => info.sizes.external));
  return table(databases, [
    { title: 'Name', class: 'name', cell: ({ key }) => link(address(['db', key]), key) },
    { title: 'Type', cell: ({ info }) => typeBadge(!!info.props.partitioned) },
    { title: 'Documents', class: 'number', cell: ({ info }) => count(info.doc_count) },
    { title: 'Shards', class: 'number', cell: ({ info }) => info.cluster.q },
    { title: 'Data', class: 'number', cell: ({ info }) => bytes(info.sizes.external) },
    {
      title: 'Relative size',
      class: 'gauge',
      cell: ({ info }) => bar(ratio(info.sizes.external, largest)),
    },
  ]);
}

/** @param {boolean} partitioned */
export const typeBadge = (partitioned) =>
  partitioned ? badge('Partitioned', 'accent') : badge('Not partitioned');

/** Only a server admin may list the databases. */
function openByName() {
  const name = input({ required: true, autofocus: true });
  const partition = input();
  const open = () => {
    const tab = partition.value ? ['documents'] : [];
    go(address(['db', name.value, ...tab], { partition: partition.value }));
  };
  return card(
    { title: 'Open a database' },
    note('Only a server admin can list the databases. Name one that you are a member of.'),
    form(
      open,
      fieldRow(field('Database', name), field('Partition (optional)', partition), submit('Open')),
    ),
  );
}

/** @param {import('../lib/address.js').Visit} visit */
export async function databasesPage(visit) {
  if (!visit.isAdmin) return stack(heading('Databases'), openByName());
  const pager = new Pager(visit);
  /** @type {Listed[]} */
  const databases = await get('/_dbs_info', pager.query);
  const start = input({ value: visit.parameters.get('start') ?? '' });
  const jump = () => go(address(['db'], { start: start.value }));
  return stack(
    heading(
      'Databases',
      button('New database', () => createDatabase(visit.signal), { class: 'primary' }),
    ),
    h(
      'div',
      { class: 'card' },
      h(
        'div',
        { class: 'toolbar' },
        form(jump, fieldRow(field('Start at name', start), submit('Show', ''))),
      ),
      databases.length > 0 ? databaseTable(databases.slice(0, PAGE_ROWS)) : empty('No databases.'),
      pager.links(databases.map(({ key }) => key)),
    ),
  );
}
