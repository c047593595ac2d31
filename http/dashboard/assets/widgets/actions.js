// Buttons, and the messages that say how their work ended.
import { byId, h } from '../lib/dom.js';
import { messageOf } from '../lib/format.js';

const TOAST_MS = 5000;

/**
 * Replaces the last message. All but good news stays until it is closed.
 * @param {string} text
 * @param {'good' | 'warn' | 'bad'} [tone]
 */
export function toast(text, tone = 'good') {
  const close = { type: 'button', 'aria-label': 'Close', onclick: () => element.remove() };
  /** @type {HTMLElement} */
  const element = h(
    'div',
    { class: `toast ${tone}`, role: tone === 'bad' ? 'alert' : 'status' },
    h('span', {}, text),
    h('button', close, '×'),
  );
  byId('toasts').replaceChildren(element);
  if (tone === 'good') window.setTimeout(() => element.remove(), TOAST_MS);
  return element;
}

/** @type {WeakSet<Element>} */
const working = new WeakSet();

/**
 * Runs `work`, unless the element's last work is still going on. The element is not disabled
 * meanwhile, since it would lose the focus.
 * @param {Element} element
 * @param {() => unknown} work
 * @param {(message: string) => void} report
 */
export async function runFor(element, work, report) {
  if (working.has(element)) return;
  working.add(element);
  element.setAttribute('aria-busy', 'true');
  try {
    await work();
  } catch (error) {
    report(messageOf(error));
  } finally {
    working.delete(element);
    element.removeAttribute('aria-busy');
  }
}

/**
 * @param {string} text
 * @param {() => unknown} work
 * @param {{class?: string, label?: string}} [options] `label` tells like buttons apart
 */
export function button(text, work, { class: kind, label } = {}) {
  /** @param {MouseEvent} event */
  const onclick = (event) =>
    runFor(/** @type {Element} */ (event.currentTarget), work, (message) => toast(message, 'bad'));
  return h('button', { type: 'button', class: kind, 'aria-label': label, onclick }, text);
}
