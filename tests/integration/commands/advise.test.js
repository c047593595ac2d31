import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import {
  Random,
  Run,
  csv,
  fileWith,
  jsonLines,
  onTerminal,
  refuses,
  sectional,
  succeeds,
} from '../support/index.js';
import { accounts, orders, readings } from '../support/samples.js';

const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));

async function adviseOn(path, ...args) {
  return JSON.parse((await succeeds(['advise', path, '--json', ...args])).stdout);
}

function advise(records, ...args) {
  return adviseOn(fileWith('sample.jsonl', jsonLines(records)), ...args);
}

/** For each field, its verdict and the codes of its findings. */
function verdicts(advice) {
  const summary = (key) => [key.verdict, ...key.findings.map((finding) => finding.code)].join(' ');
  return Object.fromEntries(advice.keys.map((key) => [key.field, summary(key)]));
}

test("orders get Cloudant's verdicts", async () => {
  const advice = await advise(orders());
  assert.deepEqual(verdicts(advice), {
    order_id: 'poor singleton_partitions',
    customer_id: 'good',
    status: 'poor few_partitions size_skew',
    country_code: 'poor few_partitions size_skew',
    total: 'good measured_values',
  });
  assert.equal(advice.recommendation, 'customer_id');
});

test("sensor readings get Cloudant's verdicts", async () => {
  const advice = await advise(readings(), '--time', 'time');
  assert.deepEqual(verdicts(advice), {
    reading_id: 'poor singleton_partitions',
    device_id: 'good',
    date: 'poor few_partitions size_skew hot_partition',
    region: 'poor few_partitions size_skew hot_partition',
    time: 'poor singleton_partitions',
  });
  assert.equal(advice.recommendation, 'device_id');
});

test('user accounts have no good key', async () => {
  const advice = await advise(accounts());
  assert.deepEqual(
    advice.keys.map((key) => key.verdict),
    ['poor', 'poor', 'poor', 'poor'],
  );
  assert.equal(advice.recommendation, null);
});

test('verdicts follow the data when the names are swapped', async () => {
  const swapped = orders().map((order) => ({
    customer_id: order.order_id,
    status: order.customer_id,
  }));
  const advice = await advise(swapped);
  assert.deepEqual(verdicts(advice), { customer_id: 'poor singleton_partitions', status: 'good' });
  assert.equal(advice.recommendation, 'status');
});

test('every format gives the same advice', async () => {
  const records = orders(5000);
  const expected = await advise(records);
  assert.deepEqual(await adviseOn(fileWith('a.csv', csv(records))), expected);
  assert.deepEqual(await adviseOn(fileWith('a.json', JSON.stringify(records, null, 2))), expected);
  const piped = await succeeds(['advise', '-', '--json'], csv(records));
  assert.deepEqual(JSON.parse(piped.stdout), expected);
});

test('a key that is sound but for its heat is found by time, not by place in the file', async () => {
  const records = new Random().shuffle(
    times(120_000, (i) => ({ batch: `b${Math.floor(i / 200)}`, at: 1_700_000_000 + i })),
  );
  assert.deepEqual(verdicts(await advise(records, '--key', 'batch')), { batch: 'good' });
  assert.deepEqual(verdicts(await advise(records, '--key', 'batch', '--time', 'at')), {
    batch: 'poor hot_partition',
  });
});

test('records of one time are drawn evenly, however the file is sorted', async () => {
  const records = times(120_000, (i) => ({ device: `d${Math.floor(i / 200)}`, day: '2024-03-01' }));
  const advice = await advise(records, '--key', 'device', '--time', 'day');
  assert.deepEqual(verdicts(advice), { device: 'good' });
});

test('times are compared as instants, whatever their offsets', async () => {
  const records = [
    ...times(1000, () => ({ key: 'later', at: '2024-03-01 08:00:00.5-0500' })),
    ...times(1000, () => ({ key: 'earlier', at: '2024-03-01T18:30:00+05:30' })),
  ];
  const [{ findings }] = (await advise(records, '--key', 'key', '--time', 'at')).keys;
  assert.match(findings.at(-1).message, /"later" has 100% of the recent requests/);
});

test('the thresholds are 500 keys and a tenth of the documents or bytes', async () => {
  const even = (keys, each) => times(keys * each, (i) => ({ key: `k${1000 + (i % keys)}` }));
  const judged = async (records) => verdicts(await advise(records, '--key', 'key')).key;
  const giant = (count) => times(count, () => ({ key: 'giant' }));
  assert.equal(await judged(even(499, 2)), 'poor few_partitions');
  assert.equal(await judged(even(500, 2)), 'good');
  assert.equal(await judged([...even(3000, 3), ...giant(999)]), 'good');
  assert.equal(await judged([...even(3000, 3), ...giant(1000)]), 'poor size_skew');
  const heavy = { key: 'heavy', text: 'x'.repeat(20_000) };
  assert.equal(await judged([...even(3000, 3), heavy]), 'poor size_skew');
});

test('more keys than it can hold are estimated, and a giant among them is still found', async () => {
  const records = times(300_000, (i) => ({
    id: `i${i}`,
    pair: `p${i % 150_000}`,
    tenant: i > 150_000 && i % 4 === 0 ? 'giant' : `t${i >> 2}`,
  }));
  const advice = await advise(records);
  assert.deepEqual(verdicts(advice), {
    id: 'poor singleton_partitions',
    pair: 'good',
    tenant: 'poor size_skew',
  });
  const pair = advice.keys[1];
  assert.ok(pair.estimated);
  assert.ok(Math.abs(pair.partitions - 150_000) < 6000, `${pair.partitions} partitions`);
});

test('memory does not grow with the file', async () => {
  const peakKilobytes = async (count) => {
    const records = times(count, (i) => ({ id: `${i}`.padEnd(100, 'x'), at: i }));
    const run = new Run(['advise', fileWith('a.json', JSON.stringify(records)), '--time', 'at']);
    let peak = 0;
    const watch = setInterval(() => {
      if (run.child.exitCode !== null) return;
      const status = readFileSync(`/proc/${run.child.pid}/status`, 'utf8');
      peak = Math.max(peak, Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? 0));
    }, 5);
    const { code, output } = await run.exited.finally(() => clearInterval(watch));
    assert.equal(code, 0, output);
    return peak;
  };
  const small = await peakKilobytes(100_000);
  const large = await peakKilobytes(600_000);
  assert.ok(large > 0 && large < small + 10_000, `${small} KB, then ${large} KB`);
});

test('a key may be nested, combined, or spelled in another case', async () => {
  const records = times(6000, (i) => ({
    [i % 2 ? 'Store ID' : 'store_id']: i % 30,
    till: { number: Math.floor(i / 30) % 25 },
  }));
  assert.deepEqual(verdicts(await advise(records)), {
    store_id: 'poor few_partitions',
    'till.number': 'poor few_partitions',
  });
  const advice = await advise(records, '--key', 'STORE_ID,Till.Number');
  assert.equal(advice.keys[0].partitions, 750);
  assert.equal(advice.recommendation, 'STORE_ID,Till.Number');
});

test('names that differ by case within one record are two fields', async () => {
  const advice = await advise(times(2000, (i) => ({ id: i, ID: i % 500 })));
  assert.deepEqual(verdicts(advice), { id: 'poor singleton_partitions', ID: 'good' });
});

test('a field that many records lack is poor, and dates are not recommended', async () => {
  const advice = await advise(
    times(6000, (i) => ({
      coupon: i % 2 ? `c${i % 1200}` : null,
      tags: ['a'],
      born: new Date((i % 900) * 86_400_000).toISOString().slice(0, 10),
    })),
  );
  assert.deepEqual(verdicts(advice), {
    coupon: 'poor missing_values',
    tags: 'poor missing_values',
    born: 'good time_values',
  });
  assert.equal(advice.recommendation, null);
});

test('values that cannot be keys as they are get a caution', async () => {
  const advice = await advise(times(2000, (i) => ({ address: `aa:${i % 500}` })));
  assert.deepEqual(verdicts(advice), { address: 'good illegal_values' });
});

test('past 200 fields, it says that it leaves the rest out', async () => {
  const path = fileWith('a.jsonl', jsonLines(times(300, (i) => ({ [`f${i}`]: 1 }))));
  const { stdout, stderr } = await succeeds(['advise', path, '--json']);
  assert.equal(JSON.parse(stdout).keys.length, 200);
  assert.match(stderr, /Only the first 200 fields/);
});

test('the report has a histogram for each key', async () => {
  const records = [
    ...times(600, (i) => ({ key: `k${i % 300}` })),
    ...times(100, (i) => ({ key: i })),
  ];
  const { stdout, stderr } = await succeeds(['advise', fileWith('a.jsonl', jsonLines(records))]);
  assert.match(stdout, /^key: poor\n {2}400 partitions/m);
  assert.match(stdout, /^ +1 +100 {2}#{10}\n +2-9 +300 {2}#{30}$/m);
  assert.match(stdout, /use a non-partitioned database/);
  assert.equal(stderr, '');
});

test('the examples of docs/partitioning.md print what it shows', async () => {
  const page = readFileSync(new URL('../../../docs/partitioning.md', import.meta.url), 'utf8');
  const examples = [
    ...page.matchAll(/^```console\n\$ sectional ((?:advise|plan) .*)\n([^`]*)```/gm),
  ];
  assert.equal(examples.length, 2);
  const path = fileWith('orders.csv', csv(orders()));
  for (const [, line, shown] of examples) {
    const args = line.split(' ').map((word) => (word === 'orders.csv' ? path : word));
    assert.equal((await succeeds(args)).stdout, shown);
  }
});

test('a terminal gets a progress bar, and no escape sequence from the file', async () => {
  const hostile = '\x1b[31m\x9b2J\u202e\x07';
  const path = fileWith('a.jsonl', `${jsonLines([{ [hostile]: hostile }])}${hostile}\n`);
  for (const args of [[], ['--json'], ['--key', `no${hostile}`], [`--no${hostile}`]]) {
    const shown = (await onTerminal(['advise', path, ...args])).replaceAll('\r\x1b[K', '');
    assert.match(shown, /\[31m/);
    assert.doesNotMatch(shown.replaceAll('\r\n', ''), /[\p{Cc}\u202e]/u);
  }
  assert.match(await onTerminal(['advise', path]), /Reading \[[#.]+\] \d+%/);
  assert.equal(
    JSON.parse((await sectional(['advise', path, '--json'])).stdout).keys[0].field,
    hostile,
  );
});

test('a bad row is reported, and the rest are judged', async () => {
  const result = await sectional(['advise', fileWith('a.csv', 'a,b\n1,2\n3\n4,5\n'), '--json']);
  assert.equal(result.code, 1);
  assert.match(result.stderr, /a\.csv, line 3: The row has 1 cell, and the header names 2 columns/);
  assert.equal(JSON.parse(result.stdout).records, 2);
});

test('bad arguments get a message that names the cause', async () => {
  const path = fileWith('a.csv', 'id,day\n1,01/02/2024\n');
  await refuses(['advize', path], /"advize" is not a subcommand/);
  await refuses(['advise'], /FILE is required/);
  await refuses(['advise', `${path}.missing`], /Cannot open .*a\.csv\.missing: No such file/);
  await refuses(['advise', '.'], /Cannot read \.: Is a directory/);
  await refuses(['advise', fileWith('a.json', '')], /a\.json has no records/);
  await refuses(['advise', path, '--key', 'di'], /--key "di"\. The first record has "id", "day"/);
  await refuses(['advise', path, '--key', ','], /--key needs the name of a field/);
  await refuses(['advise', path, '--time', 'at'], /No record has a value for --time "at"/);
  await refuses(['advise', path, '--time', 'day'], /line 2: .* year first .* not "01\/02\/2024"/);
  await refuses(['advise', path, '--delimiter', 'ab'], /--delimiter takes one character/);
  await refuses(['advise', path, '--header-line', '9'], /past the end of the file/);
});
