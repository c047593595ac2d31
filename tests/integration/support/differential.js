import assert from 'node:assert/strict';
import { after } from 'node:test';
import { Client, uniqueName, withQuery } from './client.js';
import { IN_CLUSTER } from './servers.js';

/** Options for a `describe` or `test` that needs CouchDB: they skip it when there is none. */
export const NEEDS_COUCHDB = {
  skip: !process.env.COUCHDB_URL && 'set COUCHDB_URL to compare with a CouchDB',
};

/** Members whose values are each server's own business. Only their presence is compared. */
const OPAQUE = new Set([
  'reason',
  'seq',
  'last_seq',
  'update_seq',
  'purge_seq',
  'bookmark',
  'sizes',
  'instance_start_time',
  'disk_format_version',
  'execution_time_ms',
  // The peer is one node.
  ...(IN_CLUSTER ? ['cluster'] : []),
]);

/** Members that hold user data, in which nothing is opaque. */
const USER_DATA = new Set(['doc', 'docs', 'key', 'value']);

/** A revision's hash, or a generated document id. */
const HASH = /(?<![0-9a-f])[0-9a-f]{32}(?![0-9a-f])/g;

const isContainer = (value) => typeof value === 'object' && value !== null;

function mapMembers(container, transform) {
  if (Array.isArray(container)) return container.map(transform);
  const entries = Object.entries(container);
  return Object.fromEntries(entries.map(([name, member]) => [name, transform(member, name)]));
}

function maskOpaque(value) {
  if (!isContainer(value)) return value;
  // CouchDB adds to some errors a `ref` that points into its log.
  const known = value.error ? omit(value, ['ref']) : value;
  return mapMembers(known, (member, name) => {
    if (OPAQUE.has(name)) return member === null ? null : '(opaque)';
    return USER_DATA.has(name) ? member : maskOpaque(member);
  });
}

function omit(value, names) {
  if (!isContainer(value)) return value;
  const copy = mapMembers(value, (member) => omit(member, names));
  for (const name of names) delete copy[name];
  return copy;
}

/**
 * The two servers hash revisions differently. This pairs their hashes as answers reveal them, so
 * that a test deals only in Sectional's. A hash that the test made up itself, as for
 * `new_edits=false`, must come back unchanged from both.
 */
class HashPairs {
  #theirs = new Map();
  #given = new Set();

  /** Rewrites part of a request for CouchDB. */
  translate(value) {
    if (Buffer.isBuffer(value)) return value;
    if (isContainer(value)) return mapMembers(value, (member) => this.translate(member));
    if (typeof value !== 'string') return value;
    return value.replace(HASH, (hash) => {
      if (!this.#theirs.has(hash)) this.#given.add(hash);
      return this.#theirs.get(hash) ?? hash;
    });
  }

  /** Returns CouchDB's answer with Sectional's hashes wherever the two differ only by those. */
  align(ours, theirs) {
    if (isContainer(ours) && isContainer(theirs)) {
      return mapMembers(theirs, (member, name) => this.align(ours[name], member));
    }
    if (typeof ours !== 'string' || typeof theirs !== 'string') return theirs;
    const ourHashes = ours.match(HASH) ?? [];
    return theirs.replace(HASH, (theirHash) => {
      const ourHash = ourHashes.shift();
      if (!ourHash || this.#given.has(ourHash) || this.#given.has(theirHash)) return theirHash;
      this.#theirs.set(ourHash, theirHash);
      return ourHash;
    });
  }
}

/** Sends each request to Sectional and to the CouchDB at COUCHDB_URL, and compares the answers. */
export class Differential {
  #hashes = new HashPairs();
  #databases = [];

  constructor(sectional) {
    this.sectional = sectional;
    this.couchdb = process.env.COUCHDB_URL ? new Client(process.env.COUCHDB_URL) : undefined;
  }

  /**
   * Asserts that both answer with the same status and body, and returns Sectional's reply.
   * Besides `query`, `body` and `headers`, as for `Client.request`:
   *  - `ignore` names members to leave out of both bodies, at any depth;
   *  - `normalize` rewrites each successful body first, say to sort rows that have no set order;
   *  - `compareHeaders` names response headers, in lower case, that must also agree.
   */
  async same(method, path, options = {}) {
    const { query, body, headers, ignore = [], normalize, compareHeaders = [] } = options;
    const target = withQuery(path, query);
    const replies = await Promise.all([
      this.sectional.request(method, target, { body, headers }),
      this.couchdb.request(
        method,
        this.#hashes.translate(target),
        this.#hashes.translate({ body, headers }),
      ),
    ]);
    const [ours, theirs] = replies.map((reply) => {
      const content = reply.body ?? reply.text;
      const normal = normalize && reply.status < 300 ? normalize(omit(content, [])) : content;
      return {
        status: reply.status,
        headers: compareHeaders.map((name) => `${name}: ${reply.headers[name]}`),
        body: maskOpaque(omit(normal, ignore)),
      };
    });
    try {
      assert.deepEqual(ours, this.#hashes.align(ours, theirs));
    } catch (error) {
      const sent = Buffer.isBuffer(body) ? body.toString() : (JSON.stringify(body) ?? '');
      const summary = `${method} ${target} ${sent.slice(0, 500)}`;
      throw new Error(`${summary}\n(+ Sectional, - CouchDB) ${error.message}`);
    }
    return replies[0];
  }

  /** Compares each `[method, path, options]` in turn, and reports every difference at once. */
  async sameForAll(requests) {
    const differences = [];
    for (const request of requests) {
      await this.same(...request).catch((error) => differences.push(error.message));
    }
    if (differences.length > 0) throw new Error(differences.join('\n\n'));
  }

  /** A fresh database path, `/name`, which `close` removes from CouchDB if it was created. */
  reserveDatabase() {
    const db = `/${uniqueName('differential')}`;
    this.#databases.push(db);
    return db;
  }

  /** Creates a database with these documents on both servers. Returns its path, `/name`. */
  async createDatabase(query = {}, docs = []) {
    const db = this.reserveDatabase();
    const created = await this.same('PUT', db, { query });
    assert.equal(created.status, 201, created.text);
    if (docs.length > 0) await this.save(db, docs);
    return db;
  }

  /** Writes documents to both, insists that each is accepted, and returns Sectional's results. */
  async save(db, docs) {
    const reply = await this.same('POST', `${db}/_bulk_docs`, { body: { docs } });
    assert.equal(reply.status, 201, reply.text);
    const refused = reply.body.filter((result) => result.error);
    assert.deepEqual(refused, []);
    return reply.body;
  }

  async close() {
    for (const db of this.#databases) await this.couchdb.request('DELETE', db);
    this.couchdb?.disconnect();
  }
}

/** A `Differential` that cleans up when the file's tests end. Guard its use with NEEDS_COUCHDB. */
export function differentialForFile(sectional) {
  const differential = new Differential(sectional);
  after(() => differential.close());
  return differential;
}
