// What the server spends on many waiting feeds and on one large attachment: memory and CPU, no rates.
import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { figure } from '../report.js';

/**
 * @typedef {import('../target.js').Target} Target
 * @typedef {(target: Target, seconds: number) => Promise<import('../bench.js').Figure[]>} Footprint
 */

const FEEDS = 5000;
const OPENED_AT_ONCE = 100;
const WRITES = 5000;
const MIB = 2 ** 20;
const ATTACHMENT_MIB = 1024;

/**
 * Sends a request on a connection of its own, and resolves at the head of a successful answer.
 * @param {Target} target
 * @param {string} method
 * @param {string} path
 * @param {Iterable<Buffer>} [body]
 * @returns {Promise<http.IncomingMessage>}
 */
async function open({ origin, headers }, method, path, body = []) {
  const request = http.request(origin + path, { method, headers, agent: false });
  const [[response]] = await Promise.all([
    once(request, 'response'),
    pipeline(Readable.from(body), request),
  ]);
  assert.ok(response.statusCode < 300, `${method} ${path} answered ${response.statusCode}`);
  return response;
}

/** A continuous feed of one partition, and the text that it has sent. */
class Feed {
  text = '';

  /** @param {http.IncomingMessage} response */
  constructor(response) {
    this.response = response.setEncoding('utf8').on('data', (text) => (this.text += text));
  }

  /**
   * @param {Target} target
   * @param {string} key
   */
  static async open(target, key) {
    const path = `/feeds/_partition/${key}/_changes?feed=continuous&since=now&heartbeat=true`;
    return new Feed(await open(target, 'GET', path));
  }

  /** @param {string} id */
  async awaitChange(id) {
    const signal = AbortSignal.timeout(60_000);
    while (!this.text.includes(`"id":"${id}"`)) await once(this.response, 'data', { signal });
  }
}

/**
 * The server's microseconds for each of some writes, one after another, to a partition that no feed follows.
 * @param {Target} target
 * @param {string} key
 */
async function cpuOfWrite(target, key) {
  await target.settle();
  const before = target.cpuSeconds();
  for (let n = 0; n < WRITES; n++) {
    await target.send({ method: 'PUT', path: `/feeds/${key}:${n}`, body: { n } });
  }
  return ((target.cpuSeconds() - before) * 1e6) / WRITES;
}

/** @type {Footprint} */
async function measureFeeds(target, seconds) {
  await target.send({ method: 'PUT', path: '/feeds?partitioned=true' });
  await cpuOfWrite(target, 'warm-up');
  const writeAlone = await cpuOfWrite(target, 'alone');

  /** @type {Feed[]} */
  const feeds = [];
  const beforeFeeds = target.residentMb('VmRSS');
  while (feeds.length < FEEDS) {
    const keys = Array.from({ length: OPENED_AT_ONCE }, (_, n) => `user${feeds.length + n}`);
    feeds.push(...(await Promise.all(keys.map((key) => Feed.open(target, key)))));
  }
  const withFeeds = target.residentMb('VmRSS');
  const cpuBefore = target.cpuSeconds();
  await sleep(seconds * 1000);
  const idleCpu = (target.cpuSeconds() - cpuBefore) / seconds;
  const writeBeside = await cpuOfWrite(target, 'beside');

  assert.equal(feeds.filter((feed) => feed.text.trim() !== '').length, 0, 'a feed has sent a row');
  const docs = feeds.map((_, n) => ({ _id: `user${n}:last` }));
  await target.send({ method: 'POST', path: '/feeds/_bulk_docs', body: { docs } });
  for (const [n, feed] of feeds.entries()) {
    await feed.awaitChange(docs[n]._id);
    feed.response.destroy();
  }
  const many = `${figure(FEEDS)} idle feeds`;
  return [
    [`Memory that ${many} add, MB`, withFeeds - beforeFeeds, 'under 200'],
    [`Memory of the server with them, MB`, withFeeds],
    [`CPU with ${many}, % of a core`, idleCpu * 100],
    ['CPU for a write with no feeds, µs', writeAlone],
    [`CPU for a write with ${many} on other partitions, µs`, writeBeside],
  ];
}

/**
 * @param {Target} target
 * @returns {ReturnType<Footprint>}
 */
async function measureAttachment(target) {
  await target.send({ method: 'PUT', path: '/files' });
  const before = target.residentMb('VmRSS');
  const [sent, received] = [createHash('md5'), createHash('md5')];
  function* pieces() {
    for (let n = 0; n < ATTACHMENT_MIB; n++) {
      const piece = randomBytes(MIB);
      sent.update(piece);
      yield piece;
    }
  }
  (await open(target, 'PUT', '/files/large/bytes', pieces())).resume();
  const afterUpload = target.residentMb('VmHWM');
  for await (const piece of await open(target, 'GET', '/files/large/bytes')) received.update(piece);
  assert.equal(received.digest('hex'), sent.digest('hex'), 'the attachment came back changed');
  return [
    ['Memory of the server before an attachment of 1 GiB, MB', before],
    ['Its peak by the end of the upload, MB', afterUpload],
    ['Its peak by the end of the download, MB', target.residentMb('VmHWM')],
  ];
}

/** @type {import('../bench.js').Study[]} */
export const FOOTPRINTS = [
  {
    name: 'feeds',
    measure: (bench) => bench.withServer((target) => measureFeeds(target, bench.seconds)),
  },
  {
    name: 'attachment',
    measure: (bench) => bench.withServer((target) => measureAttachment(target)),
  },
];
