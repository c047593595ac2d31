// What the script that makes a stored-data fixture and the test that opens it have in common.
import { idsOf } from './data.js';
import { leavesOf } from './replication.js';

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
