import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Server, times } from '../support/index.js';
import { Connection } from '../support/socket.js';

async function ownServer(t) {
  const server = new Server();
  t.after(() => server.kill());
  return server.start();
}

test('a stop answers the connections that the kernel has accepted and the server has yet to', async (t) => {
  const server = await ownServer(t);
  server.run.child.kill('SIGSTOP');
  const connections = await Promise.all(times(300, () => Connection.open(t, server)));
  for (const connection of connections) await connection.write(connection.message('GET', '/'));
  const stopping = server.stop();
  server.run.child.kill('SIGCONT');
  for (const connection of connections) assert.equal((await connection.read()).status, 200);
  assert.equal((await stopping).code, 0);
});

test('it closes a used connection at once, and waits for the first request of a new one', async (t) => {
  const server = await ownServer(t);
  const [used, fresh, silent] = await Promise.all(times(3, () => Connection.open(t, server)));
  await used.write(used.message('GET', '/'));
  await used.read();
  const stopping = server.stop();
  await used.readToEnd();
  await fresh.write(fresh.message('GET', '/'));
  const { status, headers } = await fresh.read();
  assert.deepEqual([status, headers.connection], [200, 'close']);
  assert.equal((await silent.readToEnd()).length, 0);
  assert.equal((await stopping).code, 0);
});
