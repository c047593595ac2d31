// Users' JSON, shown as it is spelled.
import { h } from '../lib/dom.js';
import { clipped } from '../lib/format.js';
import { indented, tokensOf } from '../lib/json-text.js';

/** Longer text is not coloured, as that takes an element for each token. */
const MOST_COLOURED = 100_000;
const CELL_LENGTH = 120;

/** @param {string} token */
function kindOf(token) {
  if (token.startsWith('"')) return 'json-string';
  return /^[-\dtfn]/.test(token) ? 'json-literal' : undefined;
}

/** @param {string} json */
export function jsonBlock(json) {
  const text = indented(json);
  const block = h('pre', { tabindex: 0 });
  let end = 0;
  for (const { token, at } of text.length > MOST_COLOURED ? [] : tokensOf(text)) {
    const kind = kindOf(token);
    if (!kind || text[at + token.length] === ':') continue;
    block.append(text.slice(end, at), h('span', { class: kind }, token));
    end = at + token.length;
  }
  block.append(text.slice(end));
  return block;
}

/**
 * A value on one line.
 * @param {string | undefined} json
 * @param {number} [length]
 */
export function jsonCell(json, length = CELL_LENGTH) {
  return json && h('code', { class: kindOf(json) }, clipped(json, length));
}

/**
 * @param {string} summary
 * @param {...import('../lib/dom.js').Child} children
 */
export const folded = (summary, ...children) =>
  h('details', {}, h('summary', {}, summary), ...children);
