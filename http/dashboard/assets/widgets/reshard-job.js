// A resize or a split, with its progress and its controls.
import { segment, send } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { counted, moment } from '../lib/format.js';
import { button } from './actions.js';
import { badge, muted, note, progress, row } from './parts.js';

/** @import { ReshardJob } from '../lib/answers.js' */

const STEPS = [
  ['initial_copy', 'Copy the documents'],
  ['build_indices', 'Build the indexes'],
  ['topoff', 'Catch up and switch'],
];

/** @type {Record<ReshardJob['job_state'], [string, import('./parts.js').Tone]>} */
const STATES = {
  new: ['Waiting', 'plain'],
  running: ['Running', 'accent'],
  stopped: ['Stopped', 'warn'],
  completed: ['Completed', 'good'],
  failed: ['Failed', 'bad'],
};

/** @param {ReshardJob} job */
export const isUnderWay = (job) => job.job_state !== 'completed' && job.job_state !== 'failed';

/** @param {ReshardJob} job */
export const sourceRange = (job) => job.source.split('/')[1];

/** @param {ReshardJob} job */
function steps(job) {
  const current = STEPS.findIndex(([name]) => name === job.split_state);
  return h(
    'ol',
    { class: 'steps' },
    STEPS.map(([, text], i) =>
      h('li', { class: i < current && 'done', 'aria-current': i === current && 'step' }, text),
    ),
  );
}

/**
 * @param {ReshardJob} job
 * @param {() => Promise<void>} refresh
 */
function controls(job, refresh) {
  const path = `/_reshard/jobs/${segment(job.id)}`;
  /** @param {string} state */
  const enter = (state) =>
    send('PUT', `${path}/state`, { body: JSON.stringify({ state }) }).then(refresh);
  const remove = () => send('DELETE', path).then(refresh);
  const small = { class: 'small' };
  if (!isUnderWay(job)) return row(button('Dismiss', remove, small));
  return row(
    job.job_state === 'stopped'
      ? button('Start again', () => enter('running'), small)
      : button('Stop', () => enter('stopped'), small),
    button('Cancel', remove, small),
  );
}

/**
 * @param {ReshardJob} job
 * @param {() => Promise<void>} refresh
 * @param {Node} [database] where the page does not name it
 */
export function jobPanel(job, refresh, database) {
  const title = job.q ? `Resize to ${counted(job.q, 'shard')}` : `Split of ${sourceRange(job)}`;
  const summary = row(
    database,
    h('strong', {}, title),
    badge(...STATES[job.job_state]),
    !isUnderWay(job) && muted(moment(job.update_time)),
  );
  return h(
    'div',
    { class: 'job', role: 'group', 'aria-label': title, 'data-key': job.id },
    h('div', { class: 'heading' }, summary, controls(job, refresh)),
    job.job_state === 'running' && [progress(title, job.progress), steps(job)],
    job.state_info.reason && note(job.state_info.reason),
  );
}
