// The box of the document page, and what is known of the stored document. Whatever the server
// answers, and however late, the box is replaced only while it has no unsaved text.
import { hasStatus } from '../lib/api.js';
import { indented, parseTypedObject, withMember, withValueAt } from '../lib/json-text.js';
import { toast } from '../widgets/actions.js';
import { fileIdentity, filesOf } from '../widgets/comparison.js';
import { ask } from '../widgets/dialog.js';
import { codeBox } from '../widgets/forms.js';
import { readStored, writeRevision } from './revisions.js';

/** @import { Database } from './database.js' */
/** @import { Revision, Stored } from './revisions.js' */

/**
 * The part of a text to replace, so that its `_rev` is `rev`. The text may be half typed, and so
 * is not parsed. If the user has removed the old revision, the part is empty.
 * @param {string} text
 * @param {unknown} old
 * @param {string} rev
 * @returns {[replacement: string, start: number, end: number]}
 */
function revisionEdit(text, old, rev) {
  const member = `"_rev": ${JSON.stringify(rev)}`;
  const inside = text.indexOf('{') + 1;
  if (old === undefined) return [`\n  ${member},`, inside, inside];
  const found = [...text.matchAll(/"_rev"\s*:\s*"([^"]*)"/g)].find((match) => match[1] === old);
  return found ? [member, found.index, found.index + found[0].length] : ['', 0, 0];
}

/**
 * Throws unless the text can be saved. Returns its `_id` and `_rev`.
 * @param {string} text
 * @param {string} [openedId]
 */
function checked(text, openedId) {
  const { _id: id, _rev: rev } = parseTypedObject(text, 'The document');
  if (typeof id !== 'string' || id === '')
    throw new Error('The document needs an “_id”, a string.');
  if (id !== openedId && rev !== undefined) {
    throw new Error('An id cannot change. To save a copy under this one, remove “_rev”.');
  }
  if (id.startsWith('_') && !/^_(design|local)\//.test(id)) {
    throw new Error('Only the ids of design and local documents start with an underscore.');
  }
  return { id, rev };
}

export class Editor {
  /**
   * Missing until a new document has been saved.
   * @type {string | undefined}
   */
  id;
  /**
   * As it was last read. Missing for a new or a deleted document.
   * @type {Stored | undefined}
   */
  stored;
  /** Whether the unsaved text is of another revision than the stored one. */
  isOvertaken = false;
  /** Called after each reading. */
  onChange = () => {};

  /** The box's text when it had nothing unsaved. */
  #saved;
  /**
   * The revision that the box's text started from.
   * @type {Revision | undefined}
   */
  #base;
  /**
   * Every revision that was shown, since the text may take attachments from any.
   * @type {Map<string, Revision>}
   */
  #known = new Map();

  /**
   * @param {Database} db
   * @param {string} text
   * @param {Stored} [stored]
   */
  constructor(db, text, stored) {
    this.db = db;
    this.id = stored?.id;
    const lines = indented(text).split('\n');
    this.box = codeBox(lines.join('\n'), Math.min(28, Math.max(12, lines.length + 1)));
    this.#saved = this.box.value;
    this.#adopt(stored);
  }

  get hasUnsaved() {
    return this.box.value !== this.#saved;
  }

  requireSaved() {
    if (this.hasUnsaved) throw new Error('Save your changes to the document first.');
  }

  /** @param {Revision} revision */
  #know(revision) {
    this.#known.set(`${revision.rev} ${revision.id}`, revision);
    return revision;
  }

  /**
   * @param {Stored | undefined} stored
   * @param {boolean} [wasRefused] whether a save of the text has just met a conflict
   */
  #adopt(stored, wasRefused = false) {
    this.stored = stored;
    if (stored) for (const revision of [...stored.conflicts, stored]) this.#know(revision);
    if (stored && !this.hasUnsaved) {
      const { selectionStart, selectionEnd } = this.box;
      this.box.value = indented(stored.text);
      this.box.setSelectionRange(selectionStart, selectionEnd);
      this.#saved = this.box.value;
      this.#base = stored;
    }
    this.isOvertaken = this.hasUnsaved && (wasRefused || this.#base?.rev !== stored?.rev);
    this.onChange();
  }

  async refresh(wasRefused = false) {
    if (this.id) this.#adopt(await readStored(this.db, this.id), wasRefused);
  }

  discard() {
    this.box.value = this.#saved;
    return this.refresh();
  }

  /**
   * Stores a text that is not the box's. It may have the attachments of any revision that was shown.
   * @param {string} text
   */
  write(text) {
    return writeRevision(this.db, text, [...this.#known.values()]);
  }

  async save() {
    const sent = this.box.value;
    const { id, rev: parent } = checked(sent, this.id);
    const rev = await this.write(sent).catch(async (cause) => {
      if (!hasStatus(cause, 409)) throw cause;
      if (id !== this.id) throw new Error(`The id “${id}” is taken. Choose another.`, { cause });
      await this.refresh(true);
      throw new Error('Not saved: the document has changed since you opened it.', { cause });
    });
    const [reading] = await Promise.allSettled([readStored(this.db, id)]);

    // What was typed meanwhile stays, and goes on from the new revision.
    const [member, start, end] = revisionEdit(sent, parent, rev);
    this.#saved = sent.slice(0, start) + member + sent.slice(end);
    this.box.setRangeText(...revisionEdit(this.box.value, parent, rev), 'preserve');
    this.id = id;
    this.#base = this.#know({ id, rev, text: this.#saved });
    const unread = { ...this.#base, conflicts: this.stored?.conflicts ?? [] };
    this.#adopt(reading.status === 'fulfilled' ? reading.value : unread);
    if (this.hasUnsaved) toast('Saved, except for what you have typed since.', 'warn');
    else toast('Saved.');
  }

  /**
   * The box's text as an edit of the stored revision. An attachment that the user has left alone is
   * as it is stored now, and `followed` names those that this changes. Throws for invalid JSON.
   */
  rebased() {
    const { stored } = this;
    parseTypedObject(this.box.value, 'The document');
    let text = withMember(this.box.value, '_rev', stored && JSON.stringify(stored.rev));
    if (!stored) return { text, followed: [] };
    const [base, mine, theirs] = [this.#base?.text ?? '{}', text, stored.text].map(filesOf);
    const followed = [...new Set([...base.keys(), ...theirs.keys()])].filter((name) => {
      const [was, own, other] = [base, mine, theirs].map((files) => fileIdentity(files.get(name)));
      return own === was && other !== was;
    });
    for (const name of followed) text = withValueAt(text, ['_attachments', name], theirs.get(name));
    return { text, followed };
  }

  /** Saves the box's text over what someone else has stored. */
  overwrite() {
    this.box.value = indented(this.rebased().text);
    this.#base = this.stored;
    this.box.form?.requestSubmit();
  }

  /**
   * As `ask`, for work that changes the revision that is shown. If that is no longer the stored
   * one, the dialog closes, the page shows the newer one, and this throws.
   * @param {import('../widgets/dialog.js').Question} question
   * @param {...import('../lib/dom.js').Child} children
   */
  async ask(question, ...children) {
    let isStale = false;
    /** @param {AbortSignal} signal */
    const work = async (signal) => {
      try {
        await question.work?.(signal);
      } catch (error) {
        isStale = hasStatus(error, 404, 409);
        if (!isStale) throw error;
      }
    };
    const isDone = await ask({ ...question, work }, ...children);
    if (!isStale) return isDone;
    await this.refresh();
    throw new Error(
      this.stored
        ? 'The document has changed since you opened it, and is now shown as it is. Look it over, and try again if you still want to.'
        : 'The document has been deleted since you opened it.',
    );
  }
}
