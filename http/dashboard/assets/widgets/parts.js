// The small pieces that pages are made of.
import { h } from '../lib/dom.js';

/** @import { Child } from '../lib/dom.js' */
/** @typedef {'good' | 'warn' | 'bad' | 'accent' | 'plain'} Tone */

/**
 * @param {string} href
 * @param {...Child} children
 */
export const link = (href, ...children) => h('a', { href }, ...children);

/**
 * @param {string} text
 * @param {Tone} [tone]
 */
export const badge = (text, tone = 'plain') => h('span', { class: `badge ${tone}` }, text);

/** @param {...Child} children */
export const muted = (...children) => h('span', { class: 'muted' }, ...children);

/** @param {...Child} children */
export const note = (...children) => h('p', { class: 'note' }, ...children);

/**
 * @param {Tone} tone
 * @param {...Child} children
 */
export const notice = (tone, ...children) => h('p', { class: `notice ${tone}` }, ...children);

/** @param {...Child} children */
export const empty = (...children) => h('p', { class: 'empty' }, ...children);

/** @param {...Child} children */
export const row = (...children) => h('div', { class: 'row' }, ...children);

/** @param {...Child} children */
export const stack = (...children) => h('div', { class: 'stack' }, ...children);

/**
 * @param {string} title
 * @param {...Child} actions
 */
export const heading = (title, ...actions) =>
  h('div', { class: 'heading' }, h('h1', {}, title), row(...actions));

/**
 * @param {{title: string, actions?: Child, class?: string}} head
 * @param {...Child} children
 */
export function card({ title, actions, class: kind = '' }, ...children) {
  return h(
    'section',
    { class: `card ${kind}`, 'aria-label': title, 'data-key': title },
    h('div', { class: 'heading' }, h('h2', {}, title), actions && row(actions)),
    ...children,
  );
}

/** @param {([label: string, value: Child] | false | undefined)[]} pairs */
export function figures(pairs) {
  return h(
    'dl',
    { class: 'figures' },
    pairs.map((pair) => pair && h('div', {}, h('dt', {}, pair[0]), h('dd', {}, pair[1]))),
  );
}

/**
 * A bar beside a figure that says the same.
 * @param {number} fraction
 * @param {string} [kind]
 */
export function bar(fraction, kind = '') {
  const style = { '--part': Math.min(fraction, 1) };
  return h('span', { class: `bar ${kind}`, style, 'aria-hidden': 'true' });
}

/**
 * @param {string} label
 * @param {number} percentage
 */
export function progress(label, percentage) {
  return h(
    'span',
    { class: 'progress', role: 'progressbar', 'aria-label': label, 'aria-valuenow': percentage },
    bar(percentage / 100),
    `${percentage}%`,
  );
}

/**
 * @param {string} label
 * @param {{text: string, href: string, current: boolean}[]} items
 * @param {string} [kind]
 */
export function tabs(label, items, kind = 'tabs') {
  return h(
    'nav',
    { class: kind, 'aria-label': label },
    items.map(({ text, href, current }) =>
      h('a', { href, 'aria-current': current && 'page' }, text),
    ),
  );
}

/**
 * @template Row
 * @typedef {{title: string, cell: (row: Row) => Child, class?: string}} Column
 */

/**
 * It scrolls sideways where the window is too narrow for it.
 * @template Row
 * @param {Row[]} rows
 * @param {(Column<Row> | false | undefined)[]} columns
 * @param {(row: Row) => string} [key] names a row in a table that is kept up to date
 */
export function table(rows, columns, key) {
  const shown = columns.filter((column) => !!column);
  const head = shown.map((column) =>
    h('th', { scope: 'col', class: column.class }, h('span', {}, column.title)),
  );
  const body = rows.map((item) =>
    h(
      'tr',
      { 'data-key': key?.(item) },
      shown.map((column) => h('td', { class: column.class }, column.cell(item))),
    ),
  );
  return h(
    'div',
    { class: 'scroller' },
    h('table', {}, h('thead', {}, h('tr', {}, head)), h('tbody', {}, body)),
  );
}
