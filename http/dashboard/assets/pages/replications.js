import { address } from '../lib/address.js';
import { get, idSegments, post, segment, send, unless } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, counted } from '../lib/format.js';
import { live } from '../lib/live.js';
import { button, toast } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { checkbox, field, form, input, submit } from '../widgets/forms.js';
import { badge, card, empty, heading, link, note, row, stack, table } from '../widgets/parts.js';

/**
 * A row of `_scheduler/docs` or `_scheduler/jobs`.
 * @typedef {object} Replication
 * @property {string | null} id
 * @property {string | null} database
 * @property {string | null} doc_id
 * @property {string | null} source
 * @property {string | null} target
 * @property {string} [state] of a document
 * @property {string | null} [pid] of a job that is running
 * @property {{error?: string, docs_written?: number, doc_write_failures?: number, changes_pending?: number | null} | null} info
 */

const MOST_LISTED = 500;

/** @type {Record<string, import('../widgets/parts.js').Tone | undefined>} */
const TONES = { running: 'accent', completed: 'good', crashing: 'bad', failed: 'bad' };

/** The documents of `_replicator`, and then the jobs that come from elsewhere. */
async function read() {
  const query = { limit: MOST_LISTED };
  const [saved, running] = await Promise.all([
    unless(get('/_scheduler/docs', query), 404),
    get('/_scheduler/jobs', query),
  ]);
  /** @type {Replication[]} */
  const jobs = running.jobs;
  /** @type {Replication[]} */
  const rows = [...(saved?.docs ?? []), ...jobs.filter((job) => job.database !== '_replicator')];
  return { rows, isPartial: Math.max(saved?.total_rows ?? 0, running.total_rows) > MOST_LISTED };
}

/** @param {Replication} replication */
function stateOf({ state, pid, info }) {
  const name = state ?? (pid ? 'running' : info?.error ? 'crashing' : 'pending');
  return [
    badge(name[0].toUpperCase() + name.slice(1), TONES[name]),
    info?.error && note(info.error),
  ];
}

/** @param {Replication} replication */
async function remove({ id, database, doc_id }) {
  if (!database || !doc_id) return post('/_replicate', { replication_id: id, cancel: true });
  const path = `/${segment(database)}/${idSegments(doc_id)}`;
  return send('DELETE', path, { query: { rev: (await get(path))._rev } });
}

/**
 * @param {Replication[]} rows
 * @param {() => Promise<void>} refresh
 */
function replicationTable(rows, refresh) {
  /** @param {Replication} one */
  const actions = (one) => {
    const work = () => remove(one).then(refresh);
    const confirm = () =>
      ask(
        { title: 'Remove this replication?', verb: 'Remove', danger: true, work },
        note(`Nothing more is copied from ${one.source} to ${one.target}. What was copied stays.`),
      );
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
      { title: 'Actions', class: 'actions', cell: actions },
    ],
    (one) => `${one.database}/${one.doc_id ?? one.id}`,
  );
}

function endpointFields() {
  const source = input({ required: true });
  const target = input({ required: true });
  const hint = 'A database of this server, or a URL with its login. It may end in /_partition/KEY.';
  return {
    fields: [field('Source', source, hint), field('Target', target)],
    endpoints: () => ({ source: source.value.trim(), target: target.value.trim() }),
  };
}

/** @param {() => Promise<void>} refresh */
function addReplication(refresh) {
  const { fields, endpoints } = endpointFields();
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
  const { fields, endpoints } = endpointFields();
  const work = async () => {
    const { history, no_changes } = await post('/_replicate', endpoints());
    if (no_changes) return toast('The target already had everything.');
    const { docs_written: written, doc_write_failures: refused } = history[0];
    const text = `Copied ${counted(written, 'document')}.`;
    return refused > 0
      ? toast(`${text} The target refused ${count(refused)}.`, 'bad')
      : toast(text);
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
    read,
    isBusy: ({ rows }) => rows.some(({ state }) => state !== 'completed' && state !== 'failed'),
    draw: ({ rows, isPartial }, refresh) =>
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
