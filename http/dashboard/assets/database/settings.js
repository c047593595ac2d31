import { address, go } from '../lib/address.js';
import { post, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes, counted } from '../lib/format.js';
import { replicationsOf } from '../lib/replications.js';
import { button, toast } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { field, input } from '../widgets/forms.js';
import { card, link, note, notice, stack } from '../widgets/parts.js';
import { accessCards } from './access.js';

/** @import { Visit } from '../lib/address.js' */
/** @import { Replication } from '../lib/replications.js' */
/** @import { Database } from './database.js' */

const MOST_NAMED = 5;

/** @param {Database} db */
function compactionCard(db) {
  const compact = async () => {
    await post(`${db.path}/_compact`);
    toast('Compaction has started.');
  };
  return card(
    { title: 'Compaction', actions: button('Compact now', compact) },
    note(
      `The database takes ${bytes(db.info?.sizes.file ?? 0)} on disk. Compaction runs by itself. `,
      'Starting it here also discards old revisions, a shard at a time.',
    ),
  );
}

/**
 * Names the replications that a deletion of the database would meet.
 * @param {Database} db
 */
async function replicationWarnings(db) {
  /** @type {(jobs: Replication[], effect: string) => HTMLElement | false} */
  const warning = (jobs, effect) =>
    jobs.length > 0 &&
    notice(
      'warn',
      effect,
      jobs
        .slice(0, MOST_NAMED)
        .map(({ doc_id, source, target }) => [
          '\n',
          doc_id && h('strong', {}, `${doc_id}: `),
          `${source} → ${target}`,
        ]),
      jobs.length > MOST_NAMED && `\nand ${counted(jobs.length - MOST_NAMED, 'other')}`,
      '\nTo prevent that, first remove it on the ',
      link(address(['replications']), 'Replications'),
      ' page.',
    );
  try {
    const { writers, readers } = await replicationsOf(db.name);
    return [
      warning(writers, 'A replication writes to this database, and may create it again:'),
      warning(readers, 'A replication reads from this database, and will fail:'),
    ];
  } catch {
    return [notice('warn', 'The replications cannot be listed now. One may create it again.')];
  }
}

/**
 * @param {Visit} visit
 * @param {Database} db
 */
function deletionCard(visit, db) {
  const remove = async () => {
    const name = input({ required: true, autofocus: true });
    const work = () => {
      if (name.value !== db.name) throw new Error('That is not its name.');
      return send('DELETE', db.path);
    };
    const question = { title: `Delete ${db.name}?`, verb: 'Delete', danger: true, work };
    const warnings = await replicationWarnings(db);
    if (visit.signal.aborted) return;
    if (!(await ask(question, warnings, field('Type its name to confirm', name)))) return;
    visit.hasUnsaved = () => false;
    toast(`Deleted ${db.name}.`);
    if (!visit.signal.aborted) go(address([]));
  };
  return card(
    { title: 'Deletion', actions: button('Delete database', remove, { class: 'danger' }) },
    note('Its documents, attachments and indexes are erased, and cannot be brought back.'),
  );
}

/**
 * @param {Visit} visit
 * @param {Database} db
 */
export async function settingsTab(visit, db) {
  return stack(
    await accessCards(visit, db),
    compactionCard(db),
    visit.isAdmin && deletionCard(visit, db),
  );
}
