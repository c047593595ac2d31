// Clients that allow no request to fail, while nodes of a cluster come and go.
import assert from 'node:assert/strict';
import { designDoc, times } from './data.js';
import { Feed } from './feed.js';
import { until } from './load.js';

const CLIENTS = 6;

/** Each client counts up in a document of its own, so a write that is lost or repeated shows at once. */
export class SteadyLoad {
  #isRunning = true;
  #failure;
  #rounds = times(CLIENTS, () => 0);

  /** Makes a database, and starts to send requests to the clients that `through` lists at the time. */
  static async start(t, cluster, through) {
    const designs = [
      designDoc('all', { reduce: '_count', partitioned: false }),
      designDoc('part', { partitioned: true }),
    ];
    const db = await cluster.nodes[0].createDatabase({ partitioned: true, q: 6 }, designs);
    await cluster.settled([db]);
    const load = new SteadyLoad(db, through);
    t.after(() => load.#end());
    await load.progress();
    return load;
  }

  constructor(db, through) {
    Object.assign(this, { db, through });
    this.clients = times(CLIENTS, (n) => this.#run(n).catch((error) => (this.#failure ??= error)));
  }

  async #run(client) {
    const { db } = this;
    let turn = client;
    const any = () => this.through[turn++ % this.through.length];
    const [id, partition] = [`${db}/own${client}:counter`, `${db}/_partition/own${client}`];
    for (let n = 1, rev; this.#isRunning; this.#rounds[client] = n++) {
      ({ rev } = await any().put(id, { _rev: rev, k: 'counter', n }));
      assert.equal(rev.split('-')[0], String(n));
      assert.equal((await any().get(id)).n, n);
      await any().save(
        db,
        times(3, (part) => ({ _id: `new${client}-${n}-${part}:doc`, k: client })),
      );
      assert.equal((await any().get(`${partition}/_design/part/_view/v`)).rows[0].value, n);
      assert.equal(
        (await any().get(`${db}/_design/all/_view/v`, { key: client })).rows[0].value,
        3 * n,
      );
      const page = await any().post(`${db}/_find`, { selector: { k: client }, limit: 100 });
      assert.equal(page.docs.length, Math.min(3 * n, 100));
    }
  }

  /** Resolves once every client has made this many more rounds, and so has ended the requests that it had sent. */
  async progress(rounds = 3) {
    const goals = this.#rounds.map((done) => done + rounds);
    const isThere = () => goals.every((goal, n) => this.#rounds[n] >= goal);
    await until(() => this.#failure || isThere(), 'the clients get on');
    if (this.#failure) throw this.#failure;
  }

  /** Sends requests only to these from now on. */
  async sendTo(clients) {
    this.through = clients;
    await this.progress(2);
  }

  /** Opens a live feed, and resolves to a function that waits until it has shown a document that is written then. */
  async follow(t, node) {
    const feed = await Feed.open(t, node, `${this.db}/_changes`, {
      feed: 'continuous',
      since: 'now',
      heartbeat: 500,
    });
    return async (id) => {
      await node.put(`${this.db}/${id}`, {});
      for (let row; row?.id !== id;) assert.ok((row = await feed.row())?.id, 'the feed has ended');
    };
  }

  #end() {
    this.#isRunning = false;
    return Promise.all(this.clients);
  }

  /** Stops, and fails if any request has. */
  async finish() {
    await this.#end();
    if (this.#failure) throw this.#failure;
  }
}
