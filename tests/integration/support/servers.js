// The servers of the tests. With TEST_NODES=3, each is a cluster whose nodes take the requests in turn.
// The option `sticky` sends all to one node, for what each node keeps by itself: counts, limits and the order of writes.
import { after } from 'node:test';
import { ClusterServer } from './cluster.js';
import { Server } from './server.js';

const NODES = Number(process.env.TEST_NODES ?? 1);

export const IN_CLUSTER = NODES > 1;

/** The options of a test that holds only for a node that runs alone. */
export const alone = (why) => ({ skip: IN_CLUSTER && why });

const newServer = (options) =>
  IN_CLUSTER ? new ClusterServer(NODES, options) : new Server(options);

/** Starts a server that lasts until the file's tests end. Await it at the top of the file. */
export function serverForFile(options) {
  const server = newServer(options);
  after(async () => {
    const { code, signal, output } = await server.stop();
    if (code !== 0) throw new Error(`The server ended with ${signal ?? code}:\n${output}`);
  });
  return server.start();
}

/** Starts a server that lasts until the test `t` ends. */
export function serverForTest(t, options) {
  const server = newServer(options);
  t.after(() => server.kill());
  return server.start();
}
