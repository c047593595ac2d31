import { h, patch } from './dom.js';
import { messageOf } from './format.js';

/**
 * A part of a page that follows the server until the page is left, and rests while it is hidden.
 * It rejects if the first reading fails. After a later failure it keeps what it shows, and says so.
 * @template T
 * @param {AbortSignal} signal
 * @param {object} source
 * @param {() => Promise<T>} source.read
 * @param {(data: T, refresh: () => Promise<void>, redraw: () => void) => import('./dom.js').Child} source.draw
 * @param {(data: T) => boolean} [source.isBusy] whether to read every second, and not every five
 */
export async function live(signal, { read, draw, isBusy }) {
  const element = h('div', { class: 'stack' });
  let data = await read();
  let failure = '';
  let readings = 0;
  let timer = 0;

  function redraw() {
    const notice = { class: 'notice bad', role: 'alert', 'data-key': 'failure' };
    patch(
      element,
      failure && h('p', notice, `These figures are out of date. ${failure}`),
      draw(data, refresh, redraw),
    );
  }

  function schedule() {
    window.clearTimeout(timer);
    const tick = () => (document.hidden ? schedule() : refresh());
    timer = window.setTimeout(tick, isBusy?.(data) ? 1000 : 5000);
  }

  async function refresh() {
    if (signal.aborted) return;
    const reading = ++readings;
    const [result] = await Promise.allSettled([read()]);
    if (reading !== readings || signal.aborted) return;
    if (result.status === 'fulfilled') data = result.value;
    failure = result.status === 'rejected' ? messageOf(result.reason) : '';
    schedule();
    redraw();
  }

  redraw();
  schedule();
  return { element, refresh };
}
