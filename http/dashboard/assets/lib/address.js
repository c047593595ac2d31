// The page's address: `#/tasks`, or `#/db/{name}/{tab}`, and then a query string.

/** @typedef {Record<string, string | string[] | undefined>} Parameters */

/**
 * What a page gets when it is opened.
 * @typedef {object} Visit
 * @property {import('./answers.js').User} user
 * @property {boolean} isAdmin whether the user is a server admin
 * @property {string[]} path
 * @property {URLSearchParams} parameters
 * @property {AbortSignal} signal aborted when the page is left
 * @property {() => boolean} hasUnsaved for a page to replace, so that leaving it asks first
 * @property {() => void} [whenShown] for a page to set
 */

/**
 * @param {string[]} path
 * @param {Parameters} [parameters] empty ones are left out
 */
export function address(path, parameters = {}) {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(parameters)) {
    for (const value of [values].flat()) if (value) query.append(name, value);
  }
  const text = query.toString();
  return `#/${path.map(encodeURIComponent).join('/')}${text && `?${text}`}`;
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function currentAddress() {
  const [path, ...query] = location.hash.slice(1).split('?');
  return {
    path: path.split('/').filter(Boolean).map(decoded),
    parameters: new URLSearchParams(query.join('?')),
  };
}

/** @param {string} target */
export function go(target) {
  location.hash = target;
}

/**
 * Changes the address without opening a page.
 * @param {string} target
 */
export function remember(target) {
  history.replaceState(null, '', target);
}
