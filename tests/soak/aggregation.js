// Runs the same random aggregations on the same random documents here and in a real MongoDB, and compares the rows.
//
//   node tests/soak/aggregation.js SECONDS    with `mongod` on the PATH
import { isDeepStrictEqual } from 'node:util';
import { startMongoDb } from '../../scripts/lib/mongodb.js';
import { Random, SEED, Server, temporaryFolder, times } from '../integration/support/index.js';

const random = new Random();
const maybe = (value) => (random.chance(0.85) ? value : random.pick([null, undefined]));
const word = () => random.pick(['ash', 'elm', 'oak', 'yew']);
const amount = () =>
  maybe(random.chance(0.9) ? random.int(-5000, 5000) / random.pick([1, 100]) : word());
const item = () => ({ sku: maybe(word()), cents: amount() });
const docs = JSON.parse(
  JSON.stringify(
    times(4000, (n) => ({
      _id: `p${n % 5}:${n}`,
      kind: maybe(random.pick([word, () => random.int(0, 3)])()),
      n: random.int(0, 99),
      at: new Date(Date.UTC(2025, 8) + random.int(0, 5e10)).toISOString(),
      v: amount(),
      items: maybe(random.chance(0.9) ? times(random.int(0, 3), item) : item()),
    })),
  ),
);

/** Each of these gives our form, and then MongoDB's. */
function groupField(unwinds, timezone) {
  const unit = random.pick(['minute', 'hour', 'day', 'week', 'month', 'year']);
  const date = { $dateTrunc: { date: { $toDate: '$at' }, unit, timezone, startOfWeek: 'monday' } };
  const [width, name] = [random.int(1, 30), unwinds ? 'items.sku' : 'kind'];
  return random.pick([
    ['kind', { $ifNull: ['$kind', null] }],
    [name, { $ifNull: [`$${name}`, null] }],
    [{ field: 'at', bucket: unit }, { $dateToString: { date, format: '%Y-%m-%dT%H:%M:%SZ' } }],
    [{ field: 'n', bucket: width }, { $multiply: [{ $floor: { $divide: ['$n', width] } }, width] }],
  ]);
}

function computed(field, percent) {
  const plain = ['$sum', '$avg', '$min', '$max'].map((name) => [
    name.slice(1),
    { [name]: field },
    { [name]: `$${field}` },
  ]);
  const percentile = { input: `$${field}`, p: [percent / 100], method: 'approximate' };
  return [
    ['count', { $count: {} }, { $count: {} }],
    ...plain,
    ['distinct', { $countDistinct: field }, { $addToSet: `$${field}` }],
    ['percentile', { $percentile: { field, percent } }, { $percentile: percentile }],
  ];
}

/** MongoDB's percentiles are exact only for small groups, and its sums may differ in the last digit. */
const comparable = (key, { distinct, percentile, count, ...rest }) => ({
  key,
  count,
  distinct: Array.isArray(distinct) ? distinct.filter((one) => one !== null).length : distinct,
  percentile: count <= 100 ? [percentile].flat()[0] : undefined,
  ...Object.fromEntries(
    Object.entries(rest).map(([name, value]) => [
      name,
      typeof value === 'number' ? Math.round(value * 1e6 + 0.123) + 0 : value,
    ]),
  ),
});

const mongo = await startMongoDb(temporaryFolder());
const collection = mongo.client.db('soak').collection('documents');
await collection.insertMany(docs);
const server = await new Server().start();
const db = await server.createDatabase({ partitioned: true }, docs);
for (const partitioned of [true, false])
  await server.post(`${db}/_index`, { index: { fields: ['n'] }, partitioned });

const counts = { compared: 0, rows: 0, different: 0 };
for (const end = Date.now() + 1000 * Number(process.argv[2] ?? 60); Date.now() < end;) {
  const unwinds = random.chance(0.4);
  const time_zone = random.pick(['UTC', 'Europe/Paris', 'America/New_York', 'Asia/Tokyo']);
  const fields = times(random.int(1, 2), () => groupField(unwinds, time_zone));
  const functions = computed(unwinds ? 'items.cents' : 'v', random.pick([0, 25, 50, 75]));
  const selector = random.pick([{}, { n: { $lt: random.int(0, 99) } }, { n: random.int(0, 99) }]);
  const partitions = random.pick([undefined, ['p1'], ['p0', 'p3']]);
  const query = {
    selector,
    partitions,
    time_zone,
    unwind: unwinds ? 'items' : undefined,
    group_by: fields.map(([ours]) => ours),
    compute: Object.fromEntries(functions.map(([name, ours]) => [name, ours])),
    limit: 2000,
  };
  const $group = {
    _id: Object.fromEntries(fields.map(([, theirs], at) => [`k${at}`, theirs])),
    ...Object.fromEntries(functions.map(([name, , theirs]) => [name, theirs])),
  };
  const $match = { ...selector, _id: new RegExp(`^(${(partitions ?? []).join('|')})`) };
  const pipeline = [
    { $match },
    ...(unwinds ? [{ $unwind: '$items' }] : []),
    { $group },
    { $sort: { _id: 1 } },
    { $limit: 2000 },
  ];
  const theirs = (await collection.aggregate(pipeline).toArray()).map(({ _id, ...value }) =>
    comparable(Object.values(_id), value),
  );
  const ours = (await server.post(`${db}/_aggregate`, query)).rows.map(({ key, value }) =>
    comparable(key, value),
  );
  counts.compared++;
  counts.rows += ours.length;
  if (isDeepStrictEqual(ours, theirs) || ++counts.different > 10) continue;
  const at = ours.findIndex((row, n) => !isDeepStrictEqual(row, theirs[n]));
  console.log(
    JSON.stringify({ group_by: query.group_by, time_zone, ours: ours[at], theirs: theirs.at(at) }),
  );
}
console.log(`MongoDB ${mongo.version}, TEST_SEED=${SEED}: ${JSON.stringify(counts)}`);
await mongo.stop();
await server.stop();
process.exit(counts.different === 0 && counts.rows > 0 ? 0 : 1);
