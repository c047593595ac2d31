import { describe, test } from 'node:test';
import {
  basicAuth,
  differentialForFile,
  NEEDS_COUCHDB,
  serverForFile,
  TREES,
} from '../support/index.js';

const both = differentialForFile(await serverForFile());

/** What Sectional adds to a database's info. */
const ADDITIONS = { ignore: ['partitioned_indexes', 'doc_conflict_count'] };
/** And to a partition's, which makes it a replication endpoint. */
const PARTITION_ADDITIONS = { ignore: ['update_seq', 'instance_start_time'] };

describe('the server and its databases answer as CouchDB does', NEEDS_COUCHDB, () => {
  test('server routes', () =>
    both.sameForAll([
      ['GET', '/_up', { ignore: ['seeds'] }],
      ['GET', '/_uuids?count=3'],
      ['GET', '/_uuids?count=0'],
      ['GET', '/_uuids?count=1001'],
      ['GET', '/_uuids?count=-1'],
      ['GET', '/_uuids?count=x'],
      ['POST', '/_uuids', { body: {} }],
      ['DELETE', '/'],
      ['PUT', '/_all_dbs'],
      ['GET', '/_all_dbs?limit=0'],
      ['GET', '/_all_dbs?limit=x'],
      ['GET', '/_all_dbs?startkey=unquoted'],
      ['POST', '/_dbs_info', { body: { keys: ['no_such_database'] } }],
      ['POST', '/_dbs_info', { body: { keys: [] } }],
      ['POST', '/_dbs_info', { body: {} }],
      ['POST', '/_dbs_info', { body: { keys: 'a' } }],
      ['GET', '/_node/_local/_config/no_such_section'],
      ['GET', '/_node/_local/_config/no_such_section/key'],
    ]));

  test('logins', async () => {
    const db = await both.createDatabase();
    const logins = [undefined, basicAuth('nobody', 'wrong')];
    const routes = [
      ['GET', '/_all_dbs'],
      ['GET', '/_node/_local/_config'],
      ['GET', db],
      ['GET', `${db}/a`],
      ['PUT', both.reserveDatabase()],
      ['DELETE', db],
    ];
    await both.sameForAll(
      logins.flatMap((authorization) =>
        routes.map((route) => [...route, { headers: { authorization } }]),
      ),
    );
  });

  test("a database's life", async () => {
    for (const options of ['q=2', 'q=3&partitioned=true', 'q=1&partitioned=false']) {
      const db = both.reserveDatabase();
      await both.sameForAll([
        ['GET', db],
        ['HEAD', db],
        ['DELETE', db],
        ['PUT', `${db}?${options}`],
        ['PUT', `${db}?${options}`],
        ['GET', db, ADDITIONS],
        ['HEAD', db],
        [
          'POST',
          `${db}/_bulk_docs`,
          { body: { docs: [...TREES, { _id: 'ash:1', _deleted: true }] } },
        ],
        ['GET', `${db}/`, ADDITIONS],
        ['POST', '/_dbs_info', { body: { keys: [db.slice(1)] }, ...ADDITIONS }],
        ['GET', '/_all_dbs', { query: { start_key: db.slice(1), end_key: db.slice(1) } }],
        ['GET', `${db}/_partition/oak`, PARTITION_ADDITIONS],
        ['GET', `${db}/_partition/ash`, PARTITION_ADDITIONS],
        ['GET', `${db}/_partition/unused`, PARTITION_ADDITIONS],
        ['GET', `${db}/_partition/_oak`],
        ['GET', `${db}/_revs_limit`],
        ['PUT', `${db}/_revs_limit`, { body: 5 }],
        ['GET', `${db}/_revs_limit`],
        ['DELETE', `${db}?rev=1-a`],
        ['DELETE', db],
        ['GET', db],
      ]);
    }
  });

  test('the size of the data', async () => {
    const db = await both.createDatabase({ partitioned: true }, [
      ...TREES,
      { _id: 'oak:text', text: 'é橋' },
    ]);
    const normalize = (info) => info.sizes.external;
    await both.sameForAll([
      ['GET', db, { normalize }],
      ['GET', `${db}/_partition/oak`, { normalize }],
    ]);
  });

  test('bad names and options', () =>
    both.sameForAll([
      ...['Upper', '1st', '_private', 'a%20b', 'a.b', 'a'.repeat(239)].map((name) => [
        'PUT',
        `/${name}`,
      ]),
      ...['q=0', 'q=x', 'partitioned=maybe'].map((query) => [
        'PUT',
        `${both.reserveDatabase()}?${query}`,
      ]),
    ]));

  test('routes of a database that does not exist', () => {
    const db = both.reserveDatabase();
    const reads = [
      'a',
      '_all_docs',
      '_changes',
      '_design/d',
      '_design/d/_view/v',
      '_local/a',
      '_shards',
      '_revs_limit',
    ];
    return both.sameForAll([
      ...reads.map((route) => ['GET', `${db}/${route}`]),
      ['PUT', `${db}/a`, { body: {} }],
      ['POST', db, { body: {} }],
      ['POST', `${db}/_bulk_docs`, { body: { docs: [{}] } }],
      ['POST', `${db}/_find`, { body: { selector: {} } }],
    ]);
  });

  test('wrong methods and content types', async () => {
    const db = await both.createDatabase();
    const asText = { body: { docs: [] }, headers: { 'content-type': 'text/plain' } };
    await both.sameForAll([
      ['PATCH', db, { body: {} }],
      ['GET', `${db}/_bulk_docs`],
      ['GET', `${db}/_bulk_get`],
      ['GET', `${db}/_revs_diff`],
      ['GET', `${db}/_find`],
      ['DELETE', `${db}/_all_docs`],
      ['DELETE', `${db}/_changes`],
      ['POST', db, asText],
      ['POST', `${db}/_bulk_docs`, asText],
      ['PUT', `${db}/a`, asText],
    ]);
  });
});
