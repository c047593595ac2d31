import { figure } from './report.js';

const [WIDTH, LEFT, RIGHT, TOP, ROW] = [760, 290, 60, 56, 28];

/**
 * An SVG with a bar for each workload's ratio to CouchDB, and a mark at its goal.
 * @param {{title: string, goal: number, ratio: number}[]} rows
 */
export function ratioChart(rows) {
  const most = Math.max(...rows.flatMap(({ goal, ratio }) => [goal, ratio]));
  const x = (/** @type {number} */ value) =>
    Math.round(LEFT + ((WIDTH - LEFT - RIGHT) * value) / most);
  const bars = rows.map(({ title, goal, ratio }, n) => {
    const y = TOP + n * ROW;
    return [
      `<text x="${LEFT - 10}" y="${y + 14}" text-anchor="end">${title.replaceAll('`', '')}</text>`,
      `<rect x="${LEFT}" y="${y}" width="${x(ratio) - LEFT}" height="18" rx="2" fill="${ratio < goal ? '#d9892b' : '#3b82c4'}"/>`,
      `<path d="M${x(goal)} ${y - 3}v24" stroke="#222" stroke-width="2"/>`,
      `<text x="${x(Math.max(goal, ratio)) + 8}" y="${y + 14}" font-weight="bold">${figure(ratio)}×</text>`,
    ].join('');
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${TOP + rows.length * ROW + 8}" font-family="sans-serif" font-size="13" fill="#222">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    `<text x="${LEFT}" y="22" font-size="15" font-weight="bold">Sectional's rate, as a multiple of CouchDB's</text>`,
    `<text x="${LEFT}" y="41" fill="#555">The upright mark is the goal.</text>`,
    ...bars,
    '</svg>\n',
  ].join('\n');
}
