// Queries over a list of partitions.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import {
  assertError,
  clientAs,
  createUser,
  designDoc,
  idsOf,
  padded,
  serverForFile,
  times,
} from '../support/index.js';
import { addIndex, assertRefused, findInPages, findWithStats } from '../support/queries.js';

const server = await serverForFile();
const DOCS = times(400, (n) => ({ _id: `t${n % 20}:${padded(n)}`, k: n % 7, n, text: 'oak tree' }));
const partitions = ['t3', 't1', 't12', 't1', 'empty'];
const isListed = (id) => /^t(1|3|12):/.test(id);
const COUNT = { compute: { n: { $count: {} } } };

const db = await server.createDatabase({ partitioned: true, q: 4 }, DOCS);
await server.save(db, [
  designDoc('own', { reduce: '_sum' }),
  designDoc('all', { partitioned: false }),
  designDoc('links', { map: 'function (doc) { emit(doc.n, {_id: "t2:000002"}); }' }),
]);
await addIndex(server, db, 'n', ['n']);

test('listings give the rows of those partitions, in the order of a global one', async () => {
  for (const descending of [false, true]) {
    for (const [path, global] of [
      ['_all_docs', '_all_docs'],
      ['_design/own/_view/v', '_design/all/_view/v'],
    ]) {
      const options = { descending, reduce: false, include_docs: true };
      const rows = (await server.post(`${db}/${global}`, options)).rows.filter(({ id }) =>
        isListed(id),
      );
      const answer = await server.post(`${db}/${path}`, {
        ...options,
        partitions,
        skip: 5,
        limit: 30,
      });
      assert.deepEqual(answer, { total_rows: 60, offset: 5, rows: rows.slice(5, 35) });
    }
  }
  const { rows } = await server.post(`${db}/_design/own/_view/v`, { partitions, group: true });
  const sumOf = (key) =>
    DOCS.reduce((all, { _id, k, n }) => all + (isListed(_id) && k === key ? n : 0), 0);
  assert.deepEqual(
    rows,
    times(7, (key) => ({ key, value: sumOf(key) })),
  );
});

test('_find merges the partitioned indexes, and reads no other partition', async () => {
  const query = { partitions, selector: { n: { $gte: 100 } }, sort: [{ n: 'desc' }] };
  const truth = DOCS.filter((doc) => isListed(doc._id) && doc.n >= 100).reverse();
  assert.deepEqual(
    idsOf({ docs: await findInPages(server, db, query, 7) }),
    idsOf({ docs: truth }),
  );
  assert.equal((await server.post(`${db}/_explain`, query)).index.name, 'n');
  const scan = await findWithStats(server, db, { partitions, selector: { k: 99 } });
  assert.equal(scan.read, 60);

  await server.post(`${db}/_index`, { type: 'text', index: {}, ddoc: 'words' });
  const words = await findInPages(server, db, { partitions, selector: { $text: 'oak' } }, 25);
  assert.deepEqual(idsOf({ docs: words }).sort(), idsOf({ docs: DOCS }).filter(isListed).sort());
});

test('keys, ids and links do not reach past the list', async () => {
  const keys = ['t1:000001', 't2:000002', '_design/own'];
  const { rows } = await server.post(`${db}/_all_docs`, { partitions, keys });
  assert.deepEqual(
    rows.map((row) => row.error),
    [undefined, 'not_found', 'not_found'],
  );
  const found = await server.post(`${db}/_find`, { partitions, selector: { _id: { $in: keys } } });
  assert.deepEqual(idsOf(found), ['t1:000001']);
  const linked = await server.post(`${db}/_design/links/_view/v`, {
    partitions,
    include_docs: true,
    limit: 1,
  });
  assert.equal(linked.rows[0].doc, null);
});

test('a member may list its own partitions, and no others', async () => {
  await createUser(server, 'kim', ['tenant-t1', 'tenant-t3']);
  const security = {
    members: { roles: ['_admin'] },
    partition_members: { role_prefix: 'tenant-' },
  };
  await server.put(`${db}/_security`, security);
  const kim = clientAs(server, 'kim');
  for (const [route, query] of [
    ['_find', { selector: {} }],
    ['_explain', { selector: {} }],
    ['_aggregate', COUNT],
    ['_all_docs', {}],
    ['_design/own/_view/v', {}],
  ]) {
    const ask = (client, more) =>
      client.request('POST', `${db}/${route}`, { body: { ...query, ...more } });
    const own = { partitions: ['t1', 't3'] };
    const reply = await ask(kim, own);
    assert.deepEqual([reply.status, reply.body], [200, (await ask(server, own)).body]);
    for (const more of [{}, { partitions: ['t1', 't2'] }, { partition: 't1' }])
      assertError(await ask(kim, more), 403, 'forbidden');
    assertError(await ask(kim, { ...own, partition: 't2' }), 400);
    assertError(await ask(clientAs(server), own), 401);
  }
  for (const route of ['_all_docs/queries', '_design_docs', '_changes']) {
    const body = { partitions: ['t1'], queries: [{}], docs: [] };
    assertError(await kim.request('POST', `${db}/${route}`, { body }), 403);
  }
  const zipped = await kim.request('POST', `${db}/_aggregate`, {
    body: gzipSync(JSON.stringify({ ...COUNT, partitions: ['t1'] })),
    headers: { 'content-type': 'application/json', 'content-encoding': 'gzip' },
  });
  assert.deepEqual(zipped.body.rows, [{ key: [], value: { n: 20 } }]);

  await server.put(`${db}/_quotas/t3`, { access: 'closed' });
  const body = { partitions: ['t1', 't3'] };
  assertError(await kim.request('POST', `${db}/_all_docs`, { body }), 403, 'forbidden');
});

test('a list has the limits of a partition, and is refused where it would be ignored', async () => {
  for (const list of [[], 't1', [1], times(101, String)])
    await assertRefused(server, `${db}/_all_docs`, { partitions: list }, /1 to 100/);
  assert.equal(
    (await server.post(`${db}/_all_docs`, { partitions: times(100, (n) => `t${n}`) })).total_rows,
    400,
  );
  for (const [route, body, reason] of [
    ['_all_docs', { partitions, limit: 2001 }, /must not exceed/],
    ['_find', { partitions, selector: {}, limit: 2001 }, /must not exceed/],
    ['_all_docs', { partitions, update_seq: true }, /incompatible/],
    ['_partition/t1/_all_docs', { partitions }, /either one partition/],
    ['_design/all/_view/v', { partitions }, /not supported in this design doc/],
    ['_all_docs?partitions=t1', {}, /goes in the body/],
    ['_all_docs/queries', { queries: [{ partitions }] }, /goes in the body/],
    ['_design_docs', { partitions }, /goes in the body/],
  ])
    await assertRefused(server, `${db}/${route}`, body, reason);
  await assertRefused(
    server,
    `${await server.createDatabase()}/_all_docs`,
    { partitions },
    /not supported/,
  );
});
