// JSON handled as text. `JSON.parse` rounds big integers, respells numbers and moves members whose
// names are digits, so users' documents and keys go through these functions instead. All but
// `parseTyped` take valid JSON.

/** @typedef {{name: string, spelling: string, value: string}} Member */

/**
 * @param {string} text
 * @returns {Generator<{token: string, at: number}>}
 */
export function* tokensOf(text) {
  const start = /["{}[\],:]|[^\s"{}[\],:]+/g;
  for (let match; (match = start.exec(text));) {
    let end = start.lastIndex;
    if (match[0] === '"') {
      while (end < text.length && text[end] !== '"') end += text[end] === '\\' ? 2 : 1;
      start.lastIndex = ++end;
    }
    yield { token: text.slice(match.index, end), at: match.index };
  }
}

/** @param {string} token */
const opens = (token) => token === '{' || token === '[';
/** @param {string} token */
const closes = (token) => token === '}' || token === ']';

/**
 * The text of an array's elements, or of an object's names and values in turn.
 * @param {string} text
 */
export function elementsOf(text) {
  const parts = [];
  let depth = 0;
  let start = 0;
  for (const { token, at } of tokensOf(text)) {
    if (closes(token)) depth--;
    else if (depth === 1) start = at;
    if (opens(token)) depth++;
    else if (depth === 1 && token !== ',' && token !== ':') {
      parts.push(text.slice(start, at + token.length));
    }
  }
  return parts;
}

/**
 * @param {string} text an object
 * @returns {Member[]}
 */
function listMembers(text) {
  const parts = elementsOf(text);
  return parts
    .filter((_, i) => i % 2 === 0)
    .map((spelling, i) => ({ name: JSON.parse(spelling), spelling, value: parts[2 * i + 1] }));
}

/**
 * The text of an object's values, by name and in order.
 * @param {string} text
 */
export function membersOf(text) {
  return new Map(listMembers(text).map(({ name, value }) => [name, value]));
}

/**
 * The object with a member replaced in its place, or added. Without a value it is removed.
 * @param {string} text
 * @param {string} name
 * @param {string} [value]
 */
export function withMember(text, name, value) {
  const members = listMembers(text);
  if (!members.some((member) => member.name === name)) {
    members.push({ name, spelling: JSON.stringify(name), value: '' });
  }
  const kept = members.filter((member) => member.name !== name || value !== undefined);
  return `{${kept.map((m) => `${m.spelling}:${m.name === name ? value : m.value}`).join(',')}}`;
}

/**
 * As `withMember`, for a member of a member. An inner object that is left empty is removed.
 * @param {string} text
 * @param {string[]} path
 * @param {string} [value]
 * @returns {string}
 */
export function withValueAt(text, [name, ...rest], value) {
  if (rest.length === 0) return withMember(text, name, value);
  const old = membersOf(text).get(name);
  const inner = withValueAt(old?.startsWith('{') ? old : '{}', rest, value);
  return withMember(text, name, inner === '{}' ? undefined : inner);
}

/**
 * The text of each element of an object's array, such as an answer's rows.
 * @param {string} text
 * @param {string} name
 */
export function listIn(text, name) {
  return elementsOf(membersOf(text).get(name) ?? '[]');
}

/**
 * The same tokens, a value a line.
 * @param {string} text
 */
export function indented(text) {
  let out = '';
  let depth = 0;
  let previous = '';
  for (const { token } of tokensOf(text)) {
    if (closes(token)) depth--;
    if (previous === ',' || opens(previous) !== closes(token)) out += `\n${'  '.repeat(depth)}`;
    out += token === ':' ? ': ' : token;
    if (opens(token)) depth++;
    previous = token;
  }
  return out;
}

/**
 * The same tokens on one line.
 * @param {string} text
 */
export function compact(text) {
  return Array.from(tokensOf(text), ({ token }) => token).join('');
}

/**
 * Checks what a user typed, and throws an error that names it as `what`.
 * @param {string} text
 * @param {string} what
 * @returns {unknown}
 */
export function parseTyped(text, what) {
  try {
    return JSON.parse(text);
  } catch (cause) {
    throw new Error(`${what} is not valid JSON. ${/** @type {Error} */ (cause).message}`, {
      cause,
    });
  }
}

/**
 * @param {string} text
 * @param {string} what
 */
export function parseTypedObject(text, what) {
  const value = parseTyped(text, what);
  if (!text.trimStart().startsWith('{')) throw new Error(`${what} must be a JSON object.`);
  return /** @type {Record<string, unknown>} */ (value);
}
