import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import {
  assertError,
  idsOf,
  padded,
  serverForFile,
  serverForTest,
  times,
} from '../support/index.js';
import { Connection } from '../support/socket.js';

const server = await serverForFile();
const JSON_TYPE = { 'Content-Type': 'application/json' };
const CHUNKED = { ...JSON_TYPE, 'Transfer-Encoding': 'chunked' };

const chunk = (bytes) =>
  Buffer.concat([Buffer.from(`${bytes.length.toString(16)}\r\n`), bytes, Buffer.from('\r\n')]);
const LAST_CHUNK = '0\r\n\r\n';

describe('connections', () => {
  test('one connection carries many requests, failures among them', async (t) => {
    const db = await server.createDatabase({}, [{ _id: 'a' }]);
    const connection = await Connection.open(t, server);
    const requests = [
      [200, 'GET', `${db}/a`],
      [404, 'GET', `${db}/b`],
      [409, 'PUT', `${db}/a`, { unread: 'x'.repeat(100_000) }],
      [404, 'PUT', '/no_such_database/a', { unread: true }],
      [200, 'GET', `${db}/_all_docs`],
      [201, 'PUT', `${db}/b`, {}],
    ];
    for (const [status, ...request] of requests) {
      await connection.write(connection.message(...request));
      assert.equal((await connection.read()).status, status, `${request[0]} ${request[1]}`);
    }
  });

  test('pipelined requests are answered in order, each after the one before', async (t) => {
    const db = await server.createDatabase();
    const connection = await Connection.open(t, server);
    const pairs = times(
      20,
      (n) =>
        connection.message('PUT', `${db}/d${n}`, { n }) + connection.message('GET', `${db}/d${n}`),
    );
    await connection.write(pairs.join(''));
    for (let n = 0; n < pairs.length; n++) {
      assert.equal((await connection.read()).body.id, `d${n}`);
      assert.equal((await connection.read()).body.n, n);
    }
  });

  test('a request may arrive a byte at a time', async (t) => {
    const db = await server.createDatabase();
    const connection = await Connection.open(t, server);
    for (const byte of Buffer.from(connection.message('PUT', `${db}/a`, { word: 'naïve' }))) {
      await connection.write(Buffer.of(byte));
    }
    assert.equal((await connection.read()).status, 201);
    assert.equal((await server.get(`${db}/a`)).word, 'naïve');
  });

  test('Connection: close ends the connection after the answer', async (t) => {
    const connection = await Connection.open(t, server);
    await connection.write(connection.head('GET', '/', { Connection: 'close' }));
    assert.equal((await connection.read()).status, 200);
    assert.equal((await connection.readToEnd()).length, 0);
  });

  test('an HTTP/1.0 client gets a long result without chunks', async (t) => {
    const db = await server.createDatabase(
      {},
      times(3000, (n) => ({ _id: padded(n) })),
    );
    const connection = await Connection.open(t, server);
    await connection.write(
      connection.head('GET', `${db}/_all_docs`).replace('HTTP/1.1', 'HTTP/1.0'),
    );
    const reply = await connection.read();
    assert.equal(reply.headers['transfer-encoding'], undefined);
    assert.equal(reply.body.rows.length, 3000);
    assert.equal((await connection.readToEnd()).length, 0);
  });

  test('a client that closes its sending half still gets its answer', async (t) => {
    const db = await server.createDatabase();
    const connection = await Connection.open(t, server);
    await connection.write(connection.message('PUT', `${db}/a`, {}));
    connection.finishWriting();
    assert.equal((await connection.read()).status, 201);
  });

  test('a long result is streamed, and a client may walk away from it', async (t) => {
    const docs = times(2000, (n) => ({ _id: padded(n), filler: 'x'.repeat(4000) }));
    const db = await server.createDatabase({}, docs);
    for (let round = 0; round < 10; round++) {
      const connection = await Connection.open(t, server);
      await connection.write(connection.head('GET', `${db}/_all_docs?include_docs=true`));
      assert.equal((await connection.readHead()).headers['transfer-encoding'], 'chunked');
      connection.abort();
    }
    const result = await server.get(`${db}/_all_docs`, { include_docs: true });
    assert.deepEqual(idsOf(result), idsOf({ docs }));
  });

  test('connections that stall mid-request do not hold up others', async (t) => {
    const db = await server.createDatabase();
    for (let n = 0; n < 50; n++) {
      const connection = await Connection.open(t, server);
      await connection.write(connection.message('PUT', `${db}/stalled${n}`, { n }).slice(0, -2));
    }
    await server.put(`${db}/a`, {});
    assert.deepEqual(idsOf(await server.get(`${db}/_all_docs`)), ['a']);
  });
});

describe('request bodies', () => {
  test('a chunked body is put together, whatever its extensions and trailers', async (t) => {
    const db = await server.createDatabase();
    const connection = await Connection.open(t, server);
    await connection.write(connection.head('PUT', `${db}/a`, CHUNKED));
    await connection.write('4;note=1\r\n{"n"\r\n');
    await connection.write('4\r\n:42}\r\n0\r\nX-Checked: yes\r\n\r\n');
    assert.equal((await connection.read()).status, 201);
    await connection.write(connection.head('GET', `${db}/a`));
    assert.equal((await connection.read()).body.n, 42);
  });

  test('a gzip body is inflated', async () => {
    const db = await server.createDatabase();
    const body = gzipSync(JSON.stringify({ text: 'ab'.repeat(200_000) }));
    const reply = await server.request('PUT', `${db}/a`, {
      body,
      headers: { 'content-encoding': 'gzip' },
    });
    assert.equal(reply.status, 201);
    assert.equal((await server.get(`${db}/a`)).text, 'ab'.repeat(200_000));
  });

  test('a body may be both gzipped and chunked', async (t) => {
    const db = await server.createDatabase();
    const connection = await Connection.open(t, server);
    const body = gzipSync('{"docs": [{"_id": "a"}, {"_id": "b"}]}');
    await connection.write(
      connection.head('POST', `${db}/_bulk_docs`, { ...CHUNKED, 'Content-Encoding': 'gzip' }),
    );
    for (const part of [chunk(body.subarray(0, 5)), chunk(body.subarray(5)), LAST_CHUNK])
      await connection.write(part);
    assert.deepEqual(idsOf({ results: (await connection.read()).body }), ['a', 'b']);
  });

  test('broken gzip and unknown encodings are refused, and store nothing', async () => {
    const db = await server.createDatabase();
    const put = (body, encoding) =>
      server.request('PUT', `${db}/a`, { body, headers: { 'content-encoding': encoding } });
    assertError(await put(Buffer.from('{"plain": true}'), 'gzip'), 400);
    assertError(await put(gzipSync('{"cut": true}').subarray(0, -6), 'gzip'), 400);
    assertError(await put(Buffer.from('{}'), 'compress'), 415);
    assert.equal((await server.get(db)).doc_count, 0);
  });

  test('Expect: 100-continue gets its go-ahead before the body is sent', async (t) => {
    const db = await server.createDatabase();
    const connection = await Connection.open(t, server);
    await connection.write(
      connection.head('PUT', `${db}/a`, {
        ...JSON_TYPE,
        'Content-Length': 2,
        Expect: '100-continue',
      }),
    );
    assert.equal((await connection.readHead()).status, 100);
    await connection.write('{}');
    assert.equal((await connection.read()).status, 201);
  });

  test('a body announced as too large is refused before it is sent', async (t) => {
    const db = await server.createDatabase();
    const connection = await Connection.open(t, server);
    await connection.write(
      connection.head('POST', `${db}/_bulk_docs`, {
        ...JSON_TYPE,
        'Content-Length': 2 ** 40,
        Expect: '100-continue',
      }),
    );
    assertError(await connection.read(), 413, 'too_large');
  });

  test('a body that is cut short stores nothing, even if its start is valid JSON', async (t) => {
    const db = await server.createDatabase();
    const connection = await Connection.open(t, server);
    await connection.write(
      `${connection.head('PUT', `${db}/a`, { ...JSON_TYPE, 'Content-Length': 100 })}{}`,
    );
    connection.finishWriting();
    await connection.readToEnd();
    assert.equal((await server.get(db)).doc_count, 0);
  });

  test('a JSON content type may come with a charset, or with no body', async () => {
    const db = await server.createDatabase();
    const headers = { 'content-type': 'application/json; charset=utf-8' };
    assert.equal((await server.request('POST', db, { body: {}, headers })).status, 201);
    assert.equal((await server.request('GET', `${db}/_all_docs`, { headers })).body.total_rows, 1);
    assert.equal((await server.request('DELETE', db, { headers })).status, 200);
  });
});

describe('HEAD', () => {
  test('gives the headers of GET and no body', async (t) => {
    const db = await server.createDatabase();
    const { rev } = await server.put(`${db}/a`, { n: 1 });
    const connection = await Connection.open(t, server);
    const paths = [`${db}/a`, db, `${db}/missing`, '/no_such_database', `${db}/_all_docs`];
    await connection.write(
      paths.map((path) => connection.head('HEAD', path)).join('') +
        connection.head('GET', `${db}/a`),
    );
    const heads = [];
    while (heads.length < paths.length) heads.push(await connection.readHead());
    const whole = await connection.read();

    assert.deepEqual(
      heads.map((head) => head.status),
      [200, 200, 404, 404, 200],
    );
    assert.equal(heads[0].headers.etag, `"${rev}"`);
    assert.equal(heads[0].headers['content-length'], String(whole.text.length));
  });
});

describe('paths and query strings', () => {
  test('a database may have a trailing slash', async () => {
    await server.put('/slashed/');
    await server.post('/slashed/', { _id: 'a' });
    assert.equal((await server.get('/slashed/')).doc_count, 1);
  });

  test('names and ids hold %2F, and the colon comes raw or as %3A', async () => {
    await server.put('/team%2Forders?partitioned=true');
    await server.put('/team%2Forders/eu%2Fwest%3Aa%2Fb', {});
    assert.equal((await server.get('/team%2Forders')).db_name, 'team/orders');
    assert.equal((await server.get('/team%2Forders/eu%2Fwest:a%2Fb'))._id, 'eu/west:a/b');
    assert.deepEqual(idsOf(await server.get('/team%2Forders/_partition/eu%2Fwest/_all_docs')), [
      'eu/west:a/b',
    ]);
  });

  test('the slash of _design/ and _local/ may be escaped', async () => {
    const db = await server.createDatabase();
    await server.put(`${db}/_design%2Fa`, {});
    await server.put(`${db}/_local%2Fa`, {});
    assert.equal((await server.get(`${db}/_design/a`))._id, '_design/a');
    assert.equal((await server.get(`${db}/_local/a`))._id, '_local/a');
  });

  test('in a query string + is a space, and junk and harmless options are ignored', async () => {
    const db = await server.createDatabase({}, [{ _id: 'a b' }, { _id: 'a+b' }]);
    assert.deepEqual(idsOf(await server.get(`${db}/_all_docs?key=%22a+b%22`)), ['a b']);
    assert.deepEqual(idsOf(await server.get(`${db}/_all_docs?key="a%2Bb"`)), ['a+b']);
    for (const junk of ['?', '?;', '?&&', '?=', '?unknown', '?w=2&r=1&n=3']) {
      assert.equal((await server.get(`${db}/_all_docs${junk}`)).rows.length, 2, junk);
    }
  });
});

describe('malformed requests', () => {
  const put = (headers, body) =>
    `PUT /malformed/a HTTP/1.1\r\nHost: localhost\r\nAuthorization: ${server.authorization}\r\n${headers}\r\n\r\n${body}`;
  const cases = [
    ['a request line that is not HTTP', 'hello there\r\n\r\n'],
    ['the start of a TLS handshake', Buffer.from('16030100a5010000a10303', 'hex')],
    ['a header without a colon', 'GET / HTTP/1.1\r\nHost localhost\r\n\r\n'],
    ['a header of 2 MB', `GET / HTTP/1.1\r\nX-Filler: ${'x'.repeat(2_000_000)}\r\n\r\n`],
    ['a length that is not a number', put('Content-Length: two', '{}')],
    ['a negative length', put('Content-Length: -2', '{}')],
    ['two different lengths', put('Content-Length: 2\r\nContent-Length: 3', '{} ')],
    [
      'a chunk size that is not hexadecimal',
      put('Transfer-Encoding: chunked', 'zz\r\n{}\r\n0\r\n\r\n'),
    ],
    ['a chunk longer than its size', put('Transfer-Encoding: chunked', '2\r\n{}  \r\n0\r\n\r\n')],
  ];
  for (const [name, bytes] of cases) {
    test(`${name} gets a 4xx and changes nothing`, async (t) => {
      await server.request('PUT', '/malformed');
      const connection = await Connection.open(t, server);
      const [reply] = await Promise.all([connection.read(), connection.write(bytes)]);
      assert.ok([400, 413, 431].includes(reply.status), `answered ${reply.status}`);
      assert.equal(typeof reply.body.error, 'string');
      assert.equal((await server.get('/malformed')).doc_count, 0);
    });
  }
});

describe('framing', () => {
  const CHUNKS = '2\r\n{}\r\n0\r\n\r\n';
  const message = (version, headers, body = '') =>
    [
      `PUT /framing/a HTTP/${version}`,
      `Authorization: ${server.authorization}`,
      ...headers,
      '',
      body,
    ].join('\r\n');
  const sized = (...headers) => message('1.1', [...headers, 'Content-Length: 2'], '{}');
  const coded = (version, codings, ...headers) =>
    message(
      version,
      ['Host: a', ...headers, ...codings.map((coding) => `Transfer-Encoding: ${coding}`)],
      CHUNKS,
    );
  for (const [name, bytes] of [
    ['no Host', sized()],
    ['two Hosts', sized('Host: a', 'Host: b')],
    ['a Host that is no host', sized('Host: a/b')],
    ['an empty coding before another', coded('1.1', ['', 'gzip'])],
    ['an empty coding before chunked', coded('1.1', ['', 'chunked'])],
    ['an empty coding beside a length', sized('Host: a', 'Transfer-Encoding:')],
    ['chunks beside a length', coded('1.1', ['chunked'], 'Content-Length: 2')],
    ['chunks in HTTP/1.0', coded('1.0', ['chunked'], 'Connection: keep-alive')],
  ]) {
    test(`${name} gets 400, and the connection's end`, async (t) => {
      await server.request('PUT', '/framing');
      const connection = await Connection.open(t, server);
      await connection.write(bytes + connection.head('GET', '/'));
      assertError(await connection.read(), 400, 'bad_request');
      assert.equal((await connection.readToEnd()).length, 0);
      assert.equal((await server.get('/framing')).doc_count, 0);
    });
  }

  test('HTTP/1.0 needs no Host, and a whole URL overrides it', async (t) => {
    const connection = await Connection.open(t, server);
    await connection.write(connection.head('PUT', 'http://db.example/by_url'));
    assert.equal((await connection.read()).headers.location, 'http://db.example/by_url');
    await connection.write(
      `GET /_active_tasks HTTP/1.0\r\nAuthorization: ${server.authorization}\r\n\r\n`,
    );
    assert.equal((await connection.read()).status, 200);
  });

  test('an HTTP/1.0 client cannot take an answer that breaks off for a whole one', async (t) => {
    const own = await serverForTest(t);
    const db = await own.createDatabase();
    const connection = await Connection.open(t, own);
    const head = connection.head('GET', `${db}/_changes?feed=continuous&heartbeat=60000`);
    await connection.write(head.replace('HTTP/1.1', 'HTTP/1.0'));
    await connection.readHead();
    await Promise.all([assert.rejects(connection.readToEnd(), { code: 'ECONNRESET' }), own.kill()]);
  });
});

describe('responses', () => {
  test('a method that a route lacks is a 405 that lists the allowed ones', async () => {
    const db = await server.createDatabase();
    const reply = await server.request('GET', `${db}/_bulk_docs`);
    assertError(reply, 405, 'method_not_allowed');
    assert.equal(reply.headers.allow, 'POST');
  });

  test('each has its own request id, failures too', async () => {
    const replies = await Promise.all(
      times(40, (n) => server.request('GET', n % 2 ? '/' : '/nothing')),
    );
    const ids = replies.map((reply) => reply.headers['x-couch-request-id']).filter(Boolean);
    assert.equal(new Set(ids).size, 40);
  });

  test('an id cannot add a header through Location', async () => {
    const db = await server.createDatabase();
    const reply = await server.request('POST', db, { body: { _id: 'a\r\nX-Added: yes' } });
    assert.equal(reply.status, 201);
    assert.equal(reply.headers['x-added'], undefined);
    assert.match(reply.headers.location, /\/a%0D%0AX-Added(:|%3A)%20yes$/);
  });
});
