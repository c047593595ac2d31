// The design documents of a history. Each has members that tell the model what it computes.

const REDUCERS = ['_sum', '_count', '_stats', 'function (keys, values) { return sum(values); }'];

function view(random) {
  const modulus = random.pick([2, 3, 5]);
  const map = `function (doc) {
    (doc.tags || []).forEach(function (tag) { emit([tag, doc.n % ${modulus}], doc.n); });
  }`;
  return { modulus, views: { v: { map, reduce: random.pick(REDUCERS) } } };
}

function mango() {
  const map = { fields: { n: 'asc' }, partial_filter_selector: {} };
  const v = { map, reduce: '_count', options: { def: { fields: ['n'] } } };
  return { language: 'query', views: { v } };
}

function search(random) {
  const indexed = random.int(1, 3);
  const index = `function (doc) {
    (doc.tags || []).slice(0, ${indexed}).forEach(function (tag) { index('tag', tag); });
  }`;
  return { indexed, indexes: { s: { index } } };
}

/** Those with `partitioned` are so in a partitioned database, and global in any other. */
export const DESIGNS = [
  { id: '_design/view', make: view, partitioned: false },
  { id: '_design/part', make: view, partitioned: true },
  { id: '_design/mango', make: mango, partitioned: true },
  { id: '_design/search', make: search, partitioned: true },
];
