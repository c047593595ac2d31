import { setTimeout as sleep } from 'node:timers/promises';
import { runWrk, writeRequests } from '../wrk.js';

const PATH = '/docs';

/**
 * @param {import('./contender.js').Operation} operation
 * @returns {import('../target.js').Request}
 */
function requestOf(operation) {
  const scope = 'partition' in operation ? `${PATH}/_partition/${operation.partition}` : PATH;
  switch (operation.kind) {
    case 'read':
      return { method: 'GET', path: `${PATH}/${operation.id}` };
    case 'scan': {
      // Across shards, `_all_docs` would also count the rows before the first, which the others do not.
      if (!operation.partition) {
        const body = { selector: { _id: { $gte: operation.from } }, limit: operation.limit };
        return { method: 'POST', path: `${PATH}/_find`, body };
      }
      const from = encodeURIComponent(JSON.stringify(operation.from));
      const query = `include_docs=true&limit=${operation.limit}&startkey=${from}`;
      return { method: 'GET', path: `${scope}/_all_docs?${query}` };
    }
    case 'find': {
      const body = { selector: { value: { $gte: operation.least } }, limit: operation.limit };
      return { method: 'POST', path: `${scope}/_find`, body };
    }
    case 'insert': {
      const { docs } = operation;
      return docs.length === 1
        ? { method: 'PUT', path: `${PATH}/${docs[0]._id}`, body: docs[0] }
        : { method: 'POST', path: `${PATH}/_bulk_docs`, body: { docs } };
    }
    case 'update': {
      const body = { update: { $set: { [operation.field]: operation.value } } };
      return { method: 'PATCH', path: `${PATH}/${operation.id}`, body };
    }
  }
}

/**
 * @param {import('../target.js').Target} target
 * @param {string} requestFile
 * @returns {import('./contender.js').Contender}
 */
export function sectionalContender(target, requestFile) {
  const send = (
    /** @type {string} */ method,
    /** @type {string} */ route,
    /** @type {unknown} */ body = undefined,
  ) => target.send({ method, path: PATH + route, body });
  /** Their design documents' names. @type {string[]} */
  const indexes = [];

  /** Indexes follow writes in the background, so their work is done only when they have caught up. */
  async function awaitIndexes() {
    for (const name of indexes) {
      for (; ; await sleep(50)) {
        const { view_index } = await send('GET', `/_design/${name}/_info`);
        if (view_index.updates_pending.total === 0 && !view_index.updater_running) break;
      }
    }
  }

  return {
    name: 'Sectional',
    cpuSeconds: () => target.cpuSeconds(),
    create: (partitioned) => send('PUT', `?partitioned=${partitioned}`),
    async run(operation) {
      const answer = await target.send(requestOf(operation));
      const docs = answer.docs ?? answer.rows?.map((/** @type {any} */ row) => row.doc);
      return (docs ?? (answer._id ? [answer] : [])).map(
        (/** @type {any} */ { _rev, ...doc }) => doc,
      );
    },
    prepare(operations, connections) {
      writeRequests(requestFile, target, operations.map(requestOf));
      return async (seconds) => {
        const { requests, microseconds } = await runWrk(target, {
          file: requestFile,
          connections,
          seconds,
          expect: ['error":', 0],
        });
        return { requests, seconds: microseconds / 1e6 };
      };
    },
    async index(fields) {
      const ddoc = `index${indexes.length}`;
      indexes.push(ddoc);
      await send('POST', '/_index', { ddoc, index: { fields } });
      await awaitIndexes();
    },
    async dropIndexes() {
      for (const name of indexes.splice(0))
        await send(
          'DELETE',
          `/_design/${name}?rev=${(await send('GET', `/_design/${name}`))._rev}`,
        );
    },
    count: async () => (await send('GET', '')).doc_count - indexes.length,
    finishWrites: awaitIndexes,
  };
}
