import { OVERDUE_MS } from './api.js';
import { h, patch } from './dom.js';
import { messageOf, moment } from './format.js';

/**
 * @typedef {object} LiveState
 * @property {() => Promise<void>} refresh reads now
 * @property {() => void} redraw
 * @property {boolean} isOutOfDate whether the last reading failed, or the present one is overdue
 */

/**
 * A part of a page that follows the server until the page is left, and rests while it is hidden.
 * It rejects if the first reading fails. If a later one fails or hangs, it keeps what it shows,
 * greyed out and under a notice.
 * @template T
 * @param {AbortSignal} signal
 * @param {object} source
 * @param {() => Promise<T>} source.read
 * @param {(data: T, state: LiveState) => import('./dom.js').Child} source.draw
 * @param {(data: T) => boolean} [source.isBusy] whether to read every second, and not every five
 */
export async function live(signal, { read, draw, isBusy }) {
  const element = h('div', { class: 'stack' });
  let data = await read();
  let readAt = new Date().toISOString();
  let failure = '';
  let readings = 0;
  let timer = 0;

  function redraw() {
    const notice = { class: 'notice bad', role: 'alert', 'data-key': 'failure' };
    element.classList.toggle('out-of-date', !!failure);
    patch(
      element,
      failure &&
        h('p', notice, `These figures are out of date: they are from ${moment(readAt)}. `, failure),
      draw(data, { refresh, redraw, isOutOfDate: !!failure }),
    );
  }

  /**
   * Replaces whatever was to happen next.
   * @param {number} ms
   * @param {() => unknown} action
   */
  function after(ms, action) {
    window.clearTimeout(timer);
    timer = window.setTimeout(action, ms);
  }

  const refreshIfSeen = () => document.hidden || refresh();
  const schedule = () => after(isBusy?.(data) ? 1000 : 5000, refreshIfSeen);

  async function refresh() {
    if (signal.aborted) return;
    const reading = ++readings;
    after(OVERDUE_MS, () => {
      failure = 'The server is not answering. The page goes on trying.';
      redraw();
    });
    const [result] = await Promise.allSettled([read()]);
    if (reading !== readings || signal.aborted) return;
    if (result.status === 'fulfilled') [data, readAt] = [result.value, new Date().toISOString()];
    failure = result.status === 'rejected' ? messageOf(result.reason) : '';
    schedule();
    redraw();
  }

  document.addEventListener('visibilitychange', refreshIfSeen, { signal });
  redraw();
  schedule();
  return { element, refresh };
}
