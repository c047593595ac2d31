import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { freePorts } from '../../../scripts/lib/ports.js';
import { until } from './replication.js';
import { Run, temporaryFolder } from './server.js';

/** The options of a test that needs a real S3 server. */
export const NEEDS_MINIO = {
  skip: spawnSync('minio', ['--version']).error !== undefined && 'minio is not on the PATH',
};

export const S3_KEYS = {
  AWS_ACCESS_KEY_ID: 'test-access-key',
  AWS_SECRET_ACCESS_KEY: 'test secret/key+1',
};

/** A real MinIO with one bucket, `backups`. It keeps its port from one start to the next. */
export class Minio {
  folder = temporaryFolder();

  async start() {
    this.url ??= `http://127.0.0.1:${(await freePorts(1))[0]}`;
    mkdirSync(join(this.folder, 'data', 'backups'), { recursive: true });
    const env = {
      HOME: this.folder,
      MINIO_ROOT_USER: S3_KEYS.AWS_ACCESS_KEY_ID,
      MINIO_ROOT_PASSWORD: S3_KEYS.AWS_SECRET_ACCESS_KEY,
      MINIO_BROWSER: 'off',
      MINIO_UPDATE: 'off',
    };
    const args = ['server', '--address', new URL(this.url).host, join(this.folder, 'data')];
    this.run = new Run(args, env, { binary: 'minio' });
    await until(async () =>
      assert.equal((await fetch(`${this.url}/minio/health/cluster`)).status, 200, this.run.output),
    );
    return this;
  }

  async kill() {
    this.run.child.kill('SIGKILL');
    await this.run.exited;
  }
}

export function minioForTest(t) {
  const minio = new Minio();
  t.after(() => minio.kill());
  return minio.start();
}
