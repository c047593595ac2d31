import assert from 'node:assert/strict';
import http from 'node:http';
import { randomBytes } from 'node:crypto';
import { patience } from './patience.js';

/** Longer than the server's own time limit, so that only a hang reaches it. */
const SILENCE_TIMEOUT_MS = patience(90_000);

/** Query parameters whose values are JSON, so that a string needs its quotes. */
const JSON_PARAMETERS = new Set(['key', 'keys', 'startkey', 'start_key', 'endkey', 'end_key']);

/** Appends `query` to `path`. Keys, and values that are not strings, are sent as JSON. */
export function withQuery(path, query = {}) {
  const parameters = Object.entries(query)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => {
      const isText = typeof value === 'string' && !JSON_PARAMETERS.has(name);
      return `${name}=${encodeURIComponent(isText ? value : JSON.stringify(value))}`;
    });
  if (parameters.length === 0) return path;
  return `${path}${path.includes('?') ? '&' : '?'}${parameters.join('&')}`;
}

/** The value of an `Authorization` header. */
export function basicAuth(user, password) {
  return `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
}

/** A database name that no other test uses, even on a server that several runs share. */
export function uniqueName(prefix = 'test') {
  return `${prefix}_${randomBytes(6).toString('hex')}`;
}

/** Asserts that a reply is a failure in CouchDB's shape, with this status and, if given, `error`. */
export function assertError(reply, status, error) {
  assert.equal(reply.status, status, `${reply.request} answered ${reply.status} ${reply.text}`);
  assert.equal(typeof reply.body?.error, 'string', `${reply.request} has no error: ${reply.text}`);
  assert.ok(reply.body.reason, `${reply.request} gives no reason: ${reply.text}`);
  if (error !== undefined) assert.equal(reply.body.error, error, `${reply.request}: ${reply.text}`);
}

function encodeBody(body) {
  if (body === undefined || Buffer.isBuffer(body)) return body;
  return Buffer.from(JSON.stringify(body));
}

async function readReply(response, request) {
  const chunks = [];
  for await (const chunk of response) chunks.push(chunk);
  const text = Buffer.concat(chunks).toString();
  const isJson = text !== '' && /^application\/json/.test(response.headers['content-type'] ?? '');
  const body = isJson ? JSON.parse(text) : undefined;
  return { request, status: response.statusCode, headers: response.headers, text, body };
}

/**
 * A small client for any server of CouchDB's API. Paths go out as written, unescaped.
 * `request` returns every reply; `get`, `put`, `post`, `patch` and `delete` insist on success and
 * return the parsed body.
 */
export class Client {
  #agent = new http.Agent({ keepAlive: true });

  /** `url` may carry a login, which is then sent with every request. */
  constructor(url) {
    const { origin, username, password } = new URL(url);
    this.url = origin;
    this.authorization = username
      ? basicAuth(decodeURIComponent(username), decodeURIComponent(password))
      : undefined;
  }

  /**
   * Resolves to `{status, headers, text, body}`. The request's `body` is sent as JSON, or as it is
   * if it is a Buffer. A header set to `undefined` is left out.
   */
  request(method, path, { query, body, headers } = {}) {
    const target = withQuery(path, query);
    const payload = encodeBody(body);
    const allHeaders = Object.entries({
      accept: 'application/json',
      authorization: this.authorization,
      'content-type': payload && 'application/json',
      'content-length': payload?.length,
      ...headers,
    }).filter(([, value]) => value !== undefined);
    const options = {
      method,
      path: target,
      agent: this.#agent,
      timeout: SILENCE_TIMEOUT_MS,
      headers: Object.fromEntries(allHeaders),
    };
    return new Promise((resolve, reject) => {
      const summary = `${method} ${target}`;
      const request = http.request(this.url, options);
      request.on('response', (response) => resolve(readReply(response, summary)));
      request.on('timeout', () => request.destroy(new Error('no answer')));
      request.on('error', (cause) => reject(new Error(`${summary}: ${cause.message}`, { cause })));
      request.end(payload);
    });
  }

  get(path, query) {
    return this.#succeed('GET', path, { query });
  }

  put(path, body, query) {
    return this.#succeed('PUT', path, { body, query });
  }

  post(path, body, query) {
    return this.#succeed('POST', path, { body, query });
  }

  patch(path, body, query) {
    return this.#succeed('PATCH', path, { body, query });
  }

  delete(path, query) {
    return this.#succeed('DELETE', path, { query });
  }

  /** Creates a database with a fresh name and these documents. Returns its path, `/name`. */
  async createDatabase(query = {}, docs = []) {
    const db = `/${uniqueName()}`;
    await this.put(db, undefined, query);
    if (docs.length > 0) await this.save(db, docs);
    return db;
  }

  /** Writes documents in one batch, insists that each is accepted, and returns the results. */
  async save(db, docs) {
    const results = await this.post(`${db}/_bulk_docs`, { docs });
    const refused = results.filter((result) => result.error);
    assert.deepEqual(refused, []);
    return results;
  }

  /** Changes a setting, named as `section/key`, and returns its previous value. */
  configure(setting, value) {
    return this.put(`/_node/_local/_config/${setting}`, String(value));
  }

  /** Runs `action` with a setting changed, then returns the setting to its default. */
  async withSetting(setting, value, action) {
    await this.configure(setting, value);
    try {
      return await action();
    } finally {
      await this.delete(`/_node/_local/_config/${setting}`);
    }
  }

  /** Closes the connections that are being kept alive. The client stays usable. */
  disconnect() {
    this.#agent.destroy();
  }

  async #succeed(method, path, options) {
    const reply = await this.request(method, path, options);
    assert.ok(reply.status < 300, `${reply.request} answered ${reply.status} ${reply.text}`);
    return reply.body;
  }
}
