import { hasStatus, segment, send, urlOf } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes, messageOf } from '../lib/format.js';
import { withMember } from '../lib/json-text.js';
import { button, toast } from '../widgets/actions.js';
import { field } from '../widgets/forms.js';
import { card, note, table } from '../widgets/parts.js';
import { readStored } from './revisions.js';

/** @import { Editor } from './editor.js' */
/** @import { Revision, Stored } from './revisions.js' */
/** @typedef {{content_type: string, length: number, revpos: number}} Attachment */

/**
 * @param {Revision} revision
 * @returns {Map<string, Attachment>}
 */
const attachmentsOf = ({ text }) => new Map(Object.entries(JSON.parse(text)._attachments ?? {}));

/** @param {Revision} revision */
const generationOf = ({ rev }) => parseInt(rev);

/**
 * Makes sure that an upload that was broken off leaves no file, though all its bytes may have left
 * the browser. Writing its revision again makes the server refuse it, however late it arrives. If
 * it has been stored already, the document is put back as it was.
 * @param {Editor} editor
 * @param {Revision} before the revision that the upload named
 * @param {File} file
 */
async function revokeUpload(editor, before, file) {
  try {
    await editor.write(before.text);
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
    const now = await readStored(editor.db, before.id);
    const found = now && attachmentsOf(now).get(file.name);
    if (!now || found?.revpos !== generationOf(before) + 1 || found.length !== file.size) return;
    if (generationOf(now) !== found.revpos) throw error;
    await editor.refresh();
    await editor.write(withMember(before.text, '_rev', JSON.stringify(now.rev)));
  }
}

/**
 * @param {Editor} editor
 * @param {Stored} stored
 */
async function attach(editor, stored) {
  editor.requireSaved();
  const chooser = h('input', { type: 'file', required: true });
  /** @type {File | undefined} */
  let cancelled;
  /** @param {AbortSignal} signal */
  const work = async (signal) => {
    const [file] = chooser.files ?? [];
    const path = `${editor.db.documentPath(stored.id)}/${segment(file.name)}`;
    const onAbort = () => (cancelled = file);
    signal.addEventListener('abort', onAbort);
    await send('PUT', path, { query: { rev: stored.rev }, body: file, signal }).finally(() =>
      signal.removeEventListener('abort', onAbort),
    );
  };
  const isDone = await editor.ask(
    { title: 'Attach a file', verb: 'Attach', work, stoppable: true },
    field('File', chooser, 'It replaces an attachment of the same name.'),
  );
  if (isDone) return editor.refresh();
  if (!cancelled) return;
  const [result] = await Promise.allSettled([revokeUpload(editor, stored, cancelled)]);
  await editor.refresh();
  if (result.status === 'fulfilled') return toast(`Cancelled: ${cancelled.name} is not attached.`);
  throw new Error(
    `It was too late to cancel, so ${cancelled.name} may be attached. ${messageOf(result.reason)}`,
  );
}

/**
 * @param {Editor} editor
 * @param {Stored} stored
 */
export function attachmentsCard(editor, stored) {
  const attachments = [...attachmentsOf(stored)];
  /** @param {string} name */
  const pathOf = (name) => `${editor.db.documentPath(stored.id)}/${segment(name)}`;
  /** @param {string} name */
  const remove = async (name) => {
    editor.requireSaved();
    const work = () => send('DELETE', pathOf(name), { query: { rev: stored.rev } });
    const question = { title: 'Remove this attachment?', verb: 'Remove', danger: true, work };
    if (await editor.ask(question, note(name))) await editor.refresh();
  };
  /** @param {string} name */
  const download = (name) =>
    /^\.{0,2}$/.test(name) ? name : h('a', { href: urlOf(pathOf(name)), download: name }, name);

  return card(
    { title: 'Attachments', actions: button('Attach a file', () => attach(editor, stored)) },
    attachments.length > 0 &&
      table(attachments, [
        { title: 'Name', class: 'name', cell: ([name]) => download(name) },
        { title: 'Type', cell: ([, attachment]) => attachment.content_type },
        { title: 'Size', class: 'number', cell: ([, attachment]) => bytes(attachment.length) },
        {
          title: 'Actions',
          class: 'actions',
          cell: ([name]) =>
            button('Remove', () => remove(name), { class: 'small', label: `Remove ${name}` }),
        },
      ]),
  );
}
