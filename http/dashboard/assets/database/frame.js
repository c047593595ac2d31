// A database's name and tabs, around the tab that the address names.
import { go } from '../lib/address.js';
import { h } from '../lib/dom.js';
import { typeBadge } from '../pages/databases.js';
import { queryTab } from '../query/tab.js';
import { select } from '../widgets/forms.js';
import { badge, row, stack, tabs } from '../widgets/parts.js';
import { conflictsTab } from './conflict-list.js';
import { Database } from './database.js';
import { documentTab } from './document.js';
import { documentsTab } from './documents.js';
import { expiryTab } from './expiry.js';
import { indexesTab } from './indexes.js';
import { overviewTab } from './overview.js';
import { partitionsTab } from './partitions.js';
import { quotasTab } from './quotas.js';
import { settingsTab } from './settings.js';

/** @param {Database} db */
function tabsOf(db) {
  const whole = !db.confinedTo;
  return [
    whole && { name: 'overview', text: 'Overview', page: overviewTab },
    whole && db.partitioned && { name: 'partitions', text: 'Partitions', page: partitionsTab },
    { name: 'documents', text: 'Documents', page: documentsTab },
    { name: 'conflicts', text: 'Conflicts', page: conflictsTab },
    { name: 'query', text: 'Query', page: queryTab },
    whole && { name: 'indexes', text: 'Indexes', page: indexesTab },
    db.rights.maintain && { name: 'expiry', text: 'Expiry', page: expiryTab },
    db.rights.maintain && db.partitioned && { name: 'quotas', text: 'Quotas', page: quotasTab },
    db.rights.maintain && { name: 'settings', text: 'Settings', page: settingsTab },
  ].filter((tab) => !!tab);
}

/**
 * @param {Database} db
 * @param {string} tab
 */
function partitionChooser(db, tab) {
  if (db.memberships.length === 1) return badge(`Your partition: ${db.confinedTo}`, 'accent');
  const keys = select(
    db.memberships.map((key) => [key, key]),
    db.confinedTo,
  );
  keys.setAttribute('aria-label', 'Your partition');
  keys.oninput = () => {
    go(db.address(tab, { partition: keys.value }));
    // The user may yet choose to stay, for the sake of unsaved text.
    keys.value = db.confinedTo ?? '';
  };
  return h('span', {}, keys);
}

/** @param {import('../lib/address.js').Visit} visit */
export async function databasePage(visit) {
  const db = await Database.open(visit);
  const offered = tabsOf(db);
  const isDocument = visit.path[2] === 'document';
  const wanted = isDocument ? 'documents' : visit.path[2];
  const tab = offered.find(({ name }) => name === wanted) ?? offered[0];
  const items = offered.map(({ name, text }) => ({
    text,
    href: db.address(name),
    current: name === tab.name,
  }));
  const title = row(
    h('h1', {}, db.name),
    db.confinedTo ? partitionChooser(db, tab.name) : typeBadge(db.partitioned),
  );
  return stack(
    h('div', { class: 'database-head' }, title, tabs('Database', items)),
    await (isDocument ? documentTab : tab.page)(visit, db),
  );
}
