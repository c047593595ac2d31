// How `import` and `advise` read files. The documents that `import` stores show it exactly.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import {
  fileWith,
  jsonLines,
  replicated,
  sectional,
  serverForFile,
  succeeds,
  temporaryFolder,
  uniqueName,
} from '../support/index.js';
import { leavesOf } from '../support/replication.js';

const server = await serverForFile();

/** `docs` are in the file's order and without their ids, or null if no database was made. */
async function read(name, content, ...args) {
  const db = uniqueName();
  const path = fileWith(name, content);
  const result = await sectional(['import', path, '--url', server.adminUrl, '--db', db, ...args]);
  const reply = await server.request('GET', `/${db}/_all_docs?include_docs=true`);
  const bodyOf = (row) => Object.fromEntries(Object.entries(row.doc).slice(2));
  return { ...result, docs: reply.body.rows?.map(bodyOf) ?? null };
}

async function assertReads(name, content, docs, ...args) {
  const result = await read(name, content, ...args);
  assert.equal(result.code, 0, result.stderr);
  assert.deepEqual(result.docs, docs);
  return result.stderr;
}

async function assertRefused(name, content, message) {
  const result = await read(name, content);
  assert.deepEqual([result.code, result.docs], [1, null], result.stderr);
  assert.match(result.stderr, message);
}

const RECORDS = [
  { id: 1, name: 'Zoë', zip: '00501', total: 12.5, paid: true },
  { id: 2, name: 'Bob', zip: '98101', total: 7, paid: false },
];
const HEADER = 'id,name,zip,total,paid\n';
const ROWS = '1,Zoë,00501,12.5,true\n2,Bob,98101,7,false\n';
const CLEAN = HEADER + ROWS;

for (const [how, content] of Object.entries({
  'nothing unusual': CLEAN,
  'UTF-16': Buffer.from(`\ufeff${CLEAN}`, 'utf16le'),
  'UTF-16 with the high byte first': Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16(),
  gzip: gzipSync(CLEAN),
  'a byte-order mark': `\ufeff${CLEAN}`,
  CRLF: CLEAN.replaceAll('\n', '\r\n'),
  CR: CLEAN.replaceAll('\n', '\r'),
  'a blank line after each row': CLEAN.replaceAll('\n', '\r\r\n'),
  'no last line end': CLEAN.trimEnd(),
  semicolons: CLEAN.replaceAll(',', ';'),
  'semicolons and decimal commas': CLEAN.replaceAll(',', ';').replace('.', ','),
  tabs: CLEAN.replaceAll(',', '\t'),
  bars: CLEAN.replaceAll(',', '|'),
  "Excel's sep= line": `sep=;\n${CLEAN.replaceAll(',', ';')}`,
  'every cell in quotes': CLEAN.replace(/[^,\n]+/g, '"$&"'),
  'spaces around the cells': CLEAN.replaceAll(',', ' , '),
  'blank rows': `\n${HEADER},,,,\n${ROWS.replace('\n', '\n  \n')},,,,\n\n`,
  'an empty last column': CLEAN.replaceAll('\n', ',\n'),
  'a title': `Orders\n${CLEAN}`,
  'a title padded to the width': `Orders,,,,\nExported,2024-03-01,,,\n,,,,\n${CLEAN}`,
  'a title with a comma, above semicolons': `Orders, March\n${CLEAN.replaceAll(',', ';')}`,
  'a title with commas': `Orders, March, 2024\n${CLEAN}`,
  'a row of totals': `${CLEAN}Total,,,19.5,\n`,
  'its header repeated': HEADER + ROWS.replace('\n', `\n${HEADER}`),
  'TRUE in capitals': CLEAN.replace('true', 'TRUE'),
})) {
  test(`a table with ${how} gives the same documents`, () =>
    assertReads('a.csv', content, RECORDS));
}

const ALL_DOCS_ROWS = RECORDS.map((doc) => JSON.stringify({ id: 'x', key: 'x', value: {}, doc }));

for (const [how, content] of Object.entries({
  'an array': JSON.stringify(RECORDS),
  'an indented array with a mark and CRLF': `\ufeff${JSON.stringify(RECORDS, null, 2).replaceAll('\n', '\r\n')}`,
  lines: jsonLines(RECORDS),
  'lines with a mark, CRLF and gaps': `\ufeff${jsonLines(RECORDS).replaceAll('\n', '\r\n \r\n')}`,
  'indented objects': RECORDS.map((record) => JSON.stringify(record, null, 2)).join('\n'),
  'an array a line': jsonLines(RECORDS.map((record) => [record])),
  'a _bulk_docs body': JSON.stringify({ new_edits: true, docs: RECORDS }, null, 1),
  'an _all_docs answer': `{"total_rows":2,"offset":0,"rows":[\r\n${ALL_DOCS_ROWS.join(',\r\n')}\r\n]}\n`,
})) {
  test(`JSON as ${how} gives the same documents`, () => assertReads('data', content, RECORDS));
}

test('records that have a list named docs or rows stay records', async () => {
  const lines = [{ docs: [{ a: 1 }] }, { docs: [{ a: 2 }] }];
  await assertReads('a.jsonl', jsonLines(lines), lines);
  const sheet = { name: 'sheet', rows: [{ a: 1 }, { a: 2 }] };
  const note = await assertReads('a.json', JSON.stringify(sheet), [sheet]);
  assert.match(note, /line 1: The file is read as one record\. If the records are those in "rows"/);
});

test('quotes hold delimiters, quotes and line breaks', async () => {
  const content = 'a,b\r\n"x, ""y""\r\n\r\nz",1\r\n5" nail,2\r\n" pad ",3\r\n';
  await assertReads('a.csv', content, [
    { a: 'x, "y"\n\nz', b: 1 },
    { a: '5" nail', b: 2 },
    { a: ' pad ', b: 3 },
  ]);
});

test('delimiters inside the cells do not mislead it', async () => {
  await assertReads('a.csv', 'id,tags\n1,a;b;c\n2,d;e;f\n', [
    { id: 1, tags: 'a;b;c' },
    { id: 2, tags: 'd;e;f' },
  ]);
  await assertReads('a.csv', 'name\nAnn\nBob\n', [{ name: 'Ann' }, { name: 'Bob' }]);
});

test('an empty cell is left out, and an unnamed column gets a name', async () => {
  await assertReads('a.tsv', '\ta\tb\n0\tx\t1\n1\t\t2\n', [
    { column_1: 0, a: 'x', b: 1 },
    { column_1: 1, b: 2 },
  ]);
});

test('a column has one type, even if its last row decides it', async () => {
  const { docs } = await read('a.csv', `zip,n\n${'12345,1\n'.repeat(30_000)}00501,2\n`);
  assert.equal(docs.length, 30_001);
  assert.ok(docs.every((doc) => typeof doc.zip === 'string' && typeof doc.n === 'number'));
});

test('only what a number keeps becomes a number', async () => {
  const content = 'long,phone,huge,small,power\n12345678901234567,+4930123,1e999,-.5,1.5E3\n';
  await assertReads('a.csv', content, [
    { long: '12345678901234567', phone: '+4930123', huge: '1e999', small: -0.5, power: 1500 },
  ]);
});

test('a column of doubtful numbers stays text, and the message names the line', async () => {
  const noteOn = (...cells) => {
    const content = `n;price\n${cells.map((cell) => `${cell};0,5\n`).join('')}`;
    return assertReads(
      'a.csv',
      content,
      cells.map((n) => ({ n, price: 0.5 })),
    );
  };
  assert.match(await noteOn('1', '2', 'n/a'), /line 4: "n\/a" is not a plain number, so .* "n"/);
  assert.match(await noteOn('1', '1,234'), /line 3: "1,234" may be a fraction or thousands/);
  assert.match(await noteOn('1.5', '2,5'), /line 3: "2,5" has a comma where other numbers/);
  assert.match(await noteOn('1.234', '7'), /line 2: "1.234" may be a fraction or thousands/);
  for (const cell of ['1,200.5', '-1.200,5', '1,200,000', '1\u00a0200,5', '1 200', "1'200.50"]) {
    assert.match(await noteOn(cell, cell), /line 2: ".+" is not a plain number, so .* "n"/, cell);
  }
  assert.doesNotMatch(await noteOn('31.01.2024', '12 Oak Road', '1.2.3'), /plain number/);
});

test('a first row that lacks its figures is still data', async () => {
  await assertReads('a.csv', 'id,a,b\nx,n/a,n/a\ny,1,2\n', [
    { id: 'x', a: 'n/a', b: 'n/a' },
    { id: 'y', a: '1', b: '2' },
  ]);
});

test('a decimal comma among commas is read as one, with a message', async () => {
  const note = await assertReads('a.csv', 'a,b\nx,"1,5"\n', [{ a: 'x', b: 1.5 }]);
  assert.match(note, /line 2: A comma between digits is taken as a decimal comma/);
});

test('an ambiguous table is refused with its line, and an option settles it', async () => {
  await assertRefused('a.csv', 'a,b;c\nx,y;z\n', /line 1: Either ',' or ';'.*--delimiter/);
  await assertReads('a.csv', 'a,b;c\nx,y;z\n', [{ 'a,b': 'x,y', c: 'z' }], '--delimiter', ';');
  const titled = 'Orders, March\n\nid,total\n1,2\n';
  await assertRefused('a.csv', titled, /line 1: The header could be this line or line 3/);
  await assertReads('a.csv', titled, [{ id: 1, total: 2 }], '--header-line', '3');
  await assertRefused('a.csv', titled.replace('\n', ''), /could be this line or line 2/);
  await assertRefused('a.csv', ROWS, /line 1: This looks like data/);
  await assertRefused('a.csv', 'a,b,a\n1,2,3\n', /line 1: Two columns have the name "a"/);
});

test('bad rows of a table are reported by line, and the rest go in', async () => {
  const content =
    'a,b\n1,"two\nlines"\n2\n3,x,y\n4,"open\n5,"closed"\n6\n7,"open to the end\n8,last\n';
  const rejects = join(temporaryFolder(), 'rejects.csv');
  const { code, docs, stdout, stderr } = await read('a.csv', content, '--rejects', rejects);
  assert.equal(code, 1);
  assert.deepEqual(docs, [
    { a: 1, b: 'two\nlines' },
    { a: 5, b: 'closed' },
    { a: 8, b: 'last' },
  ]);
  assert.match(stderr, /line 4: The row has 1 cell,.*\n.*line 5: The row has 3 cells/);
  assert.match(stderr, /line 6: A quote is opened.*\n.*line 8: The row.*\n.*line 9: A quote/);
  assert.equal(readFileSync(rejects, 'utf8'), 'a,b\n2\n3,x,y\n4,"open\n6\n7,"open to the end\n');
  const again = await read('a.csv', content, '--rejects', rejects);
  assert.deepEqual([again.code, again.docs], [1, null]);
  assert.match(again.stderr, /--rejects names .* which exists/);
  assert.match(stdout, /Imported 3 documents .* Left out 5 bad rows/);
});

test('bad JSON records are reported by line, and the rest go in', async () => {
  const deep = `{"a":${'['.repeat(300)}${']'.repeat(300)}}`;
  const lines = await read('a.jsonl', `{"a":\n{"a":1}\n7\n${deep}\n{"a":2}\n{"a":"cut`);
  assert.deepEqual([lines.code, lines.docs], [1, [{ a: 1 }, { a: 2 }]]);
  assert.deepEqual(lines.stderr.match(/line \d+/g), ['line 1', 'line 3', 'line 4', 'line 6']);
  assert.match(lines.stderr, /line 1: This is not valid JSON.*line 4: JSON is nested more than/s);
  const array = await read('a.json', '[\n{"a":1},\n{"a":nope},\n"text",\n{"a":"]}"}\n]');
  assert.deepEqual([array.code, array.docs], [1, [{ a: 1 }, { a: ']}' }]]);
  assert.deepEqual(array.stderr.match(/line \d+/g), ['line 3', 'line 4']);
});

test('a record past 64 MB is a bad row', async () => {
  const huge = 'x'.repeat(64_000_001);
  for (const [name, content] of [
    ['a.jsonl', `{"a":"y"}\n{"a":"${huge}"}\n`],
    ['a.json', `[{"a":"y"},\n{"a":"${huge}"}]`],
  ]) {
    const { code, docs, stderr } = await read(name, content);
    assert.deepEqual([code, docs], [1, [{ a: 'y' }]]);
    assert.match(stderr, /line 2: The record is larger than the limit of 64 MB/);
  }
});

test('a file that cannot be read to its end is refused before anything is written', async () => {
  await assertRefused('a.json', '[{"a":1},\n{"a":', /line 2: The file ends inside the value/);
  await assertRefused('a.json', '{"docs":[{"a":1}\n', /line 2: The file ends before its JSON does/);
  await assertRefused('a.json', '[{"a":1}\n{"a":2}]', /line 2: The JSON needs a comma/);
  await assertRefused('a.json', '{"rows":[{"id":"a","key":"a","value":{}}]}', /include_docs=true/);
  await assertRefused('a.csv', Buffer.from(CLEAN, 'utf16le'), /line 1: .* --encoding UTF-16LE/);
  const late = Buffer.from(`a,b\n${'1,x\n'.repeat(99_999)}2,Zoë\n`, 'latin1');
  await assertRefused(
    'a.csv',
    late,
    /line 100001: The text is not UTF-8.* --encoding windows-1252/,
  );
  await assertRefused('a.csv.gz', gzipSync(CLEAN).subarray(0, -12), /damaged or cut short/);
  await assertRefused('a.xlsx', Buffer.from('PK\x03\x04\x14\0'), /is a workbook/);
  await assertRefused('a.csv', HEADER, /has no records/);
});

test('--encoding names what a file without a mark is in', async () => {
  const content = Buffer.from('a,b\nZo\xeb,\x80 5\n', 'latin1');
  await assertReads('a.csv', content, [{ a: 'Zoë', b: '€ 5' }], '--encoding', 'windows-1252');
  assert.match((await read('a.csv', content, '--encoding', 'runes')).stderr, /--encoding takes/);
});

test('characters are whole wherever a long file is cut into pieces', async () => {
  const docs = [{ text: `x${'😀é'.repeat(150_000)}` }];
  await assertReads('a.jsonl', Buffer.from(`\ufeff${jsonLines(docs)}`, 'utf16le'), docs);
  await assertReads('a.jsonl.gz', gzipSync(jsonLines(docs)), docs);
});

test('a point that may group thousands is not taken for a decimal point', async () => {
  const docs = [
    { Ort: 'Aach', Einwohner: '12.500' },
    { Ort: 'Ulm', Einwohner: '870' },
  ];
  const message = await assertReads('a.csv', 'Ort;Einwohner\nAach;12.500\nUlm;870\n', docs);
  assert.match(message, /line 2: "12.500" may be a fraction or thousands/);
  await assertReads('a.csv', 'a,b\nx,12.500\ny,870\n', [
    { a: 'x', b: 12.5 },
    { a: 'y', b: 870 },
  ]);
});

test('in an array on one line, a fault is named by its record', async () => {
  const rejects = join(temporaryFolder(), 'rejects.json');
  const { docs, stderr } = await read('a.json', '[{"a":1},{"_a":2},{"a":3}]', '--rejects', rejects);
  assert.deepEqual(docs, [{ a: 1 }, { a: 3 }]);
  assert.match(stderr, /line 1, record 2: /);
  assert.equal(readFileSync(rejects, 'utf8'), '{"_a":2}\n');
  await assertRefused('a.json', '[{"a":1},{"a":2},{"a":', /line 1, record 3: The file ends/);
});

test('a dry run names the bad rows, and makes no database', async () => {
  const args = ['--dry-run', '--id', 'name,id'];
  const { code, docs, stdout, stderr } = await read('a.csv', `${CLEAN}3\n`, ...args);
  assert.deepEqual([code, docs], [1, null]);
  assert.match(stderr, /Would create .*\n.*line 4: The row has 1 cell/);
  assert.match(stdout, /"_id":"Zoë-1".*\nWould send 2 documents .* leave out 1 bad row/);
});

test('a file of mongoexport gives plain ids, dates and numbers', async () => {
  const record = {
    _id: { $oid: '65a1f0c2e4b0a1b2c3d4e5f6' },
    at: { $date: '2024-01-13T02:00:00.000Z' },
    born: { $date: { $numberLong: '-1' } },
    lines: [{ by: { $oid: 'ab' }, n: { $numberLong: '7' }, cost: { $numberDecimal: '0.10' } }],
    odd: [{ $numberDouble: 'NaN' }, { $binary: { base64: 'AA==', subType: '00' } }],
    __v: 3,
  };
  const doc = {
    at: '2024-01-13T02:00:00.000Z',
    born: '1969-12-31T23:59:59.999Z',
    lines: [{ by: 'ab', n: 7, cost: '0.10' }],
    odd: ['NaN', record.odd[1]],
    mongo__v: 3,
  };
  assert.match(await assertReads('a.json', jsonLines([record]), [doc]), /file of mongoexport/);
  await assertReads('a.json', JSON.stringify([record], null, 2), [doc]);
  await assertReads('a.json', jsonLines([{ at: record.at }]), [{ at: record.at }]);
});

test('a file of couchbackup keeps its revisions, conflicts and tombstones', async () => {
  const header = { name: '@cloudant/couchbackup', version: '2.11.0', mode: 'full' };
  const batches = [
    [replicated('a', 'ac', { side: 1 }), replicated('a', 'ab', { side: 2 })],
    [replicated('b', 'de', { _deleted: true })],
  ];
  const path = fileWith('backup.txt', jsonLines([header, ...batches]));
  const db = uniqueName();
  await succeeds(['import', path, '--url', server.adminUrl, '--db', db]);
  const expected = Object.fromEntries(batches.flat().map((doc) => [`${doc._id} ${doc._rev}`, doc]));
  assert.deepEqual(await leavesOf(server, `/${db}`), expected);
});
