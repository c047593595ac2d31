// The server's replications, and the databases that they use.
import { get, unless } from './api.js';

/**
 * @typedef {object} Progress
 * @property {string} [error]
 * @property {number} [docs_written]
 * @property {number} [doc_write_failures]
 * @property {{id: string, error: string, reason: string}} [last_write_failure]
 * @property {number | null} [changes_pending]
 */

/**
 * A row of `_scheduler/docs` or `_scheduler/jobs`.
 * @typedef {object} Replication
 * @property {string | null} id
 * @property {string | null} database
 * @property {string | null} doc_id
 * @property {string | null} source
 * @property {string | null} target
 * @property {string} [state] of a document
 * @property {string | null} [pid] of a job that is running
 * @property {string} [start_time]
 * @property {Progress | null} info
 */

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

/**
 * The documents of `_replicator`, and then the jobs that come from elsewhere.
 * @param {number} limit of each of the two
 */
export async function listReplications(limit) {
  const [saved, running] = await Promise.all([
    unless(get('/_scheduler/docs', { limit }), 404),
    get('/_scheduler/jobs', { limit }),
  ]);
  /** @type {Replication[]} */
  const jobs = running.jobs;
  /** @type {Replication[]} */
  const rows = [...(saved?.docs ?? []), ...jobs.filter((job) => job.database !== '_replicator')];
  return { rows, isPartial: Math.max(saved?.total_rows ?? 0, running.total_rows) > limit };
}

/**
 * Whether a URL in a replication leads back to this server, as far as a browser can tell.
 * @param {URL} url
 * @param {URL[]} own the page's address, and those of the cluster's nodes
 */
function isOwn(url, own) {
  if (own.some(({ host }) => host === url.host)) return true;
  // From another machine, the port on which the server reaches itself cannot be known.
  return (
    LOOPBACK.test(url.hostname) &&
    (!LOOPBACK.test(location.hostname) || own.some(({ port }) => port === url.port))
  );
}

/**
 * @param {string | null} endpoint a local name or a URL, which may end in a partition
 * @param {string} name
 * @param {URL[]} own
 */
function isDatabase(endpoint, name, own) {
  const [database] = (endpoint ?? '').split('/_partition/');
  if (!/^https?:\/\//i.test(database)) return database === name;
  try {
    const url = new URL(database);
    const last = url.pathname.split('/').findLast(Boolean) ?? '';
    return isOwn(url, own) && decodeURIComponent(last) === name;
  } catch {
    return false;
  }
}

/**
 * The replications that will run again, and write to the database or read from it.
 * @param {string} name
 */
export async function replicationsOf(name) {
  /** @type {[{jobs: Replication[]}, import('./answers.js').Membership]} */
  const [{ jobs }, { nodes = {} }] = await Promise.all([
    get('/_scheduler/jobs', { limit: Number.MAX_SAFE_INTEGER }),
    get('/_membership'),
  ]);
  const addresses = [location.origin, ...Object.values(nodes).flatMap(({ url }) => url ?? [])];
  const own = addresses.map((address) => new URL(address));
  return {
    writers: jobs.filter(({ target }) => isDatabase(target, name, own)),
    readers: jobs.filter(({ source }) => isDatabase(source, name, own)),
  };
}
