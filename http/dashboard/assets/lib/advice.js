// What to do about the server's errors, where their own words do not say.

const CHANGED = 'Someone else has changed it since it was read. Look at it again, and then retry.';
const GONE = 'It does not exist. Check its name: someone may also have deleted it.';

/** These reasons are fixed words of CouchDB's API that tell a person nothing, so they are replaced. */
const PLAIN_REASONS = new Map([
  ['missing', GONE],
  ['missing_named_view', GONE],
  ['deleted', 'Someone has deleted it. Reload the page to see what is left.'],
]);

/** The same for the errors whose reason is always one phrase, or only a name. */
const PLAIN_ERRORS = new Map([
  ['conflict', CHANGED],
  ['file_exists', 'A database of that name exists. Choose another name.'],
  [
    'document_too_large',
    'The document is too large. Move some of it into attachments or other documents, or have a server admin raise couchdb/max_document_size.',
  ],
  [
    'attachment_too_large',
    'The file is too large. Choose a smaller one, or have a server admin raise couchdb/max_attachment_size.',
  ],
]);

/** These follow the reason. */
const ADVICE = new Map([
  ['missing_stub', 'Remove it from “_attachments”, save, and then attach the file.'],
  [
    'partition_overflow',
    'Delete from the partition, or have a server admin raise couchdb/max_partition_size.',
  ],
  ['duplicate_key', 'A unique index forbids that. The Indexes tab lists them.'],
  ['no_usable_index', 'Indexes are created on the Indexes tab.'],
  [
    'invalid_operator',
    'Check its spelling. The usual ones are $eq, $ne, $lt, $lte, $gt, $gte, $in, $nin, $exists, $regex, $elemMatch, $and, $or and $not.',
  ],
  ['invalid_ddoc_lang', 'Name another design document.'],
  ['invalid_partitioned_option', 'Choose the other scope, or name another design document.'],
  ['timeout', 'Try again, or ask for less. An index that is being built shows on the Indexes tab.'],
]);

/**
 * An error of the server, in words for a person.
 * @param {string} code the answer's `error`
 * @param {string} reason
 */
export function explain(code, reason) {
  const plain = code === 'not_found' ? PLAIN_REASONS.get(reason) : PLAIN_ERRORS.get(code);
  const advice = ADVICE.get(code);
  return plain ?? (advice ? `${reason.replace(/\.?$/, '.')} ${advice}` : reason);
}
