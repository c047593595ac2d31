// Requests to the server that served the page.
import { explain } from './advice.js';

/** After this long without an answer, a page says that it is waiting. */
export const OVERDUE_MS = 4000;
/** After this long a read is given up, so that a dead connection does not stop a page for good. */
const READ_LIMIT_MS = 65_000;

/** The page is one folder below the API, also behind a proxy. A login in its URL is left out. */
const ROOT = new URL('..', location.origin + location.pathname).href.slice(0, -1);

export class ApiError extends Error {
  /**
   * @param {number} status 0 if there was no answer
   * @param {string} code
   * @param {string} reason
   */
  constructor(status, code, reason) {
    super(reason);
    this.status = status;
    this.code = code;
  }
}

/**
 * @param {unknown} error
 * @param {...number} statuses
 */
export function hasStatus(error, ...statuses) {
  return error instanceof ApiError && statuses.includes(error.status);
}

/**
 * Resolves to `undefined` where the server answers with one of the statuses.
 * @template T
 * @param {Promise<T>} answer
 * @param {...number} statuses
 */
export function unless(answer, ...statuses) {
  return answer.catch((error) => {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  });
}

/**
 * A name as one segment of a path.
 * @param {string} name
 */
export function segment(name) {
  // A browser resolves these however they are escaped, and the request would reach something else.
  if (['', '.', '..'].includes(name)) throw new Error(`A browser cannot ask for “${name}”.`);
  return encodeURIComponent(name);
}

/**
 * A document's id in a path.
 * @param {string} id
 */
export function idSegments(id) {
  const [prefix = ''] = /^_(design|local)\//.exec(id) ?? [];
  return prefix + segment(id.slice(prefix.length));
}

/** @typedef {Record<string, string | number | boolean | undefined>} Query */

/**
 * @param {string} path
 * @param {Query} [query]
 */
export function urlOf(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined ? [] : [`${name}=${encodeURIComponent(value)}`],
  );
  return ROOT + path + (pairs.length > 0 ? `?${pairs.join('&')}` : '');
}

/** @type {() => Promise<boolean>} */
let renewLogin = async () => false;

/**
 * After a 401, `renew` is called, and the request is sent again if it resolves to true.
 * @param {() => Promise<boolean>} renew
 */
export function onUnauthorized(renew) {
  renewLogin = renew;
}

/**
 * @param {number} status
 * @param {string} text
 */
function errorOf(status, text) {
  try {
    const { error, reason } = JSON.parse(text);
    return new ApiError(status, error, explain(error, reason ?? error));
  } catch {
    return new ApiError(
      status,
      'bad_answer',
      `The server, or a proxy before it, answered with status ${status}. Try again, or see its log.`,
    );
  }
}

/**
 * @typedef {object} Options
 * @property {Query} [query]
 * @property {string | Blob} [body] a string is JSON
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal] breaks the request off
 * @property {boolean} [isRead] whether it changes nothing, as any GET
 */

/**
 * @param {string} method
 * @param {string} path
 * @param {Options} options
 * @returns {Promise<{content: Blob, etag: string | null, ms: number}>}
 */
async function exchange(method, path, options) {
  const { query, body, signal, isRead = method === 'GET' } = options;
  const type = body instanceof Blob ? body.type || 'application/octet-stream' : 'application/json';
  const headers = { Accept: 'application/json', 'Content-Type': type, ...options.headers };
  const limit = new AbortController();
  const timer = isRead ? window.setTimeout(() => limit.abort(), READ_LIMIT_MS) : undefined;
  const started = performance.now();
  let response, content;
  try {
    response = await fetch(urlOf(path, query), {
      method,
      headers,
      body,
      cache: 'no-store',
      signal: signal ? AbortSignal.any([signal, limit.signal]) : limit.signal,
    }).finally(() => window.clearTimeout(timer));
    content = await response.blob();
  } catch {
    const advice = isRead
      ? 'Check that it is running, and that you can reach it.'
      : 'It may still have done what you asked, so check before you try again.';
    throw new ApiError(0, 'no_answer', `The server did not answer. ${advice}`);
  }
  if (response.ok) {
    return { content, etag: response.headers.get('ETag'), ms: performance.now() - started };
  }
  if (response.status === 401 && path !== '/_session' && (await renewLogin())) {
    return exchange(method, path, options);
  }
  throw errorOf(response.status, await content.text());
}

/**
 * Resolves to the answer's text, its `ETag` and the milliseconds that it took, or throws an
 * `ApiError`.
 * @param {string} method
 * @param {string} path
 * @param {Options} [options]
 */
export async function send(method, path, options = {}) {
  const { content, ...rest } = await exchange(method, path, options);
  return { text: await content.text(), ...rest };
}

/**
 * Resolves to the bytes of an attachment.
 * @param {string} path
 * @param {Query} query
 */
export async function download(path, query) {
  return (await exchange('GET', path, { query })).content;
}

/**
 * For the server's own figures. Users' data is read with `send`, as text.
 * @param {string} path
 * @param {Query} [query]
 */
export async function get(path, query) {
  return JSON.parse((await send('GET', path, { query })).text);
}

/**
 * @param {string} path
 * @param {unknown} [value]
 */
export async function post(path, value = {}) {
  return JSON.parse((await send('POST', path, { body: JSON.stringify(value) })).text);
}
