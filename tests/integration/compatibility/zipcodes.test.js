// Real data: the United States' postal codes, partitioned by state and county. Every expected value
// is computed from the file.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { before, describe, test } from 'node:test';
import { BasicAuthenticator, CloudantV1 } from '@ibm-cloud/cloudant';
import {
  ADMIN,
  designDoc,
  groupBy,
  idsOf,
  Random,
  serverForFile,
  sum,
  times,
} from '../support/index.js';
import { until } from '../support/load.js';

const server = await serverForFile();
const db = 'zipcodes';

function readPlaces() {
  const file = new URL('../../../node_modules/vega-datasets/data/zipcodes.csv', import.meta.url);
  const [, ...lines] = readFileSync(file, 'utf8').trim().split(/\r?\n/);
  return lines.map((line) => {
    const [zip, latitude, longitude, city, state, county] = line.split(',');
    return {
      _id: `${state}-${county}:${zip}`,
      zip,
      latitude: Number(latitude),
      longitude: Number(longitude),
      city,
      state,
      county,
    };
  });
}

const PLACES = readPlaces();
const COUNTIES = groupBy(PLACES, (place) => place._id.split(':')[0]);
const STATES = groupBy(PLACES, (place) => place.state);
const bySize = [...COUNTIES].sort(([, a], [, b]) => b.length - a.length);
const SAMPLE = [...bySize.slice(0, 5), ...new Random().shuffle(bySize).slice(0, 60)];

const { compare: collate } = new Intl.Collator('en');
const byId = (a, b) => (a._id < b._id ? -1 : 1);
const byLatitude = (a, b) => a.latitude - b.latitude || byId(a, b);

/** A client for the server's current port. */
const cloudant = () =>
  new CloudantV1({
    authenticator: new BasicAuthenticator({ username: ADMIN.user, password: ADMIN.password }),
    serviceUrl: server.url,
  });

async function load() {
  const client = cloudant();
  await client.putDatabase({ db, partitioned: true });
  await server.save(`/${db}`, [
    designDoc('cities', { map: 'function (doc) { emit(doc.city); }', reduce: '_count' }),
    designDoc('states', {
      map: 'function (doc) { emit([doc.state, doc.county], doc.latitude); }',
      reduce: '_stats',
      partitioned: false,
    }),
  ]);
  for (let start = 0; start < PLACES.length; start += 2000) {
    const { result } = await client.postBulkDocs({
      db,
      bulkDocs: { docs: PLACES.slice(start, start + 2000) },
    });
    assert.ok(result.every((entry) => entry.ok));
  }
  // These two are built over existing documents; the views grew as the documents came.
  await client.postIndex({
    db,
    name: 'latitude',
    partitioned: true,
    index: { fields: [{ latitude: 'asc' }] },
  });
  await client.postIndex({
    db,
    name: 'city',
    partitioned: false,
    index: { fields: [{ city: 'asc' }] },
  });
  // A query passes over an index that is still being built.
  const isBuilt = (index) => !('build_progress' in index);
  await until(
    async () => (await server.get(`/${db}/_index`)).indexes.every(isBuilt),
    'both are built',
  );
}

function checkAnswers() {
  test('the database and every partition count their documents', async () => {
    assert.equal((await server.get(`/${db}`)).doc_count, PLACES.length + 4);
    const unchecked = [...COUNTIES];
    const check = async () => {
      while (unchecked.length > 0) {
        const [key, places] = unchecked.pop();
        assert.equal(
          (await server.get(`/${db}/_partition/${encodeURIComponent(key)}`)).doc_count,
          places.length,
          key,
        );
      }
    };
    await Promise.all(times(8, check));
  });

  test('a global view gives the statistics of each state', async () => {
    const { rows } = (await cloudant().postView({ db, ddoc: 'states', view: 'v', groupLevel: 1 }))
      .result;
    assert.deepEqual(
      rows.map((row) => row.key[0]),
      [...STATES.keys()].sort(),
    );
    for (const { key, value } of rows) {
      const latitudes = STATES.get(key[0]).map((place) => place.latitude);
      assert.deepEqual(
        [value.count, value.min, value.max],
        [latitudes.length, Math.min(...latitudes), Math.max(...latitudes)],
      );
      assert.ok(Math.abs(value.sum - sum(latitudes)) < 1e-6, `the sum of ${key}`);
    }
  });

  test('a global view has a group for each county, and an exact offset for each state', async () => {
    const client = cloudant();
    const { rows } = (await client.postView({ db, ddoc: 'states', view: 'v', group: true })).result;
    assert.deepEqual(
      new Map(rows.map(({ key, value }) => [key.join('-'), value.count])),
      new Map([...COUNTIES].map(([key, places]) => [key, places.length])),
    );
    for (const state of STATES.keys()) {
      const answer = await server.get(`/${db}/_design/states/_view/v`, {
        reduce: false,
        start_key: [state],
        limit: 1,
      });
      assert.deepEqual(
        [answer.total_rows, answer.offset],
        [PLACES.length, PLACES.filter((place) => place.state < state).length],
      );
    }
  });

  test('a global _find gives every Springfield from its index', async () => {
    const { result } = await cloudant().postFind({
      db,
      selector: { city: 'Springfield' },
      limit: 1000,
      executionStats: true,
    });
    const expected = PLACES.filter((place) => place.city === 'Springfield').sort(byId);
    assert.deepEqual(idsOf(result).sort(), idsOf({ docs: expected }));
    assert.equal(result.executionStats.totalDocsExamined, expected.length);
  });

  test("a partition's _all_docs gives its documents", async () => {
    const client = cloudant();
    for (const [partitionKey, places] of SAMPLE) {
      const { rows } = (await client.postPartitionAllDocs({ db, partitionKey, includeDocs: true }))
        .result;
      assert.deepEqual(
        rows.map(({ doc: { _rev, ...doc } }) => doc),
        [...places].sort(byId),
      );
    }
  });

  test("a partition view counts the county's codes by city", async () => {
    const client = cloudant();
    for (const [partitionKey, places] of SAMPLE) {
      const { rows } = (
        await client.postPartitionView({ db, partitionKey, ddoc: 'cities', view: 'v', group: true })
      ).result;
      const expected = [...groupBy(places, (place) => place.city)].map(([key, codes]) => ({
        key,
        value: codes.length,
      }));
      assert.deepEqual(
        rows,
        expected.sort((a, b) => collate(a.key, b.key)),
      );
    }
  });

  test("a partition _find gives the county's northern half, from south to north", async () => {
    const client = cloudant();
    for (const [partitionKey, places] of SAMPLE) {
      const sorted = [...places].sort(byLatitude);
      const median = sorted[Math.floor(sorted.length / 2)].latitude;
      const { result } = await client.postPartitionFind({
        db,
        partitionKey,
        selector: { latitude: { $gte: median } },
        sort: [{ latitude: 'asc' }],
        limit: 2000,
      });
      assert.deepEqual(
        idsOf(result),
        idsOf({ docs: sorted.filter((place) => place.latitude >= median) }),
      );
    }
  });
}

test('the file has 42,049 codes in 3,227 counties', () => {
  assert.deepEqual([PLACES.length, COUNTIES.size], [42_049, 3227]);
});

describe('once loaded', () => {
  before(load);
  checkAnswers();
});

describe('after kill -9 and a restart', () => {
  before(() => server.restart('SIGKILL'));
  checkAnswers();
});
