// Revisions of one document side by side, and the choice between them.
import { post } from '../lib/api.js';
import { clipped, counted, listed } from '../lib/format.js';
import { button, toast } from '../widgets/actions.js';
import { comparison, fileIdentity, filesOf } from '../widgets/comparison.js';
import { card, note, notice, row } from '../widgets/parts.js';
import { readStored, staleError, writeRevision } from './revisions.js';

/** @import { Database } from './database.js' */
/** @import { Editor } from './editor.js' */
/** @import { Revision, Stored } from './revisions.js' */

/**
 * Deletes the `losers`, and throws a conflict if the document's live revisions are not as given.
 *
 * The kept revision is first written again. That fails if a rival has deleted it, and once it has
 * succeeded, the rival's deletion fails, since it names a revision that now has a child. So however
 * two of these interleave, the server's own checks leave a revision.
 * @param {Database} db
 * @param {Revision} kept
 * @param {Revision[]} losers
 */
async function keepOnly(db, kept, losers) {
  /** @param {Revision[]} revisions */
  const names = (revisions) => String(revisions.map(({ rev }) => rev).sort());
  const now = await readStored(db, kept.id);
  if (!now || names([now, ...now.conflicts]) !== names([kept, ...losers])) throw staleError();

  await writeRevision(db, kept.text);
  const docs = losers.map(({ id, rev }) => ({ _id: id, _rev: rev, _deleted: true }));
  /** @type {{error?: string, reason?: string}[]} */
  const results = await post(`${db.scopePath(db.confinedTo)}/_bulk_docs`, { docs });
  const refusal = results.find(({ error }) => error);
  if (refusal?.error === 'conflict') throw staleError();
  if (refusal)
    throw new Error(`Not every revision was deleted. ${refusal.reason ?? refusal.error}`);
}

/**
 * The names of the attachments that only the losers have.
 * @param {Revision} kept
 * @param {Revision[]} losers
 */
function lostFiles(kept, losers) {
  const staying = new Set([...filesOf(kept.text).values()].map(fileIdentity));
  const lost = losers
    .flatMap(({ text }) => [...filesOf(text)])
    .filter(([, entry]) => !staying.has(fileIdentity(entry)));
  return [...new Set(lost.map(([name]) => name))];
}

/**
 * @param {Editor} editor
 * @param {Stored} stored
 */
export function conflictsCard(editor, stored) {
  const versions = [stored, ...stored.conflicts].map((revision, i) => ({
    ...revision,
    title: clipped(revision.rev, 10) + (i === 0 ? ' (current)' : ''),
  }));

  /** @param {typeof versions[number]} kept */
  const keep = async (kept) => {
    editor.requireSaved();
    const losers = versions.filter((version) => version !== kept);
    const lost = lostFiles(kept, losers);
    const work = () => keepOnly(editor.db, kept, losers);
    const isDone = await editor.ask(
      { title: `Keep only ${kept.title}?`, verb: 'Keep it', danger: true, work },
      note(`This deletes ${counted(losers.length, 'other revision')}.`),
      lost.length > 0 &&
        notice(
          'warn',
          `These attachments go too: ${listed(lost)}. To keep one, cancel, take it and save.`,
        ),
    );
    await editor.refresh();
    if (!isDone) return;
    if (editor.stored?.conflicts.length === 0) toast('The conflict is resolved.');
    else toast('Those revisions are deleted, but the document has changed again since.', 'warn');
  };
  return card(
    { title: `${versions.length} revisions are in conflict`, class: 'warn' },
    note(
      'Readers get the current one. To merge them, take values and attachments into the editor, ',
      'save, and then keep only the current one.',
    ),
    comparison(versions, editor.box),
    row(versions.map((version) => button(`Keep only ${version.title}`, () => keep(version)))),
  );
}
