import { address } from '../lib/address.js';
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clipped, counted, moment } from '../lib/format.js';
import { badge, empty, heading, muted, note, stack, table } from '../widgets/parts.js';

/**
 * @typedef {object} AuditRow
 * @property {string} time
 * @property {string | null} user
 * @property {string} address
 * @property {string} action
 * @property {string} target
 * @property {number} status
 * @property {number} [omitted_before]
 */

const AUDIT_ROWS = 50;

/** @param {AuditRow} row */
const outcomeOf = ({ status, omitted_before: omitted }) => [
  status < 400
    ? badge('Done', 'good')
    : badge(`${status < 500 ? 'Refused' : 'Failed'}: ${status}`, 'bad'),
  !!omitted && note(`${counted(omitted, 'refusal')} before it left out`),
];

/** @param {import('../lib/address.js').Visit} visit */
export async function auditPage({ parameters }) {
  const trail = parameters.getAll('from');
  /** @type {{rows: AuditRow[], bookmark?: string}} */
  const { rows, bookmark } = await get('/_audit', { limit: AUDIT_ROWS, bookmark: trail.at(-1) });
  /** @type {(text: string, from: string[]) => HTMLElement} */
  const step = (text, from) =>
    h('a', { class: 'button', href: address(['audit'], { from }) }, text);
  const list = table(rows, [
    { title: 'Time', class: 'name', cell: ({ time }) => h('time', { title: time }, moment(time)) },
    { title: 'User', class: 'value', cell: ({ user }) => user ?? muted('No login') },
    { title: 'Address', class: 'name', cell: (row) => row.address },
    { title: 'Action', class: 'name', cell: ({ action }) => action.replaceAll('_', ' ') },
    { title: 'Target', cell: ({ target }) => h('code', {}, clipped(target, 300)) },
    { title: 'Outcome', cell: outcomeOf },
  ]);
  return stack(
    heading('Audit log'),
    h(
      'div',
      { class: 'card' },
      rows.length > 0 ? list : empty('Nothing has been recorded.'),
      h(
        'nav',
        { class: 'pager', 'aria-label': 'Pages' },
        muted('The newest first'),
        trail.length > 0 && step('Newer', trail.slice(0, -1)),
        bookmark && step('Older', [...trail, bookmark]),
      ),
    ),
  );
}
