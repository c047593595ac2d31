import { address } from '../lib/address.js';
import { get, hasStatus, idSegments, segment, unless } from '../lib/api.js';

/** @import { Parameters, Visit } from '../lib/address.js' */
/** @import { DatabaseInfo, User } from '../lib/answers.js' */

/** A database, as far as the user may use it. */
export class Database {
  /**
   * Missing for a user who is confined to a partition.
   * @type {DatabaseInfo | undefined}
   */
  info;
  /**
   * The partition that the user works in, if they are not a member of the whole.
   * @type {string | undefined}
   */
  confinedTo;
  /**
   * All the partitions that such a user may choose from.
   * @type {string[]}
   */
  memberships = [];
  /** These only decide what is offered. The server judges every request. */
  rights = { design: false, maintain: false };

  /** @param {string} name */
  constructor(name) {
    this.name = name;
    this.path = `/${segment(name)}`;
  }

  /** @param {Visit} visit */
  static async open({ path, parameters, user, isAdmin }) {
    const db = new Database(path[1]);
    try {
      db.info = await get(db.path);
    } catch (error) {
      if (!hasStatus(error, 403) || user.name === null) throw error;
      /** @type {{rows: {partition: string}[]} | undefined} */
      const own = await unless(get(`${db.path}/_memberships`), 401, 404);
      db.memberships = own?.rows.map(({ partition }) => partition) ?? [];
      const key = parameters.get('partition') || db.memberships[0];
      if (!db.memberships.includes(key)) throw error;
      db.confinedTo = key;
      return db;
    }
    db.rights = isAdmin
      ? { design: true, maintain: true }
      : rightsOf(user, await unless(get(`${db.path}/_security`), 401, 403));
    return db;
  }

  get partitioned() {
    return this.info ? !!this.info.props.partitioned : true;
  }

  /** @param {string} [partition] the whole database if it is empty */
  scopePath(partition) {
    return partition ? `${this.path}/_partition/${segment(partition)}` : this.path;
  }

  /** @param {string} id */
  documentPath(id) {
    return `${this.scopePath(this.confinedTo)}/${idSegments(id)}`;
  }

  /**
   * @param {string} tab
   * @param {Parameters} [parameters]
   */
  address(tab, parameters) {
    return address(['db', this.name, tab], { partition: this.confinedTo, ...parameters });
  }

  /** @param {string} id */
  documentAddress(id) {
    return this.address('document', { id });
  }

  /** @param {string} partition */
  partitionAddress(partition) {
    return this.address('documents', { partition });
  }
}

/**
 * @param {User} user
 * @param {{admins?: {names?: string[], roles?: string[]}, cloudant?: Record<string, unknown>}} [security]
 */
function rightsOf({ name, roles }, security) {
  // Whoever may not read the object may still have the right to design.
  if (!security) return { design: true, maintain: false };
  const granted = [security.cloudant?.[name ?? 'nobody']].flat();
  const maintain =
    granted.includes('_admin') ||
    (name !== null && !!security.admins?.names?.includes(name)) ||
    roles.some((role) => security.admins?.roles?.includes(role));
  return { design: maintain || granted.includes('_design'), maintain };
}
