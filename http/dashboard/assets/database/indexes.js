import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes, clipped, count, counted, ratio } from '../lib/format.js';
import { live } from '../lib/live.js';
import { button } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { badge, bar, card, empty, link, note, row, table } from '../widgets/parts.js';
import { deleteIndex, designName, isView, KIND_NAMES, listIndexes } from './designs.js';
import { newIndex } from './new-index.js';

/** @import { DatabaseInfo, Health, Task } from '../lib/answers.js' */
/** @import { Database } from './database.js' */
/** @import { Index } from './designs.js' */
/** @typedef {Index & {cost?: {rows: number, bytes: number}, building: number, built?: number, unique?: boolean}} Listed */
/** @typedef {{ddoc: string | null, name: string, type: string, build_progress?: number, unique?: boolean}} MangoIndex */

/**
 * @param {Database} db
 * @param {boolean} isAdmin
 */
async function read(db, isAdmin) {
  /** @type {[DatabaseInfo, Index[], Health | undefined, Task[], {indexes: MangoIndex[]}]} */
  const [info, indexes, health, tasks, mango] = await Promise.all([
    get(db.path),
    listIndexes(db),
    db.partitioned ? get(`${db.path}/_partition_health`) : undefined,
    isAdmin ? get('/_active_tasks') : [],
    get(`${db.path}/_index`),
  ]);
  /** @type {Listed[]} */
  const listed = indexes.map((index) => {
    const { design, name, kind } = index;
    const cost = health?.indexes.find(
      (one) =>
        one.design_document === design &&
        one.name === name &&
        (one.type === 'view') === isView(kind),
    );
    const builds = tasks.filter(
      (task) => task.database === db.name && task.design_document === design && task.index === name,
    );
    const own = mango.indexes.find(
      (one) => one.ddoc === design && one.name === name && one.type === kind,
    );
    return {
      ...index,
      cost,
      building: builds.length,
      built: own?.build_progress,
      unique: own?.unique,
    };
  });
  return { usage: info.partitioned_indexes, indexes: listed };
}

/**
 * @param {Database} db
 * @param {Listed[]} indexes
 * @param {() => Promise<void>} refresh
 */
function indexTable(db, indexes, refresh) {
  /** @param {Listed} index */
  const actions = (index) => {
    const { kind, design, name, partitioned } = index;
    const work = () => deleteIndex(db, index).finally(refresh);
    const remove = () =>
      ask(
        { title: `Delete the index ${name}?`, verb: 'Delete', danger: true, work },
        note('Queries that need it will fail, or read more documents. No document is changed.'),
        index.unique && note('Documents can then repeat its keys.'),
      );
    const scope = partitioned ? 'partition' : 'global';
    const query =
      kind === 'view' || kind === 'search'
        ? { kind, scope, index: `${designName(design)}/${name}` }
        : { scope };
    return row(
      h('a', { href: db.address('query', query), 'aria-label': `Query ${name}` }, 'Query'),
      db.rights.design && button('Delete', remove, { class: 'small', label: `Delete ${name}` }),
    );
  };
  /** @param {Listed} index */
  const title = ({ name, building, built, unique, kind, summary }) => [
    name,
    unique && badge('Unique'),
    kind === 'json' && summary.includes('.[]') && badge('Array'),
    built === undefined
      ? building > 0 && badge(`Building on ${counted(building, 'shard')}`, 'accent')
      : badge(`Building: ${built}%`, 'accent'),
  ];
  return table(
    indexes,
    [
      { title: 'Name', class: 'name', cell: title },
      { title: 'Kind', class: 'name', cell: ({ kind }) => KIND_NAMES[kind] },
      {
        title: 'Design document',
        class: 'value',
        cell: ({ design }) => link(db.documentAddress(design), designName(design)),
      },
      {
        title: 'Definition',
        class: 'value',
        cell: ({ summary }) => h('code', { title: summary }, clipped(summary, 120)),
      },
      db.partitioned && {
        title: 'Rows',
        class: 'number',
        cell: ({ cost }) => cost && count(cost.rows),
      },
      db.partitioned && {
        title: 'Size',
        class: 'number',
        cell: ({ cost }) => cost && bytes(cost.bytes),
      },
      { title: 'Actions', class: 'actions', cell: actions },
    ],
    ({ design, kind, name }) => `${design}/${kind}/${name}`,
  );
}

/** @param {{count: number, limit: number}} usage */
function allowance({ count: used, limit }) {
  const meter = {
    role: 'meter',
    'aria-label': 'Partitioned indexes',
    'aria-valuenow': used,
    'aria-valuemax': limit,
  };
  return h(
    'span',
    { class: 'progress', ...meter },
    bar(ratio(used, limit), used >= limit ? 'hot' : ''),
    `${used} of ${limit} used`,
  );
}

/**
 * @param {import('../lib/address.js').Visit} visit
 * @param {Database} db
 */
export async function indexesTab({ signal, isAdmin }, db) {
  const { element } = await live(signal, {
    read: () => read(db, isAdmin),
    isBusy: ({ indexes }) =>
      indexes.some(({ building, built }) => building > 0 || built !== undefined),
    draw: ({ usage, indexes }, { refresh }) => {
      const create = async () => (await newIndex(db)) && refresh();
      const add = db.rights.design && button('New index', create, { class: 'primary' });
      /** @param {boolean} partitioned */
      const list = (partitioned) => {
        const some = indexes.filter((index) => index.partitioned === partitioned);
        return some.length > 0 ? indexTable(db, some, refresh) : empty('None yet.');
      };
      if (!usage) return card({ title: 'Indexes', actions: add }, list(false));
      return [
        card(
          { title: 'Partitioned indexes', actions: [allowance(usage), add] },
          note('They answer for one partition, from one shard.'),
          list(true),
        ),
        card(
          { title: 'Global indexes' },
          note('They answer for the whole database, from every shard.'),
          list(false),
        ),
      ];
    },
  });
  return element;
}
