// The limits of a database's partitions, and the partitions that ask the most of it.
import { get, segment, send } from '../lib/api.js';
import { bytes, count, ratio } from '../lib/format.js';
import { withMember } from '../lib/json-text.js';
import { live } from '../lib/live.js';
import { button } from '../widgets/actions.js';
import { ask } from '../widgets/dialog.js';
import { field, fieldRow, input, select } from '../widgets/forms.js';
import { badge, bar, card, empty, figures, link, note, stack, table } from '../widgets/parts.js';

/** @import { Database } from './database.js' */
/** @typedef {keyof typeof ACCESS} Access */
/** @typedef {{requests_per_second?: number, max_bytes?: number, access?: Access}} Quota */
/** @typedef {{default?: Quota, partitions?: Record<string, Quota>}} Quotas */
/** @typedef {{partition: string, requests: number, usage: Record<string, number>}} Tenant */

const ACCESS = { open: 'Open', read_only: 'Read only', closed: 'Closed' };
const MEGABYTE = 1_000_000;
const BUSIEST_LISTED = 20;
const QUOTAS_LISTED = 200;

/**
 * @param {number | undefined} limit
 * @param {(limit: number) => string} format
 * @param {string} unset
 */
const limitText = (limit, format, unset) =>
  limit === undefined ? unset : limit === 0 ? 'No limit' : format(limit);

/**
 * @param {Quota} quota
 * @param {string} placeholder what an empty field means
 */
function limitFields({ requests_per_second: rate, max_bytes: size }, placeholder) {
  const requests = input({ type: 'number', min: 0, value: rate, placeholder });
  const megabytes = input({
    type: 'number',
    min: 0,
    step: 'any',
    value: size && size / MEGABYTE,
    placeholder,
  });
  /** @type {(box: HTMLInputElement, unit: number) => number | undefined} */
  const amount = (box, unit) => (box.value ? Math.round(Number(box.value) * unit) : undefined);
  return {
    fields: fieldRow(field('Requests a second', requests), field('Size in MB', megabytes)),
    limits: () => ({
      requests_per_second: amount(requests, 1),
      max_bytes: amount(megabytes, MEGABYTE),
    }),
  };
}

/** @param {Database} db */
async function editDefault(db) {
  const path = `${db.path}/_quotas`;
  const { fields, limits } = limitFields((await get(path)).default ?? {}, 'No limit');
  const work = async () => {
    // A PUT replaces the partitions' quotas too, so they are read at the last moment.
    const { text } = await send('GET', path);
    await send('PUT', path, { body: withMember(text, 'default', JSON.stringify(limits())) });
  };
  return ask({ title: 'Default quota', verb: 'Save', work }, fields);
}

/**
 * @param {Database} db
 * @param {string} key
 */
async function editQuota(db, key) {
  const path = `${db.path}/_quotas/${segment(key)}`;
  /** @type {Quota} */
  const quota = await get(path);
  const { fields, limits } = limitFields(quota, 'The default');
  const access = select(Object.entries(ACCESS), quota.access);
  const work = async () => {
    if (JSON.stringify(await get(path)) !== JSON.stringify(quota)) {
      throw new Error('Someone has changed this quota. Cancel, and look at it again.');
    }
    await send('PUT', path, { body: JSON.stringify({ ...limits(), access: access.value }) });
  };
  return ask(
    { title: `Quota of ${key}`, verb: 'Save', work },
    fields,
    note('0 means no limit.'),
    field('Access', access, 'Read only refuses writes. Closed also shuts its members out.'),
  );
}

/** @param {Database} db */
async function addQuota(db) {
  const key = input({ required: true, autofocus: true });
  const isChosen = await ask({ title: 'Set a quota', verb: 'Next' }, field('Partition', key));
  return isChosen && editQuota(db, key.value);
}

/**
 * @param {Database} db
 * @param {Quotas} quotas
 * @param {(key: string) => HTMLElement} editButton
 */
function quotaTable(db, { partitions = {} }, editButton) {
  const all = Object.entries(partitions).map(([key, quota]) => ({ key, ...quota }));
  if (all.length === 0) return empty('Every partition has the default.');
  const rows = table(
    all.slice(0, QUOTAS_LISTED),
    [
      { title: 'Key', class: 'name', cell: ({ key }) => link(db.partitionAddress(key), key) },
      {
        title: 'Access',
        cell: ({ access = 'open' }) => badge(ACCESS[access], access === 'open' ? 'good' : 'warn'),
      },
      {
        title: 'Requests a second',
        class: 'number',
        cell: (quota) => limitText(quota.requests_per_second, count, 'Default'),
      },
      {
        title: 'Size',
        class: 'number',
        cell: (quota) => limitText(quota.max_bytes, bytes, 'Default'),
      },
      { title: 'Actions', class: 'actions', cell: ({ key }) => editButton(key) },
    ],
    ({ key }) => key,
  );
  const more = `The first ${QUOTAS_LISTED} of ${count(all.length)}. “Set a quota” opens any other.`;
  return [rows, all.length > QUOTAS_LISTED && note(more)];
}

/**
 * @param {Database} db
 * @param {Tenant[]} tenants the busiest first
 * @param {(key: string) => HTMLElement} editButton
 */
function busiestCard(db, tenants, editButton) {
  /** @type {(title: string, name: string, format?: (n: number) => string) => import('../widgets/parts.js').Column<Tenant>} */
  const usage = (title, name, format = count) => ({
    title,
    class: 'number',
    cell: (tenant) => format(tenant.usage[name] ?? 0),
  });
  const rows = table(tenants, [
    {
      title: 'Key',
      class: 'name',
      cell: ({ partition }) => link(db.partitionAddress(partition), partition),
    },
    { title: 'Requests', class: 'number', cell: ({ requests }) => count(requests) },
    {
      title: 'Relative traffic',
      class: 'gauge',
      cell: ({ requests }) => bar(ratio(requests, tenants[0].requests)),
    },
    usage('Reads', 'reads'),
    usage('Writes', 'writes'),
    usage('Queries', 'queries'),
    usage('Received', 'bytes_in', bytes),
    usage('Sent', 'bytes_out', bytes),
    { title: 'Actions', class: 'actions', cell: ({ partition }) => editButton(partition) },
  ]);
  return card(
    { title: 'Busiest tenants' },
    note('By all their requests so far. The overview shows who is busy right now.'),
    tenants.length > 0 ? rows : empty('No partition has had a request.'),
  );
}

/**
 * @param {import('../lib/address.js').Visit} visit
 * @param {Database} db
 */
export async function quotasTab({ signal }, db) {
  /** @param {string} key */
  const editButton = (key) =>
    button('Quota', () => editQuota(db, key).finally(quotas.refresh), {
      class: 'small',
      label: `Quota of ${key}`,
    });
  // This reads every partition's counts, so it is not repeated while the page is open.
  const busiest = await get(`${db.path}/_partitions`, { sort: 'requests', limit: BUSIEST_LISTED });
  /** @type {Awaited<ReturnType<typeof live>>} */
  const quotas = await live(signal, {
    read: () => /** @type {Promise<Quotas>} */ (get(`${db.path}/_quotas`)),
    draw: (all, { refresh }) => [
      card(
        {
          title: 'Default quota',
          actions: button('Change the default', () => editDefault(db).finally(refresh)),
        },
        figures([
          ['Requests a second', limitText(all.default?.requests_per_second, count, 'No limit')],
          ['Size', limitText(all.default?.max_bytes, bytes, 'The server’s limit')],
        ]),
      ),
      card(
        {
          title: 'Partitions with their own quota',
          actions: button('Set a quota', () => addQuota(db).finally(refresh), { class: 'primary' }),
        },
        quotaTable(db, all, editButton),
      ),
    ],
  });
  return stack(quotas.element, busiestCard(db, busiest.rows, editButton));
}
