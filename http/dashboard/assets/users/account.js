import { get, hasStatus, segment, send } from '../lib/api.js';
import { withMember } from '../lib/json-text.js';

export const USER_PREFIX = 'org.couchdb.user:';

/** Resolves to the path of the database that holds the users. */
export async function usersPath() {
  return `/${segment((await get('/_session')).info.authentication_db ?? '_users')}`;
}

/** A user's document. Each change starts from the stored revision, and keeps its other members. */
export class Account {
  /**
   * @param {string} users the path of the users' database
   * @param {string} name
   */
  constructor(users, name) {
    this.name = name;
    this.path = `${users}/${segment(USER_PREFIX + name)}`;
  }

  /** @param {string} password */
  async create(password) {
    const body = JSON.stringify({ name: this.name, type: 'user', roles: [], password });
    try {
      await send('PUT', this.path, { body });
    } catch (cause) {
      if (!hasStatus(cause, 409)) throw cause;
      throw new Error('A user of that name exists.', { cause });
    }
  }

  /** @param {string} password */
  async setPassword(password) {
    const { text } = await send('GET', this.path);
    await send('PUT', this.path, { body: withMember(text, 'password', JSON.stringify(password)) });
  }

  /** @param {(roles: string[]) => string[]} change */
  async changeRoles(change) {
    const { text } = await send('GET', this.path);
    const roles = JSON.stringify(change(JSON.parse(text).roles ?? []));
    await send('PUT', this.path, { body: withMember(text, 'roles', roles) });
  }

  /** @param {string} rev */
  remove(rev) {
    return send('DELETE', this.path, { query: { rev } });
  }
}
