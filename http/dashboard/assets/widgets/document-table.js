import { badge, link, table } from './parts.js';
import { clipped } from '../lib/format.js';
import { jsonCell } from './json-view.js';

const MOST_COLUMNS = 6;

/** @typedef {Map<string, string>} Members the text of a document's values */

/**
 * The members that most documents have, in the order in which they first appear. Design documents
 * have no say.
 * @param {Members[]} documents
 */
function commonNames(documents) {
  /** @type {Map<string, number>} */
  const uses = new Map();
  const ordinary = documents.filter((members) => !members.get('_id')?.startsWith('"_design/'));
  for (const name of ordinary.flatMap((members) => [...members.keys()])) {
    if (!name.startsWith('_')) uses.set(name, (uses.get(name) ?? 0) + 1);
  }
  const commonest = [...uses].sort((a, b) => b[1] - a[1]).slice(0, MOST_COLUMNS);
  return [...uses.keys()].filter((name) => commonest.some(([other]) => other === name));
}

/**
 * @param {import('../database/database.js').Database} db
 * @param {Members[]} documents
 */
export function documentTable(db, documents) {
  /** @param {Members} members */
  const idCell = (members) => {
    const id = JSON.parse(members.get('_id') ?? '""');
    return [
      link(db.documentAddress(id), id),
      members.has('_conflicts') && badge('Conflict', 'warn'),
      members.has('_attachments') && badge('Attachments'),
    ];
  };
  return table(documents, [
    documents.some((members) => members.has('_id')) && { title: 'Id', class: 'name', cell: idCell },
    ...commonNames(documents).map((name) => ({
      title: clipped(name, 40),
      class: 'value',
      cell: (/** @type {Members} */ members) => jsonCell(members.get(name)),
    })),
  ]);
}
