import { cpuSeconds } from '../../lib/cpu.js';
import { driving, withSerial } from './contender.js';

/** Memory for the data and for sorting, no checkpoint forced by the log's size, and one plan for each statement. */
export const POSTGRES_SETTINGS = [
  'shared_buffers=2GB',
  'maintenance_work_mem=256MB',
  'max_wal_size=8GB',
  'plan_cache_mode=force_generic_plan',
];

/** The driver leaves answers as text, so that it takes as little of the machine as it can. */
const AS_TEXT = { getTypeParser: () => (/** @type {string} */ text) => text };

/** `value` is indexed as a number, and the other fields as text. @param {string} field */
const expressionOf = (field) =>
  field === 'value' ? "((doc->'value')::float8)" : `(doc#>>'{${field.replaceAll('.', ',')}}')`;

/** An id's partition, or the empty string. @param {string} id */
const partitionOf = (id) => id.slice(0, Math.max(0, id.indexOf(':')));

/**
 * @param {import('./contender.js').Operation} operation
 * @returns {[text: string, ...values: unknown[]]}
 */
function statementOf(operation) {
  switch (operation.kind) {
    case 'read':
      return [
        'SELECT doc FROM docs WHERE part = $1 AND id = $2',
        partitionOf(operation.id),
        operation.id,
      ];
    case 'scan':
      return [
        'SELECT doc FROM docs WHERE part = $1 AND id >= $2 ORDER BY id LIMIT $3',
        operation.partition ?? '',
        operation.from,
        operation.limit,
      ];
    case 'find': {
      const value = expressionOf('value');
      const text = `SELECT doc FROM docs WHERE part = $1 AND ${value} >= $2 ORDER BY ${value} LIMIT ${operation.limit}`;
      return [text, operation.partition, operation.least];
    }
    case 'insert': {
      const docs = withSerial(operation.docs);
      if (docs.length === 1)
        return [
          'INSERT INTO docs VALUES ($1, $2, $3)',
          partitionOf(docs[0]._id),
          docs[0]._id,
          docs[0],
        ];
      return [
        "INSERT INTO docs SELECT coalesce(d->>'bridge', ''), d->>'_id', d FROM jsonb_array_elements($1) d",
        JSON.stringify(docs),
      ];
    }
    case 'update':
      return [
        'UPDATE docs SET doc = jsonb_set(doc, ARRAY[$3], to_jsonb($4::text)) WHERE part = $1 AND id = $2',
        partitionOf(operation.id),
        operation.id,
        operation.field,
        operation.value,
      ];
  }
}

/**
 * @param {Awaited<ReturnType<typeof import('../../lib/postgres.js').startPostgres>>} server
 * @returns {import('./contender.js').Contender}
 */
export function postgresContender({ pool, pid, version }) {
  /** A statement with a name is prepared once on each connection. @type {Map<string, string>} */
  const names = new Map();
  /** @type {string[]} */
  const indexes = [];
  const send = (/** @type {import('./contender.js').Operation} */ operation) => {
    const [text, ...values] = statementOf(operation);
    if (!names.has(text)) names.set(text, `statement${names.size}`);
    return pool.query({ name: names.get(text), text, values, types: AS_TEXT });
  };
  return {
    name: `PostgreSQL ${version}`,
    cpuSeconds: () => cpuSeconds(pid),
    create: () =>
      pool.query('CREATE TABLE docs (part text, id text, doc jsonb, PRIMARY KEY (part, id))'),
    run: async (operation) => (await send(operation)).rows.map((row) => JSON.parse(row.doc)),
    prepare: driving(async (operation) => (await send(operation)).rowCount ?? 0),
    index(fields) {
      const name = `index${indexes.length}`;
      indexes.push(name);
      return pool.query(`CREATE INDEX ${name} ON docs (part, ${fields.map(expressionOf).join()})`);
    },
    dropIndexes: () => pool.query(`DROP INDEX ${indexes.splice(0).join()}`),
    count: async () => Number((await pool.query('SELECT count(*) FROM docs')).rows[0].count),
    finishWrites: () => pool.query('CHECKPOINT'),
  };
}
