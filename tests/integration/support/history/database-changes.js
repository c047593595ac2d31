// As `document-changes.js`, for what concerns a whole database.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { rangesOf } from '../reshard.js';
import { expectStatus, harmless, setting } from './change.js';

const MOST_SHARDS = 5;
const PATIENCE_MS = 60_000;

/** Resolves to the first truthy result. Unlike `until`, it lets a lost connection through. */
export async function poll(look) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(4)) {
    const result = await look();
    if (result) return result;
  }
  assert.fail(`This never came true: ${look}`);
}

/** Waits for the database's resharding job, if it has one, and checks the shard count. */
export async function finishResharding(client, db) {
  const { job } = db;
  const ended =
    job?.path &&
    (await poll(async () => {
      const { status, body } = await client.request('GET', job.path);
      return (status === 404 || ['completed', 'failed'].includes(body.job_state)) && body;
    }));
  if (job?.certain) assert.equal(ended.job_state, 'completed', JSON.stringify(ended));
  const { q } = (await client.get(db.path)).cluster;
  assert.ok(q === job?.q || (q === db.q && !job?.certain), `${db.name} has ${q} shards`);
  Object.assign(db, { q, job: undefined });
  if (ended?.job_state) await expectStatus(200, client.request('DELETE', job.path));
}

function reshard({ db, random }) {
  if (db.job) return harmless((client) => finishResharding(client, db));
  const splits = db.q < MOST_SHARDS && random.chance(0.3);
  const q = splits ? db.q + 1 : random.int(1, MOST_SHARDS);
  const number = random.int(0, db.q - 1);
  const pathOf = ({ id }) => `/_reshard/jobs/${id}`;
  let earlier;
  return {
    async send(client) {
      const job = splits
        ? { type: 'split', range: (await rangesOf(client, db.path))[number] }
        : { type: 'resize', q };
      earlier = (await client.get('/_reshard/jobs')).jobs.map(pathOf);
      const body = { db: db.name, ...job };
      const [added] = await expectStatus(201, client.request('POST', '/_reshard/jobs', { body }));
      db.job = { path: pathOf(added), q, certain: true };
    },
    async settle(client) {
      const { jobs } = await client.get('/_reshard/jobs');
      const isIt = (job) => job.db === db.name && !earlier.includes(pathOf(job));
      const added = earlier && jobs.find(isIt);
      if (added) db.job = { path: pathOf(added), q, certain: false };
    },
  };
}

function cancelResharding({ db }) {
  if (!db.job) return undefined;
  return harmless(async (client) => {
    db.job.certain = false;
    await expectStatus(200, client.request('DELETE', db.job.path));
    await finishResharding(client, db);
  });
}

function compact({ db }) {
  const path = `${db.path}/_compact`;
  return harmless((client) => expectStatus(202, client.request('POST', path, { body: {} })));
}

function configure({ db, random }) {
  const [path, body] = random.pick([
    ['_revs_limit', random.int(1000, 2000)],
    ['_security', { members: { names: [random.string(8)] } }],
  ]);
  return setting(db, path, body, (client) =>
    expectStatus(200, client.request('PUT', `${db.path}/${path}`, { body })),
  );
}

/** Restoring a backup over the database that it came from changes nothing. */
function restoreOverItself({ db }) {
  return harmless(async (client) => {
    const headers = { authorization: client.authorization };
    // `fetch` may never settle if the server dies just as it connects.
    const request = http.get(`${client.url}${db.path}/_backup`, { headers, agent: false });
    const [backup] = await once(
      request.on('error', () => {}),
      'response',
    );
    assert.equal(backup.statusCode, 200);
    const options = {
      body: Buffer.concat(await backup.toArray()),
      headers: { 'content-type': 'application/octet-stream' },
    };
    await expectStatus(201, client.request('POST', `${db.path}/_restore`, options));
  });
}

/** A change after which `GET /{db}` has this status. */
function existence(db, status, apply, request) {
  return {
    send: (client) => request(client).then(apply),
    async settle(client) {
      if ((await client.request('GET', db.path)).status === status) apply();
    },
  };
}

function create({ db, random }) {
  const query = { q: random.int(1, 3), partitioned: db.partitioned };
  const request = (client) => expectStatus(201, client.request('PUT', db.path, { query }));
  return existence(db, 200, () => db.create(query.q), request);
}

function drop({ db }) {
  const request = (client) => expectStatus(200, client.request('DELETE', db.path));
  return existence(db, 404, () => (db.exists = false), request);
}

export const DATABASE_CHANGES = {
  reshard,
  cancelResharding,
  compact,
  configure,
  restoreOverItself,
  create,
  drop,
};
