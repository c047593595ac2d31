// The server's answers, as far as the dashboard reads them.

/** @typedef {{name: string | null, roles: string[]}} User */

/**
 * @typedef {object} Counters
 * @property {number} doc_count
 * @property {number} doc_del_count
 * @property {{external: number, active: number, file?: number}} sizes
 */

/**
 * @typedef {Counters & {
 *   props: {partitioned?: boolean},
 *   cluster: {q: number, n: number},
 *   instance_start_time: string,
 *   compact_running: boolean,
 *   default_index_scope?: string,
 *   partitioned_indexes?: {count: number, limit: number},
 * }} DatabaseInfo
 */

/** @typedef {Counters & {partition: string}} PartitionRow */

/** @typedef {{shards: Record<string, string[]>, stats: Record<string, Counters>}} Shards */

/**
 * @typedef {object} Health
 * @property {'good' | 'poor'} verdict
 * @property {{code: string, message: string}[]} findings
 * @property {number} partitions
 * @property {PartitionRow[]} largest
 * @property {{partition: string, requests: number, share: number}[]} hottest
 * @property {number} recent_requests
 * @property {number} nodes_not_counted
 * @property {{design_document: string, name: string, type: string, rows: number, bytes: number}[]} indexes
 */

/**
 * @typedef {object} ReshardJob
 * @property {string} id
 * @property {'resize' | 'split'} type
 * @property {string} db
 * @property {string} source `shards/{range}/{db}.{created}`
 * @property {number} [q]
 * @property {'new' | 'running' | 'stopped' | 'completed' | 'failed'} job_state
 * @property {string} split_state
 * @property {{reason?: string}} state_info
 * @property {number} progress
 * @property {string} update_time
 */

/**
 * @typedef {object} Task
 * @property {string} type
 * @property {string} [pid]
 * @property {string} [node]
 * @property {string | null} [database]
 * @property {string} [range]
 * @property {number} [progress]
 * @property {number} [started_on]
 * @property {number} [changes_done]
 * @property {number} [total_changes]
 * @property {number} [bytes_copied]
 * @property {string} [design_document]
 * @property {string} [index]
 * @property {string} [source]
 * @property {string} [target]
 * @property {number} [docs_written]
 * @property {number} [doc_write_failures]
 */

/**
 * @typedef {object} ClusterNode
 * @property {string} [url]
 * @property {string} [zone]
 * @property {boolean} live
 * @property {boolean} [draining]
 * @property {boolean} [full]
 * @property {number} [copies]
 * @property {number} [primaries]
 */

/**
 * @typedef {object} Membership
 * @property {string[]} all_nodes
 * @property {string[]} cluster_nodes
 * @property {Record<string, ClusterNode>} [nodes] only in a cluster
 * @property {Record<string, number>} [databases_by_copies] only in a cluster
 */

export {};
