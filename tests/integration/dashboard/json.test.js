import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  compact,
  elementsOf,
  indented,
  membersOf,
  withMember,
} from '../../../http/dashboard/assets/lib/json-text.js';
import { times } from '../support/data.js';
import { Random } from '../support/random.js';

const AWKWARD = ['', '"', '\\', '\\"', '{[,:]}', ' a\n', 'é😀', '\u2028', '__proto__'];

function valueOf(random, depth) {
  const children = () => times(random.int(0, 3), () => valueOf(random, depth - 1));
  if (depth > 0 && random.chance(0.4)) return children();
  if (depth > 0 && random.chance(0.6)) {
    return Object.fromEntries(children().map((child) => [random.pick(AWKWARD), child]));
  }
  return random.pick([...AWKWARD, null, true, false, -1.5e-9, 7]);
}

test('the dashboard lays out and splits JSON as the standard library does', () => {
  const random = new Random(1);
  for (const list of times(500, () => times(3, () => valueOf(random, 4)))) {
    const [tight, loose] = [JSON.stringify(list), JSON.stringify(list, null, 2)];
    assert.equal(indented(tight), loose);
    assert.equal(compact(loose), tight);
    assert.deepEqual(
      elementsOf(loose).map((text) => JSON.parse(text)),
      list,
    );
  }
});

test('changing one member leaves the order and the spelling of the rest', () => {
  const text = String.raw`{"9":1.50,"\u0061":"\/","1":[12345678901234567890,{"a":1E3}]}`;
  assert.deepEqual([...membersOf(text).keys()], ['9', 'a', '1']);
  assert.equal(withMember(text, 'a', '-0'), text.replace(String.raw`"\/"`, '-0'));
  assert.equal(withMember(text, '9'), text.replace('"9":1.50,', ''));
  assert.equal(withMember(text, '0', '{}'), `${text.slice(0, -1)},"0":{}}`);
  assert.equal(withMember(text, 'absent'), text);
});
