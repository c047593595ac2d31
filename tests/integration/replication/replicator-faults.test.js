// A checkpoint passes over a document only when the target itself has refused it.
import assert from 'node:assert/strict';
import { Readable, pipeline } from 'node:stream';
import { describe, test } from 'node:test';
import { fileWith, jsonLines, refuses, sectional } from '../support/command.js';
import {
  WRONG_SHAPES,
  altering,
  cutAt,
  decodeSlashes,
  htmlPage,
  jsonAnswer,
  sendWhole,
  throttle,
  truncateAt,
} from '../support/faulty-proxy.js';
import {
  TREES,
  assertError,
  idsOf,
  serverForFile,
  temporaryFolder,
  times,
} from '../support/index.js';
import { attachment, leavesOf, proxyForTest } from '../support/replication.js';

const server = await serverForFile();
/** It replicates too, and takes attachments of at most 1 MB. */
const small = await serverForFile({ settings: { 'couchdb/max_attachment_size': 1_000_000 } });

const isDownload = ({ url }) => url.includes('attachments=true');
const isUpload = ({ url }) => url.includes('new_edits=false');
const isRoute = (name) => (request) => request.url.includes(name);
const withFile = (_id, bytes = 'x'.repeat(600_000)) => ({
  _id,
  _attachments: { a: attachment(bytes) },
});

/** Does `fault` to the first `count` requests that match. */
const onFirst = (count, matches, fault) => (request, response) =>
  matches(request) && count-- > 0 && fault(request, response);
const onEach = (matches, fault) => onFirst(Infinity, matches, fault);

/** A pull or a push of `docs`, by `runner`, whose other end is `server` behind a proxy. */
async function through(t, direction, docs, runner = server) {
  const proxy = await proxyForTest(t, server);
  const [from, to] = direction === 'pull' ? [server, runner] : [runner, server];
  const [source, target] = [await from.createDatabase({}, docs), await to.createDatabase()];
  const address = (db, isRemote) => (isRemote ? proxy.as('admin', 'secret') + db : db.slice(1));
  const job = {
    source: address(source, direction === 'pull'),
    target: address(target, direction === 'push'),
    checkpoint_interval: 1,
  };
  const run = (intercept, more = {}) => {
    proxy.intercept = intercept;
    return runner.request('POST', '/_replicate', { body: { ...job, ...more } });
  };
  const fails = async (intercept, reason = /./) => {
    const reply = await run(intercept, { retries_per_request: 0 });
    assert.ok(reply.status >= 400, reply.text);
    assert.match(reply.body.reason, reason);
  };
  const copiesAll = async (intercept, more) => {
    const reply = await run(intercept, more);
    assert.equal(reply.status, 200, reply.text);
    assert.deepEqual(await leavesOf(to, target), await leavesOf(from, source));
  };
  return { proxy, source, target, run, fails, copiesAll };
}

describe('a replication', { concurrency: 4 }, () => {
  test('copies a document whole after its download was cut', async (t) => {
    const json = attachment(JSON.stringify({ filler: 'x'.repeat(9000) }), 'application/json');
    for (const fault of [cutAt(server, 0.5), truncateAt(server, 0.5), truncateAt(server, 0)]) {
      for (const doc of [withFile('a'), { _id: 'a', _attachments: { json } }]) {
        await (await through(t, 'pull', [doc])).copiesAll(onFirst(1, isDownload, fault));
      }
    }
  });

  test('takes inline attachments from a source without multipart, if they are whole', async (t) => {
    const { fails, copiesAll } = await through(t, 'pull', [withFile('a')]);
    const asJson = (fault) => (request, response) => {
      request.headers.accept = 'application/json';
      return fault(request, response);
    };
    await fails(onEach(isDownload, asJson(truncateAt(server, 0.9))), /cut short/);
    await copiesAll(onEach(isDownload, asJson(altering(server, sendWhole))));
  });

  for (const direction of ['pull', 'push']) {
    test(`fails, and stores nothing else, when a proxy decodes %2F in a ${direction}`, async (t) => {
      for (const id of ['img/1', 'img/_1', 'img/']) {
        const { fails, copiesAll } = await through(t, direction, [withFile(id, 'x')]);
        await fails(decodeSlashes(server), /%2F|`img\/`/);
        await copiesAll();
      }
    });
  }

  test('goes on when a revision is purged between its listing and its download', async (t) => {
    const { source, copiesAll } = await through(t, 'pull', [withFile('a'), ...TREES]);
    const { _rev } = await server.get(`${source}/a`);
    const purgeFirst = (request, response) =>
      server
        .post(`${source}/_purge`, { a: [_rev] })
        .then(() => altering(server, sendWhole)(request, response));
    await copiesAll(onFirst(1, isDownload, purgeFirst));
  });

  test("fails on an answer that is not the target's, and a rerun copies everything", async (t) => {
    const faults = [
      ...[200, 400, 403, 404, 413, 414].map(htmlPage),
      jsonAnswer(400, { message: 'No.' }),
      ...WRONG_SHAPES.map((body) => jsonAnswer(200, body)),
    ];
    for (const matches of [isRoute('_revs_diff'), isRoute('_bulk_docs'), isUpload]) {
      const { run, copiesAll } = await through(t, 'push', [withFile('a', 'x'), ...TREES]);
      for (const [number, fault] of faults.entries()) {
        // Without an answer to `_revs_diff` for being too large, everything is simply sent.
        if (number === 4 && matches({ url: '_revs_diff' })) continue;
        assert.ok((await run(onEach(matches, fault))).status >= 400, `fault ${number}`);
      }
      await copiesAll();
    }
  });

  test("fails on an answer that is not the source's, and a rerun copies everything", async (t) => {
    const faults = [
      ...[200, 400, 404, 414].map(htmlPage),
      ...WRONG_SHAPES.map((body) => jsonAnswer(200, body)),
    ];
    const isRead = ({ url }) => /_bulk_get|open_revs/.test(url);
    for (const matches of [isRoute('_changes'), isRead, isDownload]) {
      const { fails, copiesAll } = await through(t, 'pull', [withFile('a', 'x'), ...TREES]);
      for (const fault of faults) await fails(onEach(matches, fault));
      await copiesAll();
    }
  });

  test('fails when every write is refused alike, or the target is in trouble', async (t) => {
    const { fails, copiesAll } = await through(t, 'push', TREES);
    const isWrite = isRoute('_bulk_docs');
    await fails(
      onEach(isWrite, jsonAnswer(400, { error: 'bad_request', reason: 'Closed.' })),
      /Closed/,
    );
    for (const error of ['insufficient_storage', 'data_corruption', 'nodedown']) {
      await fails(
        onEach(isWrite, jsonAnswer(201, [{ id: 'oak:1', error, reason: 'No.' }])),
        /oak:1/,
      );
    }
    await copiesAll();
  });

  test('outlasts any number of 429s, without reading singly', async (t) => {
    const { proxy, copiesAll } = await through(t, 'pull', TREES);
    const login = onFirst(1, isRoute('_session'), throttle());
    const reads = onFirst(6, isRoute('_bulk_get'), throttle());
    await copiesAll((...exchange) => login(...exchange) || reads(...exchange), {
      retries_per_request: 0,
    });
    assert.equal(proxy.requests.filter(isRoute('_bulk_get')).length, 7);
    assert.deepEqual(proxy.requests.filter(isRoute('open_revs')), []);
    assert.ok(proxy.requests.at(-1).headers.cookie);
  });

  for (const [form, headers] of Object.entries({
    seconds: { 'retry-after': '2' },
    'a date': {
      date: 'Mon, 01 Jan 2001 00:00:00 GMT',
      'retry-after': 'Mon, 01 Jan 2001 00:00:02 GMT',
    },
  })) {
    test(`waits as long as Retry-After says in ${form}`, async (t) => {
      const { copiesAll } = await through(t, 'push', TREES);
      const moments = [];
      await copiesAll(
        onEach(
          isRoute('_bulk_docs'),
          (request, response) =>
            moments.push(performance.now()) === 1 && throttle(headers)(request, response),
        ),
      );
      assert.ok(moments[1] - moments[0] >= 2000);
    });
  }

  test("stops a download at this server's limit, whatever the source declares", async (t) => {
    const { source, target, run, fails } = await through(
      t,
      'pull',
      [withFile('a', 'x'), ...TREES],
      small,
    );
    const doc = await server.get(`${source}/a`, { revs: true });
    let sentMegabytes = 0;
    function* flood(start) {
      yield start;
      for (sentMegabytes = 0; sentMegabytes < 150; sentMegabytes++)
        yield Buffer.alloc(1 << 20, 'x');
    }
    const floods = (type, start) =>
      onEach(isDownload, (request, response) => {
        response.writeHead(200, { 'content-type': type });
        return pipeline(Readable.from(flood(start), { objectMode: false }), response, () => {});
      });
    const declaring = (length) => {
      const json = JSON.stringify({ ...doc, _attachments: { a: { follows: true, length } } });
      return floods('multipart/related; boundary=b', `--b\r\n\r\n${json}\r\n--b\r\n\r\n`);
    };
    for (const fault of [
      declaring(1),
      floods('application/json', '{"a":"'),
      floods('multipart/related; boundary=b', '-'),
    ]) {
      await fails(fault, /declare/);
      assert.ok(sentMegabytes < 50, `${sentMegabytes} MB were sent`);
    }
    const { body } = await run(declaring(150 << 20));
    assert.ok(sentMegabytes < 50, `${sentMegabytes} MB were sent`);
    assert.deepEqual(
      [body.doc_write_failures, body.last_write_failure.error],
      [1, 'attachment_too_large'],
    );
    assert.equal((await small.get(target)).doc_count, TREES.length);
  });

  test("between two other servers fails at this server's limit, which is not the target's", async () => {
    const source = await server.createDatabase({}, [withFile('a', 'x'.repeat(2_000_000))]);
    const target = await server.createDatabase();
    const body = { source: server.adminUrl + source, target: server.adminUrl + target };
    const reply = await small.request('POST', '/_replicate', { body });
    assertError(reply, 500, 'replication_failed');
    assert.match(reply.body.reason, /max_attachment_size/);
    assert.deepEqual(idsOf(await server.get(`${target}/_local_docs`)), []);
  });
});

test('a document of more than 64 MB fails the job until this server may hold it', async (t) => {
  const { source, run, fails } = await through(t, 'pull', [{ _id: 'huge' }], small);
  const doc = {
    ...(await server.get(`${source}/huge`, { revs: true })),
    text: 'x'.repeat(65 << 20),
  };
  const grows = ({ url }, response) =>
    url.includes('_bulk_get')
      ? htmlPage(404)({ url }, response)
      : url.includes('open_revs') && jsonAnswer(200, [{ ok: doc }])({ url }, response);
  await fails(grows, /`huge`.*max_document_size/);
  const { body } = await small.withSetting('couchdb/max_document_size', 70 << 20, () =>
    small.withSetting('chttpd/max_http_request_size', 70 << 20, () => run(grows)),
  );
  assert.deepEqual(
    [body.history?.[0].docs_written, body.doc_write_failures],
    [1, 0],
    JSON.stringify(body),
  );
});

test('backup, export and import fail on an answer that is cut or wrong', async (t) => {
  const proxy = await proxyForTest(t, server);
  const db = await server.createDatabase(
    { q: 1 },
    times(40, (n) => ({ _id: `d${n}` })),
  );
  const at = ['--url', proxy.as('admin', 'secret'), '--db', db.slice(1)];
  for (const fault of [
    cutAt(server, 0.5),
    truncateAt(server, 0.5),
    htmlPage(200),
    jsonAnswer(200, {}),
  ]) {
    proxy.intercept = onFirst(1, isRoute('part=documents'), fault);
    await refuses(['backup', ...at, '--to', temporaryFolder()], /./);
    proxy.intercept = onFirst(1, isRoute('start_key'), fault);
    assert.notEqual((await sectional(['export', ...at])).code, 0);
  }
  proxy.requests.length = 0;
  proxy.intercept = onEach(isRoute('_bulk_docs'), htmlPage(400));
  const file = fileWith('a.jsonl', jsonLines(times(40, (n) => ({ _id: `new${n}` }))));
  const { code, stderr } = await sectional(['import', file, ...at]);
  assert.notEqual(code, 0);
  assert.match(stderr, /not as a database does/);
  assert.equal(proxy.requests.filter(isRoute('_bulk_docs')).length, 1);
});
