// Reads and writes the revisions of a document as text, with their attachments.
import { ApiError, download, segment, send, unless } from '../lib/api.js';
import { withMember, withValueAt } from '../lib/json-text.js';
import { fileIdentity, filesOf } from '../widgets/comparison.js';

/** @import { Database } from './database.js' */

/** @typedef {{id: string, rev: string, text: string}} Revision */

/**
 * The current revision, and those in conflict with it.
 * @typedef {Revision & {conflicts: Revision[]}} Stored
 */

/** For a change that the page itself finds to be stale, as the server would. */
export const staleError = () => new ApiError(409, 'conflict', 'The document has changed.');

/**
 * @param {Database} db
 * @param {string} id
 * @returns {Promise<Stored | undefined>}
 */
export async function readStored(db, id) {
  /** @param {import('../lib/api.js').Query} query */
  const read = async (query) =>
    (await unless(send('GET', db.documentPath(id), { query }), 404))?.text;
  const text = await read({ conflicts: true });
  if (!text) return undefined;
  /** @type {{_rev: string, _conflicts?: string[]}} */
  const { _rev: rev, _conflicts: others = [] } = JSON.parse(text);
  const conflicts = await Promise.all(
    others.map(async (other) => ({ id, rev: other, text: (await read({ rev: other })) ?? '' })),
  );
  return {
    id,
    rev,
    text: withMember(text, '_conflicts'),
    conflicts: conflicts.filter((other) => other.text),
  };
}

/**
 * The server checks no revision of a local document, and lets the last write win. So the page looks.
 * @param {Database} db
 * @param {string} id
 * @param {string} [rev]
 */
export async function requireNewestLocal(db, id, rev) {
  if (id.startsWith('_local/') && (await readStored(db, id))?.rev !== rev) throw staleError();
}

/**
 * A stub stands only for a file of the revision that is being edited. This finds the stubs that are
 * of another revision, or of another document, and where their files are.
 * @param {string} text
 * @param {Revision | undefined} parent
 * @param {Revision[]} known
 */
function foreignFiles(text, parent, known) {
  const inherited = filesOf(parent?.text ?? '{}');
  const sources = new Map(
    known.flatMap((source) =>
      [...filesOf(source.text)].map(([name, entry]) => [fileIdentity(entry), { source, name }]),
    ),
  );
  return [...filesOf(text)].flatMap(([name, entry]) => {
    const { stub, content_type: type } = JSON.parse(entry) ?? {};
    const from = sources.get(fileIdentity(entry));
    const isForeign = stub && fileIdentity(entry) !== fileIdentity(inherited.get(name));
    return isForeign && from ? [{ name, type, from }] : [];
  });
}

/**
 * @param {string} json
 * @param {Blob[]} files in the order of the document's `follows`
 */
function multipart(json, files) {
  const boundary = crypto.getRandomValues(new Uint32Array(4)).join('-');
  return new Blob(
    [
      `--${boundary}\r\nContent-Type: application/json\r\n\r\n${json}`,
      ...files.flatMap((file) => [`\r\n--${boundary}\r\n\r\n`, file]),
      `\r\n--${boundary}--`,
    ],
    { type: `multipart/related; boundary=${boundary}` },
  );
}

/**
 * Stores the text in one write, with the files that it has taken from the `known` revisions.
 * Resolves to the new revision's name.
 * @param {Database} db
 * @param {string} text with its `_id`, and its `_rev` unless it is new
 * @param {Revision[]} [known] the oldest first
 * @returns {Promise<string>}
 */
export async function writeRevision(db, text, known = []) {
  const { _id: id, _rev: rev } = JSON.parse(text);
  await requireNewestLocal(db, id, rev);
  const parent = known.findLast((one) => one.id === id && one.rev === rev);
  const files = [];
  for (const { name, type, from } of foreignFiles(text, parent, known)) {
    const path = `${db.documentPath(from.source.id)}/${segment(from.name)}`;
    const file = await unless(download(path, { rev: from.source.rev }), 404);
    if (!file) {
      throw new Error(
        `The attachment “${name}” is no longer stored. Remove it from “_attachments” to save without it.`,
      );
    }
    files.push(file);
    const entry = JSON.stringify({ content_type: type, follows: true });
    text = withValueAt(text, ['_attachments', name], entry);
  }
  const body = files.length > 0 ? multipart(text, files) : text;
  return JSON.parse((await send('PUT', db.documentPath(id), { body })).text).rev;
}
