import { address } from '../lib/address.js';
import { h } from '../lib/dom.js';
import { muted } from './parts.js';

export const PAGE_ROWS = 25;

/**
 * Pages of a list that is read from a key onwards. The address holds the first key of each page
 * so far, since not every list can be read backwards.
 */
export class Pager {
  /** @param {import('../lib/address.js').Visit} visit */
  constructor(visit) {
    this.visit = visit;
    this.trail = visit.parameters.getAll('from');
    const start = this.trail.at(-1) ?? visit.parameters.get('start');
    /** One row more than a page tells whether there is a next one. */
    this.query = { limit: PAGE_ROWS + 1, start_key: start ? JSON.stringify(start) : undefined };
  }

  /**
   * @param {string[]} keys of the rows that `query` gave
   * @param {string} [summary]
   */
  links(keys, summary) {
    const { path, parameters } = this.visit;
    /** @type {(text: string, from: string[]) => HTMLElement} */
    const step = (text, from) => {
      const href = address(path, { ...Object.fromEntries(parameters), from });
      return h('a', { class: 'button', href }, text);
    };
    return h(
      'nav',
      { class: 'pager', 'aria-label': 'Pages' },
      muted(summary),
      this.trail.length > 0 && step('Previous', this.trail.slice(0, -1)),
      keys.length > PAGE_ROWS && step('Next', [...this.trail, keys[PAGE_ROWS]]),
    );
  }
}
