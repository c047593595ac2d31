// The state of the continuous backup, and restoring from it.
import { address, go } from '../lib/address.js';
import { get, post } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { moment } from '../lib/format.js';
import { live } from '../lib/live.js';
import { button } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { field, fieldRow, form, input, select, submit } from '../widgets/forms.js';
import { badge, card, empty, heading, link, note, notice, stack, table } from '../widgets/parts.js';

/** @typedef {{earliest: string, latest: string, deleted: boolean, gaps?: {from: string, to: string}[]}} Saved */
/** @typedef {{destination: string | null, error: string | null, databases: Record<string, Saved>}} Backups */
/** @typedef {{db: string, source?: string, at?: string, partition?: string, as?: string}} Restore */

const MOST_DATABASES = 200;

/**
 * Asks what to restore, and has the server check it. Resolves to nothing if the user cancels.
 * @param {string} source
 * @param {Saved} saved
 */
async function planRestore(source, { earliest, latest, deleted }) {
  const at = input({ type: 'datetime-local', step: 0.001 });
  const what = select([
    ['database', 'The whole database, as a new one'],
    ...(deleted
      ? []
      : [/** @type {[string, string]} */ (['partition', 'One partition, in place'])]),
  ]);
  const name = input({
    required: true,
    value: deleted ? source : `${source.replace(/^_/, '')}-restored`,
  });
  const [key, as] = [input({ required: true }), input()];
  const fields = {
    database: field('New database', name),
    partition: fieldRow(field('Partition', key), field('Under another key (optional)', as)),
  };
  const details = stack(fields.database);
  what.oninput = () => fill(details, fields[/** @type {keyof typeof fields} */ (what.value)]);
  /** @type {{restore: Restore, messages: string[]} | undefined} */
  let plan;
  const work = async () => {
    const target =
      what.value === 'database'
        ? { db: name.value, source }
        : { db: source, partition: key.value, as: as.value || undefined };
    const restore = { ...target, at: at.value ? new Date(at.value).toISOString() : undefined };
    const { messages } = await post('/_backups/_restore', { ...restore, dry_run: true });
    plan = { restore, messages };
  };
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const hint = `From ${moment(earliest)} to ${moment(latest)}, in ${zone}. Leave it empty for the latest.`;
  const isChecked = await ask(
    { title: `Restore ${source}`, verb: 'Check', work, stoppable: true },
    field('Moment', at, hint),
    field('Restore', what),
    details,
  );
  return isChecked ? plan : undefined;
}

/**
 * @param {string} source
 * @param {Saved} saved
 * @param {HTMLElement} report gets what the server says at the end
 */
async function restoreFrom(source, saved, report) {
  const plan = await planRestore(source, saved);
  if (!plan) return;
  const { db, partition, as } = plan.restore;
  const work = async () => {
    /** @type {{messages: string[]}} */
    const { messages } = await post('/_backups/_restore', plan.restore);
    const there = address(['db', db, 'documents'], { partition: as ?? partition });
    const lines = messages.map((line) => h('p', {}, line));
    fill(report, card({ title: 'Restored', actions: link(there, `Open ${db}`) }, lines));
    report.scrollIntoView({ block: 'nearest' });
  };
  await ask(
    { title: `Restore ${partition ?? source} now?`, verb: 'Restore', danger: !!partition, work },
    plan.messages.map((line) => h('p', {}, line)),
    partition &&
      notice(
        'warn',
        'Later changes to it are undone, on synced devices too. Keep its writers away meanwhile.',
      ),
  );
}

/**
 * @param {Backups} backups
 * @param {string} start the first name to list
 * @param {HTMLElement} report
 */
function savedTable({ databases }, start, report) {
  const all = Object.entries(databases)
    // The audit log comes back only with a whole server.
    .filter(([name]) => name >= start && name !== '_audit')
    .map(([name, saved]) => ({ name, ...saved }));
  if (all.length === 0) return empty('No database here has been saved yet.');
  const rows = table(
    all.slice(0, MOST_DATABASES),
    [
      {
        title: 'Database',
        class: 'name',
        cell: ({ name, deleted }) => [name, deleted && badge('Deleted', 'warn')],
      },
      { title: 'Earliest', class: 'name', cell: ({ earliest }) => moment(earliest) },
      { title: 'Latest', class: 'name', cell: ({ latest }) => moment(latest) },
      {
        title: 'Gaps',
        cell: ({ gaps }) =>
          gaps?.map(({ from, to }) => note(`${moment(from)} to ${moment(to)}`)) ?? 'None',
      },
      {
        title: 'Actions',
        class: 'actions',
        cell: (saved) =>
          button('Restore', () => restoreFrom(saved.name, saved, report), {
            class: 'small',
            label: `Restore ${saved.name}`,
          }),
      },
    ],
    ({ name }) => name,
  );
  return [
    rows,
    all.length > MOST_DATABASES && note(`Only the first ${MOST_DATABASES} are listed.`),
  ];
}

/** @param {import('../lib/address.js').Visit} visit */
export async function backupsPage({ signal, parameters }) {
  const report = h('div', { class: 'slot' });
  const start = parameters.get('start') ?? '';
  const { element } = await live(signal, {
    read: () => /** @type {Promise<Backups>} */ (get('/_backups')),
    draw(backups) {
      if (!backups.destination) {
        return card(
          { title: 'Backups are off' },
          note(
            'Set backup/destination to a folder, or to s3://bucket/prefix. ',
            'Any moment from then on can be restored here, for a week by default.',
          ),
        );
      }
      const state = backups.error ? badge('Behind', 'bad') : badge('Up to date', 'good');
      return card(
        { title: 'Continuous backup', actions: state },
        note('To ', h('code', {}, backups.destination)),
        backups.error && notice('bad', backups.error),
        savedTable(backups, start, report),
      );
    },
  });
  const first = input({ value: start });
  const jump = () => go(address(['backups'], { start: first.value }));
  const toolbar = form(jump, fieldRow(field('Start at name', first), submit('Show', '')));
  return stack(heading('Backups', h('div', { class: 'toolbar' }, toolbar)), report, element);
}
