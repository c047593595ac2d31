import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder } from './server.js';

/**
 * A new self-signed certificate for a `subjectAltName`, as files and as the options of a TLS server.
 * With a `password`, the key is encrypted.
 */
export function makeCertificate({
  name = 'IP:127.0.0.1',
  password = undefined,
  usage = 'serverAuth,clientAuth',
} = {}) {
  const folder = temporaryFolder();
  const [certFile, keyFile] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
  const kind = 'req -x509 -days 1 -subj /CN=test -newkey ec -pkeyopt ec_paramgen_curve:P-256';
  const lock = password ? ['-passout', `pass:${password}`] : ['-nodes'];
  const files = ['-keyout', keyFile, '-out', certFile, '-addext', `subjectAltName=${name}`];
  execFileSync(
    'openssl',
    [...kind.split(' '), ...lock, ...files, '-addext', `extendedKeyUsage=${usage}`],
    { stdio: 'pipe' },
  );
  return { certFile, keyFile, tls: { key: readFileSync(keyFile), cert: readFileSync(certFile) } };
}
