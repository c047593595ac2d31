// Who needs no login, by the rule of server/rights/security.cpp. A test holds the two together.

/** @typedef {{names?: string[], roles?: string[]}} Group */

/**
 * @typedef {object} Security
 * @property {Group} [admins]
 * @property {Group} [members]
 * @property {Group} [readers] an old name of `members`
 * @property {Record<string, string[]>} [cloudant]
 * @property {boolean} [couchdb_auth_only]
 * @property {object} [partition_members]
 */

/** @param {Group} [group] */
const isEmpty = (group) => !group?.names?.length && !group?.roles?.length;

/**
 * The Cloudant roles that the object gives to someone who has not logged in.
 * @param {Security} security
 * @returns {string[]}
 */
export function anonymousRoles(security) {
  const cloudant = security.couchdb_auth_only ? undefined : security.cloudant;
  if (cloudant) return Array.isArray(cloudant.nobody) ? cloudant.nobody : [];
  const members = security.members ?? security.readers;
  const saysPublic = members ? isEmpty(members) : Object.keys(security).length === 0;
  return saysPublic && !security.partition_members ? ['_reader', '_writer'] : [];
}

/**
 * Whether it has a member that the server could take for a slip, which keeps a database closed.
 * @param {Security} security
 */
export function mayHaveSlip(security) {
  /** @type {(object: object | undefined, known: string[]) => boolean} */
  const hasOther = (object, known) => Object.keys(object ?? {}).some((key) => !known.includes(key));
  return (
    hasOther(security, [
      'admins',
      'members',
      'cloudant',
      'couchdb_auth_only',
      'partition_members',
    ]) || [security.admins, security.members].some((group) => hasOther(group, ['names', 'roles']))
  );
}
