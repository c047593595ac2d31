// What proxies and networks do to a request, as `intercept` functions for `proxyForTest`.
import http from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { respond } from './replication.js';

/** Passes a request to `upstream`, and resolves to the whole answer. */
async function relay(upstream, request, path = request.url) {
  const body = await buffer(request);
  const reply = await new Promise((resolve, reject) => {
    const { method, headers } = request;
    http.request(upstream.url, { method, path, headers }, resolve).on('error', reject).end(body);
  });
  const headers = { ...reply.headers };
  for (const name of ['content-length', 'transfer-encoding', 'connection']) delete headers[name];
  return { status: reply.statusCode, headers, body: await buffer(reply) };
}

/** An intercept that gets the real answer, and leaves it to `send(response, answer)` to pass on. */
export function altering(upstream, send, rewrite = (path) => path) {
  return (request, response) => {
    relay(upstream, request, rewrite(request.url))
      .then((answer) => send(response, answer))
      .catch(() => response.destroy());
    return true;
  };
}

export function sendWhole(response, { status, headers, body }) {
  response.writeHead(status, headers).end(body);
}

const firstPart = (body, share) => body.subarray(0, Math.floor(body.length * share));

/** Sends this share of the answer, and then closes the connection. */
export const cutAt = (upstream, share) =>
  altering(upstream, (response, { status, headers, body }) =>
    response.writeHead(status, headers).write(firstPart(body, share), () => response.destroy()),
  );

/** Sends this share of the answer as if it were the whole. */
export const truncateAt = (upstream, share) =>
  altering(upstream, (response, answer) =>
    sendWhole(response, { ...answer, body: firstPart(answer.body, share) }),
  );

/** Decodes `%2F` in the path, as nginx does when `proxy_pass` has a path. */
export const decodeSlashes = (upstream) =>
  altering(upstream, sendWhole, (url) =>
    url.replace(/^[^?]*/, (path) => path.replaceAll('%2F', '/')),
  );

export const htmlPage = (status) => (request, response) => {
  response.writeHead(status, { 'content-type': 'text/html' }).end(`<h1>${status}</h1>`);
  return true;
};

export const jsonAnswer = (status, body, headers) => (request, response) =>
  respond(response, status, body, headers);

export const throttle = (headers) =>
  jsonAnswer(429, { error: 'too_many_requests', reason: 'Slow down.' }, headers);

/** JSON that some server might send with a 200, to any request. */
export const WRONG_SHAPES = [
  {},
  [],
  null,
  'ok',
  { ok: true },
  { results: [] },
  { results: [{ id: 'a', changes: [] }], last_seq: 'far' },
  [{ ok: true }],
  { _id: 'other', _rev: '1-a' },
];

/**
 * An intercept that does one of the faults to this share of the requests that carry documents, and
 * to a tenth as many of the others. It counts them by name in `counts`.
 */
export function randomFaults(upstream, random, share, counts) {
  let earlier = { status: 200, headers: {}, body: Buffer.alloc(0) };
  const remember = altering(upstream, (response, answer) =>
    sendWhole(response, (earlier = answer)),
  );
  const faults = {
    refuse: () => (request, response) => response.destroy(),
    cut: () => cutAt(upstream, random.next()),
    loseAnswer: () => altering(upstream, (response) => response.destroy()),
    truncate: () => truncateAt(upstream, random.next()),
    delay: () =>
      altering(upstream, (response, answer) => sleep(40).then(() => sendWhole(response, answer))),
    throttle: () => throttle(),
    html: () => htmlPage(random.pick([200, 400, 400, 403, 404, 404, 409, 413, 414, 502])),
    gateway: () => jsonAnswer(random.pick([400, 403, 404, 413]), { message: 'No.' }),
    wrongShape: () => jsonAnswer(200, random.pick(WRONG_SHAPES)),
    wrongBody: () => (request, response) => {
      sendWhole(response, { ...earlier, status: 200 });
      return true;
    },
    decodeSlashes: () => decodeSlashes(upstream),
  };
  return (request, response) => {
    const { url } = request;
    const carriesDocuments = /_revs_diff|_bulk_|[?&](rev|open_revs|new_edits)=/.test(url);
    if (!random.chance(carriesDocuments ? share : share / 10)) {
      // No client can tell another page of the feed from the one that it asked for.
      return !url.includes('/_changes') && remember(request, response);
    }
    const name =
      url.includes('%2F') && random.chance(0.3)
        ? 'decodeSlashes'
        : random.pick(Object.keys(faults));
    counts[name] = (counts[name] ?? 0) + 1;
    return faults[name]()(request, response);
  };
}
