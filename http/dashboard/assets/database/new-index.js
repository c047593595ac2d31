// The dialog that creates an index of any kind.
import { send } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { clipped } from '../lib/format.js';
import { parseTypedObject, withMember } from '../lib/json-text.js';
import { ask } from '../widgets/dialog.js';
import { checkbox, codeBox, field, fieldRow, input, select } from '../widgets/forms.js';
import { note, stack } from '../widgets/parts.js';
import { KIND_NAMES, partitionedByDefault, putFunctionIndex, readDesign } from './designs.js';

/** @import { Database } from './database.js' */
/** @import { Index, IndexKind, NewIndex } from './designs.js' */

/**
 * The fields of one kind, and how to create an index from them.
 * @typedef {object} KindForm
 * @property {HTMLElement[]} fields
 * @property {(db: Database, index: NewIndex, design?: string) => Promise<void>} create
 *   `design` is the text of its design document, if that exists
 */

/** @param {string} text */
const listOf = (text) =>
  text
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);

/**
 * @param {HTMLElement} fieldsField
 * @param {() => object} definition
 * @param {ReturnType<typeof checkbox>} [unique]
 * @returns {KindForm}
 */
function mangoForm(fieldsField, definition, unique) {
  const filter = input({ placeholder: '{"status": "open"}' });
  const hint = 'A selector. A query must name such an index in use_index.';
  return {
    fields: [
      fieldsField,
      field('Only documents that match (optional)', filter, hint),
      ...(unique ? [unique.element] : []),
    ],
    async create(db, { design, name, kind, partitioned }) {
      let index = JSON.stringify(definition());
      if (filter.value.trim()) {
        parseTypedObject(filter.value, 'The selector');
        index = withMember(index, 'partial_filter_selector', filter.value);
      }
      const rest = JSON.stringify({
        type: kind,
        ddoc: design,
        name,
        partitioned,
        unique: unique?.box.checked || undefined,
      });
      const { text } = await send('POST', `${db.path}/_index`, {
        body: withMember(rest, 'index', index),
      });
      if (JSON.parse(text).result === 'exists') throw new Error('This index exists already.');
    },
  };
}

/** @param {Database} db */
function jsonForm(db) {
  const fields = input({ required: true, placeholder: 'status, total' });
  const hint = [
    'With commas between. Put those that queries test for equality first. ',
    'For each element of an array, write tags.[] or items.[].sku.',
  ];
  const unique = db.partitioned ? checkbox('Unique in each partition') : undefined;
  return mangoForm(field('Fields', fields, hint), () => ({ fields: listOf(fields.value) }), unique);
}

function textForm() {
  const fields = input({ placeholder: 'title, year:number' });
  const hint = 'Strings, unless they end in :number or :boolean. Leave it empty for every field.';
  return mangoForm(field('Fields', fields, hint), () => {
    const typed = listOf(fields.value).map((item) => {
      const [, name, type] = /^(.*):(string|number|boolean)$/.exec(item) ?? ['', item, 'string'];
      return { name, type };
    });
    return typed.length > 0 ? { fields: typed } : {};
  });
}

/** @returns {KindForm} */
function viewForm() {
  const map = codeBox('function (doc) {\n  emit(doc._id, 1);\n}', 6);
  const reduce = input();
  return {
    fields: [
      field('Map function', map),
      field('Reduce (optional)', reduce, '_count, _sum, _stats, or a function'),
    ],
    create: (db, index, design) =>
      putFunctionIndex(
        db,
        index,
        { map: map.value, reduce: reduce.value.trim() || undefined },
        design,
      ),
  };
}

/** @returns {KindForm} */
function searchForm() {
  const source = codeBox(
    "function (doc) {\n  if (doc.name) index('default', doc.name, { store: true });\n}",
    6,
  );
  const analyzer = input({ value: 'standard', required: true });
  return {
    fields: [
      field('Index function', source),
      field(
        'Analyzer',
        analyzer,
        'standard, keyword, simple, whitespace, email, or a language such as english',
      ),
    ],
    create: (db, index, design) =>
      putFunctionIndex(db, index, { analyzer: analyzer.value.trim(), index: source.value }, design),
  };
}

/**
 * Throws unless the user wants to replace the index.
 * @param {Index} index
 */
async function confirmReplacement({ name, design, summary }) {
  const replaces = await ask(
    { title: `Replace the index ${name}?`, verb: 'Replace', danger: true },
    note(`${design} has an index of this name already: `, h('code', {}, clipped(summary, 300))),
    note('Queries that need it will fail, or read more documents.'),
  );
  if (!replaces) throw new Error(`The name “${name}” is taken. Choose another.`);
}

/**
 * Resolves to whether an index was created.
 * @param {Database} db
 */
export function newIndex(db) {
  const forms = { json: jsonForm(db), text: textForm(), view: viewForm(), search: searchForm() };
  const kind = select(Object.entries(KIND_NAMES));
  const scope = select(
    [
      ['partitioned', 'Partitioned'],
      ['global', 'Global'],
    ],
    partitionedByDefault(db) ? 'partitioned' : 'global',
  );
  const name = input({ required: true });
  const design = input({ placeholder: 'The same as the name' });
  const chosen = () => /** @type {IndexKind} */ (kind.value);
  const details = stack(forms[chosen()].fields);
  kind.oninput = () => fill(details, forms[chosen()].fields);
  const work = async () => {
    const index = {
      design: `_design/${(design.value || name.value).replace(/^_design\//, '')}`,
      name: name.value,
      kind: chosen(),
      partitioned: scope.value === 'partitioned',
    };
    const { text, namesake } = await readDesign(db, index);
    if (namesake?.kind === index.kind) {
      await confirmReplacement(namesake);
      // `POST _index` names no revision, and the question may have been open for long.
      if ((await readDesign(db, index)).namesake?.definition !== namesake.definition) {
        throw new Error('Someone has changed that index meanwhile. Press Create to see it.');
      }
    }
    await forms[index.kind].create(db, index, text);
  };
  return ask(
    { title: 'New index', verb: 'Create', work },
    fieldRow(field('Kind', kind), db.partitioned && field('Scope', scope)),
    fieldRow(field('Name', name), field('Design document', design)),
    details,
  );
}
