import { h } from '../lib/dom.js';
import { clipped, ratio } from '../lib/format.js';

/**
 * Bars that lie across the page, from an axis at 0. A value that is not a number has no bar.
 * @param {string} title
 * @param {{label: string, value: number, text: string}[]} bars `text` is the value as it is shown
 */
export function barChart(title, bars) {
  const values = bars.map(({ value }) => (Number.isFinite(value) ? value : 0));
  const lowest = Math.min(0, ...values);
  const span = Math.max(0, ...values) - lowest;
  const lines = bars.map(({ label, text }, i) => {
    const style = {
      '--start': ratio(Math.min(0, values[i]) - lowest, span),
      '--part': ratio(Math.abs(values[i]), span),
    };
    return [
      h('span', { class: 'label', title: clipped(label, 500) }, clipped(label, 100)),
      h('span', {}, h('span', { class: 'mark', style })),
      h('span', { class: 'number' }, clipped(text, 24)),
    ];
  });
  return h(
    'figure',
    { class: 'chart', 'aria-label': title },
    h('figcaption', {}, title),
    h('div', { tabindex: 0 }, lines),
  );
}
