import { h } from '../lib/dom.js';
import { messageOf } from '../lib/format.js';
import { toast } from './actions.js';
import { form, submit } from './forms.js';

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} verb
 * @property {boolean} [danger]
 * @property {(signal: AbortSignal) => unknown} [work]
 * @property {boolean} [stoppable] whether closing the dialog aborts the signal of `work`
 */

/**
 * A modal form. It stays open while `work` fails, and resolves to whether `work` succeeded.
 *
 * A request that has been sent cannot be called back. So unless `work` is stoppable, "Cancel" reads
 * "Close" while it runs, and if the dialog is closed then, a message says later how it ended.
 * @param {Question} question
 * @param {...import('../lib/dom.js').Child} children
 * @returns {Promise<boolean>}
 */
export function ask({ title, verb, danger = false, work, stoppable = false }, ...children) {
  const dialog = h('dialog', { 'aria-label': title });
  const fields = h('fieldset', { class: 'stack' }, ...children);
  const cancel = h('button', { type: 'button', onclick: () => dialog.close() }, 'Cancel');
  const confirm = submit(verb, danger ? 'primary danger' : 'primary');
  const stop = new AbortController();
  /** @type {Promise<unknown> | undefined} */
  let running;

  // The fields are locked meanwhile, since what was typed into them would go with the dialog.
  async function run() {
    const focused = document.activeElement;
    confirm.focus();
    fields.disabled = true;
    if (!stoppable) cancel.textContent = 'Close';
    try {
      await (running = (async () => work?.(stop.signal))());
    } finally {
      running = undefined;
      fields.disabled = false;
      cancel.textContent = 'Cancel';
      if (focused instanceof HTMLElement) focused.focus();
    }
  }

  return new Promise((resolve) => {
    const finish = async () => {
      await run();
      dialog.onclose = null;
      dialog.close();
      dialog.remove();
      resolve(true);
    };
    dialog.onclose = () => {
      dialog.remove();
      if (stoppable) stop.abort();
      resolve(running && !stoppable ? reportEnd(title, running) : false);
    };
    const buttons = h('div', { class: 'row buttons' }, cancel, confirm);
    dialog.append(form(finish, h('h2', {}, title), fields, buttons));
    document.body.append(dialog);
    dialog.showModal();
  });
}

/**
 * Follows the work of a dialog that has been closed, and resolves to whether it succeeded.
 * @param {string} title
 * @param {Promise<unknown>} running
 */
async function reportEnd(title, running) {
  toast(`“${title}” had been sent to the server already, and goes on.`, 'warn');
  const [result] = await Promise.allSettled([running]);
  if (result.status === 'fulfilled') toast(`“${title}” is done.`);
  else toast(`“${title}” failed. ${messageOf(result.reason)}`, 'bad');
  return result.status === 'fulfilled';
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll('dialog')) dialog.close();
}
