/** `[make(0), make(1), ..., make(count - 1)]`. */
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** A number as text that sorts as the number does. */
export const padded = (number) => String(number).padStart(6, '0');

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** The document ids of a view's or `_all_docs`'s rows, of a feed's results, or of `_find`'s hits. */
export const idsOf = ({ rows, results, docs }) =>
  docs?.map((doc) => doc._id) ?? (rows ?? results).map((row) => row.id);

/** A map from each key to the items that have it, in their order. */
export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** A made-up revision hash: the letter, 32 times. */
export const hashOf = (letter) => letter.repeat(32);

/**
 * A document as a replicator writes it. `path` has a hexadecimal digit for each revision, from the
 * first to the leaf: 'abc' is 3-ccc…, child of 2-bbb…, child of 1-aaa….
 */
export function replicated(id, path, members = {}) {
  const ids = [...path].reverse().map(hashOf);
  return { _id: id, _rev: revOf(path), _revisions: { start: path.length, ids }, ...members };
}

/** The revision at the end of such a path. */
export const revOf = (path) => `${path.length}-${hashOf(path.at(-1))}`;

/** Two partitions, small enough to work out every answer by eye. */
export const TREES = [
  { _id: 'oak:1', k: 'x', n: 1 },
  { _id: 'oak:2', k: 'x', n: 2 },
  { _id: 'oak:3', k: 'y', n: 3 },
  { _id: 'oak:4', k: 'z', n: 4 },
  { _id: 'elm:1', k: 'x', n: 10 },
];

/** A design document with one view, `v`. Without `partitioned`, it follows its database. */
export function designDoc(
  name,
  { map = 'function (doc) { emit(doc.k, doc.n); }', reduce, partitioned } = {},
) {
  const options = partitioned === undefined ? undefined : { partitioned };
  return { _id: `_design/${name}`, options, views: { v: { map, reduce } } };
}
