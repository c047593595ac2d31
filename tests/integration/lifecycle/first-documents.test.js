// A scan from the start of a scope remembers where its live documents begin, once many have been removed.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { idsOf, padded, Random, serverForFile, times } from '../support/index.js';
import { deleteDocuments } from '../support/lifecycle.js';

const server = await serverForFile();

for (const [title, path] of [
  ['a partition', '/_partition/p'],
  ['a database', ''],
]) {
  test(`${title} lists its first documents as they leave, and as others come before them`, async () => {
    const random = new Random();
    const idOf = (n) => `p:${padded(n)}`;
    const live = new Set(times(1500, (n) => idOf(1000 + n)));
    const db = await server.createDatabase(
      { partitioned: true, q: 2 },
      [...live].map((_id) => ({ _id })),
    );
    const sorted = () => [...live].sort();
    const add = async (ids) => {
      const docs = [...new Set(ids)].filter((id) => !live.has(id)).map((_id) => ({ _id }));
      await server.save(db, docs);
      for (const id of ids) live.add(id);
    };
    const remove = async (ids) => {
      await deleteDocuments(server, db, ids);
      for (const id of ids) live.delete(id);
    };
    const purgeFirst = async () => {
      const [id] = sorted();
      await server.post(`${db}/_purge`, { [id]: [(await server.get(`${db}/${id}`))._rev] });
      live.delete(id);
    };
    const assertListed = async () => {
      for (const skip of [0, 0, 70]) {
        const page = await server.get(`${db}${path}/_all_docs`, { limit: 5, skip });
        assert.deepEqual(idsOf(page), sorted().slice(skip, skip + 5));
        assert.deepEqual([page.total_rows, page.offset], [live.size, Math.min(skip, live.size)]);
      }
      const found = await server.post(`${db}${path}/_find`, { selector: {}, limit: 5 });
      assert.deepEqual(idsOf(found), sorted().slice(0, 5));
    };
    const small = [
      () => remove(sorted().slice(0, random.int(1, 40))),
      () => add([idOf(random.int(0, 1499))]),
      purgeFirst,
    ];
    const steps = [
      () => remove(sorted().slice(0, 100)),
      ...times(30, () => random.pick(small)),
      // More changes than are read to bring the remembered place up to date, of which the last has the lowest id.
      async () => (await add(times(600, (n) => idOf(5000 + n))), add(['p:!'])),
      () => remove(sorted()),
      () => add([idOf(9000)]),
      () => add([idOf(1000)]),
    ];
    for (const step of steps) {
      await step();
      await assertListed();
    }
  });
}
