// The rules by which a database's documents expire.
import { send, unless } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { count, counted } from '../lib/format.js';
import { compact, listIn, membersOf, parseTypedObject, withMember } from '../lib/json-text.js';
import { button, toast } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { checkbox, field, fieldRow, form, input, select, submit } from '../widgets/forms.js';
import { card, empty, figures, note, row, stack } from '../widgets/parts.js';

/** @typedef {{due_now: number, due_later: number, never: number}} DryRun */

const UNIT_SECONDS = { days: 86_400, hours: 3600, minutes: 60, seconds: 1 };

/**
 * The fields of one rule.
 * @param {string} text the rule as JSON
 */
function ruleFields(text) {
  const members = membersOf(text);
  const seconds = Number(members.get('after_seconds') ?? 0);
  const units = Object.entries(UNIT_SECONDS);
  const [, size] = units.find(([, one]) => seconds % one === 0) ?? ['', 1];
  const name = input({ required: true, value: JSON.parse(members.get('field') ?? '""') });
  const amount = input({ type: 'number', min: 0, required: true, value: seconds / size });
  const unit = select(
    units.map(([word, one]) => [String(one), word]),
    String(size),
  );
  const selector = input({ value: members.get('selector'), placeholder: '{"type": "reading"}' });
  return {
    fields: [
      field('Time field', name),
      field('Keep for', amount),
      field('Unit', unit),
      field('Only documents that match (optional)', selector),
    ],
    json() {
      const after = Number(amount.value) * Number(unit.value);
      const rule = JSON.stringify({ field: name.value, after_seconds: after });
      if (!selector.value.trim()) return rule;
      parseTypedObject(selector.value, 'The selector');
      return withMember(rule, 'selector', compact(selector.value));
    },
    typed: () => [name.value, amount.value, unit.value, selector.value],
  };
}

/**
 * A list of rules that the user can add to and take from.
 * @param {string[]} stored
 * @param {() => void} onChange
 */
function ruleList(stored, onChange) {
  let rules = stored.map(ruleFields);
  const element = stack();
  /** @param {typeof rules} next */
  const show = (next) => {
    rules = next;
    onChange();
    const rows = rules.map((rule, i) => {
      const remove = () => show(rules.filter((other) => other !== rule));
      return fieldRow(rule.fields, button('Remove', remove, { label: `Remove rule ${i + 1}` }));
    });
    fill(element, rows.length > 0 ? rows : empty('No document expires.'));
  };
  show(rules);
  return { element, add: () => show([...rules, ruleFields('{}')]), rules: () => rules };
}

/** @param {DryRun} counts */
const dryRunCard = (counts) =>
  card(
    { title: 'Dry run' },
    figures([
      ['Deleted at once', count(counts.due_now)],
      ['Deleted later', count(counts.due_later)],
      ['Never deleted', count(counts.never)],
    ]),
    note('Nothing has been changed.'),
  );

/**
 * Resolves to whether to save rules that delete documents at once.
 * @param {DryRun | undefined} counts missing if the database is too large to count in time
 */
async function mayDelete(counts) {
  if (counts?.due_now === 0) return true;
  const what = counts ? counted(counts.due_now, 'document') : 'the documents that are due';
  return ask(
    { title: `Delete ${what} now?`, verb: 'Save and delete', danger: true },
    !counts && note('The server could not count them in time.'),
    note('The deletions replicate to other servers and devices. Only a backup brings them back.'),
  );
}

/**
 * @param {import('../lib/address.js').Visit} visit
 * @param {import('./database.js').Database} db
 */
export async function expiryTab(visit, db) {
  const path = `${db.path}/_expiry`;
  const read = async () => (await unless(send('GET', path), 404))?.text ?? '{}';
  let base = await read();
  const outcome = h('div', { class: 'slot' });
  const list = ruleList(listIn(base, 'rules'), () => fill(outcome));
  const paused = checkbox('Paused: keep the rules, and delete nothing', JSON.parse(base).paused);
  const typed = () => JSON.stringify([paused.box.checked, list.rules().map((one) => one.typed())]);
  let saved = typed();
  visit.hasUnsaved = () => typed() !== saved;

  const rulesJson = () => `{"rules":[${list.rules().map((one) => one.json())}]}`;
  /** @type {(body: string) => Promise<DryRun>} */
  const tryOut = async (body) =>
    JSON.parse((await send('PUT', path, { body, query: { dry_run: true }, isRead: true })).text);
  const dryRun = async () => {
    if (!editor.reportValidity()) return;
    if (list.rules().length === 0) throw new Error('Add a rule first.');
    const tried = typed();
    const counts = await tryOut(rulesJson());
    if (typed() === tried) fill(outcome, dryRunCard(counts));
  };
  const save = async () => {
    const [saving, rules, isPaused] = [typed(), rulesJson(), paused.box.checked];
    const isEmpty = list.rules().length === 0;
    if (!isEmpty && !isPaused && !(await mayDelete(await unless(tryOut(rules), 500, 503)))) return;
    if ((await read()) !== base) {
      throw new Error('Not saved: someone has changed the rules. Reload the page to see theirs.');
    }
    if (isEmpty) await send('DELETE', path);
    else await send('PUT', path, { body: withMember(rules, 'paused', String(isPaused)) });
    [base, saved] = [await read(), saving];
    fill(outcome);
    toast('Saved.');
  };
  const editor = form(
    save,
    list.element,
    paused.element,
    row(submit('Save'), button('Dry run', dryRun), button('Add a rule', list.add)),
  );
  editor.oninput = () => fill(outcome);
  return stack(
    card(
      { title: 'Expiry' },
      note(
        'A document is deleted once the time in its field, plus the time to keep it, has passed. ',
        'The field holds a date such as 2027-03-01T10:00:00Z, or seconds or milliseconds since 1970.',
      ),
      editor,
    ),
    outcome,
  );
}
