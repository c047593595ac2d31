import { BATCH_SIZE } from './database.js';
import { building, querying, writing } from './measure.js';
import * as queries from './queries.js';

/**
 * @typedef {object} Workload
 * @property {string} name for --only
 * @property {string} title
 * @property {number} goal the least rate, as a multiple of CouchDB's
 * @property {boolean} [writes]
 * @property {import('./measure.js').Measurement} measure
 */

/**
 * In the order in which they must run: a build before the queries on its index, and writes last,
 * since they change the data that the others check their answers against.
 * @type {Workload[]}
 */
export const WORKLOADS = [
  { name: 'read', title: 'Read a document', goal: 30, measure: querying(queries.readDocument) },
  {
    name: 'all-docs',
    title: 'Partition `_all_docs`, 20 with bodies',
    goal: 50,
    measure: querying(queries.partitionAllDocs),
  },
  {
    name: 'build-view',
    title: 'Build the JavaScript view, documents',
    goal: 30,
    measure: building('global'),
  },
  {
    name: 'build-mango',
    title: 'Build a Mango index, documents',
    goal: 30,
    measure: building('mango'),
  },
  {
    name: 'view',
    title: 'Partition view, 20 rows',
    goal: 30,
    measure: querying(queries.partitionView),
  },
  {
    name: 'find',
    title: 'Partition `_find`, indexed, 20',
    goal: 50,
    measure: querying(queries.partitionFind),
  },
  {
    name: 'global-view',
    title: 'Global view, 20 rows from a random key',
    goal: 30,
    measure: querying(queries.globalView),
  },
  {
    name: 'reduce',
    title: 'Global reduce from a random key to the end',
    goal: 30,
    measure: querying(queries.globalReduce),
  },
  { name: 'write', title: 'Write a document', goal: 30, writes: true, measure: writing(1) },
  {
    name: 'bulk',
    title: `Bulk write by ${BATCH_SIZE}, documents`,
    goal: 30,
    writes: true,
    measure: writing(BATCH_SIZE),
  },
];
