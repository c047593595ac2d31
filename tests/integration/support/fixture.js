// What the script that makes a stored-data fixture and the test that opens it have in common.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { idsOf } from './data.js';
import { storeFiles } from './faults.js';
import { leavesOf } from './replication.js';
import { temporaryFolder } from './server.js';

const archiveOf = (name) =>
  fileURLToPath(new URL(`../../fixtures/${name}.tar.gz`, import.meta.url));

export const formatOf = (dataDir) => readFileSync(join(dataDir, 'FORMAT'), 'utf8').trim();

/** Archives a folder named `data`, and what its server had answered. */
export function packFixture(name, dataDir, expected) {
  // RocksDB's notes for people name this machine's paths, and the ballast is only zeros.
  for (const file of existsSync(join(dataDir, 'store')) ? storeFiles(dataDir, '') : [])
    if (/\/(OPTIONS|BALLAST)[^/]*$/.test(file)) rmSync(file);
  writeFileSync(join(dirname(dataDir), 'expected.json'), JSON.stringify(expected));
  const options = '--create --gzip --sort=name --owner=0 --group=0 --numeric-owner'.split(' ');
  execFileSync('tar', [...options, '--file', archiveOf(name), 'data', 'expected.json'], {
    cwd: dirname(dataDir),
  });
  console.log(`Wrote tests/fixtures/${name}.tar.gz`);
}

export function unpackFixture(name) {
  const cwd = temporaryFolder();
  execFileSync('tar', ['--extract', '--gzip', '--no-same-owner', '--file', archiveOf(name)], {
    cwd,
  });
  return {
    dataDir: join(cwd, 'data'),
    expected: JSON.parse(readFileSync(join(cwd, 'expected.json'), 'utf8')),
  };
}

/** The kinds of record that each format does not have. Format 2's mark of a dropped shard is format 1's, and lasts only a moment. */
const ABSENT_KINDS = {
  1: [
    'ancestry_segment',
    'conflicted',
    'kept_answer',
    'member_design',
    'member_stamp',
    'purge_record',
    'reclaimed_shards',
    'usage',
    'tombstone',
    'tombstone_time',
  ],
  2: ['database', 'dropped_shard', 'logged_mutation', 'resharding_job'],
};

/**
 * Since format 2, a node that runs alone has the records of a member too, except for the stamp. Its fixture is the one
 * with log entries, since a member without peers keeps none.
 */
function isExpected(kind, { member, format }) {
  if (!kind.startsWith('member_')) return !member;
  return format === 1 ? member : kind !== (member ? 'member_entry' : 'member_stamp');
}

/** The kinds of record that `recordKinds` found none of, among those of a member or those of a node that runs alone. */
export const missingKinds = (kinds, folder) =>
  Object.keys(kinds)
    .filter((kind) => kind !== 'unknown' && !ABSENT_KINDS[folder.format].includes(kind))
    .filter((kind) => isExpected(kind, folder) && kinds[kind] === 0);

async function describeDatabase(client, db) {
  const { doc_count, doc_del_count, update_seq, purge_seq, props, sizes } = await client.get(db);
  const scope = props.partitioned ? `${db}/_partition/oak` : db;
  const view = `${scope}/_design/all/_view`;
  const selector = { n: { $gt: 2 } };
  const reductions = {};
  for (const name of Object.keys((await client.get(`${db}/_design/all`)).views)) {
    reductions[name] = (await client.get(`${view}/${name}`)).rows;
  }
  return {
    info: { doc_count, doc_del_count, update_seq, purge_seq, props, external: sizes.external },
    security: await client.get(`${db}/_security`),
    revsLimit: await client.get(`${db}/_revs_limit`),
    leaves: await leavesOf(client, db),
    changes: (await client.get(`${scope}/_changes`)).results,
    locals: (await client.get(`${scope}/_local_docs`, { include_docs: true })).rows,
    offset: (await client.get(`${db}/_all_docs`, { start_key: 'p3' })).offset,
    rows: (await client.get(`${view}/_sum`, { reduce: false })).rows,
    reductions,
    found: idsOf(await client.post(`${scope}/_find`, { selector, sort: ['n'] })),
    text: idsOf(await client.post(`${scope}/_find`, { selector: { $text: 'green' } })).sort(),
    hits: idsOf(await client.get(`${scope}/_design/all/_search/s`, { q: 'n:[2 TO 4]' })).sort(),
  };
}

/** All that a client can read of the fixture, in forms that a later version has no reason to change. */
export async function describeFixture(client) {
  return {
    uuid: (await client.get('/')).uuid,
    setting: await client.get('/_node/_local/_config/uuids/max_count'),
    parts: await describeDatabase(client, '/parts'),
    plain: await describeDatabase(client, '/plain'),
    moving: await leavesOf(client, '/moving'),
  };
}

/** The same for what format 1 could not hold. */
export async function describeAdditions(client) {
  const selector = { tags: { $elemMatch: { $eq: 'red' } } };
  const found = await client.post('/ruled/_partition/oak/_find', {
    selector,
    allow_fallback: false,
  });
  return {
    leaves: await leavesOf(client, '/ruled'),
    expiry: await client.get('/ruled/_expiry'),
    autoPurge: (await client.get('/ruled/_auto_purge')).deleted_document_ttl,
    quotas: await client.get('/ruled/_quotas'),
    writes: (await client.get('/ruled/_partition/oak/_usage')).writes,
    conflicts: idsOf(await client.get('/ruled/_conflicts')),
    found: idsOf(found),
  };
}
