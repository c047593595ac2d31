// What views and _all_docs must answer, worked out from a sorted list of every row.
import { sum } from './data.js';

const strings = new Intl.Collator('en');
const TYPES = ['null', 'boolean', 'number', 'string', 'array', 'object'];

function typeOf(value) {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

/** CouchDB's order of view keys. */
export function collate(a, b) {
  const type = typeOf(a);
  if (type !== typeOf(b)) return TYPES.indexOf(type) - TYPES.indexOf(typeOf(b));
  if (a === b) return 0;
  if (type === 'string') return strings.compare(a, b);
  if (type === 'object') return collate(Object.entries(a), Object.entries(b));
  if (type !== 'array') return a - b;
  for (let i = 0; i < Math.min(a.length, b.length); i++) {
    const order = collate(a[i], b[i]);
    if (order !== 0) return order;
  }
  return a.length - b.length;
}

/** The order of document ids, as long as they are ASCII. */
export const compareIds = (a, b) => (a > b) - (a < b);

const valuesOf = (rows) => rows.map((row) => row.value);

/** Each built-in reducer whose result is exact, as a function of a group's rows in key order. */
export const REDUCERS = {
  _count: (rows) => rows.length,
  _sum: (rows) => sum(valuesOf(rows)),
  _stats: (rows) => {
    const values = valuesOf(rows);
    return {
      sum: sum(values),
      count: values.length,
      min: Math.min(...values),
      max: Math.max(...values),
      sumsqr: sum(values.map((value) => value * value)),
    };
  },
  _first: (rows) => rows[0].value,
  _last: (rows) => rows.at(-1).value,
  _bottom_3: (rows) => valuesOf(rows).sort(collate).slice(0, 3),
  _top_3: (rows) => valuesOf(rows).sort(collate).reverse().slice(0, 3),
};

/** The length of the run at the start of `rows` for which `holds` is true. It is false after. */
function countWhile(rows, holds) {
  let [low, high] = [0, rows.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(rows[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

const page = (rows, { skip = 0, limit = Infinity }) => rows.slice(skip, skip + limit);

/** The rows `{id, key, value}` of one index in one scope. */
export class ViewOracle {
  /** `docOf` gives the document that `include_docs` adds to a row. */
  constructor(rows, docOf, compareKeys = collate) {
    this.docOf = docOf;
    this.compareKeys = compareKeys;
    this.rows = [...rows].sort(
      (a, b) => compareKeys(a.key, b.key) || compareIds(a.id, b.id) || collate(a.value, b.value),
    );
  }

  /** The answer without a reduction. For `keys`, no offset is right or wrong, so there is none. */
  map(query) {
    const ranges = this.#ranges(query);
    const found = ranges.flatMap((range) => range.rows);
    const rows = page(found, query).map((row) =>
      query.include_docs ? { ...row, doc: this.docOf(row) } : row,
    );
    const total = this.rows.length;
    if (query.keys) return { total_rows: total, rows };
    const offset = Math.min(ranges[0].before + (query.skip ?? 0), total);
    return { total_rows: total, offset, rows };
  }

  reduce(query, reducer) {
    const level = query.group_level ?? (query.group ? Infinity : 0);
    const groupKey = (key) => {
      if (level === 0) return null;
      return Array.isArray(key) ? key.slice(0, level) : key;
    };
    const groups = this.#ranges(query).flatMap(({ rows }) => {
      const runs = [];
      for (const row of rows) {
        const key = groupKey(row.key);
        if (runs.length === 0 || collate(runs.at(-1).key, key) !== 0) runs.push({ key, rows: [] });
        runs.at(-1).rows.push(row);
      }
      return runs;
    });
    const finish = ({ key, rows }) => ({
      key,
      value: reducer(query.descending ? rows.reverse() : rows),
    });
    return { rows: page(groups, query).map(finish) };
  }

  /** For each range of the query, its rows in the query's direction and how many come before. */
  #ranges(query) {
    const sign = query.descending ? -1 : 1;
    const ordered = query.descending ? [...this.rows].reverse() : this.rows;
    const side = (row, key, id) =>
      sign * (this.compareKeys(row.key, key) || (id === undefined ? 0 : compareIds(row.id, id)));
    const range = (start, end) => {
      const isEarly = (row) => start !== undefined && side(row, start, query.start_key_doc_id) < 0;
      const isLate = (row) => {
        if (end === undefined) return false;
        const order = side(row, end, query.end_key_doc_id);
        return order > 0 || (order === 0 && query.inclusive_end === false);
      };
      const before = countWhile(ordered, isEarly);
      return {
        before,
        rows: ordered.slice(
          before,
          countWhile(ordered, (row) => !isLate(row)),
        ),
      };
    };
    if (query.keys) {
      const keys = query.descending && !query.group ? [...query.keys].reverse() : query.keys;
      return keys.map((key) => range(key, key));
    }
    return ['key' in query ? range(query.key, query.key) : range(query.start_key, query.end_key)];
  }
}
