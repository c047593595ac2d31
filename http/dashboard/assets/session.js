// Who the user is, and logging in and out.
import { get, post, send, unless } from './lib/api.js';
import { h } from './lib/dom.js';
import { ask } from './widgets/dialog.js';
import { field, form, input, submit } from './widgets/forms.js';
import { note } from './widgets/parts.js';

/** @returns {Promise<import('./lib/answers.js').User>} */
export async function currentUser() {
  const session = await unless(get('/_session'), 400, 401);
  return session?.userCtx ?? { name: null, roles: [] };
}

/** Resolves to false if the browser goes on sending a login of its own. */
export async function logOut() {
  await send('DELETE', '/_session');
  return (await currentUser()).name === null;
}

/** @param {string} [knownName] */
function loginFields(knownName) {
  const name = input({
    required: true,
    autocomplete: 'username',
    value: knownName,
    readonly: !!knownName,
    autofocus: !knownName,
  });
  const password = input({
    type: 'password',
    required: true,
    autocomplete: 'current-password',
    autofocus: !!knownName,
  });
  return {
    fields: [field('Name', name), field('Password', password)],
    logIn: () => post('/_session', { name: name.value, password: password.value }),
  };
}

/** @param {() => Promise<void>} proceed */
export function loginPage(proceed) {
  const { fields, logIn } = loginFields();
  return h(
    'section',
    { class: 'card login' },
    h('img', { src: 'icon.svg', alt: '', width: 44, height: 44 }),
    h('h1', {}, 'Log in to Sectional'),
    form(() => logIn().then(proceed), fields, submit('Log in')),
  );
}

/** @type {Promise<boolean> | undefined} */
let renewal;

/**
 * If the user's session has ended, asks for the password over the page, so that no work is lost.
 * Resolves to whether they logged in again.
 * @param {string} name
 */
export function renewSession(name) {
  const renew = async () => {
    if ((await currentUser()).name !== null) return false;
    const { fields, logIn } = loginFields(name);
    const options = { title: 'Your session has ended', verb: 'Log in', work: logIn };
    return ask(options, note('Log in again to go on where you were.'), fields);
  };
  renewal ??= renew().finally(() => (renewal = undefined));
  return renewal;
}
