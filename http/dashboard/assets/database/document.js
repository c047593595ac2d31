// The document page. It sends the text that is in its box, so saving changes nothing else.
import { go, remember } from '../lib/address.js';
import { get, send } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { listed } from '../lib/format.js';
import { indented, parseTypedObject } from '../lib/json-text.js';
import { button, toast } from '../widgets/actions.js';
import { overtakenCard } from '../widgets/comparison.js';
import { field, form, submit } from '../widgets/forms.js';
import { card, empty, link, muted, note, row, stack } from '../widgets/parts.js';
import { attachmentsCard } from './attachments.js';
import { conflictsCard } from './conflicts.js';
import { Editor } from './editor.js';
import { readStored, requireNewestLocal } from './revisions.js';

/** @import { Visit } from '../lib/address.js' */
/** @import { Database } from './database.js' */
/** @import { Stored } from './revisions.js' */

/**
 * @param {Database} db
 * @param {string | null} partition
 */
async function template(db, partition) {
  const { uuids } = await get('/_uuids');
  const prefix = db.partitioned ? `${db.confinedTo ?? partition ?? 'key'}:` : '';
  return JSON.stringify({ _id: prefix + uuids[0] });
}

/** @param {string} id */
const missingCard = (id) =>
  card({ title: id }, empty('There is no such document. It may have been deleted.'));

/** @param {Editor} editor */
function rivalCard(editor) {
  let rebased;
  try {
    rebased = editor.rebased();
  } catch {
    // Text that is half typed cannot be compared, but the choice is still offered.
  }
  const names = rebased?.followed ?? [];
  return overtakenCard(
    editor.box,
    {
      mine: rebased?.text,
      theirs: editor.stored?.text,
      overwrite: () => editor.overwrite(),
      discard: () => editor.discard(),
    },
    names.length > 0 && note(`Saving keeps their changes to the attachments: ${listed(names)}.`),
  );
}

/**
 * @param {Visit} visit
 * @param {Editor} editor
 * @param {Stored} stored
 */
async function remove(visit, editor, { id, rev, conflicts }) {
  const { db } = editor;
  const work = async () => {
    await requireNewestLocal(db, id, rev);
    await send('DELETE', db.documentPath(id), { query: { rev } });
  };
  const deleted = await editor.ask(
    { title: 'Delete this document?', verb: 'Delete', danger: true, work },
    note(id),
    conflicts.length > 0 && note('It has conflicts, so another revision takes this one’s place.'),
  );
  if (!deleted || visit.signal.aborted) return;
  toast('Deleted.');
  if (conflicts.length > 0) return editor.discard();
  visit.hasUnsaved = () => false;
  go(db.address('documents'));
}

/**
 * @param {Visit} visit
 * @param {Editor} editor
 */
function titleOf(visit, editor) {
  const { db, id, stored } = editor;
  const partition = db.partitioned && id && /^([^_:][^:]*):/.exec(id)?.[1];
  return [
    h('h2', { id: 'document-title' }, id ?? 'New document'),
    row(
      partition && link(db.partitionAddress(partition), `Partition ${partition}`),
      stored && button('Delete', () => remove(visit, editor, stored), { class: 'danger' }),
    ),
  ];
}

/**
 * @param {Visit} visit
 * @param {Database} db
 */
export async function documentTab(visit, db) {
  const opened = visit.parameters.get('id');
  const first = opened ? await readStored(db, opened) : undefined;
  if (opened && !first) return missingCard(opened);
  const text = first?.text ?? (await template(db, visit.parameters.get('partition')));
  const editor = new Editor(db, text, first);
  const { box } = editor;
  visit.hasUnsaved = () => editor.hasUnsaved;

  const tidy = () => {
    parseTypedObject(box.value, 'The document');
    box.value = indented(box.value);
  };
  const title = h('div', { class: 'heading' });
  const [above, below] = [h('div', { class: 'slot' }), h('div', { class: 'slot' })];
  // The box stays on the page while the rest is redrawn, so that it keeps the focus.
  const page = stack(
    above,
    h(
      'section',
      { class: 'card', 'aria-labelledby': 'document-title' },
      title,
      form(
        () => editor.save(),
        field('JSON', box),
        row(submit('Save'), button('Format', tidy), muted('Ctrl+Enter saves')),
      ),
    ),
    below,
  );
  editor.onChange = () => {
    const { id, stored } = editor;
    if (visit.signal.aborted) return;
    if (id && !stored && !editor.hasUnsaved) return fill(page, missingCard(id));
    if (id && page.isConnected) remember(db.documentAddress(id));
    fill(title, titleOf(visit, editor));
    fill(above, stored && stored.conflicts.length > 0 && conflictsCard(editor, stored));
    fill(
      below,
      editor.isOvertaken && rivalCard(editor),
      stored && !stored.id.startsWith('_local/') && attachmentsCard(editor, stored),
    );
  };
  editor.onChange();
  return page;
}
