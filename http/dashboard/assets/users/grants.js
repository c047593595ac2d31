// Giving a user a database or a partition, and taking it away, by editing `_security` and their roles.
import { anonymousRoles } from '../database/anonymous.js';
import { get, hasStatus, segment, send } from '../lib/api.js';
import { fill } from '../lib/dom.js';
import { withMember, withValueAt } from '../lib/json-text.js';
import { toast } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { field, fieldRow, input, select } from '../widgets/forms.js';
import { note, stack } from '../widgets/parts.js';

/** @import { Security } from '../database/anonymous.js' */
/** @import { Account } from './account.js' */

/** @param {string} text */
const isPublic = (text) => anonymousRoles(JSON.parse(text)).length > 0;

/**
 * Stores what `change` makes of a security object's text, unless someone else is first.
 * @param {string} database
 * @param {(text: string, security: Security) => string} change
 */
async function changeSecurity(database, change) {
  const path = `/${segment(database)}/_security`;
  const { text, etag } = await send('GET', path);
  let body = change(text, JSON.parse(text));
  if (body === text) return;
  // A database with no member left would be open to everyone.
  if (isPublic(body) && !isPublic(text))
    body = withValueAt(body, ['members', 'roles'], '["_admin"]');
  if (isPublic(text) && !isPublic(body)) {
    const question = { title: `End public access to ${database}?`, verb: 'End it', danger: true };
    const ends = await ask(question, note('Once it has members, it is closed to everyone else.'));
    if (!ends) throw new Error('Nothing has been changed.');
  }
  try {
    await send('PUT', path, { body, headers: { 'If-Match': etag ?? '' } });
  } catch (cause) {
    if (!hasStatus(cause, 412)) throw cause;
    throw new Error('Someone has just changed the access to it. Try again.', { cause });
  }
}

/**
 * @param {Account} account
 * @param {string} database
 * @param {string} level `members`, `admins`, or `none`
 */
function grantDatabase({ name }, database, level) {
  return changeSecurity(database, (text, security) => {
    const members = security.readers && !security.members ? 'readers' : 'members';
    for (const group of /** @type {const} */ ([members, 'admins'])) {
      const names = security[group]?.names ?? [];
      const belongs = level === (group === 'admins' ? 'admins' : 'members');
      if (names.includes(name) === belongs) continue;
      const changed = belongs ? [...names, name] : names.filter((other) => other !== name);
      text = withValueAt(text, [group, 'names'], JSON.stringify(changed));
    }
    if (level !== 'none' || !Object.hasOwn(security.cloudant ?? {}, name)) return text;
    return withMember(text, 'cloudant', withMember(JSON.stringify(security.cloudant), name));
  });
}

/**
 * A database that has no prefix for such roles gets one with its own name, so the role opens no other.
 * @param {Account} account
 * @param {string} database
 * @param {string} key
 * @param {string} level `role_prefix`, `reader_role_prefix`, or `none`
 */
async function grantPartition(account, database, key, level) {
  const { props } = await get(`/${segment(database)}`);
  if (!props.partitioned) throw new Error(`${database} has no partitions.`);
  // The server refuses a key that no partition can have.
  await get(`/${segment(database)}/_partition/${segment(key)}`);
  /** @type {Record<string, unknown>} */
  let rule = {};
  await changeSecurity(database, (text, security) => {
    rule = { ...security.partition_members };
    if (level === 'none' || level in rule) return text;
    rule[level] = `${database}:${level === 'role_prefix' ? 'edits' : 'sees'}:`;
    return withMember(text, 'partition_members', JSON.stringify(rule));
  });
  if (level !== 'role_prefix' && rule.own && key === account.name) {
    throw new Error(
      `${database} lets every user edit the partition of their name. See its settings.`,
    );
  }
  /** @param {string} kind */
  const roleFor = (kind) => (kind in rule ? [`${rule[kind]}${key}`] : []);
  const either = ['role_prefix', 'reader_role_prefix'].flatMap(roleFor);
  await account.changeRoles((roles) => [
    ...roles.filter((role) => !either.includes(role)),
    ...roleFor(level),
  ]);
}

/**
 * Asks what the user may do in a database, and stores it. Resolves to whether it did.
 * @param {Account} account
 */
export function editAccess(account) {
  const database = input({ required: true, autofocus: true });
  const scope = select([
    ['database', 'The whole database'],
    ['partition', 'One partition'],
  ]);
  const key = input({ required: true });
  const inDatabase = select([
    ['members', 'Read and write'],
    ['admins', 'Manage: also indexes, access and rules'],
    ['none', 'Take it away'],
  ]);
  const inPartition = select([
    ['role_prefix', 'Read and write'],
    ['reader_role_prefix', 'Read only'],
    ['none', 'Take it away'],
  ]);
  const fields = {
    database: [field('Access', inDatabase, 'What the user’s roles open stays open.')],
    partition: [
      fieldRow(field('Partition', key), field('Access', inPartition)),
      note('This is a role. It opens that key in every database that uses the same role prefix.'),
    ],
  };
  const details = stack(fields.database);
  scope.oninput = () => fill(details, fields[/** @type {keyof typeof fields} */ (scope.value)]);
  const work = async () => {
    if (scope.value === 'database') await grantDatabase(account, database.value, inDatabase.value);
    else await grantPartition(account, database.value, key.value, inPartition.value);
    toast(`Saved the access of ${account.name} to ${database.value}.`);
  };
  return ask(
    { title: `Access for ${account.name}`, verb: 'Save', work },
    fieldRow(field('Database', database), field('Scope', scope)),
    details,
  );
}
