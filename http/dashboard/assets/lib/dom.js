// Builds and updates elements. A string only ever becomes a text node or an attribute's value.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | Leaf[][]} Child */

/**
 * Attributes by name; `false` and `undefined` leave one out. `style` maps CSS properties to values.
 * @typedef {{
 *   onclick?: (event: MouseEvent) => unknown,
 *   onkeydown?: (event: KeyboardEvent) => unknown,
 *   oninput?: (event: Event) => unknown,
 *   onsubmit?: (event: SubmitEvent) => unknown,
 *   style?: Record<string, string | number>,
 *   [attribute: string]: unknown,
 * }} Properties
 */

const HANDLERS = /** @type {const} */ (['onclick', 'onkeydown', 'oninput', 'onsubmit']);

/** @param {Child[]} children */
function nodesOf(children) {
  return children
    .flat(2)
    .filter((child) => child !== false && child !== null && child !== undefined && child !== '')
    .map((child) => (child instanceof Node ? child : document.createTextNode(String(child))));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Properties} [properties]
 * @param {...Child} children
 */
export function h(tag, { style = {}, ...properties } = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined || value === false) continue;
    if (name.startsWith('on')) Object.assign(element, { [name]: value });
    else element.setAttribute(name, value === true ? '' : String(value));
  }
  // The content security policy refuses a `style` attribute, but not the style object.
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, String(value));
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/**
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...nodesOf(children));
}

/** @param {Node} node */
const keyOf = (node) => (node instanceof HTMLElement ? node.dataset.key : undefined);

/**
 * @param {Node} kept
 * @param {Node} fresh
 */
function copyInto(kept, fresh) {
  if (!(kept instanceof HTMLElement && fresh instanceof HTMLElement)) {
    if (kept.nodeValue !== fresh.nodeValue) kept.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of kept.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) kept.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (kept.getAttribute(name) === value) continue;
    if (name === 'style') kept.style.cssText = fresh.style.cssText;
    else kept.setAttribute(name, value);
  }
  for (const name of HANDLERS) Object.assign(kept, { [name]: fresh[name] });
  patch(kept, [...fresh.childNodes]);
}

/**
 * Like `fill`, but keeps the elements that stay, and with them the focus and the scroll position.
 * An element stays if the new children have one of its tag and `data-key`. So a handler must not
 * refer to the element that it was made with.
 * @param {Element} parent
 * @param {...Child} children
 */
export function patch(parent, ...children) {
  const old = [...parent.childNodes];
  const pairs = nodesOf(children).map((fresh) => {
    const at = old.findIndex((n) => n.nodeName === fresh.nodeName && keyOf(n) === keyOf(fresh));
    return { fresh, kept: at < 0 ? undefined : old.splice(at, 1)[0] };
  });
  for (const node of old) node.remove();
  let next = parent.firstChild;
  for (const { fresh, kept } of pairs) {
    if (kept) copyInto(kept, fresh);
    if (kept === next) next = kept.nextSibling;
    else parent.insertBefore(kept ?? fresh, next);
  }
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
