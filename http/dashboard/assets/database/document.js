// The document editor. It sends the text that is in its box, so saving changes nothing else.
import { go, remember } from '../lib/address.js';
import { ApiError, get, hasStatus, send, unless } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { indented, membersOf, parseTypedObject, withMember } from '../lib/json-text.js';
import { button, toast } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { codeBox, field, form, submit } from '../widgets/forms.js';
import { card, empty, link, muted, note, row, stack } from '../widgets/parts.js';
import { attachmentsCard } from './attachments.js';
import { comparison, conflictsCard } from './conflicts.js';

/** @import { Visit } from '../lib/address.js' */
/** @import { Database } from './database.js' */

/** @typedef {{id: string, rev: string, text: string, conflicts: string[]}} Stored */

/**
 * What the parts around the box may do to it.
 * @typedef {object} Editor
 * @property {(name: string, value: string | undefined) => void} setMember
 * @property {() => void} requireSaved throws if the box has unsaved changes
 * @property {() => Promise<void>} reload
 */

/**
 * @param {Database} db
 * @param {string} id
 * @returns {Promise<Stored | undefined>}
 */
async function readStored(db, id) {
  const answer = await unless(
    send('GET', db.documentPath(id), { query: { conflicts: true } }),
    404,
  );
  if (!answer) return undefined;
  const { _rev: rev, _conflicts: conflicts = [] } = JSON.parse(answer.text);
  return { id, rev, conflicts, text: withMember(answer.text, '_conflicts') };
}

/**
 * @param {Database} db
 * @param {string | null} partition
 */
async function template(db, partition) {
  const { uuids } = await get('/_uuids');
  const prefix = db.partitioned ? `${db.confinedTo ?? partition ?? 'key'}:` : '';
  return JSON.stringify({ _id: prefix + uuids[0] });
}

/**
 * Resolves to the id under which the text was saved.
 * @param {Database} db
 * @param {string} text
 * @param {Stored} [stored]
 */
async function write(db, text, stored) {
  const { _id: id, _rev: rev } = parseTypedObject(text, 'The document');
  if (typeof id !== 'string' || id === '')
    throw new Error('The document needs an “_id”, a string.');
  const isNew = id !== stored?.id;
  if (isNew && rev !== undefined) {
    throw new Error('An id cannot change. To save a copy under this one, remove “_rev”.');
  }
  if (id.startsWith('_') && !/^_(design|local)\//.test(id)) {
    throw new Error('Only the ids of design and local documents start with an underscore.');
  }
  try {
    await send('PUT', db.documentPath(id), { body: text });
  } catch (error) {
    if (isNew && hasStatus(error, 409))
      throw new Error(`The id “${id}” is taken.`, { cause: error });
    throw error;
  }
  return id;
}

/**
 * Shows how a save that was refused differs from what is stored now.
 * @param {HTMLTextAreaElement} box
 * @param {Stored | undefined} newest
 * @param {Editor} editor
 */
function overtakenCard(box, newest, editor) {
  const overwrite = () => {
    editor.setMember('_rev', newest && JSON.stringify(newest.rev));
    box.form?.requestSubmit();
  };
  const versions = newest && [
    { title: 'Yours', members: membersOf(box.value) },
    { title: 'Stored now', members: membersOf(newest.text) },
  ];
  return card(
    {
      title: newest ? 'Changed since you opened it' : 'Deleted since you opened it',
      class: 'warn',
    },
    versions && comparison(versions, editor),
    row(button('Save mine over it', overwrite), button('Discard mine', editor.reload)),
  );
}

/**
 * @param {Visit} visit
 * @param {Database} db
 * @param {Stored} stored
 */
async function remove(visit, db, { id, rev, conflicts }) {
  const work = () => send('DELETE', db.documentPath(id), { query: { rev } });
  const deleted = await ask(
    { title: 'Delete this document?', verb: 'Delete', danger: true, work },
    note(id),
    conflicts.length > 0 && note('It has conflicts, so another revision takes this one’s place.'),
  );
  if (!deleted) return;
  visit.hasUnsaved = () => false;
  toast('Deleted.');
  if (conflicts.length > 0) await visit.reload();
  else go(db.address('documents'));
}

/**
 * @param {Visit} visit
 * @param {HTMLTextAreaElement} box
 * @returns {Editor}
 */
function editorOf(visit, box) {
  const saved = box.value;
  visit.hasUnsaved = () => box.value !== saved;
  return {
    setMember(name, value) {
      parseTypedObject(box.value, 'The document');
      box.value = indented(withMember(box.value, name, value));
      box.focus();
    },
    requireSaved() {
      if (visit.hasUnsaved()) throw new Error('Save your changes to the document first.');
    },
    reload: visit.reload,
  };
}

/**
 * @param {Visit} visit
 * @param {Database} db
 */
export async function documentTab(visit, db) {
  const id = visit.parameters.get('id');
  const stored = id ? await readStored(db, id) : undefined;
  if (id && !stored)
    return card({ title: id }, empty('There is no such document. It may have been deleted.'));
  const text = indented(stored?.text ?? (await template(db, visit.parameters.get('partition'))));
  const box = codeBox(text, Math.min(28, Math.max(12, text.split('\n').length + 1)));
  const editor = editorOf(visit, box);
  const overtaken = h('div', { class: 'slot' });

  const save = async () => {
    fill(overtaken);
    try {
      const savedId = await write(db, box.value, stored);
      toast('Saved.');
      if (visit.signal.aborted) return;
      remember(db.documentAddress(savedId));
      await visit.reload();
    } catch (error) {
      if (!stored || !hasStatus(error, 409)) throw error;
      fill(overtaken, overtakenCard(box, await readStored(db, stored.id), editor));
      throw new ApiError(409, 'conflict', 'Not saved: your “_rev” is not the newest revision.');
    }
  };
  const tidy = () => {
    parseTypedObject(box.value, 'The document');
    box.value = indented(box.value);
  };
  const partition = db.partitioned && id && /^([^_:][^:]*):/.exec(id)?.[1];
  const actions = [
    partition && link(db.partitionAddress(partition), `Partition ${partition}`),
    stored && button('Delete', () => remove(visit, db, stored), { class: 'danger' }),
  ];
  return stack(
    stored?.conflicts.length ? await conflictsCard(db, stored, editor) : undefined,
    card(
      { title: id ?? 'New document', actions },
      form(
        save,
        field('JSON', box),
        row(submit('Save'), button('Format', tidy), muted('Ctrl+Enter saves')),
      ),
    ),
    overtaken,
    stored && !stored.id.startsWith('_local/') && attachmentsCard(db, stored, editor),
  );
}
