import { address, go } from '../lib/address.js';
import { post, send } from '../lib/api.js';
import { bytes } from '../lib/format.js';
import { indented, parseTypedObject } from '../lib/json-text.js';
import { button, toast } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { codeBox, field, form, input, submit } from '../widgets/forms.js';
import { card, note, row, stack } from '../widgets/parts.js';

/** @import { Visit } from '../lib/address.js' */
/** @import { Database } from './database.js' */

/**
 * @param {Visit} visit
 * @param {Database} db
 */
async function accessCard(visit, db) {
  const path = `${db.path}/_security`;
  let saved = indented((await send('GET', path)).text);
  const box = codeBox(saved, 14);
  visit.hasUnsaved = () => box.value !== saved;
  const save = async () => {
    const body = box.value;
    parseTypedObject(body, 'The security object');
    await send('PUT', path, { body });
    saved = body;
    toast('Saved.');
  };
  const hint = [
    '“members” and “admins” each take “names” and “roles”. ',
    db.partitioned &&
      '"partition_members": {"own": true} lets each user into the partition of their name. ',
    'An empty object makes the database public.',
  ];
  return card(
    { title: 'Access' },
    form(save, field('Security object', box, hint), row(submit('Save'))),
  );
}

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
 * @param {Visit} visit
 * @param {Database} db
 */
function deletionCard(visit, db) {
  const remove = async () => {
    const name = input({ required: true });
    const work = () => {
      if (name.value !== db.name) throw new Error('That is not its name.');
      return send('DELETE', db.path);
    };
    const question = { title: `Delete ${db.name}?`, verb: 'Delete', danger: true, work };
    if (!(await ask(question, field('Type its name to confirm', name)))) return;
    visit.hasUnsaved = () => false;
    toast(`Deleted ${db.name}.`);
    go(address([]));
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
    await accessCard(visit, db),
    compactionCard(db),
    visit.isAdmin && deletionCard(visit, db),
  );
}
