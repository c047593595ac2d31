// The replicator through a proxy that cuts, delays, throttles and answers wrongly at random.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { randomFaults } from '../support/faulty-proxy.js';
import { Random, SEED, replicated, serverForFile, times } from '../support/index.js';
import { attachment, leavesOf, proxyForTest } from '../support/replication.js';

const ROUNDS = 3;
const RUNS_WITH_FAULTS = 5;

const server = await serverForFile();

function randomAttachments(random) {
  const bytes = () => Buffer.alloc(random.pick([0, 10, 3000, 400_000]), random.string(7));
  const all = {
    // It would pass for a document.
    'meta.json': attachment('{"_rev":"1-a","stolen":true}', 'application/json'),
    1: attachment(bytes()),
    'dir/b': attachment(bytes(), 'text/plain'),
  };
  return Object.fromEntries(random.shuffle(Object.entries(all)).slice(0, random.int(1, 3)));
}

/** Creates, edits and deletes documents, and gives some a conflict. */
async function change(random, db) {
  const ids = ['img', ...times(6, (n) => `img/${n}`), ...times(12, (n) => `doc${n}`), '_design/a'];
  const keys = random.shuffle(ids).slice(0, 14);
  const { rows } = await server.post(`${db}/_all_docs`, { keys }, { include_docs: true });
  const files = () => (random.chance(0.4) ? randomAttachments(random) : {});
  const edits = rows.map(({ key, doc }) =>
    doc && random.chance(0.3)
      ? { _id: key, _rev: doc._rev, _deleted: true }
      : {
          ...doc,
          _id: key,
          text: random.string(20),
          _attachments: { ...doc?._attachments, ...files() },
        },
  );
  await server.save(db, edits);
  const docs = keys
    .slice(0, 4)
    .map((id) => replicated(id, random.string(3, '0123456789abcdef'), { _attachments: files() }));
  assert.deepEqual(await server.post(`${db}/_bulk_docs`, { docs, new_edits: false }), []);
}

describe(`with seed ${SEED}`, { concurrency: true }, () => {
  for (const [number, direction] of ['pull', 'push'].entries()) {
    test(`a ${direction} through a faulty proxy copies everything or fails`, async (t) => {
      const random = new Random(2 * SEED + number);
      const [source, target] = [await server.createDatabase(), await server.createDatabase()];
      const proxy = await proxyForTest(t, server);
      const address = (db, isRemote) => (isRemote ? proxy.as('admin', 'secret') + db : db.slice(1));
      const job = {
        source: address(source, direction === 'pull'),
        target: address(target, direction === 'push'),
        checkpoint_interval: 1,
      };
      const assertEqual = async ({ history }) => {
        assert.deepEqual(await leavesOf(server, target), await leavesOf(server, source));
        assert.deepEqual(
          history.filter((run) => run.doc_write_failures !== 0),
          [],
        );
      };

      const counts = {};
      for (let round = 0; round < ROUNDS; round++) {
        await change(random, source);
        proxy.intercept = randomFaults(server, random, 0.3, counts);
        for (let run = 0; run < RUNS_WITH_FAULTS; run++) {
          const body = {
            ...job,
            worker_batch_size: random.int(1, 8),
            retries_per_request: random.int(0, 2),
          };
          const reply = await server.request('POST', '/_replicate', { body });
          if (reply.status === 200) {
            await assertEqual(reply.body);
            break;
          }
          assert.ok(reply.body.reason, reply.text);
        }
        proxy.intercept = undefined;
        await assertEqual(await server.post('/_replicate', job));
      }
      t.diagnostic(`faults: ${JSON.stringify(counts)}`);
      assert.notDeepEqual(counts, {});
    });
  }
});
