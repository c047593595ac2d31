// The masthead, and the page that the address names.
import { databasePage } from './database/frame.js';
import { address, currentAddress, remember } from './lib/address.js';
import { hasStatus, onUnauthorized, OVERDUE_MS } from './lib/api.js';
import { byId, fill, h } from './lib/dom.js';
import { messageOf } from './lib/format.js';
import { auditPage } from './pages/audit.js';
import { backupsPage } from './pages/backups.js';
import { databasesPage } from './pages/databases.js';
import { nodesPage } from './pages/nodes.js';
import { replicationsPage } from './pages/replications.js';
import { tasksPage } from './pages/tasks.js';
import { currentUser, loginPage, logOut, renewSession } from './session.js';
import { usersPage } from './users/page.js';
import { button, toast } from './widgets/actions.js';
import { ask, closeDialogs } from './widgets/dialog.js';
import { heading, note, row, stack, tabs } from './widgets/parts.js';

/** @import { Visit } from './lib/address.js' */

const SECTIONS = [
  { name: 'db', text: 'Databases', page: databasesPage, forAdmins: false },
  { name: 'users', text: 'Users', page: usersPage, forAdmins: true },
  { name: 'tasks', text: 'Tasks', page: tasksPage, forAdmins: true },
  { name: 'replications', text: 'Replications', page: replicationsPage, forAdmins: false },
  { name: 'backups', text: 'Backups', page: backupsPage, forAdmins: true },
  { name: 'audit', text: 'Audit log', page: auditPage, forAdmins: true },
  { name: 'nodes', text: 'Nodes', page: nodesPage, forAdmins: true },
];

const main = byId('page');
/** @type {Visit | undefined} */
let shown;
let leaving = new AbortController();

async function mayLeave() {
  if (!shown?.hasUnsaved()) return true;
  const question = { title: 'Discard your changes?', verb: 'Discard', danger: true };
  return ask(question, note('They have not been saved.'));
}

async function leaveSession() {
  if (!(await mayLeave())) return;
  if (await logOut()) remember(address([]));
  else toast('Your browser or a proxy sends this login. Close the browser to end it.', 'bad');
  await open();
}

/** @param {Visit} visit */
function masthead({ user, isAdmin, path: [section = 'db'] }) {
  const items = SECTIONS.filter(({ forAdmins }) => isAdmin || !forAdmins).map(({ name, text }) => ({
    text,
    href: address([name]),
    current: name === section,
  }));
  return [
    button('Skip to the page', () => main.focus(), { class: 'skip' }),
    h(
      'a',
      { class: 'brand', href: address([]) },
      h('img', { src: 'icon.svg', alt: '' }),
      'Sectional',
    ),
    user.name !== null && tabs('Sections', items, 'sections'),
    user.name !== null &&
      row(h('span', { class: 'user' }, user.name), button('Log out', leaveSession)),
  ];
}

/** @param {unknown} error */
function failurePage(error) {
  return stack(
    heading('This page cannot be shown', button('Try again', open)),
    h('p', { class: 'notice bad', role: 'alert' }, messageOf(error)),
  );
}

/** @param {Visit} visit */
async function pageFor(visit) {
  const [name = 'db', database] = visit.path;
  const anonymous = visit.user.name === null;
  try {
    // A public database needs no login.
    if (name === 'db' && database) return await databasePage(visit);
    if (anonymous) return loginPage(open);
    const section = SECTIONS.find((candidate) => candidate.name === name);
    return section ? await section.page(visit) : failurePage('There is no such page.');
  } catch (error) {
    return anonymous && hasStatus(error, 401) ? loginPage(open) : failurePage(error);
  }
}

/**
 * While a page is slow to open, the last one stays in sight. This says so until the function that
 * it returns is called, or another page is opened.
 * @param {AbortSignal} signal
 */
function sayIfOverdue(signal) {
  /** @type {HTMLElement | undefined} */
  let message;
  const say = () => (message = toast('Waiting for the server. This page is out of date.', 'warn'));
  const timer = window.setTimeout(say, OVERDUE_MS);
  const stop = () => {
    window.clearTimeout(timer);
    message?.remove();
  };
  signal.addEventListener('abort', stop);
  return stop;
}

/** @returns {Promise<void>} */
async function open() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  shown = undefined;
  closeDialogs();
  main.setAttribute('aria-busy', 'true');
  main.inert = true;
  const stopWaiting = sayIfOverdue(signal);
  const [session] = await Promise.allSettled([currentUser()]);
  if (signal.aborted) return;
  const user = session.status === 'fulfilled' ? session.value : { name: null, roles: [] };
  const isAdmin = user.roles.includes('_admin');
  /** @type {Visit} */
  const visit = {
    ...currentAddress(),
    user,
    isAdmin,
    signal,
    hasUnsaved: () => false,
  };
  const page = session.status === 'fulfilled' ? await pageFor(visit) : failurePage(session.reason);
  if (signal.aborted) return;

  stopWaiting();
  shown = visit;
  fill(byId('masthead'), masthead(visit));
  fill(main, page);
  main.removeAttribute('aria-busy');
  main.inert = false;
  document.title = `${main.querySelector('h1')?.textContent} · Sectional`;
  window.scrollTo(0, 0);
  const first = /** @type {HTMLElement | null} */ (main.querySelector('[autofocus]'));
  (first ?? main).focus({ preventScroll: true });
  visit.whenShown?.();
}

onUnauthorized(async () => {
  const name = shown?.user.name;
  if (!name) return false;
  const renewed = await renewSession(name);
  // Otherwise a page that follows the server would ask again and again.
  if (!renewed && !shown?.hasUnsaved() && (await currentUser()).name === null) open();
  return renewed;
});

window.addEventListener('hashchange', async ({ oldURL }) => {
  if (await mayLeave()) await open();
  else remember(new URL(oldURL).hash);
});

window.addEventListener('beforeunload', (event) => {
  if (shown?.hasUnsaved()) event.preventDefault();
});

open();
