import { once } from 'node:events';
import http from 'node:http';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from './client.js';
import { ADMIN } from './server.js';

const CHECK_INTERVAL_MS = 50;

/**
 * A client of a load balancer that works as the usual ones do by default. It takes the nodes whose `/_up` answers 200 in
 * turn, and tries another only if one takes no connection. It never sends a request twice. `close` ends it.
 */
export async function startLoadBalancer(nodes) {
  const healthy = new Set(nodes);
  let turn = 0;
  const pass = (request, body, response, tried = []) => {
    const left = nodes.filter((node) => healthy.has(node) && !tried.includes(node));
    if (left.length === 0) return response.writeHead(502).end();
    const node = left[turn++ % left.length];
    const { method, url: path, headers } = request;
    const sent = http.request(node.url, { method, path, headers, agent: false });
    sent.on('response', (reply) =>
      pipeline(reply, response.writeHead(reply.statusCode, reply.headers), () => {}),
    );
    sent.on('error', ({ code }) => {
      if (code === 'ECONNREFUSED') pass(request, body, response, [...tried, node]);
      else if (!response.headersSent) response.writeHead(502).end(code);
    });
    return sent.end(body);
  };
  const server = http.createServer(async (request, response) =>
    pass(request, Buffer.concat(await request.toArray()), response),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const watching = nodes.map(async (node) => {
    for (; server.listening; await sleep(CHECK_INTERVAL_MS)) {
      const reply = await node.request('GET', '/_up').catch(() => {});
      healthy[reply?.status === 200 ? 'add' : 'delete'](node);
    }
  });
  const client = new Client(
    `http://${ADMIN.user}:${ADMIN.password}@127.0.0.1:${server.address().port}`,
  );
  client.close = () => {
    server.close().closeAllConnections();
    return Promise.all(watching);
  };
  return client;
}

export async function loadBalancerFor(t, nodes) {
  const balancer = await startLoadBalancer(nodes);
  t.after(balancer.close);
  return balancer;
}
