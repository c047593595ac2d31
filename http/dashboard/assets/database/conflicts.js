// Revisions of one document side by side, and the choice between them.
import { post, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clipped, counted } from '../lib/format.js';
import { compact, membersOf } from '../lib/json-text.js';
import { button, toast } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { jsonCell } from '../widgets/json-view.js';
import { card, muted, note, row, table } from '../widgets/parts.js';

/** @import { Database } from './database.js' */
/** @import { Editor, Stored } from './document.js' */
/** @typedef {{title: string, members: Map<string, string>}} Version */

const VALUE_LENGTH = 2000;

/**
 * The members in which the versions differ. The first is the one in the editor, and a value of any
 * other can be taken into it.
 * @param {Version[]} versions
 * @param {Editor} editor
 */
export function comparison(versions, editor) {
  /** @type {(version: Version, name: string) => string | undefined} */
  const valueOf = ({ members }, name) => compact(members.get(name) ?? '') || undefined;
  const names = [...new Set(versions.flatMap(({ members }) => [...members.keys()]))].filter(
    (name) =>
      name !== '_rev' && new Set(versions.map((version) => valueOf(version, name))).size > 1,
  );
  if (names.length === 0) return note('Their members have the same values.');

  /** @type {(version: Version, name: string) => HTMLElement} */
  const cell = (version, name) => {
    const value = valueOf(version, name);
    const label = `Take ${name} from ${version.title}`;
    return row(
      jsonCell(value, VALUE_LENGTH) ?? muted('Absent'),
      // An attachment's stub is valid only on its own branch.
      name !== '_attachments' &&
        value !== valueOf(versions[0], name) &&
        button('Take', () => editor.setMember(name, value), { class: 'small', label }),
    );
  };
  return table(names, [
    { title: 'Member', cell: (name) => h('code', {}, name) },
    ...versions.map((version) => ({
      title: version.title,
      cell: (/** @type {string} */ name) => cell(version, name),
    })),
  ]);
}

/**
 * @param {Database} db
 * @param {string} id
 * @param {string[]} revisions
 */
async function deleteRevisions(db, id, revisions) {
  const docs = revisions.map((rev) => ({ _id: id, _rev: rev, _deleted: true }));
  /** @type {{error?: string, reason?: string}[]} */
  const results = await post(`${db.scopePath(db.confinedTo)}/_bulk_docs`, { docs });
  const refusal = results.find(({ error }) => error);
  if (refusal)
    throw new Error(`Not every revision was deleted. ${refusal.reason ?? refusal.error}`);
}

/**
 * @param {Database} db
 * @param {Stored} stored
 * @param {Editor} editor
 */
export async function conflictsCard(db, { id, rev: winner, text, conflicts }, editor) {
  const revisions = [winner, ...conflicts];
  const others = await Promise.all(
    conflicts.map((rev) => send('GET', db.documentPath(id), { query: { rev } })),
  );
  const versions = [{ text }, ...others].map((answer, i) => ({
    title: clipped(revisions[i], 10) + (i === 0 ? ' (current)' : ''),
    members: membersOf(answer.text),
  }));

  /** @param {number} kept */
  const keep = async (kept) => {
    editor.requireSaved();
    const losers = revisions.filter((_, i) => i !== kept);
    const work = () => deleteRevisions(db, id, losers);
    const question = {
      title: `Keep only ${versions[kept].title}?`,
      verb: 'Keep it',
      danger: true,
      work,
    };
    if (!(await ask(question, note(`This deletes ${counted(losers.length, 'other revision')}.`))))
      return;
    toast('The conflict is resolved.');
    await editor.reload();
  };
  return card(
    { title: `${revisions.length} revisions are in conflict`, class: 'warn' },
    note(
      'Readers get the current one. To merge them, take values into the editor, save, ',
      'and then keep only the current one.',
    ),
    comparison(versions, editor),
    row(versions.map(({ title }, i) => button(`Keep only ${title}`, () => keep(i)))),
  );
}
