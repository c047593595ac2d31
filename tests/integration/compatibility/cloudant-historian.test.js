// An IoT historian, built with the Cloudant SDK. Readings are partitioned by bridge. A question
// about a device first finds its bridge through a global index, and then asks that partition.
import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';
import { BasicAuthenticator, CloudantV1, PagerType, Pagination } from '@ibm-cloud/cloudant';
import { ADMIN, groupBy, idsOf, Random, serverForFile, sum, times } from '../support/index.js';

const server = await serverForFile();
const cloudant = new CloudantV1({
  authenticator: new BasicAuthenticator({ username: ADMIN.user, password: ADMIN.password }),
  serviceUrl: server.url,
});
const db = 'readings';

const random = new Random();
const hour = (n) => new Date(Date.UTC(2024, 2, 1, n)).toISOString();
const READINGS = times(20, (device) =>
  times(48, (n) => {
    const [bridge, deviceId, ts] = [`bridge-${device % 5}`, `device-${device}`, hour(n)];
    return {
      _id: `${bridge}:${deviceId}-${ts}`,
      bridge,
      device: deviceId,
      ts,
      reading: { celsius: random.int(-10, 35) },
    };
  }),
).flat();
const celsius = (docs) => docs.map((doc) => doc.reading.celsius);

async function bridgeOf(device) {
  const { result } = await cloudant.postView({
    db,
    ddoc: 'devices',
    view: 'bridge',
    keys: [device],
    limit: 1,
  });
  return result.rows[0].value;
}

describe('a historian on the Cloudant SDK', () => {
  before(async () => {
    await cloudant.putDatabase({ db, partitioned: true });
    await cloudant.putDesignDocument({
      db,
      ddoc: 'devices',
      designDocument: {
        options: { partitioned: false },
        views: { bridge: { map: 'function (doc) { emit(doc.device, doc.bridge); }' } },
      },
    });
    await cloudant.putDesignDocument({
      db,
      ddoc: 'readings',
      designDocument: {
        options: { partitioned: true },
        views: {
          celsius: {
            map: 'function (doc) { emit([doc.device, doc.ts], doc.reading.celsius); }',
            reduce: '_stats',
          },
        },
      },
    });
    await cloudant.postIndex({
      db,
      name: 'by-time',
      partitioned: true,
      index: { fields: [{ ts: 'asc' }] },
    });
    await cloudant.postIndex({
      db,
      name: 'by-device',
      partitioned: true,
      index: { fields: [{ device: 'asc' }, { ts: 'asc' }] },
    });
    for (const docs of groupBy(READINGS, (doc) => doc.ts).values()) {
      const { result } = await cloudant.postBulkDocs({ db, bulkDocs: { docs } });
      assert.ok(result.every((entry) => entry.ok));
    }
  });

  test('the server, the database and a partition describe themselves', async () => {
    assert.ok((await cloudant.getServerInformation()).result.features.includes('partitioned'));
    assert.equal((await cloudant.headDatabase({ db })).status, 200);
    const { result: info } = await cloudant.getDatabaseInformation({ db });
    assert.deepEqual([info.props.partitioned, info.docCount], [true, READINGS.length + 4]);
    assert.deepEqual([info.partitionedIndexes.count, info.partitionedIndexes.limit], [3, 10]);
    const { result: partition } = await cloudant.getPartitionInformation({
      db,
      partitionKey: 'bridge-2',
    });
    assert.deepEqual([partition.partition, partition.docCount], ['bridge-2', 4 * 48]);
  });

  test("all of a bridge's readings come from its partition, page by page", async () => {
    const pages = Pagination.newPagination(cloudant, PagerType.POST_PARTITION_ALL_DOCS, {
      db,
      partitionKey: 'bridge-1',
      limit: 50,
    });
    const rows = [];
    for await (const row of pages.rows()) rows.push(row);
    assert.deepEqual(
      idsOf({ rows }),
      idsOf({ docs: READINGS.filter((doc) => doc.bridge === 'bridge-1') }).sort(),
    );
  });

  test("a bridge's readings for one day come from the index on time", async () => {
    const query = {
      db,
      partitionKey: 'bridge-3',
      selector: { ts: { $gte: hour(24) } },
      limit: 200,
    };
    assert.equal((await cloudant.postPartitionExplain(query)).result.index.name, 'by-time');
    const expected = READINGS.filter((doc) => doc.bridge === 'bridge-3' && doc.ts >= hour(24));
    assert.deepEqual(
      idsOf((await cloudant.postPartitionFind(query)).result).sort(),
      idsOf({ docs: expected }).sort(),
    );
  });

  test("a device's readings in a window come from its bridge, newest first, by bookmark", async () => {
    const pages = Pagination.newPagination(cloudant, PagerType.POST_PARTITION_FIND, {
      db,
      partitionKey: await bridgeOf('device-13'),
      selector: { device: 'device-13', ts: { $gte: hour(6), $lt: hour(30) } },
      sort: [{ device: 'desc' }, { ts: 'desc' }],
      limit: 10,
    });
    const docs = [];
    for await (const doc of pages.rows()) docs.push(doc);
    const expected = READINGS.filter((doc) => doc.device === 'device-13')
      .slice(6, 30)
      .reverse();
    assert.deepEqual(
      docs.map(({ _rev, ...doc }) => doc),
      expected,
    );
  });

  test('statistics for each device of a bridge come from a partition view', async () => {
    const { result } = await cloudant.postPartitionView({
      db,
      partitionKey: 'bridge-4',
      ddoc: 'readings',
      view: 'celsius',
      groupLevel: 1,
    });
    const devices = groupBy(
      READINGS.filter((doc) => doc.bridge === 'bridge-4'),
      (doc) => doc.device,
    );
    const expected = [...devices.keys()].sort().map((device) => {
      const values = celsius(devices.get(device));
      const sumsqr = sum(values.map((value) => value ** 2));
      return {
        key: [device],
        value: {
          sum: sum(values),
          count: 48,
          min: Math.min(...values),
          max: Math.max(...values),
          sumsqr,
        },
      };
    });
    assert.deepEqual(result.rows, expected);
  });

  test('a global _find looks across bridges', async () => {
    const { result } = await cloudant.postFind({
      db,
      selector: { 'reading.celsius': { $gt: 33 } },
      limit: 1000,
    });
    assert.deepEqual(
      idsOf(result),
      idsOf({ docs: READINGS.filter((doc) => doc.reading.celsius > 33) }).sort(),
    );
  });

  test('a new device shows in the feed and the global index, and goes when deleted', async () => {
    const since = (await cloudant.postChanges({ db, since: 'now' })).result.lastSeq;
    const docId = `bridge-9:device-99-${hour(0)}`;
    const document = {
      bridge: 'bridge-9',
      device: 'device-99',
      ts: hour(0),
      reading: { celsius: 4 },
    };
    const { rev } = (await cloudant.putDocument({ db, docId, document })).result;
    assert.equal((await cloudant.headDocument({ db, docId })).headers.etag, `"${rev}"`);
    assert.deepEqual(idsOf((await cloudant.postChanges({ db, since })).result), [docId]);
    assert.equal(await bridgeOf('device-99'), 'bridge-9');
    await assert.rejects(cloudant.putDocument({ db, docId, document }), { status: 409 });

    await cloudant.deleteDocument({ db, docId, rev });
    await assert.rejects(cloudant.getDocument({ db, docId }), { status: 404 });
    assert.deepEqual(
      (await cloudant.postView({ db, ddoc: 'devices', view: 'bridge', key: 'device-99' })).result
        .rows,
      [],
    );
  });

  test('asking an index in the wrong scope is an error that the SDK understands', async () => {
    await assert.rejects(cloudant.postView({ db, ddoc: 'readings', view: 'celsius' }), {
      status: 400,
      message: /partition/,
    });
    await assert.rejects(
      cloudant.postPartitionView({ db, partitionKey: 'bridge-1', ddoc: 'devices', view: 'bridge' }),
      { status: 400, message: /partition/ },
    );
  });
});
