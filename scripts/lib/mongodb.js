// A throwaway MongoDB to compare with. `mongod` must be on the PATH.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { MongoClient } from 'mongodb';
import { freePorts } from './ports.js';

/** @param {string} folder an empty one, for its data */
export async function startMongoDb(folder) {
  const [port] = await freePorts(1);
  const options = ['--dbpath', folder, '--bind_ip', '127.0.0.1', '--port', String(port)];
  const child = spawn('mongod', [...options, '--nounixsocket', '--quiet'], { stdio: 'ignore' });
  await once(child, 'spawn');
  process.on('exit', () => child.kill('SIGKILL'));
  const closed = once(child, 'close');
  // The driver keeps trying until the server listens.
  const client = await MongoClient.connect(`mongodb://127.0.0.1:${port}`);
  const { version, debug } = await client.db().admin().serverInfo();
  return {
    client,
    pid: /** @type {number} */ (child.pid),
    /** @type {string} */
    version,
    /** Such a build is many times slower than a release. @type {boolean} */
    isDebugBuild: debug,
    async stop() {
      await client.close();
      child.kill();
      await closed;
    },
  };
}
