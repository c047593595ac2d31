#pragma once

#include "http/request/request.hpp"

// The request handlers, grouped by source file. Each parses, calls and renders. `routes.cpp` gives them their paths.

namespace sectional::handlers {

using HandlerFunction = Task<Response>(Request& request);

// server.cpp
HandlerFunction welcome, up, uuids, node_versions, openapi;
// cluster_setup.cpp
HandlerFunction get_cluster_setup, post_cluster_setup;
// cluster.cpp
HandlerFunction membership, copies, move_shard, drain_node, accept_loss;
// dashboard.cpp
HandlerFunction dashboard;
// node_metrics.cpp
HandlerFunction node_prometheus, node_stats, node_system;
// session.cpp
HandlerFunction get_session, post_session, delete_session;
// security.cpp
HandlerFunction get_security, put_security, create_api_key;
// design_functions.cpp
HandlerFunction update_function, deprecated_function;
// config.cpp
HandlerFunction node_name, get_config, put_config, reload_config, delete_config;
// databases.cpp
HandlerFunction create_database, delete_database, get_revs_limit, put_revs_limit, get_purged_infos_limit,
    put_purged_infos_limit, compact;
// database_info.cpp
HandlerFunction database_info, all_databases, all_databases_info, listed_databases_info;
// shards.cpp
HandlerFunction shards, group_by_shard, shard_of_document;
// partitions.cpp
HandlerFunction partition_info, partitions, partition_health, partition_usage, delete_partition;
// partition_copy.cpp
HandlerFunction copy_partition, memberships;
// policies.cpp
HandlerFunction get_expiry, put_expiry, delete_expiry, get_auto_purge, put_auto_purge, get_paused, put_paused;
// quotas.cpp
HandlerFunction get_quotas, put_quotas, get_partition_quota, put_partition_quota;
// reshard.cpp
HandlerFunction reshard_summary, get_reshard_state, put_reshard_state, reshard_jobs, add_reshard_jobs,
    delete_reshard_job;
// backup.cpp
HandlerFunction backup, restore, backup_status, restore_from_backup;
// document_reads.cpp
HandlerFunction get_document, get_local_document;
// bulk_get.cpp
HandlerFunction bulk_get;
// document_writes.cpp
HandlerFunction put_document, post_document, delete_document, delete_local_document, copy_document;
// bulk_docs.cpp
HandlerFunction bulk_docs;
// operations.cpp
HandlerFunction patch_document, transaction;
// bulk_update.cpp
HandlerFunction bulk_update, get_bulk_update, cancel_bulk_update;
// changes.cpp
HandlerFunction changes, database_updates;
// consumers.cpp
HandlerFunction list_consumers, delete_consumer;
// attachments.cpp
HandlerFunction get_attachment, put_attachment, delete_attachment;
// revisions.cpp
HandlerFunction revs_diff, missing_revs, ensure_full_commit, purge, purged_infos;
// views.cpp
HandlerFunction all_docs, all_docs_queries, design_docs, design_docs_queries, local_docs, local_docs_queries, view,
    view_queries, list_conflicted;
// search.cpp
HandlerFunction search_index, search_nouveau, search_analyze;
// mango.cpp
HandlerFunction find, aggregate_documents, explain;
// mango_indexes.cpp
HandlerFunction list_indexes, create_index, delete_index, bulk_delete_indexes;
// replicate.cpp
HandlerFunction replicate;
// replication_status.cpp
HandlerFunction scheduler_jobs, scheduler_docs;
// index_status.cpp
HandlerFunction design_info, search_info, nouveau_info, search_disk_size, view_cleanup;
// active_tasks.cpp
HandlerFunction active_tasks;
// audit_log.cpp
HandlerFunction audit_log;
// active_queries.cpp
HandlerFunction active_queries, stop_query;

}  // namespace sectional::handlers
