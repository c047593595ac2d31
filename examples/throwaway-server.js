// Starts a server of its own for an example or a test suite. SECTIONAL_BIN names the program, if it is not on the PATH.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

/**
 * A client with the login that is in `address`. It resolves to an answer's JSON, which for a refusal has `error`.
 * @param {string} address
 */
export function clientOf(address) {
  const { origin, username, password } = new URL(address);
  const headers = {
    authorization: `Basic ${btoa(`${username}:${password}`)}`,
    'content-type': 'application/json',
  };
  /** @type {(method: string, path: string, body?: unknown) => Promise<any>} */
  const send = async (method, path, body) =>
    (await fetch(origin + path, { method, headers, body: JSON.stringify(body) })).json();
  return send;
}

/**
 * Resolves to the server's URL, with the admin's login. `stop` ends it and erases its data.
 * @param {...string} options further arguments of `sectional serve`
 */
export async function startServer(...options) {
  const server = spawn(
    process.env.SECTIONAL_BIN ?? 'sectional',
    ['serve', '--ephemeral', '--port', '0', '--set', 'log.level=error', ...options],
    {
      stdio: ['ignore', 'pipe', 'inherit'],
      // Without these, the server makes up a login, and prints it as part of its URL.
      env: { ...process.env, COUCHDB_USER: undefined, COUCHDB_PASSWORD: undefined },
    },
  );
  const ended = once(server, 'exit');
  process.on('exit', () => server.kill());
  const [url] = await Promise.race([
    once(createInterface(server.stdout), 'line'),
    ended.then(() => Promise.reject(new Error('The server did not start.'))),
  ]);
  const stop = async () => {
    server.kill();
    await ended;
  };
  return { url: /** @type {string} */ (url), stop };
}
