// The indexes that a database's design documents define.
import { get, send, unless } from '../lib/api.js';
import { membersOf, withValueAt } from '../lib/json-text.js';

/** @import { Database } from './database.js' */
/** @typedef {'json' | 'text' | 'view' | 'search'} IndexKind */

/**
 * @typedef {object} Index
 * @property {string} design the design document's id
 * @property {string} name
 * @property {IndexKind} kind
 * @property {boolean} partitioned
 * @property {string} summary its fields or its function
 * @property {string} definition all of it, to tell whether it has changed
 */

/** @typedef {Omit<Index, 'summary' | 'definition'>} NewIndex */

/**
 * @typedef {object} Design
 * @property {string} _id
 * @property {string} [language]
 * @property {{partitioned?: boolean}} [options]
 * @property {Record<string, {map: string | {fields?: object}, reduce?: string}>} [views]
 * @property {Record<string, {index: string | {fields?: string | {name: string}[]}}>} [indexes]
 */

export const KIND_NAMES = {
  json: 'Mango JSON',
  text: 'Mango text',
  view: 'View',
  search: 'Search',
};

/** @param {string} id */
export const designName = (id) => id.slice('_design/'.length);

/** @param {IndexKind} kind */
export const isView = (kind) => kind === 'json' || kind === 'view';

/** @param {IndexKind} kind */
const sectionOf = (kind) => (isView(kind) ? 'views' : 'indexes');

/** @param {Database} db */
export const partitionedByDefault = (db) =>
  db.partitioned && db.info?.default_index_scope !== 'global';

/**
 * @param {Database} db
 * @param {Design} design
 * @returns {Index[]}
 */
function indexesIn(
  db,
  { _id: design, language = 'javascript', options, views = {}, indexes = {} },
) {
  const partitioned = options?.partitioned ?? partitionedByDefault(db);
  /** @type {(name: string, kind: IndexKind, summary: string) => Index} */
  const index = (name, kind, summary) => {
    const definition = JSON.stringify((isView(kind) ? views : indexes)[name]);
    return { design, name, kind, partitioned, summary, definition };
  };
  const fromViews = Object.entries(views)
    .filter(([name]) => name !== 'lib')
    .map(([name, { map, reduce }]) =>
      typeof map === 'string'
        ? index(name, 'view', reduce ? `${reduce} of ${map}` : map)
        : index(name, 'json', Object.keys(map.fields ?? {}).join(', ')),
    );
  const fromSearches = Object.entries(indexes).map(([name, { index: source }]) => {
    if (typeof source === 'string') return index(name, 'search', source);
    const fields = Array.isArray(source.fields)
      ? source.fields.map((one) => one.name)
      : ['every field'];
    return index(name, 'text', fields.join(', '));
  });
  // The server stores, and ignores, a definition that is not of its document's language.
  return [...fromViews, ...fromSearches].filter(
    ({ kind }) => language === (kind === 'json' || kind === 'text' ? 'query' : 'javascript'),
  );
}

/** @param {Database} db */
export async function listIndexes(db) {
  /** @type {{rows: {doc: Design}[]}} */
  const { rows } = await get(`${db.path}/_design_docs`, { include_docs: true });
  return rows.flatMap(({ doc }) => indexesIn(db, doc));
}

/**
 * A design document's text, and the index in it that has the place of this one.
 * @param {Database} db
 * @param {NewIndex} index
 */
export async function readDesign(db, { design, name, kind }) {
  const text = (await unless(send('GET', db.documentPath(design)), 404))?.text;
  const indexes = text ? indexesIn(db, JSON.parse(text)) : [];
  const namesake = indexes.find((one) => one.name === name && isView(one.kind) === isView(kind));
  return { text, namesake };
}

/**
 * Puts a view or a search index into a design document, unless that has changed since it was read.
 * @param {Database} db
 * @param {NewIndex} index
 * @param {object} definition
 * @param {string} [stored] the design document's text, if it exists
 */
export async function putFunctionIndex(
  db,
  { design, name, kind, partitioned },
  definition,
  stored,
) {
  const text = stored ?? JSON.stringify(db.partitioned ? { options: { partitioned } } : {});
  /** @type {Design} */
  const { language = 'javascript', options } = JSON.parse(text);
  if (language !== 'javascript') throw new Error(`${design} is not for JavaScript. Name another.`);
  if ((options?.partitioned ?? partitionedByDefault(db)) !== partitioned) {
    throw new Error(
      `The indexes of ${design} are ${partitioned ? 'global' : 'partitioned'}. Name another.`,
    );
  }
  const body = withValueAt(text, [sectionOf(kind), name], JSON.stringify(definition));
  await send('PUT', db.documentPath(design), { body });
}

/**
 * Deletes the index unless it has been redefined. Its design document goes too, if nothing else is
 * left in it.
 * @param {Database} db
 * @param {Index} index
 */
export async function deleteIndex(db, index) {
  const { design, name, kind } = index;
  const path = db.documentPath(design);
  const { text, namesake } = await readDesign(db, index);
  if (!text || !namesake) return;
  if (namesake.definition !== index.definition) {
    throw new Error('Someone has redefined this index. Cancel, and look at it again.');
  }
  const body = withValueAt(text, [sectionOf(kind), name]);
  const isBare = [...membersOf(body).keys()].every((key) =>
    ['_id', '_rev', 'language', 'options'].includes(key),
  );
  if (isBare) await send('DELETE', path, { query: { rev: JSON.parse(text)._rev } });
  else await send('PUT', path, { body });
}
