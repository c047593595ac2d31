import { segment, send, urlOf } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes } from '../lib/format.js';
import { button } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { field } from '../widgets/forms.js';
import { card, note, table } from '../widgets/parts.js';

/**
 * @param {import('./database.js').Database} db
 * @param {import('./document.js').Stored} stored
 * @param {import('./document.js').Editor} editor
 */
export function attachmentsCard(db, { id, rev, text }, editor) {
  /** @type {[string, {content_type: string, length: number}][]} */
  const attachments = Object.entries(JSON.parse(text)._attachments ?? {});
  /** @param {string} name */
  const pathOf = (name) => `${db.documentPath(id)}/${segment(name)}`;

  const attach = async () => {
    editor.requireSaved();
    const chooser = h('input', { type: 'file', required: true });
    const work = () => {
      const [file] = chooser.files ?? [];
      return send('PUT', pathOf(file.name), { query: { rev }, body: file });
    };
    const hint = 'It replaces an attachment of the same name.';
    if (await ask({ title: 'Attach a file', verb: 'Attach', work }, field('File', chooser, hint))) {
      await editor.reload();
    }
  };
  /** @param {string} name */
  const remove = async (name) => {
    editor.requireSaved();
    const work = () => send('DELETE', pathOf(name), { query: { rev } });
    if (
      await ask(
        { title: 'Remove this attachment?', verb: 'Remove', danger: true, work },
        note(name),
      )
    ) {
      await editor.reload();
    }
  };
  /** @param {string} name */
  const download = (name) =>
    /^\.{0,2}$/.test(name) ? name : h('a', { href: urlOf(pathOf(name)), download: name }, name);

  return card(
    { title: 'Attachments', actions: button('Attach a file', attach) },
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
