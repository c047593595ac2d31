// The indexes that a database's design documents define.
import { get, idSegments, segment, send, unless } from '../lib/api.js';
import { membersOf, withMember } from '../lib/json-text.js';

/** @import { Database } from './database.js' */
/** @typedef {'json' | 'text' | 'view' | 'search'} IndexKind */

/**
 * @typedef {object} Index
 * @property {string} design the design document's id
 * @property {string} name
 * @property {IndexKind} kind
 * @property {boolean} partitioned
 * @property {string} summary its fields or its function
 */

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
  const index = (name, kind, summary) => ({ design, name, kind, partitioned, summary });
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
 * Adds a view or a search index to a design document, which is created if it is missing.
 * @param {Database} db
 * @param {Omit<Index, 'summary'>} index
 * @param {object} definition
 */
export async function addFunctionIndex(db, { design, name, kind, partitioned }, definition) {
  const path = db.documentPath(design);
  const fresh = JSON.stringify(db.partitioned ? { options: { partitioned } } : {});
  const text = (await unless(send('GET', path), 404))?.text ?? fresh;
  /** @type {Design} */
  const { language = 'javascript', options } = JSON.parse(text);
  if (language !== 'javascript') throw new Error(`${design} is not for JavaScript. Name another.`);
  if ((options?.partitioned ?? partitionedByDefault(db)) !== partitioned) {
    throw new Error(
      `The indexes of ${design} are ${partitioned ? 'global' : 'partitioned'}. Name another.`,
    );
  }
  const section = membersOf(text).get(sectionOf(kind)) ?? '{}';
  if (membersOf(section).has(name)) throw new Error(`${design} already has “${name}”.`);
  const body = withMember(
    text,
    sectionOf(kind),
    withMember(section, name, JSON.stringify(definition)),
  );
  await send('PUT', path, { body });
}

/**
 * Its design document goes too, if nothing else is left in it.
 * @param {Database} db
 * @param {Index} index
 */
export async function deleteIndex(db, { design, name, kind }) {
  if (kind === 'json' || kind === 'text') {
    await send('DELETE', `${db.path}/_index/${idSegments(design)}/${kind}/${segment(name)}`);
    return;
  }
  const path = db.documentPath(design);
  const { text } = await send('GET', path);
  const section = withMember(membersOf(text).get(sectionOf(kind)) ?? '{}', name);
  const body = withMember(text, sectionOf(kind), section === '{}' ? undefined : section);
  const isBare = [...membersOf(body).keys()].every((key) =>
    ['_id', '_rev', 'language', 'options'].includes(key),
  );
  if (isBare) await send('DELETE', path, { query: { rev: JSON.parse(text)._rev } });
  else await send('PUT', path, { body });
}
