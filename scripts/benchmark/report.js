import { availableParallelism, cpus, totalmem } from 'node:os';

/** @typedef {import('./measure.js').Result} Result */

/**
 * Three significant digits, or nothing for what was not measured.
 * @param {number} value
 */
export const figure = (value) =>
  Number.isNaN(value) ? '' : value.toLocaleString('en', { maximumSignificantDigits: 3 });

/**
 * A Markdown table that also reads well in a terminal: text on the left, figures on the right.
 * @param {string[]} header
 * @param {string[][]} rows
 */
export function table(header, rows) {
  const widths = header.map((_, column) =>
    Math.max(...[header, ...rows].map((row) => row[column].length)),
  );
  const rule = widths.map((width, column) => '-'.repeat(width - 1) + (column === 0 ? '-' : ':'));
  const pad = (/** @type {string} */ cell, /** @type {number} */ column) =>
    column === 0 ? cell.padEnd(widths[column]) : cell.padStart(widths[column]);
  return [header, rule, ...rows].map((row) => `| ${row.map(pad).join(' | ')} |`).join('\n');
}

/**
 * @param {number} size
 * @param {number} seconds
 */
export function conditions(size, seconds) {
  const machine = `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${figure(size)} documents, ${seconds} s a workload, on ${machine}.`;
}

/**
 * @param {import('./workloads.js').Workload[]} workloads
 * @param {Result[]} ours
 * @param {Result[]} [peers]
 */
export function workloadTable(workloads, ours, peers) {
  const header = ['Workload', 'A second', 'p50, ms', 'p99, ms', 'CPU, µs', 'Floor, µs'];
  if (peers) header.push('CouchDB, a second', 'Ratio', 'Goal');
  const rows = workloads.map(({ title, goal }, n) => {
    const { rate, p50, p99, cpu, floor = NaN } = ours[n];
    const figures = [rate, p50 / 1000, p99 / 1000, cpu, floor];
    if (peers) figures.push(peers[n].rate, rate / peers[n].rate, goal);
    return [title, ...figures.map(figure)];
  });
  return table(header, rows);
}

/** @param {import('./bench.js').Figure[]} figures */
export function figureTable(figures) {
  const rows = figures.map(([title, value, goal = '']) => [title, figure(value), goal]);
  return table(['What', 'Measured', 'Goal'], rows);
}
