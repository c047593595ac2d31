import { address } from '../lib/address.js';
import { get, idSegments, post, segment, send, unless } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, counted, moment } from '../lib/format.js';
import { live } from '../lib/live.js';
import { listReplications } from '../lib/replications.js';
import { button, toast } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { checkbox, field, form, input, submit } from '../widgets/forms.js';
import { badge, card, empty, heading, link, note, row, stack, table } from '../widgets/parts.js';

/** @import { Progress, Replication } from '../lib/replications.js' */

const MOST_LISTED = 500;

/** @type {Record<string, import('../widgets/parts.js').Tone | undefined>} */
const TONES = { running: 'accent', completed: 'good', crashing: 'bad', failed: 'bad' };

/**
 * How many documents the target refused, and why it refused the last. Empty if it refused none.
 * @param {Progress | null} progress
 */
function refusalsOf(progress) {
  const { doc_write_failures: refused, last_write_failure: last } = progress ?? {};
  if (!refused) return '';
  const why = last ? ` The last was “${last.id}”: ${last.reason || last.error}` : '';
  return `The target refused ${counted(refused, 'document')}.${why}`;
}

/**
 * The scheduler tells a job's kind only by its id. One that has ended, or could not start, has none.
 * @param {Replication} replication
 */
function kindOf({ id, state }) {
  if (id) return id.includes('+continuous') ? 'Continuous' : 'One time';
  return state === 'completed' ? 'One time' : '–';
}

/** @param {Replication} replication */
function stateOf({ state, pid, info }) {
  const name = state ?? (pid ? 'running' : info?.error ? 'crashing' : 'pending');
  const title = name[0].toUpperCase() + name.slice(1);
  const refusals = refusalsOf(info);
  return [
    refusals && TONES[name] !== 'bad'
      ? badge(`${title} with failures`, 'bad')
      : badge(title, TONES[name]),
    info?.error && note(info.error),
    refusals && note(refusals),
  ];
}

/**
 * Asks, and removes the replication unless its document is edited meanwhile.
 * @param {Replication} replication
 */
async function remove({ id, database, doc_id, source, target }) {
  /** @type {() => Promise<unknown>} */
  let work = () => post('/_replicate', { replication_id: id, cancel: true });
  if (database && doc_id) {
    const document = `${segment(database)}/${idSegments(doc_id)}`;
    const { _rev: rev } = await get(`/${document}`);
    // The row may be some seconds old, and the question must be about this revision.
    ({ source, target } = (await unless(get(`/_scheduler/docs/${document}`), 404)) ?? {
      source,
      target,
    });
    work = () => send('DELETE', `/${document}`, { query: { rev } });
  }
  return ask(
    { title: 'Remove this replication?', verb: 'Remove', danger: true, work },
    note(`Nothing more is copied from ${source} to ${target}. What was copied stays.`),
  );
}

/**
 * @param {Replication[]} rows
 * @param {() => Promise<void>} refresh
 */
function replicationTable(rows, refresh) {
  /** @param {Replication} one */
  const actions = (one) => {
    const confirm = () => remove(one).finally(refresh);
    return row(
      one.database &&
        one.doc_id &&
        link(address(['db', one.database, 'document'], { id: one.doc_id }), 'Edit'),
      button('Remove', confirm, { class: 'small' }),
    );
  };
  /** @param {number | null | undefined} number */
  const figure = (number) => (typeof number === 'number' ? count(number) : '–');
  return table(
    rows,
    [
      { title: 'Source', cell: (one) => h('code', {}, one.source) },
      { title: 'Target', cell: (one) => h('code', {}, one.target) },
      { title: 'State', cell: stateOf },
      { title: 'Written', class: 'number', cell: ({ info }) => figure(info?.docs_written) },
      { title: 'Refused', class: 'number', cell: ({ info }) => figure(info?.doc_write_failures) },
      { title: 'Pending', class: 'number', cell: ({ info }) => figure(info?.changes_pending) },
      { title: 'Kind', class: 'name', cell: kindOf },
      {
        title: 'Started',
        class: 'name',
        cell: ({ start_time: time }) => (time ? moment(time) : '–'),
      },
      { title: 'Actions', class: 'actions', cell: actions },
    ],
    (one) => `${one.database}/${one.doc_id ?? one.id}`,
  );
}

/** @param {boolean} isAdmin */
function endpointFields(isAdmin) {
  const source = input({ required: true });
  const target = input({ required: true });
  const hint = isAdmin
    ? 'A database of this server, or a URL with its login. It may end in /_partition/KEY.'
    : 'A database of this server. It may end in /_partition/KEY. A URL needs a server admin, or a host that one has allowed.';
  return {
    fields: [field('Source', source, hint), field('Target', target)],
    endpoints: () => ({ source: source.value.trim(), target: target.value.trim() }),
  };
}

/** @param {() => Promise<void>} refresh */
function addReplication(refresh) {
  const { fields, endpoints } = endpointFields(true);
  const continuous = checkbox('Keep following the source');
  const create = checkbox('Create the target if it is missing', true);
  const work = async () => {
    const options = { continuous: continuous.box.checked, create_target: create.box.checked };
    await unless(send('PUT', '/_replicator'), 412);
    await post('/_replicator', { ...endpoints(), ...options });
    await refresh();
  };
  return ask(
    { title: 'New replication', verb: 'Start', work },
    fields,
    continuous.element,
    create.element,
  );
}

/** Any user may run a replication, but only a server admin sees the scheduler. */
function copyOnce() {
  const { fields, endpoints } = endpointFields(false);
  const work = async () => {
    const answer = await post('/_replicate', endpoints());
    const [run] = answer.no_changes ? [] : answer.history;
    const text = run
      ? `Copied ${counted(run.docs_written, 'document')}.`
      : 'The source has not changed since the last copy.';
    const refusals = refusalsOf(answer);
    if (refusals) toast(`${text} ${refusals}`, 'bad');
    else toast(text);
  };
  return card(
    { title: 'Copy once' },
    note('The copy runs with your rights. Only a server admin can list the server’s replications.'),
    form(work, fields, row(submit('Copy'))),
  );
}

/** @param {import('../lib/address.js').Visit} visit */
export async function replicationsPage(visit) {
  if (!visit.isAdmin) return stack(heading('Replications'), copyOnce());
  const list = await live(visit.signal, {
    read: () => listReplications(MOST_LISTED),
    isBusy: ({ rows }) => rows.some(({ state }) => state !== 'completed' && state !== 'failed'),
    draw: ({ rows, isPartial }, { refresh }) =>
      h(
        'div',
        { class: 'card' },
        rows.length > 0 ? replicationTable(rows, refresh) : empty('No replications.'),
        isPartial && note(`Only the first ${MOST_LISTED} are listed.`),
      ),
  });
  const add = button('New replication', () => addReplication(list.refresh), { class: 'primary' });
  return stack(heading('Replications', add), list.element);
}
