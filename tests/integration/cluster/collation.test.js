// Nodes whose versions of ICU differ, as during an upgrade of their systems.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { clusterForTest } from '../support/cluster.js';
import { makeFaulty } from '../support/faults.js';
import { times } from '../support/index.js';

const WORDS = [
  'apple',
  'Apple',
  'äpfel',
  'banana',
  'Banana',
  'cherry',
  'éclair',
  'zebra',
  '10',
  '',
];
const DESIGN = {
  options: { partitioned: false },
  views: { by: { map: '(doc) => emit([doc.word, doc.n % 3], doc.n)', reduce: '_sum' } },
  indexes: { words: { index: 'function (doc) { index("word", doc.word); }' } },
};
const VIEW = '/db/_design/d/_view/by';
const ROWS = { reduce: false };
const QUERIES = [
  [VIEW, ROWS],
  [
    VIEW,
    { ...ROWS, startkey: ['Apple'], endkey: ['cherry', 1], skip: 2, limit: 70, include_docs: true },
  ],
  [
    VIEW,
    {
      ...ROWS,
      startkey: ['cherry', 1],
      startkey_docid: 'p5',
      endkey: ['apple', 1],
      descending: true,
      inclusive_end: false,
    },
  ],
  [
    VIEW,
    {
      ...ROWS,
      keys: [
        ['zebra', 1],
        ['apple', 0],
        ['missing', 0],
      ],
    },
  ],
  [VIEW, { startkey: ['b'], endkey: ['f'] }],
  [VIEW, { group_level: 1, descending: true }],
  [
    VIEW,
    {
      group: true,
      keys: [
        ['zebra', 1],
        ['apple', 0],
      ],
    },
  ],
  ['/db/_design/d/_search/words', { query: 'word:cherry', limit: 100, sort: '"-word<string>"' }],
];
const FINDS = [
  { selector: { word: { $gt: 'Apple', $lte: 'éclair' }, n: { $gt: 20 } }, use_index: 'json' },
  { selector: { word: { $in: ['zebra', 'Banana'] } }, sort: [{ word: 'desc' }], use_index: 'json' },
  { selector: { word: { $beginsWith: 'ba' } }, fields: ['word', '_id'], use_index: 'json' },
  { selector: { word: 'Banana' }, use_index: 'text' },
  { selector: { word: { $gte: 'cherry' } }, use_index: 'text' },
];

async function foundInPages(node, find) {
  const found = [];
  for (let page = {}; page.docs?.length !== 0; found.push(...page.docs)) {
    page = await node.post('/db/_find', { ...find, limit: 7, bookmark: page.bookmark });
  }
  return found;
}

async function answersOf(node) {
  const answers = [];
  for (const [path, body] of QUERIES) answers.push(await node.post(path, body));
  for (const find of FINDS) answers.push({ rows: await foundInPages(node, find) });
  return answers.map(({ total_rows, offset, rows }) => ({ total_rows, offset, rows }));
}

test('global queries give the same answers while the nodes have different versions of ICU', async (t) => {
  const cluster = await clusterForTest(t, 3);
  const [a, b] = cluster.nodes;
  await a.put('/db?partitioned=true&q=6');
  await a.put('/db/_design/d', DESIGN);
  for (const [type, fields] of [
    ['json', ['word']],
    ['text', [{ name: 'word', type: 'string' }]],
  ]) {
    await a.post('/db/_index', { type, ddoc: type, index: { fields }, partitioned: false });
  }
  const docs = times(300, (n) => ({ _id: `p${n % 23}:${n}`, word: WORDS[n % WORDS.length], n }));
  await a.post('/db/_bulk_docs', { docs });
  const expected = await answersOf(a);
  assert.ok(expected.every(({ rows }) => rows.length > 0));

  await makeFaulty(b, cluster, '--other-icu').restart();
  await cluster.settled();
  const infoOf = async (node) => (await node.get('/db/_design/d/_info')).view_index;
  assert.notDeepEqual((await infoOf(a)).collator_versions, (await infoOf(b)).collator_versions);
  for (const node of cluster.nodes) assert.deepEqual(await answersOf(node), expected, node.name);

  await a.post('/db/_bulk_docs', {
    docs: times(23, (n) => ({ _id: `p${n}:new`, word: 'new', n: 3 })),
  });
  for (const node of [a, b]) {
    assert.deepEqual((await node.post(VIEW, { key: ['new', 0] })).rows, [{ key: null, value: 69 }]);
  }
});
