// Versions of one JSON object side by side, with a way to take their values into a box.
import { h } from '../lib/dom.js';
import { bytes } from '../lib/format.js';
import { compact, indented, membersOf, parseTypedObject, withValueAt } from '../lib/json-text.js';
import { button } from './actions.js';
import { clearFailure } from './forms.js';
import { jsonCell } from './json-view.js';
import { badge, card, muted, note, row, table } from './parts.js';

/** @typedef {{title: string, text: string}} Version */

/**
 * A member or an attachment, with its text in each version that has it.
 * @typedef {{name: string, isFile: boolean, values: (string | undefined)[]}} Line
 */

const VALUE_LENGTH = 2000;

/**
 * Equal for two entries of `_attachments` that hold the same file, whichever revisions added it.
 * @param {string | undefined} entry
 */
export function fileIdentity(entry) {
  const { digest, content_type: type } = JSON.parse(entry ?? 'null') ?? {};
  return digest ? `${digest} ${type}` : entry;
}

/**
 * The entries of a document's `_attachments`, by name.
 * @param {string} text
 */
export function filesOf(text) {
  const files = membersOf(text).get('_attachments');
  return membersOf(files?.startsWith('{') ? files : '{}');
}

/**
 * @param {Map<string, string>[]} versions
 * @param {boolean} isFile
 * @returns {Line[]}
 */
function linesOf(versions, isFile) {
  const names = new Set(versions.flatMap((members) => [...members.keys()]));
  return [...names].map((name) => ({
    name,
    isFile,
    values: versions.map((members) => compact(members.get(name) ?? '') || undefined),
  }));
}

/** @param {string} entry */
function fileCell(entry) {
  const { digest, content_type: type, length } = JSON.parse(entry) ?? {};
  if (!digest) return jsonCell(entry);
  return h('span', {}, `${type}, ${bytes(length)} `, muted(String(digest).slice(0, 12)));
}

/**
 * The members and the attachments in which the versions differ. The first is the one in the box.
 * @param {Version[]} versions
 * @param {HTMLTextAreaElement} box
 */
export function comparison(versions, box) {
  const texts = versions.map(({ text }) => text);
  const members = linesOf(texts.map(membersOf), false).filter(
    ({ name }) => name !== '_rev' && name !== '_attachments',
  );
  /** @type {(line: Line, at: number) => boolean} */
  const differs = ({ isFile, values }, at) =>
    isFile ? fileIdentity(values[at]) !== fileIdentity(values[0]) : values[at] !== values[0];
  const lines = [...members, ...linesOf(texts.map(filesOf), true)].filter((line) =>
    versions.some((_, at) => differs(line, at)),
  );
  if (lines.length === 0) return note('Their members have the same values.');

  /** @type {(line: Line, at: number) => HTMLElement} */
  const cell = (line, at) => {
    const { name, isFile } = line;
    const value = line.values[at];
    const take = () => {
      parseTypedObject(box.value, 'Your text');
      box.value = indented(withValueAt(box.value, isFile ? ['_attachments', name] : [name], value));
      box.focus();
    };
    const label = `Take ${isFile ? 'the attachment ' : ''}${name} from ${versions[at].title}`;
    return row(
      value ? (isFile ? fileCell(value) : jsonCell(value, VALUE_LENGTH)) : muted('Absent'),
      differs(line, at) && button('Take', take, { class: 'small', label }),
    );
  };
  return table(lines, [
    {
      title: 'Member',
      cell: ({ name, isFile }) => row(h('code', {}, name), isFile && badge('Attachment')),
    },
    ...versions.map(({ title }, at) => ({
      title,
      cell: (/** @type {Line} */ line) => cell(line, at),
    })),
  ]);
}

/**
 * For a box whose text started from something that someone else has changed since.
 * @param {HTMLTextAreaElement} box
 * @param {object} state
 * @param {string} [state.mine] what saving would store, unless the box is not valid JSON
 * @param {string} [state.theirs] what is stored now, unless it has been deleted
 * @param {() => unknown} state.overwrite
 * @param {() => unknown} state.discard
 * @param {import('../lib/dom.js').Child} [remark]
 */
export function overtakenCard(box, { mine, theirs, overwrite, discard }, remark) {
  const giveUp = () => {
    clearFailure(box.form);
    return discard();
  };
  return card(
    { title: `${theirs ? 'Changed' : 'Deleted'} since you opened it`, class: 'warn' },
    mine &&
      theirs &&
      comparison(
        [
          { title: 'Yours', text: mine },
          { title: 'Stored now', text: theirs },
        ],
        box,
      ),
    remark,
    row(button('Save mine over it', overwrite), button('Discard mine', giveUp)),
  );
}
