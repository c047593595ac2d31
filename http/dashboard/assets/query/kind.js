// What the query tab needs of each kind of query, and what they share.
import { hasStatus, segment, send } from '../lib/api.js';
import { designName } from '../database/designs.js';
import { field, input, select } from '../widgets/forms.js';

/** @import { Child } from '../lib/dom.js' */
/** @import { Database } from '../database/database.js' */
/** @import { Index } from '../database/designs.js' */

/**
 * One page of results.
 * @typedef {object} Outcome
 * @property {Request} request
 * @property {{text: string, ms: number}} answer
 * @property {number} rows
 * @property {number} [total]
 * @property {Child} table
 * @property {[label: string, value: Child][]} plan
 * @property {([label: string, value: Child] | false)[]} [costs]
 * @property {Child} [remarks]
 * @property {string} [warning]
 * @property {() => Promise<Outcome>} [next] reads the next page, if there may be one
 */

/** @typedef {{path: string, body: string}} Request */

/**
 * @typedef {object} QueryForm
 * @property {Child} fields
 * @property {() => Record<string, string>} state the parameters of an address that restores them
 * @property {(scopePath: string, signal: AbortSignal) => Promise<Outcome>} run
 */

/**
 * @typedef {object} Setting
 * @property {Database} db
 * @property {URLSearchParams} parameters
 * @property {IndexChooser} index
 */

export const DEFAULT_LIMIT = '25';

/** @param {URLSearchParams} parameters */
export const limitInput = (parameters) =>
  input({
    type: 'number',
    min: 1,
    required: true,
    value: parameters.get('limit') ?? DEFAULT_LIMIT,
  });

/** The choice of a view or a search index: from a list, or typed by a user who may not read one. */
export class IndexChooser {
  /**
   * @param {Index[] | undefined} indexes
   * @param {string | null} chosen
   */
  constructor(indexes, chosen) {
    this.indexes = indexes;
    /** @type {[string, string][]} */
    const options = indexes?.map((index) => [labelOf(index), labelOf(index)]) ?? [];
    // An address may name one that is gone, and no other may be run in its place.
    if (chosen && !options.some(([label]) => label === chosen)) {
      options.unshift([chosen, `${chosen} (missing)`]);
    }
    this.control = indexes
      ? select(options, chosen)
      : input({ value: chosen ?? '', placeholder: 'design/name', required: true });
  }

  /** @param {string} label */
  field(label) {
    return field(label, this.control);
  }

  get value() {
    return this.control.value;
  }

  get chosen() {
    return this.indexes?.find((index) => labelOf(index) === this.value);
  }

  /**
   * Sends a query of the chosen index, and says what to do if there is no such index.
   * @param {Request} request
   * @param {AbortSignal} signal
   */
  async query({ path, body }, signal) {
    const { value, indexes } = this;
    try {
      return await send('POST', path, { body, signal, isRead: true });
    } catch (cause) {
      if (!hasStatus(cause, 404)) throw cause;
      const advice = indexes
        ? 'It has been deleted or renamed. Choose another, or create it on the Indexes tab.'
        : 'Check its spelling, or ask an admin of the database for its name.';
      throw new Error(`There is no index “${value}”. ${advice}`, { cause });
    }
  }

  /** @param {'_view' | '_search'} route */
  path(route) {
    const { chosen, value } = this;
    const [, design, name] = chosen
      ? ['', designName(chosen.design), chosen.name]
      : (/^(.+?)\/(.+)$/.exec(value) ?? []);
    if (!design || !name) throw new Error('Name the index as “design/name”.');
    return `/_design/${segment(design)}/${route}/${segment(name)}`;
  }
}

/** @param {Index} index */
const labelOf = ({ design, name }) => `${designName(design)}/${name}`;
