// What a database must do to be compared with the others.
import { SERIAL } from '../wrk.js';

export const CONNECTIONS = 32;

/**
 * In a partitioned collection, a document's `bridge` is its partition. An inserted id may hold `SERIAL`.
 * @typedef {{_id: string} & Record<string, any>} Doc
 * @typedef {{kind: 'read', id: string}
 *   | {kind: 'scan', partition?: string, from: string, limit: number}
 *   | {kind: 'find', partition: string, least: number, limit: number}
 *   | {kind: 'insert', docs: Doc[]}
 *   | {kind: 'update', id: string, field: string, value: string}} Operation
 *   `scan` goes by id, and `find` by the field `value`
 * @typedef {{requests: number, seconds: number}} Drive
 * @typedef {object} Contender a server with one collection of documents
 * @property {string} name with its version
 * @property {() => number} cpuSeconds
 * @property {(partitioned: boolean) => Promise<unknown>} create the collection
 * @property {(operation: Operation) => Promise<Doc[]>} run resolves to the documents that it has read
 * @property {(operations: Operation[], connections: number) => (seconds: number) => Promise<Drive>} prepare
 *   makes a load that repeats the operations as fast as they are answered
 * @property {(fields: string[]) => Promise<unknown>} index builds an index within each partition
 * @property {() => Promise<unknown>} dropIndexes
 * @property {() => Promise<number>} count
 * @property {() => Promise<unknown>} finishWrites does the work that it has put off, such as a checkpoint
 */

let serial = 0;

/** @param {Doc[]} docs */
export function withSerial(docs) {
  const text = String(++serial).padStart(SERIAL.length, '0');
  return docs.map((doc) => ({ ...doc, _id: doc._id.replace(SERIAL, text) }));
}

/**
 * `Contender.prepare` for a driver that runs in this process.
 * @param {(operation: Operation) => Promise<number>} send resolves to the documents read or written
 * @returns {Contender['prepare']}
 */
export const driving = (send) => (operations, connections) => async (seconds) => {
  const started = performance.now();
  let requests = 0;
  const loop = async () => {
    while (performance.now() < started + 1000 * seconds) {
      const operation = operations[requests++ % operations.length];
      if ((await send(operation)) === 0) throw new Error(`A ${operation.kind} met no document.`);
    }
  };
  await Promise.all(Array.from({ length: connections }, loop));
  return { requests, seconds: (performance.now() - started) / 1000 };
};
