import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** Linux reports process times in hundredths of a second on every architecture that Node has. */
const TICKS_A_SECOND = 100;

/**
 * @param {string} pid
 * @returns {{pid: number, parent: number, ticks: number}[]} nothing if the process has just ended
 */
function readProcess(pid) {
  let stat;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch {
    return [];
  }
  // The command's name, in brackets, may hold spaces. See proc(5) for the fields after it.
  const fields = stat
    .slice(stat.lastIndexOf(')') + 2)
    .split(' ')
    .map(Number);
  const [user, system, reapedUser, reapedSystem] = fields.slice(11, 15);
  return [
    { pid: Number(pid), parent: fields[1], ticks: user + system + reapedUser + reapedSystem },
  ];
}

/**
 * A process and its live descendants.
 * @param {number} pid
 */
export function processTree(pid) {
  const all = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap(readProcess);
  const tree = all.filter((entry) => entry.pid === pid);
  for (const member of tree) tree.push(...all.filter((entry) => entry.parent === member.pid));
  return tree;
}

/**
 * The CPU time, in seconds, that a process and all its descendants have used.
 * @param {number} pid
 */
export function cpuSeconds(pid) {
  return processTree(pid).reduce((sum, { ticks }) => sum + ticks, 0) / TICKS_A_SECOND;
}

/**
 * The process of this user that listens on an IPv4 port of this machine, if there is one.
 * @param {number} port
 */
export function listenerOn(port) {
  const LISTENING = '0A';
  const inode = readFileSync('/proc/net/tcp', 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .find(
      ([, local, , state]) => state === LISTENING && parseInt(local.split(':')[1], 16) === port,
    )?.[9];
  const hasSocket = (/** @type {string} */ pid) => {
    try {
      return readdirSync(`/proc/${pid}/fd`).some(
        (fd) => readlinkSync(`/proc/${pid}/fd/${fd}`) === `socket:[${inode}]`,
      );
    } catch {
      return false;
    }
  };
  const pid = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .find(hasSocket);
  return pid === undefined ? undefined : Number(pid);
}
