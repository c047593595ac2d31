// Random documents and queries for a search index, and what each query means, worked out from the
// documents by brute force. A query is `{text, score}`: `score(doc, scope)` is undefined for a
// document that doesn't match, and `scope` is every document that the search covers.
import { sum, times } from './data.js';

export const INDEX = {
  analyzer: {
    name: 'perfield',
    default: 'standard',
    fields: { tags: 'keyword', color: 'keyword' },
  },
  index: `function (doc) {
    if (doc.hidden) return;
    index('default', doc.default);
    for (const tag of doc.tags) index('tags', tag, { facet: true });
    if (doc.color) index('color', doc.color, { facet: true, store: true });
    if ('price' in doc) index('price', doc.price, { facet: true, store: true });
  }`,
};

const STOP_WORD = 'the';
const WORDS = 'cat cart card care cast act cut dog dogs god do dot door fox föx box ox'.split(' ');
const TAGS = ['Red', 'red', 'red wine', 'rose', 'x:y', 'Zed'];
const COLORS = ['Amber', 'blue', 'blue green', 'green', 'émeraude'];

const randomPrice = (random) => random.int(-8, 40) / 2;
/** The early words are the common ones. */
const randomWord = (random) => WORDS[Math.floor(random.next() ** 2 * WORDS.length)];
const randomWords = (random, count) =>
  times(count, () => (random.chance(0.1) ? STOP_WORD : randomWord(random)));

export function randomDocument(random, _id) {
  const words = randomWords(random, random.int(0, 9));
  return {
    _id,
    default: words.map((word) => (random.chance(0.2) ? word.toUpperCase() : word)).join(', '),
    tags: times(random.int(0, 3), () => random.pick(TAGS)),
    ...(random.chance(0.8) && { color: random.pick(COLORS) }),
    ...(random.chance(0.8) && { price: randomPrice(random) }),
    ...(random.chance(0.05) && { hidden: true }),
  };
}

export const valuesOf = (doc, field) => [doc[field] ?? []].flat();
const wordsOf = (doc) => doc.default.toLowerCase().split(', ');
const termsOf = (doc, field) =>
  field === 'default'
    ? wordsOf(doc).filter((word) => word !== '' && word !== STOP_WORD)
    : valuesOf(doc, field);

function bm25(field, terms, frequencyIn) {
  let statistics;
  const measure = (scope) => {
    const fields = scope.map((doc) => termsOf(doc, field)).filter((list) => list.length > 0);
    const rarities = terms.map((term) => {
      const count = fields.filter((list) => list.includes(term)).length;
      return Math.log(1 + (fields.length - count + 0.5) / (count + 0.5));
    });
    return { scope, rarity: sum(rarities), average: fields.flat().length / fields.length };
  };
  return (doc, scope) => {
    const frequency = frequencyIn(doc);
    if (frequency === 0) return undefined;
    if (statistics?.scope !== scope) statistics = measure(scope);
    const length = termsOf(doc, field).length / statistics.average;
    return (statistics.rarity * frequency * 2.2) / (frequency + 1.2 * (0.25 + 0.75 * length));
  };
}

function termQuery(random) {
  const [field, term] = random.chance(0.75)
    ? ['default', randomWord(random)]
    : ['tags', random.pick(TAGS)];
  const frequencyIn = (doc) => termsOf(doc, field).filter((each) => each === term).length;
  const text = field === 'default' ? term : `${field}:${term.replace(/[ :]/g, '\\$&')}`;
  return { text, score: bm25(field, [term], frequencyIn) };
}

/** Every way to give each wanted word a place of its own, as how far each word has shifted. */
function placements(words, wanted, taken = []) {
  if (taken.length === wanted.length) return [taken.map((place, i) => place - wanted[i].place)];
  return words.flatMap((word, place) =>
    word === wanted[taken.length].word && !taken.includes(place)
      ? placements(words, wanted, [...taken, place])
      : [],
  );
}

function phraseQuery(random) {
  const phrase = [randomWord(random), ...randomWords(random, random.int(0, 1)), randomWord(random)];
  const wanted = phrase
    .map((word, place) => ({ word, place }))
    .filter(({ word }) => word !== STOP_WORD);
  const terms = wanted.map(({ word }) => word);
  // With a repeated word, which loose occurrences count as distinct is a matter of convention.
  const slop = new Set(terms).size === terms.length ? random.pick([0, 0, 1, 2, 5]) : 0;
  const frequencyIn = (doc) => {
    const tightest = new Map();
    for (const shifts of placements(wordsOf(doc), wanted)) {
      const start = Math.min(...shifts);
      const spread = Math.max(...shifts) - start;
      if (spread <= slop) tightest.set(start, Math.min(spread, tightest.get(start) ?? spread));
    }
    return sum([...tightest.values()].map((spread) => 1 / (1 + spread)));
  };
  const text = `"${phrase.join(' ')}"${slop > 0 ? `~${slop}` : ''}`;
  return { text, score: bm25('default', terms, frequencyIn) };
}

const anyTerm = (field, accepts) => (doc) => (termsOf(doc, field).some(accepts) ? 1 : undefined);

function wildcardQuery(random) {
  const text =
    randomWord(random)[0] + random.string(random.int(0, 2), 'aort?*') + random.pick('*?');
  const pattern = new RegExp(`^${text.replaceAll('?', '.').replaceAll('*', '.*')}$`);
  return { text, score: anyTerm('default', (term) => pattern.test(term)) };
}

function editDistance(a, b) {
  if (a === '' || b === '') return a.length + b.length;
  if (a[0] === b[0]) return editDistance(a.slice(1), b.slice(1));
  const rests = [
    [a.slice(1), b],
    [a, b.slice(1)],
    [a.slice(1), b.slice(1)],
  ];
  if (a[0] === b[1] && a[1] === b[0]) rests.push([a.slice(2), b.slice(2)]);
  return 1 + Math.min(...rests.map((pair) => editDistance(...pair)));
}

function fuzzyQuery(random) {
  const wanted = random.chance(0.5) ? randomWord(random) : random.string(4, 'acdort');
  const maxEdits = random.int(1, 2);
  const likeness = (word) => {
    const edits = editDistance(word, wanted);
    return edits > maxEdits ? 0 : 1 - edits / Math.min(word.length, wanted.length);
  };
  const likenesses = new Map(WORDS.map((word) => [word, likeness(word)]));
  const score = (doc) =>
    Math.max(0, ...termsOf(doc, 'default').map((term) => likenesses.get(term))) || undefined;
  return { text: `${wanted}~${maxEdits}`, score };
}

/** `{text, contains}` for a range whose bounds come from `bound()`. */
export function randomRange(random, bound = () => randomPrice(random)) {
  const [low, high] = [bound(), bound()].sort((a, b) => (a < b ? -1 : 1));
  const [open, close] = [random.pick('[{'), random.pick(']}')];
  const unbounded = random.pick(['low', 'high', 'neither', 'neither']);
  const [from, to] = [unbounded === 'low' ? '*' : low, unbounded === 'high' ? '*' : high];
  return {
    text: `${open}${from} TO ${to}${close}`,
    contains: (value) =>
      (from === '*' || value > low || (open === '[' && value === low)) &&
      (to === '*' || value < high || (close === ']' && value === high)),
  };
}

function rangeQuery(random) {
  const [field, range] = random.chance(0.6)
    ? ['price', randomRange(random)]
    : ['default', randomRange(random, () => randomWord(random))];
  return { text: `${field}:${range.text}`, score: anyTerm(field, range.contains) };
}

function numberQuery(random) {
  const price = randomPrice(random);
  return { text: `price:${price}`, score: anyTerm('price', (value) => value === price) };
}

const everything = () => ({ text: '*:*', score: () => 1 });
const hasColor = () => ({ text: 'color:*', score: anyTerm('color', () => true) });

function booleanQuery(random, depth) {
  const style = random.pick(['signs', 'AND', 'OR']);
  const clauses = times(random.int(2, 4), () => ({
    ...randomQuery(random, depth - 1),
    sign: random.chance(0.2) ? '-' : { signs: random.pick(['+', '', '']), AND: '+', OR: '' }[style],
  }));
  const text =
    style === 'signs'
      ? clauses.map((clause) => clause.sign + clause.text).join(' ')
      : clauses.map((c) => (c.sign === '-' ? `NOT ${c.text}` : c.text)).join(` ${style} `);
  const score = (doc, scope) => {
    const scores = (sign) => clauses.filter((c) => c.sign === sign).map((c) => c.score(doc, scope));
    const [must, should, mustNot] = [scores('+'), scores(''), scores('-')];
    const found = [...must, ...should].filter((each) => each !== undefined);
    const excluded = mustNot.some((each) => each !== undefined);
    return must.includes(undefined) || excluded || found.length === 0 ? undefined : sum(found);
  };
  return { text: `(${text})`, score };
}

const LEAVES = [
  ...[termQuery, termQuery, termQuery, termQuery, phraseQuery, phraseQuery, rangeQuery, rangeQuery],
  ...[wildcardQuery, fuzzyQuery, numberQuery, everything, hasColor],
];

export function randomQuery(random, depth = 2) {
  const query =
    depth > 0 && random.chance(0.6) ? booleanQuery(random, depth) : random.pick(LEAVES)(random);
  if (!random.chance(0.15)) return query;
  const boost = random.pick([0.25, 2, 10]);
  const score = (doc, scope) => {
    const plain = query.score(doc, scope);
    return plain && plain * boost;
  };
  return { text: `${query.text}^${boost}`, score };
}

/** Orders `{id, order}` rows by the criteria of `sort`, missing values last, and then by id. */
export function compareRows(sort) {
  const compare = (a, b) => (a < b ? -1 : Number(a > b));
  return (a, b) => {
    for (const [i, criterion] of sort.entries()) {
      const [x, y] = [a.order[i], b.order[i]];
      const direction = criterion.startsWith('-') ? -1 : 1;
      const order =
        x === null || y === null ? (x === null) - (y === null) : compare(x, y) * direction;
      if (order !== 0) return order;
    }
    return compare(a.id, b.id);
  };
}

/** What a document is sorted by under one criterion. */
export function sortValue(doc, criterion) {
  const values = valuesOf(doc, /\w+/.exec(criterion)[0]).sort();
  return values.at(criterion.startsWith('-') ? -1 : 0) ?? null;
}
