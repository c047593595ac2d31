// What a database must hold, kept as plainly as can be.
//
// A leaf is `{hashes, deleted, body, attachments}`: its whole ancestry from the newest hash down, and
// its attachments as Buffers by name.

export const PARTITIONS = ['ash', 'elm', 'fir', 'oak'];

export const revisionOf = (leaf) => `${leaf.hashes.length}-${leaf.hashes[0]}`;

/** Live before deleted, then the longer history, then the greater hash. */
const byRank = (a, b) =>
  a.deleted - b.deleted ||
  b.hashes.length - a.hashes.length ||
  (a.hashes[0] < b.hashes[0] ? 1 : -1);

export class DatabaseModel {
  exists = false;
  /** `{at, documents, values}` as they were at some times, also before the database was last created. */
  moments = [];

  constructor(name, partitioned) {
    Object.assign(this, { name, partitioned, path: `/${name}` });
  }

  create(q) {
    this.exists = true;
    /** Each document's leaves, from the winner down. */
    this.documents = new Map();
    /** The answers to `GET`, by path below the database's: local documents and settings. */
    this.values = new Map([['_revs_limit', 1000]]);
    this.purges = 0;
    this.q = q;
    /** A resharding job: `{path, q, certain}`, where `certain` means that it must complete. */
    this.job = undefined;
    /** The last sequence token that was read, and the ids that have changed since. */
    this.token = '0';
    this.changed = new Set();
    /** The highest sequence that a reader has been shown. */
    this.shown = 0;
  }

  leavesOf(id) {
    return this.documents.get(id) ?? [];
  }

  liveLeavesOf(id) {
    return this.leavesOf(id).filter((leaf) => !leaf.deleted);
  }

  addLeaf(id, leaf) {
    const others = this.leavesOf(id).filter((other) => !leaf.hashes.includes(other.hashes[0]));
    this.#setLeaves(id, [...others, leaf]);
  }

  purge(id, leaf) {
    this.purges++;
    this.#setLeaves(
      id,
      this.leavesOf(id).filter((other) => other !== leaf),
    );
  }

  /** The ids of a partition or of all, deleted documents included. */
  ids(partition) {
    const all = [...this.documents.keys()].sort();
    return partition ? all.filter((id) => id.startsWith(`${partition}:`)) : all;
  }

  /** The winners that are not deleted, as `{_id, _rev, ...body}`. */
  live(partition) {
    return this.ids(partition).flatMap((id) =>
      this.liveLeavesOf(id)
        .slice(0, 1)
        .map((winner) => ({ _id: id, _rev: revisionOf(winner), ...winner.body })),
    );
  }

  #setLeaves(id, leaves) {
    this.changed.add(id);
    if (leaves.length > 0) this.documents.set(id, leaves.sort(byRank));
    else this.documents.delete(id);
  }
}
