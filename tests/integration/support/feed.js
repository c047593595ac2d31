import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { createInterface } from 'node:readline';
import { withQuery } from './client.js';
import { patience } from './patience.js';

const SILENCE_TIMEOUT_MS = patience(60_000);

/** An open feed, read a line at a time. */
export class Feed {
  #lines;

  /** Resolves at the head of a successful answer. The feed is closed when the test `t` ends. */
  static async open(t, client, path, query = {}, headers = {}) {
    const login = client.authorization && { authorization: client.authorization };
    const request = http.get(client.url + withQuery(path, query), {
      agent: false,
      timeout: SILENCE_TIMEOUT_MS,
      headers: { ...login, ...headers },
    });
    request.on('timeout', () => request.destroy(new Error('The feed is silent')));
    t.after(() => request.destroy());
    const [response] = await once(request, 'response');
    assert.equal(response.statusCode, 200);
    return new Feed(response);
  }

  constructor(response) {
    this.response = response;
    const reader = createInterface({ input: response });
    reader.on('error', () => {});
    response.on('close', () => reader.close());
    this.#lines = reader[Symbol.asyncIterator]();
  }

  /** The next line, even an empty one, or `undefined` at the end. */
  async line() {
    const { done, value } = await this.#lines.next();
    if (done) assert.ok(this.response.complete, 'the feed was cut off');
    return value;
  }

  /** The next row of a continuous feed. */
  async row() {
    let line;
    do line = await this.line();
    while (line === '');
    assert.ok(line, 'the feed has ended');
    return JSON.parse(line);
  }

  /** The lines up to the end, but for heartbeats. */
  async rest() {
    const lines = [];
    for (let line; (line = await this.line()) !== undefined;) if (line) lines.push(line);
    return lines;
  }
}
