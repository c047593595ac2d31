// The harness, for a test file to import from one place:
//
//   const server = await serverForFile();
//   const both = differentialForFile(server);
//
//   test('a new database is empty', async () => {
//     const db = await server.createDatabase({ partitioned: true });
//     assert.equal((await server.get(db)).doc_count, 0);
//   });
//
//   test('_all_docs answers as CouchDB does', NEEDS_COUCHDB, async () => {
//     const db = await both.createDatabase({ q: 2 }, [{ _id: 'a' }]);
//     await both.same('GET', `${db}/_all_docs`, { query: { start_key: 'a' } });
//   });
export * from './access.js';
export * from './client.js';
export * from './command.js';
export * from './data.js';
export * from './differential.js';
export * from './random.js';
export * from './server.js';
export * from './servers.js';
