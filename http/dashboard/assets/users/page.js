import { address, go } from '../lib/address.js';
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { live } from '../lib/live.js';
import { button, toast } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { field, fieldRow, form, input, submit } from '../widgets/forms.js';
import { PAGE_ROWS, Pager } from '../widgets/pager.js';
import { badge, empty, heading, note, row, stack, table } from '../widgets/parts.js';
import { Account, USER_PREFIX, usersPath } from './account.js';
import { editAccess } from './grants.js';

/** @typedef {{_rev: string, name: string, roles?: string[]}} UserDocument */

const passwordInput = () =>
  input({ type: 'password', required: true, autocomplete: 'new-password' });

/**
 * Resolves to the new user, or to nothing.
 * @param {string} users
 */
async function newUser(users) {
  const name = input({ required: true, autofocus: true });
  const password = passwordInput();
  const work = () => new Account(users, name.value).create(password.value);
  const isCreated = await ask(
    { title: 'New user', verb: 'Create', work },
    field('Name', name),
    field('Password', password),
  );
  return isCreated ? name.value : undefined;
}

/** @param {Account} account */
async function changePassword(account) {
  const password = passwordInput();
  const work = () => account.setPassword(password.value);
  const question = { title: `New password for ${account.name}`, verb: 'Save', work };
  if (await ask(question, field('Password', password))) toast('Saved.');
}

/**
 * @param {Account} account
 * @param {string} rev
 */
const removeUser = (account, rev) =>
  ask(
    {
      title: `Delete ${account.name}?`,
      verb: 'Delete',
      danger: true,
      work: () => account.remove(rev),
    },
    note(
      'Their documents stay, and so does their name in each database’s access. ',
      'A new user of that name would get that access.',
    ),
  );

/**
 * @param {string} users
 * @param {UserDocument[]} documents
 * @param {() => Promise<void>} refresh
 */
function userTable(users, documents, refresh) {
  /** @param {UserDocument} document */
  const actions = ({ name, _rev: rev }) => {
    const account = new Account(users, name);
    /** @type {(text: string, label: string, work: () => Promise<unknown>) => HTMLElement} */
    const action = (text, label, work) =>
      button(text, () => work().finally(refresh), { class: 'small', label: `${label} ${name}` });
    return row(
      action('Access', 'Access for', () => editAccess(account)),
      action('Password', 'Password of', () => changePassword(account)),
      action('Delete', 'Delete', () => removeUser(account, rev)),
    );
  };
  return table(
    documents,
    [
      { title: 'Name', class: 'name', cell: ({ name }) => name },
      { title: 'Roles', cell: ({ roles = [] }) => row(roles.map((role) => badge(role))) },
      { title: 'Actions', class: 'actions', cell: actions },
    ],
    ({ name }) => name,
  );
}

/** @param {import('../lib/address.js').Visit} visit */
export async function usersPage(visit) {
  const users = await usersPath();
  const pager = new Pager(visit);
  const first = JSON.parse(pager.query.start_key ?? '""');
  const query = {
    ...pager.query,
    start_key: JSON.stringify(USER_PREFIX + first),
    include_docs: true,
  };
  const list = await live(visit.signal, {
    /** @returns {Promise<{rows: {doc: UserDocument}[]}>} */
    read: () => get(`${users}/_all_docs`, query),
    draw({ rows }, { refresh }) {
      const documents = rows.map(({ doc }) => doc);
      return [
        rows.length > 0
          ? userTable(users, documents.slice(0, PAGE_ROWS), refresh)
          : empty('No users here.'),
        pager.links(
          documents.map(({ name }) => name),
          'Server admins are in the settings, and not listed here.',
        ),
      ];
    },
  });
  const add = async () => {
    const name = await newUser(users);
    if (name === undefined || visit.signal.aborted) return;
    toast(`Created ${name}.`);
    await list.refresh();
    await editAccess(new Account(users, name)).finally(list.refresh);
  };
  const start = input({ value: visit.parameters.get('start') ?? '' });
  const jump = () => go(address(['users'], { start: start.value }));
  const toolbar = form(jump, fieldRow(field('Start at name', start), submit('Show', '')));
  return stack(
    heading('Users', button('New user', add, { class: 'primary' })),
    h('div', { class: 'card' }, h('div', { class: 'toolbar' }, toolbar), list.element),
  );
}
