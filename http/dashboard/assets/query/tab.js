// The query tab: the kind and scope of a query, its form, and the pages of its results.
import { listIndexes, partitionedByDefault } from '../database/designs.js';
import { remember } from '../lib/address.js';
import { fill, h } from '../lib/dom.js';
import { field, fieldRow, input, queryForm, select, submit } from '../widgets/forms.js';
import { card, empty, link, muted, notice, row, stack, tabs } from '../widgets/parts.js';
import { aggregateForm } from './aggregate.js';
import { IndexChooser } from './kind.js';
import { mangoForm } from './mango.js';
import { planCard, reachOf, resultsCard } from './outcome.js';
import { searchForm } from './search.js';
import { viewForm } from './view.js';

/** @import { Database } from '../database/database.js' */
/** @import { Visit } from '../lib/address.js' */
/** @import { Outcome } from './kind.js' */

const KINDS = [
  { name: 'mango', text: 'Mango', makeForm: mangoForm },
  { name: 'aggregate', text: 'Aggregate', makeForm: aggregateForm },
  { name: 'view', text: 'View', makeForm: viewForm },
  { name: 'search', text: 'Search', makeForm: searchForm },
];

/**
 * @param {Database} db
 * @param {URLSearchParams} parameters
 * @param {IndexChooser} index a view or a search index serves one scope, and so chooses it
 */
function scopeChooser(db, parameters, index) {
  const given = db.confinedTo ?? parameters.get('partition') ?? '';
  const scope = select(
    [
      ['global', 'Whole database'],
      ['partition', 'One partition'],
    ],
    given
      ? 'partition'
      : (parameters.get('scope') ?? (partitionedByDefault(db) ? 'partition' : 'global')),
  );
  const key = input({ value: given, required: true, readonly: !!db.confinedTo });
  const update = () => {
    if (index.chosen) scope.value = index.chosen.partitioned ? 'partition' : 'global';
    scope.disabled = !!index.chosen || !!db.confinedTo;
    key.disabled = scope.value === 'global';
  };
  scope.oninput = index.control.oninput = update;
  update();
  return {
    fields: db.partitioned && fieldRow(field('Scope', scope), field('Partition', key)),
    state: () => ({ scope: scope.value, partition: key.disabled ? '' : key.value }),
  };
}

/**
 * A notice, if a saved query is of one scope and its index has been made anew for the other.
 * @param {URLSearchParams} parameters
 * @param {IndexChooser} index
 */
function changeOfScope(parameters, { chosen, value }) {
  const wasPartitioned = !!parameters.get('partition');
  if (!parameters.has('run') || !chosen || chosen.partitioned === wasPartitioned) return undefined;
  const scopes = ['one partition', 'the whole database'];
  const [then, now] = wasPartitioned ? scopes : scopes.toReversed();
  return notice(
    'warn',
    `This query was saved for ${then}, but “${value}” now serves ${now}. Check it, and press Run.`,
  );
}

/**
 * The places for the plan and the results, and a way to show a query's pages in them.
 * @param {Visit} visit
 */
function display(visit) {
  const plan = h('div', { class: 'slot' });
  const results = h('div', { class: 'slot' });
  const clear = () => {
    fill(
      plan,
      card({ title: 'Plan' }, empty('Run a query to see what it reads, and how long it takes.')),
    );
    fill(results);
  };
  /**
   * @param {Outcome[]} pages those read so far; the last is shown
   * @param {import('../lib/dom.js').Child} reach
   */
  const show = (pages, reach) => {
    const outcome = pages[pages.length - 1];
    const { next } = outcome;
    /** @param {Outcome[]} others */
    const turn = (others) => {
      // A newer query may have been run meanwhile.
      if (!shown.isConnected) return;
      show(others, reach);
      [...results.querySelectorAll('button')].at(-1)?.focus();
    };
    const page = {
      number: pages.length,
      previous: pages.length > 1 ? () => turn(pages.slice(0, -1)) : undefined,
      next: next && (async () => turn([...pages, await next()])),
    };
    const shown = resultsCard(outcome, page, visit.user.name);
    fill(plan, planCard(outcome, reach));
    fill(results, shown);
  };
  clear();
  return { plan, results, clear, show };
}

/**
 * @param {Visit} visit
 * @param {Database} db
 */
export async function queryTab(visit, db) {
  const { parameters } = visit;
  const kind = KINDS.find(({ name }) => name === parameters.get('kind')) ?? KINDS[0];
  const isListed = ['view', 'search'].includes(kind.name) && !db.confinedTo;
  const indexes = isListed
    ? (await listIndexes(db)).filter((one) => one.kind === kind.name)
    : undefined;
  const partition = parameters.get('partition') ?? db.confinedTo;
  if (partition) indexes?.sort((a, b) => Number(b.partitioned) - Number(a.partitioned));
  const kinds = tabs(
    'Kind of query',
    KINDS.map(({ name, text }) => ({
      text,
      href: db.address('query', { kind: name, partition }),
      current: name === kind.name,
    })),
    'switch',
  );
  const saved = parameters.get('index');
  if (indexes?.length === 0 && !saved) {
    const missing = kind.name === 'view' ? 'views' : 'search indexes';
    const advice = empty(
      `This database has no ${missing}. See `,
      link(db.address('indexes'), 'its indexes'),
      '.',
    );
    return h('div', { class: 'card' }, kinds, advice);
  }

  const index = new IndexChooser(indexes, saved);
  const scope = scopeChooser(db, parameters, index);
  const query = kind.makeForm({ db, parameters, index });
  const output = display(visit);
  const changed = changeOfScope(parameters, index);
  /** @param {AbortSignal} signal */
  const run = async (signal) => {
    changed?.remove();
    const chosen = scope.state();
    remember(db.address('query', { kind: kind.name, ...chosen, ...query.state(), run: 'true' }));
    output.clear();
    const outcome = await query.run(db.scopePath(chosen.partition), signal);
    const reach = await reachOf(db, chosen.partition);
    if (!signal.aborted) output.show([outcome], reach);
  };
  const editor = queryForm(
    visit.signal,
    run,
    changed,
    scope.fields,
    query.fields,
    row(submit('Run'), muted('Ctrl+Enter runs')),
  );
  // Coming back from a document shows the results again. A form must be on the page to be submitted.
  if (parameters.has('run') && !changed) visit.whenShown = () => editor.requestSubmit();
  return stack(
    h('div', { class: 'columns halves' }, h('div', { class: 'card' }, kinds, editor), output.plan),
    output.results,
  );
}
