import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

/** In a request, this becomes a number that no other request has. */
export const SERIAL = '____serial____';
const SERIALS_A_RUN = 1e9;
let runs = 0;

const SCRIPT = fileURLToPath(new URL('replay.lua', import.meta.url));

/**
 * @typedef {import('./target.js').Target} Target
 * @typedef {import('./target.js').Request} Request
 * @typedef {object} Load
 * @property {string} file from `writeRequests`
 * @property {number} connections
 * @property {number} seconds
 * @property {AbortSignal} [until] ends the run early
 * @property {boolean} [isRemote] whether wrk stands for clients on other machines, and so runs only on idle cores
 * @property {[string, number]} expect a text, and how many times a right answer holds it
 */

/**
 * Saves requests as they go over the wire, so that wrk spends no time on making them.
 * @param {string} file
 * @param {Target} target
 * @param {Request[]} requests
 */
export function writeRequests(file, target, requests) {
  const headers = Object.entries({ Host: new URL(target.origin).host, ...target.headers })
    .map(([name, value]) => `${name}: ${value}\r\n`)
    .join('');
  const texts = requests.map(({ method, path, body }) => {
    const payload = JSON.stringify(body) ?? '';
    const length = payload && `Content-Length: ${Buffer.byteLength(payload)}\r\n`;
    return `${method} ${path} HTTP/1.1\r\n${headers}${length}\r\n${payload}\0`;
  });
  writeFileSync(file, texts.join(''));
}

/**
 * Runs wrk with one thread. Rejects if any answer was wrong. Times are in microseconds.
 * @param {Target} target
 * @param {Load} load
 * @returns {Promise<{requests: number, microseconds: number, p50: number, p99: number, max: number}>}
 */
export async function runWrk(
  target,
  { file, connections, seconds, until, isRemote, expect: [marker, occurrences] },
) {
  const running = promisify(execFile)(isRemote ? 'chrt' : 'wrk', [
    ...(isRemote ? ['--idle', '0', 'wrk'] : []),
    ...['--threads=1', `--connections=${connections}`, `--duration=${seconds}s`, '--timeout=60s'],
    ...[`--script=${SCRIPT}`, target.origin, '--', file, SERIAL, marker, String(occurrences)],
    String(++runs * SERIALS_A_RUN),
  ]);
  until?.addEventListener('abort', () => running.child.kill('SIGINT'));
  const { stdout, stderr } = await running;
  const result = JSON.parse(stdout.slice(stdout.lastIndexOf('{')));
  if (result.failures > 0 || result.requests === 0) {
    throw new Error(
      `${target.name}: ${result.failures} failures in ${result.requests} answers. ${stderr}`,
    );
  }
  return result;
}
