import { address } from '../lib/address.js';
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes, count, counted, moment } from '../lib/format.js';
import { live } from '../lib/live.js';
import { card, empty, heading, link, progress, stack, table } from '../widgets/parts.js';
import { isUnderWay, jobPanel } from '../widgets/reshard-job.js';

/** @import { ReshardJob, Task } from '../lib/answers.js' */

const MOST_ENDED_JOBS = 20;

/** @type {Record<string, string | undefined>} */
const NAMES = {
  indexer: 'Building a view',
  search_indexer: 'Building a search index',
  database_compaction: 'Compacting',
  reshard: 'Resharding',
  replication: 'Replicating',
  shard_move: 'Moving a shard',
};

/** @param {Task} task */
function subjectOf(task) {
  if (task.type === 'replication') return `${task.source} → ${task.target}`;
  const index = task.index && ` · ${task.design_document?.replace('_design/', '')}/${task.index}`;
  return [task.database && link(address(['db', task.database]), task.database), index];
}

/** @param {Task} task */
function workDone(task) {
  if (task.bytes_copied !== undefined) return `${bytes(task.bytes_copied)} copied`;
  if (task.docs_written !== undefined) {
    const refused = task.doc_write_failures ? `, ${count(task.doc_write_failures)} refused` : '';
    return `${counted(task.docs_written, 'document')} written${refused}`;
  }
  const noun = task.type === 'database_compaction' ? 'shard' : 'document';
  return `${count(task.changes_done ?? 0)} of ${counted(task.total_changes ?? 0, noun)}`;
}

/** @param {Task[]} tasks */
export function taskTable(tasks) {
  /** @param {Task} task */
  const nameOf = (task) => NAMES[task.type] ?? task.type;
  return table(tasks, [
    { title: 'Task', class: 'name', cell: nameOf },
    { title: 'Of', cell: subjectOf },
    { title: 'Range', class: 'name', cell: (task) => h('code', {}, task.range) },
    { title: 'Node', cell: (task) => task.node },
    { title: 'Done', cell: workDone },
    {
      title: 'Progress',
      cell: (task) => task.progress !== undefined && progress(nameOf(task), task.progress),
    },
    { title: 'Started', cell: (task) => !!task.started_on && moment(task.started_on) },
  ]);
}

/** @returns {Promise<{tasks: Task[], jobs: ReshardJob[]}>} */
async function read() {
  const [tasks, { jobs }] = await Promise.all([get('/_active_tasks'), get('/_reshard/jobs')]);
  return { tasks, jobs };
}

/** @param {ReshardJob[]} jobs */
function shownJobs(jobs) {
  const ended = jobs.filter((job) => !isUnderWay(job));
  ended.sort((a, b) => b.update_time.localeCompare(a.update_time));
  return [...jobs.filter(isUnderWay), ...ended.slice(0, MOST_ENDED_JOBS)];
}

/** @param {import('../lib/address.js').Visit} visit */
export async function tasksPage(visit) {
  const { element } = await live(visit.signal, {
    read,
    isBusy: ({ tasks }) => tasks.length > 0,
    draw: ({ tasks, jobs }, { refresh }) => [
      card(
        { title: 'Running now' },
        tasks.length > 0
          ? taskTable(tasks)
          : empty(
              'Nothing is running. Index builds, compactions, resizes and replications show here.',
            ),
      ),
      card(
        { title: 'Resizes and splits' },
        shownJobs(jobs).map((job) => jobPanel(job, refresh, link(address(['db', job.db]), job.db))),
        jobs.length === 0 && empty('None. Start one from a database’s overview.'),
      ),
    ],
  });
  return stack(heading('Tasks'), element);
}
