import { once } from 'node:events';
import net from 'node:net';
import { patience } from './patience.js';

const SILENCE_TIMEOUT_MS = patience(20_000);

/** A bare TCP connection to the server, for what an HTTP library would hide or refuse to send. */
export class Connection {
  #socket;
  #chunks;
  #buffer = Buffer.alloc(0);
  #authorization;

  /** Opens a connection that is closed when the test `t` ends. */
  static async open(t, server) {
    const socket = net.connect({ host: '127.0.0.1', port: server.port, noDelay: true });
    t.after(() => socket.destroy());
    await once(socket, 'connect');
    return new Connection(socket, server.authorization);
  }

  constructor(socket, authorization) {
    this.#socket = socket;
    this.#authorization = authorization;
    this.#chunks = socket[Symbol.asyncIterator]();
    socket.setTimeout(SILENCE_TIMEOUT_MS, () => socket.destroy(new Error('The server is silent')));
    // Reading reports errors. A write may fail harmlessly, when the server has answered early.
    socket.on('error', () => {});
  }

  /** The text of a request's head, with the admin's login. */
  head(method, path, headers = {}) {
    const all = { Host: 'localhost', Authorization: this.#authorization, ...headers };
    const lines = Object.entries(all).map(([name, value]) => `${name}: ${value}\r\n`);
    return `${method} ${path} HTTP/1.1\r\n${lines.join('')}\r\n`;
  }

  /** The text of a whole request, with `body` as JSON. */
  message(method, path, body) {
    if (body === undefined) return this.head(method, path);
    const text = JSON.stringify(body);
    const headers = {
      'Content-Type': 'application/json',
      'Content-Length': Buffer.byteLength(text),
    };
    return this.head(method, path, headers) + text;
  }

  write(data) {
    return new Promise((resolve) => this.#socket.write(data, resolve));
  }

  /** Closes the sending half only. */
  finishWriting() {
    this.#socket.end();
  }

  close() {
    this.#socket.destroy();
  }

  abort() {
    this.#socket.resetAndDestroy();
  }

  /** Reads the status line and headers of the next response, and nothing more. */
  async readHead() {
    const statusLine = await this.#readLine();
    const match = /^HTTP\/1\.[01] (\d{3}) /.exec(statusLine);
    if (!match) throw new Error(`Not a status line: ${statusLine.slice(0, 200)}`);
    const headers = {};
    for (let line = await this.#readLine(); line !== ''; line = await this.#readLine()) {
      const colon = line.indexOf(':');
      headers[line.slice(0, colon).toLowerCase()] = line.slice(colon + 1).trim();
    }
    return { status: Number(match[1]), headers };
  }

  /** Reads the next response, in the shape of `Client.request`'s reply. */
  async read() {
    const { status, headers } = await this.readHead();
    const text = (await this.#readBody(headers)).toString();
    return {
      request: 'The request',
      status,
      headers,
      text,
      body: text ? JSON.parse(text) : undefined,
    };
  }

  /** Resolves, once the server has closed the connection, to whatever was still unread. */
  async readToEnd() {
    while (await this.#fill());
    return this.#take(this.#buffer.length);
  }

  async #readBody(headers) {
    if (headers['content-length']) return this.#take(Number(headers['content-length']));
    if (headers['transfer-encoding'] !== 'chunked') return this.readToEnd();
    const parts = [];
    let size;
    do {
      size = parseInt(await this.#readLine(), 16);
      parts.push(await this.#take(size));
      await this.#readLine();
    } while (size > 0);
    return Buffer.concat(parts);
  }

  async #readLine() {
    while (!this.#buffer.includes('\r\n')) await this.#fillOrFail();
    return (await this.#take(this.#buffer.indexOf('\r\n') + 2)).toString().slice(0, -2);
  }

  async #take(length) {
    while (this.#buffer.length < length) await this.#fillOrFail();
    const taken = this.#buffer.subarray(0, length);
    this.#buffer = this.#buffer.subarray(length);
    return taken;
  }

  async #fillOrFail() {
    if (!(await this.#fill())) throw new Error('The server closed the connection mid-response');
  }

  async #fill() {
    const { done, value } = await this.#chunks.next();
    if (!done) this.#buffer = Buffer.concat([this.#buffer, value]);
    return !done;
  }
}
