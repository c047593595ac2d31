// Who needs no login, by the rule of server/access/security.cpp. A test holds the two together.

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
  const isPublic = !security.partition_members && isEmpty(members ?? security.admins);
  return isPublic ? ['_reader', '_writer'] : [];
}
