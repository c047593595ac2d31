import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { Feed } from '../support/feed.js';
import { differentialForFile, NEEDS_COUCHDB, replicated, serverForFile } from '../support/index.js';

const both = differentialForFile(await serverForFile());

/** One shard and one write at a time, so that the order is the same, with made-up revisions. */
async function write(db, ...docs) {
  for (const doc of docs) {
    await both.same('POST', `${db}/_bulk_docs`, { body: { docs: [doc], new_edits: false } });
  }
}

async function databaseWithChanges() {
  const db = await both.createDatabase({ q: 1 });
  await write(
    db,
    replicated('a', 'a', { n: 1 }),
    replicated('b', 'ab', { n: 2 }),
    replicated('b', 'ac', { n: 3 }),
    replicated('gone', 'ab', { _deleted: true }),
    replicated('_design/d', 'a', {
      filters: { above: 'function (doc, req) { return doc.n > Number(req.query.n); }' },
      views: { odd: { map: 'function (doc) { if (doc.n % 2) emit(1); }' } },
    }),
  );
  return db;
}

/** A feed's lines, parsed. Of sequences and of the `opaque` members, only the type is kept. */
function comparable(lines, opaque) {
  const isOpaque = (name) => name.endsWith('seq') || opaque.includes(name);
  const parse = (text) =>
    JSON.parse(text, (name, value) => (isOpaque(name) ? typeof value : value));
  if (lines[0]?.startsWith('{"results"')) return parse(lines.join(''));
  return lines.map((line) => (line.startsWith('id: ') ? 'id' : parse(line.replace('data: ', ''))));
}

/** The lines up to that of the first row, without heartbeats. */
async function firstRow(feed) {
  const line = await feed.line();
  return line.includes('"seq"') ? [line] : firstRow(feed);
}

/** Opens the feed on both servers, runs `meanwhile`, and compares what `read` gets from each. */
async function sameFeed(t, db, query, { meanwhile, read = (feed) => feed.rest() } = {}) {
  const feeds = await Promise.all(
    [both.sectional, both.couchdb].map((client) => Feed.open(t, client, `${db}/_changes`, query)),
  );
  await meanwhile?.();
  const [ours, theirs] = await Promise.all(
    feeds.map(async (feed) => ({
      query,
      type: feed.response.headers['content-type'].replace(/^text\/plain.*/, 'application/json'),
      // CouchDB counts as pending what `_doc_ids` and `_design` have passed over.
      content: comparable(await read(feed), query.filter ? ['pending'] : []),
    })),
  );
  assert.deepEqual(ours, theirs);
}

describe('feeds answer as in CouchDB', NEEDS_COUCHDB, () => {
  // CouchDB ends an event source with malformed chunks, so only its rows are compared, further down.
  for (const feed of ['normal', 'longpoll', 'continuous']) {
    test(`the options of a ${feed} feed`, async (t) => {
      const db = await databaseWithChanges();
      for (const query of [
        {},
        { limit: 2 },
        { since: 'now' },
        { include_docs: true },
        { include_docs: true, conflicts: true },
        { style: 'all_docs' },
        { filter: '_design' },
        { filter: '_doc_ids', doc_ids: ['b', 'gone', 'absent'] },
        { filter: '_view', view: 'd/odd' },
        { filter: 'd/above', n: 1 },
        { filter: 'd/above', n: 2, style: 'all_docs' },
      ]) {
        await sameFeed(t, db, { feed, timeout: 50, ...query });
      }
    });
  }

  for (const feed of ['longpoll', 'continuous', 'eventsource']) {
    test(`a ${feed} feed that waits for a change`, async (t) => {
      const db = await databaseWithChanges();
      const query = { feed, heartbeat: 100, include_docs: true, filter: 'd/above', n: 5 };
      const meanwhile = () => write(db, replicated('late', 'a', { n: 9 }));
      await sameFeed(t, db, query, { meanwhile, read: firstRow });
    });
  }

  test('filters in a body, and bad requests', async () => {
    const path = `${await databaseWithChanges()}/_changes`;
    await both.sameForAll([
      ['POST', `${path}?filter=_selector`, { body: { selector: { n: { $gt: 1 } } } }],
      [
        'POST',
        `${path}?filter=_doc_ids&feed=longpoll`,
        { body: { doc_ids: ['a'] }, ignore: ['pending'] },
      ],
      ['POST', `${path}?filter=_selector`, { body: { selector: 1 } }],
      ['POST', `${path}?filter=_doc_ids`, { body: { doc_ids: [1] } }],
      ...[
        'feed=sideways',
        'feed=continuous&heartbeat=-1',
        'feed=longpoll&since=nonsense',
        'filter=plain',
        'filter=d/absent',
        'filter=absent/f',
        'filter=_view',
        'filter=_view&view=d/absent',
      ].map((query) => ['GET', `${path}?${query}`]),
    ]);
  });
});
