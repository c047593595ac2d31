// Applies the same random updates to the same random documents here and in a real MongoDB, and compares the results.
//
//   node tests/soak/mongodb.js SECONDS    with `mongod` on the PATH
import assert from 'node:assert/strict';
import { startMongoDb } from '../../scripts/lib/mongodb.js';
import { Random, SEED, Server, temporaryFolder, times } from '../integration/support/index.js';

const random = new Random();
const NAMES = ['a', 'b', 'c'];
const SCALARS = [null, true, false, 0, 1, 2, -3, 7, 0.5, 2.25, '', 'a', 'B', 'ab', 'é'];
const some = (most, make) => times(random.int(0, most), make);
const objectOf = (make) =>
  Object.fromEntries(
    random
      .shuffle([...NAMES])
      .slice(random.int(0, 3))
      .map((name) => [name, make()]),
  );

function value(depth = 2) {
  if (depth === 0 || random.chance(0.4)) return random.pick(SCALARS);
  return random.chance(0.55) ? some(4, () => value(depth - 1)) : objectOf(() => value(depth - 1));
}

const path = () =>
  [
    random.pick(NAMES),
    ...(random.chance(0.5) ? [] : some(2, () => random.pick([...NAMES, '0', '2']))),
  ].join('.');

function fieldCondition(depth = 1) {
  const operands = {
    ...Object.fromEntries(
      ['$eq', '$ne', '$gt', '$gte', '$lt', '$lte'].map((name) => [name, () => value(1)]),
    ),
    ...Object.fromEntries(
      ['$in', '$nin', '$all'].map((name) => [name, () => some(3, () => value(1))]),
    ),
    $exists: () => random.chance(0.5),
    $size: () => random.int(0, 2),
    $regex: () => random.pick(['^a', 'b$', '^.$']),
    ...(depth > 0 && {
      $elemMatch: () => (random.chance(0.5) ? fieldCondition(0) : objectCondition(0)),
    }),
  };
  const name = random.pick(Object.keys(operands));
  return { [name]: operands[name]() };
}

function objectCondition(depth = 1) {
  if (depth > 0 && random.chance(0.2))
    return { [random.pick(['$and', '$or', '$nor'])]: times(2, () => objectCondition(0)) };
  const condition = random.chance(0.15) ? { $not: fieldCondition(0) } : fieldCondition(depth);
  return { [path()]: random.chance(0.3) ? value(1) : condition };
}

const pushed = () => ({
  $each: some(3, () => value(1)),
  ...(random.chance(0.4) && { $position: random.int(-3, 3) }),
  ...(random.chance(0.4) && { $slice: random.int(-3, 3) }),
  ...(random.chance(0.4) && { $sort: random.pick([1, -1, { a: 1 }, { b: -1, 'a.0': 1 }]) }),
});

const OPERANDS = {
  $set: value,
  $setOnInsert: value,
  $unset: () => '',
  $inc: () => random.pick([1, -2, 0, 0.5, 2 ** 40, 'a']),
  $min: value,
  $max: value,
  $push: () => (random.chance(0.5) ? value(1) : pushed()),
  $addToSet: () => (random.chance(0.5) ? value(1) : { $each: some(3, () => value(1)) }),
  $pull: () => random.pick([() => value(1), fieldCondition, objectCondition])(),
};

function update() {
  const all = {};
  for (const name of times(random.pick([1, 1, 1, 2, 3]), () =>
    random.pick([...Object.keys(OPERANDS), '$pull']),
  ))
    all[name] = { ...all[name], [path()]: OPERANDS[name]() };
  return all;
}

const mongo = await startMongoDb(temporaryFolder());
const collection = mongo.client.db('soak').collection('documents');
const server = await new Server().start();
const db = await server.createDatabase();

const counts = { compared: 0, changed: 0, refused: 0, different: 0 };
async function compareOne(_id) {
  const document = random.chance(0.1) ? undefined : { _id, ...objectOf(() => value(3)) };
  const change = update();
  if (document)
    await Promise.all([
      collection.insertOne({ ...document }),
      server.put(`${db}/${_id}`, document),
    ]);
  const theirs = await collection
    .findOneAndUpdate({ _id }, change, { upsert: true, returnDocument: 'after' })
    .catch(() => 'refused');
  const reply = await server.request('PATCH', `${db}/${_id}?include_doc=true`, {
    body: { update: change, upsert: true },
  });
  assert.ok([201, 400].includes(reply.status), reply.text);
  const { _rev, ...ours } = reply.body.doc ?? {};
  counts.compared++;
  if (reply.status === 400) counts.refused++;
  if (_rev?.startsWith('2-')) counts.changed++;
  try {
    assert.deepEqual(reply.status === 400 ? 'refused' : ours, theirs);
  } catch {
    if (++counts.different <= 20)
      console.log(JSON.stringify({ document, change, theirs, ours: reply.body.reason ?? ours }));
  }
}

const end = Date.now() + 1000 * Number(process.argv[2] ?? 60);
let next = 0;
await Promise.all(
  times(8, async () => {
    while (Date.now() < end) await compareOne(`d${next++}`);
  }),
);
console.log(`MongoDB ${mongo.version}, TEST_SEED=${SEED}: ${JSON.stringify(counts)}`);
await mongo.stop();
await server.stop();
process.exit(counts.different === 0 && counts.changed > 0 ? 0 : 1);
