// The types here are binary ones, since CouchDB digests text only after it has gzipped it.
import { describe, test } from 'node:test';
import {
  differentialForFile,
  NEEDS_COUCHDB,
  replicated,
  revOf,
  serverForFile,
} from '../support/index.js';
import { multipartRequest, parseMultipart } from '../support/multipart.js';
import { attachment } from '../support/replication.js';

const both = differentialForFile(await serverForFile());

const upload = (text, headers) => ({
  body: Buffer.from(text),
  headers: { 'content-type': 'image/png', ...headers },
});
const asParts = (accept, options) => ({
  headers: { accept },
  normalize: parseMultipart,
  ...options,
});

/** Sectional's errors also name their document. */
function withoutErrorIds(text) {
  const parts = parseMultipart(text);
  for (const { body } of parts) if (body.error) delete body.id;
  return parts;
}

/** `a` got `old` in its first revision and `young` in its second. `plain` has no attachment. */
async function databaseWithFiles() {
  const db = await both.createDatabase({ q: 1 });
  const old = { ...attachment('0123456789'), revpos: 1 };
  const young = { ...attachment('--\r\n--'), revpos: 2 };
  for (const doc of [
    replicated('a', 'a', { _attachments: { old } }),
    replicated('a', 'ab', { _attachments: { old, young } }),
    replicated('plain', 'a'),
  ]) {
    await both.same('POST', `${db}/_bulk_docs`, { body: { docs: [doc], new_edits: false } });
  }
  return db;
}

describe('attachments answer as in CouchDB', NEEDS_COUCHDB, () => {
  test("an attachment's life", async () => {
    const db = await both.createDatabase();
    const path = `${db}/a/dir/file.png`;
    const first = (await both.same('PUT', path, upload('one'))).body.rev;
    await both.same('PUT', path, upload('no revision'));
    const second = (await both.same('PUT', `${path}?rev=${first}`, upload('two'))).body.rev;
    await both.sameForAll([
      ['PUT', `${path}?rev=${first}`, upload('stale')],
      ['GET', `${db}/a`],
      ['GET', `${db}/a/dir%2Ffile.png`],
      ['GET', `${path}?rev=${first}`],
      ['DELETE', path],
      ['DELETE', `${path}?rev=${first}`],
      ['DELETE', `${path}?rev=${second}`],
      ['GET', path],
      ['GET', `${db}/a`],
      ['PUT', `${db}/_design/d/file`, upload('design')],
      ['GET', `${db}/_design/d/file`],
      ['PUT', `${db}/empty/file`, upload('')],
      ['GET', `${db}/empty`],
    ]);
  });

  test('headers, ranges and conditions', async () => {
    const path = `${await databaseWithFiles()}/a/old`;
    const compareHeaders = ['content-type', 'content-length', 'etag', 'accept-ranges'];
    const { etag } = (await both.same('GET', path, { compareHeaders })).headers;
    await both.sameForAll([
      ['HEAD', path, { compareHeaders }],
      ['GET', path, { compareHeaders: ['content-md5', 'content-security-policy'] }],
      ['GET', path, { headers: { 'if-none-match': etag } }],
      ['GET', path, { headers: { 'if-none-match': '"other"' } }],
      ...['0-0', '2-5', '7-', '-3', '4-99', '10-', '5-2', 'x'].map((range) => [
        'GET',
        path,
        { headers: { range: `bytes=${range}` }, compareHeaders: ['content-range'] },
      ]),
    ]);
  });

  test('inline data and stubs', async () => {
    const db = await databaseWithFiles();
    const inline = { include_docs: true, attachments: true };
    const body = { docs: [{ id: 'a', rev: revOf('ab'), atts_since: [revOf('a')] }] };
    const _attachments = { old: { stub: true }, third: attachment('3') };
    await both.sameForAll([
      ['GET', `${db}/a`],
      ['GET', `${db}/a`, { query: { attachments: true } }],
      ['GET', `${db}/a`, { query: { att_encoding_info: true } }],
      ...['a', 'ab', 'f'].map((path) => [
        'GET',
        `${db}/a`,
        { query: { atts_since: [revOf(path)] } },
      ]),
      ['GET', `${db}/_all_docs`, { query: inline }],
      ['GET', `${db}/_changes`, { query: inline }],
      ['POST', `${db}/_bulk_get?attachments=true`, { body }],
      ['PUT', `${db}/a`, { body: { _rev: revOf('ab'), _attachments } }],
      ['GET', `${db}/a`],
      ['COPY', `${db}/a`, { headers: { destination: 'copy' } }],
      ['GET', `${db}/copy/old`],
    ]);
  });

  test('multipart answers', async () => {
    const db = await databaseWithFiles();
    const related = (query) => ['GET', `${db}/a`, asParts('multipart/related', { query })];
    const mixed = (query) => ['GET', `${db}/a`, asParts('multipart/mixed', { query })];
    const docs = [{ id: 'a' }, { id: 'plain' }, { id: 'absent', rev: revOf('a') }];
    await both.sameForAll([
      related({ attachments: true }),
      related({ atts_since: [revOf('a')], revs: true }),
      mixed({ open_revs: 'all' }),
      mixed({ open_revs: [revOf('ab'), revOf('fff')], revs: true }),
      ...['multipart/mixed', 'multipart/related'].map((accept) => [
        'POST',
        `${db}/_bulk_get?revs=true`,
        asParts(accept, { body: { docs }, normalize: withoutErrorIds }),
      ]),
    ]);
  });

  test('multipart writes', async () => {
    const db = await both.createDatabase();
    const follows = (length) => ({ follows: true, content_type: 'image/png', length });
    const doc = { n: 1, _attachments: { z: follows(3), a: follows(4) } };
    await both.sameForAll([
      ['PUT', `${db}/quoted`, multipartRequest(doc, ['one', '\r\n--'])],
      ['PUT', `${db}/bare`, multipartRequest(doc, ['two', 'four'], { quoted: false })],
      ['GET', `${db}/_all_docs?include_docs=true&attachments=true`],
    ]);
  });

  test('bad requests', async () => {
    const db = await databaseWithFiles();
    const withFiles = (_attachments) => ['PUT', `${db}/b`, { body: { _attachments } }];
    await both.sameForAll([
      ['GET', `${db}/a/absent`],
      ['GET', `${db}/absent/file`],
      ['GET', `${db}/a/old?rev=${revOf('fff')}`],
      ['GET', `${db}/a/old?rev=nonsense`],
      ['PUT', `${db}/b/_reserved`, upload('x')],
      ['PUT', `${db}/a/file?rev=${revOf('fff')}`, upload('x')],
      withFiles({ _reserved: attachment('x') }),
      withFiles({ file: { stub: true } }),
      withFiles({ file: { data: '%%%' } }),
      ['GET', `${db}/b`],
      ['PUT', `${db}/_local/b`, { body: { _attachments: { file: attachment('x') } } }],
      ['GET', `${db}/_local/b?attachments=true`],
      ['GET', `${db}/_local/b/file`],
      ['PUT', `${db}/_local/b/file`, upload('x')],
      ['DELETE', `${db}/_local/b/file`],
    ]);
  });
});
