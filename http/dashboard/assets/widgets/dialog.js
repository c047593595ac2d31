import { h } from '../lib/dom.js';
import { form, submit } from './forms.js';

/**
 * A modal form. It stays open while `work` fails, and resolves to whether `work` succeeded.
 * @param {{title: string, verb: string, danger?: boolean, work?: () => unknown}} options
 * @param {...import('../lib/dom.js').Child} children
 * @returns {Promise<boolean>}
 */
export function ask({ title, verb, danger = false, work }, ...children) {
  const dialog = h('dialog', { 'aria-label': title });
  return new Promise((resolve) => {
    /** @param {boolean} done */
    const end = (done) => {
      dialog.close();
      dialog.remove();
      resolve(done);
    };
    const finish = async () => {
      await work?.();
      end(true);
    };
    const buttons = h(
      'div',
      { class: 'row buttons' },
      h('button', { type: 'button', onclick: () => end(false) }, 'Cancel'),
      submit(verb, danger ? 'primary danger' : 'primary'),
    );
    dialog.append(form(finish, h('h2', {}, title), ...children, buttons));
    dialog.onclose = () => end(false);
    document.body.append(dialog);
    dialog.showModal();
  });
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll('dialog')) dialog.close();
}
