// The form of a database's security object.
import { hasStatus, send } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { indented, parseTypedObject } from '../lib/json-text.js';
import { toast } from '../widgets/actions.js';
import { overtakenCard } from '../widgets/comparison.js';
import { ask } from '../widgets/dialog.js';
import { codeBox, field, form, submit } from '../widgets/forms.js';
import { card, note, row } from '../widgets/parts.js';
import { anonymousRoles, mayHaveSlip } from './anonymous.js';

/** @import { Database } from './database.js' */

/**
 * Resolves to whether to go on. It asks if the new object gives more to people with no login.
 * @param {Database} db
 * @param {string} before
 * @param {string} after
 */
async function mayOpenUp(db, before, after) {
  const old = JSON.parse(before);
  const had = mayHaveSlip(old) ? [] : anonymousRoles(old);
  const gets = anonymousRoles(JSON.parse(after));
  if (gets.every((role) => had.includes(role))) return true;
  const can = gets.includes('_reader') && gets.includes('_writer');
  return ask(
    { title: `Make ${db.name} public?`, verb: 'Make it public', danger: true },
    note(
      'Anyone who can reach the server could then ',
      can ? 'read, change and delete its documents' : `use it as ${gets.join(', ')}`,
      ', with no login.',
    ),
  );
}

/**
 * @param {import('../lib/address.js').Visit} visit
 * @param {Database} db
 */
export async function accessCards(visit, db) {
  const path = `${db.path}/_security`;
  /** What the box's text started from. The server refuses a save unless this is still stored. */
  let base = await send('GET', path);
  let saved = indented(base.text);
  const box = codeBox(saved, 14);
  const rival = h('div', { class: 'slot' });
  visit.hasUnsaved = () => box.value !== saved;

  /** @param {string} mine */
  const showRival = async (mine) => {
    const stored = await send('GET', path);
    const overwrite = () => {
      base = stored;
      box.form?.requestSubmit();
    };
    const discard = () => {
      base = stored;
      box.value = saved = indented(stored.text);
      fill(rival);
    };
    fill(rival, overtakenCard(box, { mine, theirs: stored.text, overwrite, discard }));
  };
  const save = async () => {
    const body = box.value;
    parseTypedObject(body, 'The security object');
    if (!(await mayOpenUp(db, base.text, body))) return;
    try {
      const headers = { 'If-Match': base.etag ?? '' };
      base = { ...(await send('PUT', path, { body, headers })), text: body };
    } catch (cause) {
      if (!hasStatus(cause, 412)) throw cause;
      await showRival(body);
      throw new Error('Not saved: someone has changed it since you opened it.', { cause });
    }
    saved = body;
    fill(rival);
    if (visit.hasUnsaved()) toast('Saved, except for what you have typed since.', 'warn');
    else toast('Saved.');
  };
  const hint = [
    '“members” and “admins” each take “names” and “roles”. ',
    db.partitioned &&
      '"partition_members": {"own": true} lets each user into the partition of their name. ',
    'An empty object, or “members” with nobody in it, makes the database public.',
  ];
  return [
    card({ title: 'Access' }, form(save, field('Security object', box, hint), row(submit('Save')))),
    rival,
  ];
}
