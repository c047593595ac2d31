// Filters that run JavaScript, which judge changes in batches.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Feed } from '../support/feed.js';
import {
  assertError,
  idsOf,
  padded,
  replicated,
  revOf,
  serverForFile,
  times,
  TREES,
} from '../support/index.js';

const server = await serverForFile();

const DESIGN = {
  _id: '_design/d',
  options: { partitioned: false },
  filters: {
    seventh: '(doc) => doc.n % 7 === 0',
    broken: '(doc) => doc.absent.member',
    reveal: `(doc, req) => {
      const views = {
        basics: [req.method, req.body, req.userCtx.name, req.info.doc_count],
        headers: [req.headers['X-Device'], req.cookie, 'Authorization' in req.headers],
      };
      throw new Error(JSON.stringify(views[req.query.show]));
    }`,
  },
  views: { seventh: { map: '(doc) => doc.n % 7 === 0 && emit(1)' } },
};
const SEVENTH = [{ filter: 'd/seventh' }, { filter: '_view', view: 'd/seventh' }];

test('pages of any size list each change that passes once, in either direction', async () => {
  const docs = times(600, (n) => ({ _id: padded(n), n }));
  const db = await server.createDatabase({}, [DESIGN, ...docs]);
  const expected = idsOf(await server.get(`${db}/_changes`)).filter((id) => id % 7 === 0);
  assert.equal(expected.length, 86);
  for (const filter of SEVENTH) {
    for (const limit of [3, 20, 86, 1000]) {
      const seen = [];
      for (let page = { last_seq: 0, pending: 1 }; page.pending > 0;) {
        page = await server.get(`${db}/_changes`, { ...filter, limit, since: page.last_seq });
        assert.equal(page.results.length, Math.min(limit, expected.length - seen.length));
        seen.push(...idsOf(page));
      }
      assert.deepEqual(seen, expected);
    }
    const newest = await server.get(`${db}/_changes`, { ...filter, descending: true, limit: 30 });
    assert.deepEqual(idsOf(newest), expected.slice(-30).reverse());
  }
});

test('with style=all_docs each leaf is judged by itself', async () => {
  const db = await server.createDatabase({ q: 1 }, [DESIGN]);
  const docs = [
    replicated('loser', 'ab', { n: 7 }),
    replicated('loser', 'ac', { n: 1 }),
    replicated('neither', 'ab', { n: 1 }),
    replicated('neither', 'ac', { n: 2 }),
    replicated('winner', 'ab', { n: 1 }),
    replicated('winner', 'ac', { n: 7 }),
  ];
  await server.post(`${db}/_bulk_docs`, { docs, new_edits: false });
  for (const filter of SEVENTH) {
    const { results } = await server.get(`${db}/_changes`, { ...filter, style: 'all_docs' });
    assert.deepEqual(Object.fromEntries(results.map(({ id, changes }) => [id, changes])), {
      loser: [{ rev: revOf('ab') }],
      winner: [{ rev: revOf('ac') }],
    });
  }
});

test('a live feed waits through changes that do not pass', async (t) => {
  const db = await server.createDatabase({}, [DESIGN]);
  for (const filter of SEVENTH) {
    const query = { ...filter, feed: 'longpoll', since: 'now' };
    const feed = await Feed.open(t, server, `${db}/_changes`, query);
    await server.post(db, { n: 1 });
    const { id } = await server.post(db, { n: 7 });
    assert.deepEqual(idsOf(JSON.parse((await feed.rest()).join(''))), [id]);
  }
});

test('a filter that throws fails the feed', async () => {
  const db = await server.createDatabase({}, [DESIGN]);
  assertError(await server.request('GET', `${db}/_changes?filter=d/broken`), 500);
});

test("a filter sees the request, without the caller's login or another partition's count", async () => {
  const db = await server.createDatabase({ partitioned: true }, [DESIGN, ...TREES]);
  const revealed = async (show) => {
    const reply = await server.request('POST', `${db}/_partition/oak/_changes`, {
      query: { filter: 'd/reveal', show },
      body: { colour: 'green' },
      headers: { 'x-device': 'phone', cookie: 'theme=dark' },
    });
    return JSON.parse(/\[.*\]/.exec(reply.body.reason)[0]);
  };
  assert.deepEqual(await revealed('basics'), ['POST', { colour: 'green' }, 'admin', 4]);
  assert.deepEqual(await revealed('headers'), ['phone', { theme: 'dark' }, false]);
});

test('a filter that rejects nearly all is never cut, and its heartbeats go on meanwhile', async (t) => {
  const slow =
    '(doc) => { for (const end = Date.now() + 5; Date.now() < end; ); return doc.last; }';
  const design = { _id: '_design/d', options: { partitioned: false }, filters: { slow } };
  const docs = times(300, (n) => ({ _id: `p:${padded(n)}`, last: n === 299 }));
  const db = await server.createDatabase({ partitioned: true, q: 1 }, [design, ...docs]);
  const { update_seq } = await server.get(db);
  // The filter takes longer than either limit.
  const limited = (action) =>
    server.withSetting('chttpd/request_timeout_ms', 1200, () =>
      server.withSetting('partitions/query_timeout_ms', 1200, action),
    );
  await limited(async () => {
    for (const scope of [db, `${db}/_partition/p`]) {
      const answer = await server.get(`${scope}/_changes`, { filter: 'd/slow' });
      assert.deepEqual([idsOf(answer), answer.last_seq], [['p:000299'], update_seq]);
    }
    for (const type of ['normal', 'longpoll', 'continuous']) {
      const feed = await Feed.open(t, server, `${db}/_changes`, {
        filter: 'd/slow',
        feed: type,
        heartbeat: 20,
        limit: 1,
      });
      for (let beats = 0; beats < 3; beats++) assert.equal(await feed.line(), '');
      assert.match((await feed.rest()).join(''), /"id":"p:000299".*"last_seq":/);
    }
  });
});
