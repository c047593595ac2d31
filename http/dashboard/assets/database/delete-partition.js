import { send } from '../lib/api.js';
import { counted } from '../lib/format.js';
import { toast } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { checkbox, field, input } from '../widgets/forms.js';
import { note } from '../widgets/parts.js';

/**
 * Asks, and deletes or erases a partition. Resolves to whether it did.
 * @param {import('./database.js').Database} db
 * @param {string} key
 */
export function deletePartition(db, key) {
  const typed = input({ required: true, autofocus: true });
  const erase = checkbox('Erase it from every file, and close it');
  const work = async () => {
    if (typed.value !== key) throw new Error('That is not its key.');
    const query = { erase: erase.box.checked || undefined };
    const { deleted, job } = JSON.parse((await send('DELETE', db.scopePath(key), { query })).text);
    if (job) toast(`${key} is being removed. The Tasks page shows the progress.`);
    else toast(`Removed ${counted(deleted, 'document')} of ${key}.`);
  };
  return ask(
    { title: `Delete the partition ${key}?`, verb: 'Delete', danger: true, work },
    note('All its documents are deleted, also on the servers and devices that sync with it.'),
    erase.element,
    note('An erasure leaves no trace here, so it does not sync: other copies stay as they are.'),
    field('Type its key to confirm', typed),
  );
}
