import { fill, h } from '../lib/dom.js';
import { messageOf } from '../lib/format.js';
import { runFor } from './actions.js';

/** @import { Child, Properties } from '../lib/dom.js' */

let fields = 0;

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {Child} [hint]
 */
export function field(label, control, hint) {
  control.id = `field-${++fields}`;
  if (hint) control.setAttribute('aria-describedby', `${control.id}-hint`);
  return h(
    'div',
    { class: 'field' },
    h('label', { for: control.id }, label),
    control,
    hint && h('small', { id: `${control.id}-hint` }, hint),
  );
}

/** @param {Properties} [properties] */
export function input(properties) {
  return h('input', {
    autocomplete: 'off',
    autocapitalize: 'off',
    spellcheck: 'false',
    ...properties,
  });
}

/**
 * @param {string} label
 * @param {boolean} [checked]
 */
export function checkbox(label, checked = false) {
  const box = h('input', { type: 'checkbox', checked });
  return { box, element: h('label', { class: 'check' }, box, label) };
}

/**
 * @param {[value: string, text: string][]} options
 * @param {string | null} [chosen]
 */
export function select(options, chosen) {
  return h(
    'select',
    {},
    options.map(([value, text]) => h('option', { value, selected: value === chosen }, text)),
  );
}

/**
 * A box for JSON or JavaScript. Tab leaves it, as it does any field.
 * @param {string} text
 * @param {number} rows
 */
export function codeBox(text, rows) {
  return h('textarea', { rows, wrap: 'off', spellcheck: 'false', autocapitalize: 'off' }, text);
}

/**
 * @param {string} text
 * @param {string} [kind]
 */
export const submit = (text, kind = 'primary') =>
  h('button', { type: 'submit', class: kind }, text);

/** @param {...Child} children */
export const fieldRow = (...children) => h('div', { class: 'fields' }, ...children);

/**
 * Ctrl+Enter submits it from any field.
 * @param {(element: HTMLFormElement, report: (message: string) => void) => unknown} onSubmit
 * @param {Child[]} children
 */
function formOf(onSubmit, children) {
  const failure = h('p', { class: 'notice bad', role: 'alert', hidden: true });
  const element = h('form', { class: 'stack' }, ...children, failure);
  element.onsubmit = (event) => {
    event.preventDefault();
    failure.hidden = true;
    onSubmit(element, (message) => {
      fill(failure, message);
      failure.hidden = false;
      failure.scrollIntoView({ block: 'nearest' });
    });
  };
  element.onkeydown = (event) => {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    element.requestSubmit();
  };
  return element;
}

/**
 * Hides what a form's work last threw.
 * @param {HTMLFormElement | null} element
 */
export function clearFailure(element) {
  element?.querySelector(':scope > [role=alert]')?.setAttribute('hidden', '');
}

/**
 * A form that shows what `work` throws. It cannot be submitted again while `work` runs.
 * @param {() => unknown} work
 * @param {...Child} children
 */
export const form = (work, ...children) =>
  formOf((element, report) => runFor(element, work, report), children);

/**
 * A form whose work only reads. Submitting it again, or leaving the page, aborts the earlier work.
 * @param {AbortSignal} leaving
 * @param {(signal: AbortSignal) => Promise<void>} work
 * @param {...Child} children
 */
export function queryForm(leaving, work, ...children) {
  let latest = new AbortController();
  return formOf(async (element, report) => {
    latest.abort();
    latest = new AbortController();
    const signal = AbortSignal.any([leaving, latest.signal]);
    element.setAttribute('aria-busy', 'true');
    const [result] = await Promise.allSettled([work(signal)]);
    if (signal.aborted) return;
    element.removeAttribute('aria-busy');
    if (result.status === 'rejected') report(messageOf(result.reason));
  }, children);
}
