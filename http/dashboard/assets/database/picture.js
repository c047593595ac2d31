// The shards side by side. Above the axis is each one's size, made of its partitions, and below it
// the traffic of its busiest ones.
import { h } from '../lib/dom.js';
import { bytes, counted, percent, ratio } from '../lib/format.js';
import { note } from '../widgets/parts.js';
import { sourceRange } from '../widgets/reshard-job.js';

/** @import { Shard, Survey } from './survey.js' */

/** The share of requests from which the server calls a partition hot, given enough of them. */
const HOT_SHARE = 0.1;
const FEWEST_REQUESTS = 100;
const WARM_SHARE = 0.02;
/** Of the chart's height. A thinner partition joins the rest of its shard. */
const THINNEST_BLOCK = 0.012;

/**
 * @param {number} share
 * @param {import('../lib/answers.js').Health} [health]
 */
export function heatOf(share, health) {
  if (!health || health.recent_requests < FEWEST_REQUESTS || share < WARM_SHARE) return 'calm';
  return share >= HOT_SHARE ? 'hot' : 'warm';
}

/**
 * @param {{kind: string, height: number, title: string, text?: string}} block
 */
function block({ kind, height, title, text }) {
  return h(
    'span',
    { class: `block ${kind}`, style: { '--part': height }, title },
    h('span', {}, text),
  );
}

/**
 * @param {Shard} shard
 * @param {Survey} survey
 * @param {number} scale the bytes of the chart's full height
 */
function sizeStack(shard, { health }, scale) {
  const drawn = shard.largest.filter((one) => ratio(one.bytes, scale) >= THINNEST_BLOCK);
  const rest = Math.max(
    0,
    drawn.reduce((left, one) => left - one.bytes, shard.bytes),
  );
  return h(
    'span',
    { class: 'sizes' },
    h('span', { class: 'amount' }, bytes(shard.bytes)),
    drawn.map((one) =>
      block({
        kind: heatOf(one.share, health),
        height: one.bytes / scale,
        title: `${one.key}: ${bytes(one.bytes)}, ${counted(one.documents, 'document')}`,
        text: one.key,
      }),
    ),
    rest > 0 &&
      block({
        kind: health ? 'rest' : 'calm',
        height: rest / scale,
        title: health ? `Everything smaller: ${bytes(rest)}` : counted(shard.documents, 'document'),
      }),
  );
}

/**
 * @param {Shard} shard
 * @param {Survey} survey
 * @param {number} scale the share of the chart's full depth
 */
function trafficStack(shard, { health }, scale) {
  return h(
    'span',
    { class: 'traffic' },
    shard.busiest.map(({ key, share }) =>
      block({
        kind: heatOf(share, health),
        height: share / scale,
        title: `${key}: ${percent(share)} of recent requests`,
        text: key,
      }),
    ),
    shard.share > 0 && h('span', { class: 'amount' }, percent(shard.share)),
  );
}

/** @param {Shard} shard */
function copyList({ copies, moves }) {
  return h(
    'span',
    { class: 'copies' },
    copies.map(({ name, isDown }) => h('span', { class: isDown && 'down', title: name }, name)),
    moves.map(({ node }) => h('span', { class: 'arriving' }, `→ ${node}`)),
  );
}

/** @param {Shard} shard */
function describe({ number, bytes: size, documents, busiest, share }) {
  const traffic = busiest.length > 0 ? `, at least ${percent(share)} of requests` : '';
  return `Shard ${number}: ${bytes(size)}, ${counted(documents, 'document')}${traffic}`;
}

/**
 * The picture is one stop for the Tab key, and these keys move within it.
 * @param {KeyboardEvent} event
 */
function moveByKey(event) {
  const column = /** @type {HTMLElement} */ (event.currentTarget);
  /** @type {Record<string, Element | null | undefined>} */
  const targets = {
    ArrowLeft: column.previousElementSibling,
    ArrowRight: column.nextElementSibling,
    Home: column.parentElement?.firstElementChild,
    End: column.parentElement?.lastElementChild,
  };
  const target = targets[event.key];
  if (!(target instanceof HTMLElement) || event.altKey) return;
  event.preventDefault();
  target.focus();
  target.click();
}

/** @param {import('../lib/answers.js').Health} health */
function trafficCaption({ hottest, recent_requests: requests }) {
  const all = counted(requests, 'recent request');
  if (requests < FEWEST_REQUESTS) return `${all}: too few to call a partition busy`;
  if (hottest.length === 0) return `No partition stands out in ${all}`;
  const placed = hottest.reduce((sum, one) => sum + one.requests, 0);
  return `Traffic is of the busiest partitions: ${percent(ratio(placed, requests))} of ${all}`;
}

/** @param {Survey} survey */
function legend({ health }) {
  if (!health)
    return note('Documents are spread by their whole id. Traffic is counted only for partitions.');
  const entries = [
    ['calm', 'One partition'],
    ['warm', `Busy: ${percent(WARM_SHARE)} of requests or more`],
    ['hot', `Hot: ${percent(HOT_SHARE)} or more`],
    ['rest', 'Everything smaller'],
  ];
  return h(
    'div',
    { class: 'legend' },
    entries.map(([kind, text]) => h('span', {}, h('span', { class: `swatch ${kind}` }), text)),
    h('span', { class: 'aside' }, trafficCaption(health)),
  );
}

/**
 * @param {Survey} survey
 * @param {Shard} chosen
 * @param {(shard: Shard) => void} choose
 */
export function picture(survey, chosen, choose) {
  const { shards, jobs } = survey;
  const sizeScale = Math.max(...shards.map((shard) => shard.bytes));
  // Light traffic must not fill the chart as a hot partition would.
  const trafficScale = Math.max(2 * HOT_SHARE, ...shards.map((shard) => shard.share));
  const hasTraffic = shards.some((shard) => shard.share > 0);
  const nodes = new Set(shards.flatMap(({ copies }) => copies.map(({ name }) => name)));
  const hasNodes = nodes.size > 1 || shards.some(({ moves }) => moves.length > 0);
  const running = jobs.filter((job) => job.job_state === 'running');

  /** @param {Shard} shard */
  const column = (shard) => {
    const changing =
      shard.moves.length > 0 || running.some((job) => job.q || sourceRange(job) === shard.range);
    const ailing = shard.copies.some(({ isDown }) => isDown);
    return h(
      'button',
      {
        type: 'button',
        role: 'radio',
        class: `shard${changing ? ' changing' : ''}${ailing ? ' ailing' : ''}`,
        'data-key': shard.range,
        'aria-label': describe(shard),
        'aria-checked': String(shard === chosen),
        tabindex: shard === chosen ? 0 : -1,
        onclick: () => choose(shard),
        onkeydown: moveByKey,
      },
      sizeStack(shard, survey, sizeScale),
      h('span', { class: 'axis', title: shard.range }, h('span', {}, shard.number)),
      hasTraffic && trafficStack(shard, survey, trafficScale),
      hasNodes && copyList(shard),
    );
  };
  const titles = h(
    'div',
    { class: 'titles', 'aria-hidden': 'true' },
    h('span', { class: 'sizes' }, 'Size'),
    hasTraffic && h('span', { class: 'traffic' }, 'Traffic'),
    hasNodes && h('span', { class: 'nodes' }, 'Nodes'),
  );
  const columns = { class: 'shards', role: 'radiogroup', 'aria-label': 'Shards' };
  return [
    h(
      'div',
      { class: `picture${shards.length > 40 ? ' dense' : ''}` },
      titles,
      h('div', columns, shards.map(column)),
    ),
    legend(survey),
  ];
}
