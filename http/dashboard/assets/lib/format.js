// Figures as text.

const UNITS = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];

/** @param {number} number */
export const count = (number) => number.toLocaleString('en');

/**
 * @param {number} number
 * @param {string} noun
 * @param {string} [plural]
 */
export const counted = (number, noun, plural = `${noun}s`) =>
  `${count(number)} ${number === 1 ? noun : plural}`;

/**
 * As in “a, b, and c”.
 * @param {string[]} items
 */
export const listed = (items) => new Intl.ListFormat('en').format(items);

/**
 * In decimal units, to three figures.
 * @param {number} size
 */
export function bytes(size) {
  let unit = 0;
  for (; size >= 999.5 && unit < UNITS.length - 1; unit++) size /= 1000;
  return `${unit === 0 ? Math.round(size) : Number(size.toPrecision(3))} ${UNITS[unit]}`;
}

/** @param {number} fraction */
export function percent(fraction) {
  if (fraction > 0 && fraction < 0.001) return '<0.1%';
  // Rounded down, as the health findings are.
  const tenths = Math.floor(fraction * 1000 + 1e-9);
  return `${tenths < 100 ? tenths / 10 : Math.floor(tenths / 10)}%`;
}

/** @param {number} ms */
export function duration(ms) {
  if (ms < 999.5) return `${Number(ms.toPrecision(ms < 100 ? 2 : 3))} ms`;
  return `${(ms / 1000).toFixed(1)} s`;
}

/** @param {string | number} time an ISO date, or seconds since 1970 */
export function moment(time) {
  const date = new Date(typeof time === 'number' ? time * 1000 : time);
  return date.toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
}

/**
 * @param {string} text
 * @param {number} length
 */
export const clipped = (text, length) =>
  text.length > length ? `${text.slice(0, length)}…` : text;

/**
 * 0 where the whole is.
 * @param {number} part
 * @param {number} whole
 */
export const ratio = (part, whole) => (whole > 0 ? part / whole : 0);

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
