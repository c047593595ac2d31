// A throwaway PostgreSQL to compare with. `initdb` and `postgres` must be on the PATH.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { freePorts } from './ports.js';

const NOBODY = 65534;

/**
 * @param {number} connections
 * @param {string[]} settings each as `name=value`
 */
export async function startPostgres(connections, settings) {
  // PostgreSQL refuses to run as root, so it needs a folder that another user can reach.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  const folder = mkdtempSync(join(tmpdir(), 'sectional-postgres-'));
  process.on('exit', () => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  if (user) chownSync(folder, NOBODY, NOBODY);
  const options = { ...user, cwd: folder };
  const choices = ['--username=bench', '--auth=trust', '--locale=C', '--encoding=UTF8'];
  await promisify(execFile)('initdb', [...choices, folder], options);

  const [port] = await freePorts(1);
  const all = [
    `port=${port}`,
    'listen_addresses=127.0.0.1',
    'unix_socket_directories=',
    ...settings,
  ];
  const child = spawn('postgres', ['-D', folder, ...all.flatMap((setting) => ['-c', setting])], {
    ...options,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  process.prependListener('exit', () => child.kill('SIGQUIT'));
  const closed = once(child, 'close');
  let log = '';
  await new Promise((resolve, reject) => {
    child.stderr.setEncoding('utf8').on('data', (text) => {
      if ((log += text).includes('ready to accept connections')) resolve(undefined);
    });
    closed.then(() => reject(new Error(`PostgreSQL did not start:\n${log}`)), reject);
  });
  const pool = new pg.Pool({
    host: '127.0.0.1',
    port,
    user: 'bench',
    database: 'postgres',
    max: connections,
    idleTimeoutMillis: 0,
  });
  return {
    pool,
    pid: /** @type {number} */ (child.pid),
    /** @type {string} */
    version: (await pool.query('SHOW server_version')).rows[0].server_version.split(' ')[0],
    async stop() {
      await pool.end();
      child.kill('SIGTERM');
      await closed;
      rmSync(folder, { recursive: true });
    },
  };
}
