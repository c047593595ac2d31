import { BSON } from 'mongodb';
import { cpuSeconds } from '../../lib/cpu.js';
import { driving, withSerial } from './contender.js';

/**
 * @param {Awaited<ReturnType<typeof import('../../lib/mongodb.js').startMongoDb>>} server
 * @returns {import('./contender.js').Contender}
 */
export function mongoDbContender({ client, pid, version }) {
  // The driver leaves answers undecoded, so that it takes as little of the machine as it can.
  /** @type {import('mongodb').Collection<import('./contender.js').Doc>} */
  const collection = client
    .db('bench')
    .collection('docs', { raw: true, writeConcern: { w: 1, journal: true } });

  /**
   * @param {import('./contender.js').Operation} operation
   * @returns {Promise<any[] | number>} BSON documents, or the number written
   */
  async function send(operation) {
    switch (operation.kind) {
      case 'read':
        return [await collection.findOne({ _id: operation.id })].filter(Boolean);
      case 'scan': {
        const { partition, from, limit } = operation;
        const _id = partition ? { $gte: from, $lt: `${partition};` } : { $gte: from };
        return collection.find({ _id }, { sort: { _id: 1 }, limit }).toArray();
      }
      case 'find': {
        const { partition, least, limit } = operation;
        const filter = { bridge: partition, value: { $gte: least } };
        return collection.find(filter, { sort: { value: 1 }, limit }).toArray();
      }
      case 'insert':
        return (await collection.insertMany(withSerial(operation.docs), { ordered: false }))
          .insertedCount;
      case 'update': {
        const $set = { [operation.field]: operation.value };
        return (await collection.updateOne({ _id: operation.id }, { $set })).matchedCount;
      }
    }
  }

  const decoded = client.db('bench').collection('docs');
  return {
    name: `MongoDB ${version}`,
    cpuSeconds: () => cpuSeconds(pid),
    create: () => client.db('bench').createCollection('docs'),
    async run(operation) {
      const answer = await send(operation);
      return typeof answer === 'number'
        ? []
        : answer.map((bytes) => /** @type {any} */ (BSON.deserialize(bytes)));
    },
    prepare: driving(async (operation) => {
      const answer = await send(operation);
      return typeof answer === 'number' ? answer : answer.length;
    }),
    index: (fields) =>
      decoded.createIndex(Object.fromEntries(['bridge', ...fields].map((field) => [field, 1]))),
    dropIndexes: () => decoded.dropIndexes(),
    count: () => decoded.estimatedDocumentCount(),
    finishWrites: () => client.db('admin').command({ fsync: 1 }),
  };
}
