// The shard that is chosen in the picture.
import { post, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes, counted, percent } from '../lib/format.js';
import { button, toast } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { badge, link, muted, note, row } from '../widgets/parts.js';

/** @import { Database } from './database.js' */
/** @import { Shard } from './survey.js' */

const MOST_LISTED = 6;

/**
 * @param {Database} db
 * @param {Shard} shard
 * @param {() => Promise<void>} refresh
 */
function split(db, { number, range }, refresh) {
  const work = () => post('/_reshard/jobs', { type: 'split', db: db.name, range }).then(refresh);
  return ask(
    { title: `Split shard ${number}?`, verb: 'Split', work },
    note(
      `The range ${range} becomes two shards, while reads and writes go on. `,
      db.partitioned &&
        'Each partition stays whole, so this does not help a shard that one partition fills.',
    ),
  );
}

/**
 * @param {Database} db
 * @param {Shard} shard
 */
async function compact(db, { number, range }) {
  await send('POST', `${db.path}/_compact`, { query: { range }, body: '{}' });
  toast(`Compaction of shard ${number} has started.`);
}

/** @param {Shard} shard */
function copiesOf({ copies, moves }) {
  return [
    copies.map(({ name, isDown }, i) => {
      const remarks = [i === 0 && copies.length > 1 && 'primary', isDown && 'down'];
      return badge([name, ...remarks].filter(Boolean).join(' · '), isDown ? 'bad' : 'plain');
    }),
    moves.map((move) =>
      badge(`Moving to ${move.node} · ${bytes(move.bytes_copied ?? 0)} copied`, 'accent'),
    ),
  ];
}

/**
 * @param {Database} db
 * @param {Shard} shard
 * @param {boolean} isAdmin
 * @param {() => Promise<void>} refresh
 */
export function shardPanel(db, shard, isAdmin, refresh) {
  /** @type {(title: string, items: [key: string, figure: string][]) => HTMLElement | false} */
  const keys = (title, items) =>
    items.length > 0 &&
    row(
      h('span', { class: 'label' }, title),
      items
        .slice(0, MOST_LISTED)
        .map(([key, figure]) =>
          h('span', { class: 'key' }, link(db.partitionAddress(key), key), ' ', muted(figure)),
        ),
    );
  const summary = row(
    h('h3', {}, `Shard ${shard.number}`),
    h('code', {}, shard.range),
    muted(`${bytes(shard.bytes)} in ${counted(shard.documents, 'document')}`),
    copiesOf(shard),
  );
  const actions = row(
    db.rights.maintain && button('Compact', () => compact(db, shard), { class: 'small' }),
    isAdmin && button('Split', () => split(db, shard, refresh), { class: 'small' }),
  );
  return h(
    'div',
    { class: 'shard-panel', role: 'group', 'aria-label': 'Chosen shard', 'data-key': 'shard' },
    h('div', { class: 'heading' }, summary, actions),
    keys(
      'Largest',
      shard.largest.map((one) => [one.key, bytes(one.bytes)]),
    ),
    keys(
      'Busiest',
      shard.busiest.map((one) => [one.key, percent(one.share)]),
    ),
  );
}
