#include <spdlog/spdlog.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "http/message/errors.hpp"
#include "http/metrics/database_metrics.hpp"
#include "http/metrics/process.hpp"
#include "http/metrics/reports.hpp"
#include "http/metrics/request_counts.hpp"
#include "http/routing/router.hpp"
#include "server/backup/continuous/backups.hpp"
#include "server/catalog/catalog.hpp"
#include "server/cluster/administration.hpp"
#include "server/cluster/cluster.hpp"
#include "server/feeds/consumers.hpp"
#include "server/jobs/compactor.hpp"
#include "server/node.hpp"
#include "server/peers/context.hpp"
#include "server/replicator/replicator.hpp"
#include "server/reshard/job_queue.hpp"
#include "storage/engine/store_stats.hpp"

namespace sectional::metrics {
namespace {

/// Caps the per-index series. Users create indexes, so they would otherwise control how many series there are.
constexpr std::size_t kMostLaggingIndexes = 100;
constexpr std::size_t kMostConsumersOfDatabase = 100;
constexpr std::size_t kMostConsumers = 1000;
constexpr std::chrono::seconds kTimeForConsumers{2};

std::string_view scope_of(const RouteCounts& counts) {
  if (counts.in_partition) return "partition";
  return counts.route != nullptr && names_database(*counts.route) ? "database" : "server";
}

void add_requests(Exposition& out) {
  const auto counts = read_request_counts();
  for (const auto& one : counts.routes) {
    const auto route = one.route == nullptr ? "none" : one.route->pattern;
    out.histogram("sectional_http_request_duration_seconds", "From a request's head until its answer starts.",
                  one.latencies, {{"method", one.method}, {"route", route}, {"scope", scope_of(one)}});
  }
  for (const auto& [status, count] : counts.statuses) {
    out.counter("sectional_http_responses_total", "Answers by status.", count, {{"code", std::to_string(status)}});
  }
  out.gauge("sectional_http_requests_in_progress", "Requests that have not been answered in full.", counts.in_progress);
  out.gauge("sectional_http_open_feeds", "Feeds that are waiting or sending.", counts.open_feeds);
  for (const auto& [limit, count] : read_refusals()) {
    out.counter("sectional_limit_refusals_total", "Requests, and documents of batches, that a limit has refused.",
                count, {{"limit", limit}});
  }
}

void add_queues(Exposition& out, Node& node) {
  const auto load = node.pool().load();
  out.gauge("sectional_pool_queued_jobs", "Jobs that wait for a thread.", load.queued);
  out.gauge("sectional_pool_running_jobs", "Jobs that have a thread.", load.running);
  out.gauge("sectional_pool_max_threads", "The most jobs that run at once.", load.max_threads);
  out.gauge("sectional_queued_write_bytes", "Writes that wait for a shard's worker.",
            node.cluster().queued_write_bytes());
}

/// How far one index is behind, over all its shards.
struct IndexLag {
  std::string database;
  std::string design_document;
  std::string index;
  /// About how many documents it has yet to read.
  std::uint64_t documents = 0;
  /// For how long the indexer has been catching up, on the shard where that is longest.
  std::int64_t seconds = 0;
};

IndexLag lag_of(const Database& database, const NamedIndex& index, Budget& budget) {
  IndexLag lag{database.name(), index.design_id, index.name};
  for (const auto& shard : database.hosted_shards()) {
    budget.spend();
    const auto status = shard.data->index_status(index.definition->id(), budget);
    lag.documents += status.backlog;
    if (const auto since = status.activity.started) lag.seconds = std::max(lag.seconds, std::time(nullptr) - since);
  }
  return lag;
}

/// The lag of each index, furthest behind first. Equal definitions in a database count as one index. It blocks.
std::vector<IndexLag> read_index_lags(Node& node, Budget& budget) {
  std::vector<IndexLag> lags;
  const auto busy = node.cluster().context().indexer.busy_tenants();
  for (const auto& database : node.catalog().list()) {
    const auto designs = database->designs();
    std::set<IndexId> seen;
    for (const auto& [id, design] : designs->documents()) {
      for (const auto& index : design->indexes) {
        if (!seen.insert(index.definition->id()).second) continue;
        lags.push_back(busy.contains(database->tenant()) ? lag_of(*database, index, budget) : IndexLag{});
      }
    }
  }
  std::ranges::sort(lags, std::greater(), &IndexLag::documents);
  return lags;
}

void add_indexes(Exposition& out, Node& node, Budget& budget) {
  const auto lags = read_index_lags(node, budget);
  std::uint64_t pending = 0;
  for (const auto& lag : lags) pending += lag.documents;
  out.gauge("sectional_indexes", "Views, Mango indexes and search indexes.", lags.size());
  out.gauge("sectional_indexing_backlog_documents", "What all indexes together have yet to read.", pending);
  for (const auto& lag : std::span(lags).first(std::min(lags.size(), kMostLaggingIndexes))) {
    if (lag.documents == 0) break;
    const Exposition::Labels labels{
        {"database", lag.database}, {"design_document", lag.design_document}, {"index", lag.index}};
    out.gauge("sectional_index_lag_documents", "What an index has yet to read.", lag.documents, labels);
    out.gauge("sectional_index_lag_seconds", "For how long an index has been catching up.", lag.seconds, labels);
  }
}

/// Counting asks other nodes. If that fails or takes long, the remaining consumers are left out, and the scrape goes
/// on.
void add_consumers(Exposition& out, Node& node) {
  auto budget = Budget::until(node.time().now() + kTimeForConsumers);
  std::size_t count = 0;
  try {
    for (const auto& database : node.catalog().list_shown()) {
      for (const auto& consumer : list_hosted_consumers(*database, kMostConsumersOfDatabase, budget)) {
        if (++count > kMostConsumers) return;
        const auto slice = consumer.slice.text();
        const Exposition::Labels labels{{"database", database->name()}, {"consumer", consumer.name}, {"slice", slice}};
        out.gauge("sectional_consumer_pending_changes", "What a feed's consumer has yet to read.",
                  lag_of(*database, Scope(), consumer, budget).changes, labels);
        out.gauge("sectional_consumer_idle_seconds", "The time since a feed's consumer last told its place.",
                  std::chrono::duration<double>(node.time().wall() - consumer.seen).count(), labels);
      }
    }
  } catch (const Error& error) {
    spdlog::debug("the metrics lack some consumers: {}", error.what());
  }
}

void add_jobs(Exposition& out, Node& node) {
  const auto add = [&](std::string_view type, std::string_view state, auto count) {
    out.gauge("sectional_jobs", "Background jobs.", count, {{"type", type}, {"state", state}});
  };
  const auto compactions = node.compactor().jobs();
  const auto waiting = std::ranges::count_if(compactions, [](const auto& job) { return job.started == 0; });
  add("compaction", "waiting", waiting);
  add("compaction", "running", std::ssize(compactions) - waiting);

  auto reshardings = node.reshardings().jobs();
  std::erase_if(reshardings, [&](const ReshardJob& job) { return job.node != node.name(); });
  add("reshard", "waiting", std::ranges::count(reshardings, ReshardState::waiting, &ReshardJob::state));
  add("reshard", "running", std::ranges::count(reshardings, ReshardState::running, &ReshardJob::state));
  add("reshard", "failed", std::ranges::count(reshardings, ReshardState::failed, &ReshardJob::state));

  using State = replicator::JobState;
  const auto replications = node.replications();
  add("replication", "waiting", std::ranges::count(replications, State::pending, &replicator::JobStatus::state));
  add("replication", "running", std::ranges::count(replications, State::running, &replicator::JobStatus::state));
  add("replication", "crashing", std::ranges::count(replications, State::crashing, &replicator::JobStatus::state));
}

void add_backup(Exposition& out, Node& node) {
  const auto figures = node.backups().figures();
  if (!figures.is_on) return;
  out.gauge("sectional_backup_failing", "1 while this node's backup fails or is behind.", figures.is_failing);
  out.gauge("sectional_backup_lag_seconds", "The age of the oldest write that the backup may lack from this node.",
            std::chrono::duration<double>(figures.lag).count());
  out.counter("sectional_backup_written_bytes_total", "What this node has written to the destination.",
              figures.bytes_written);
}

void add_cluster(Exposition& out, Node& node) {
  const auto& cluster = node.cluster();
  if (cluster.is_standalone()) return;
  out.gauge("sectional_cluster_lease", "1 while this node holds its lease and serves.", cluster.has_lease());
  out.gauge("sectional_cluster_leader", "1 on the node that promotes and moves copies.", cluster.is_leader());
  for (std::size_t state = 0; state < cluster::kEtcdStateNames.size(); ++state) {
    out.gauge("sectional_cluster_etcd", "1 for the state in which this node finds etcd.",
              static_cast<std::size_t>(cluster.etcd_state()) == state, {{"state", cluster::kEtcdStateNames.at(state)}});
  }
  const auto nodes = node_statuses(cluster.context());
  const auto live = std::ranges::count(nodes, true, &cluster::NodeStatus::is_live);
  out.gauge("sectional_cluster_nodes", "Nodes that have joined.", live, {{"state", "up"}});
  out.gauge("sectional_cluster_nodes", "Nodes that have joined.", std::ssize(nodes) - live, {{"state", "down"}});
  std::map<std::string_view, std::size_t> shards{{"settled", 0}, {"unsettled", 0}, {"unwritable", 0}};
  for (const auto& database : node.catalog().list()) {
    for (const auto& shard : cluster::shard_statuses(*database)) {
      ++shards[shard.is_settled ? "settled" : shard.takes_writes ? "unsettled" : "unwritable"];
    }
  }
  for (const auto& [state, count] : shards) {
    out.gauge("sectional_cluster_shards", "Shards by the state of their copies.", count, {{"state", state}});
  }
  out.counter("sectional_cluster_sent_bytes_total", "Requests and replies sent to other nodes.",
              cluster.bytes_sent_to_peers());
  out.gauge("sectional_cluster_moves", "Copies that this node is building from snapshots.", cluster.transfers().size());
}

void add_store(Exposition& out, Node& node) {
  const auto store = read_store_stats(node.engine());
  out.gauge("sectional_store_writable", "0 while the disk is full or has failed.", store.writable);
  out.gauge("sectional_disk_free_bytes", "Room on the data folder's file system.", store.free_disk_bytes);
  out.gauge("sectional_disk_size_bytes", "The size of the data folder's file system.", store.disk_bytes);
  for (const auto& family : store.families) {
    const Exposition::Labels labels{{"family", family.name}};
    out.gauge("sectional_rocksdb_file_bytes", "Table and blob files.", family.file_bytes, labels);
    out.gauge("sectional_rocksdb_memtable_bytes", "Writes that are not yet in a file.", family.memtable_bytes, labels);
    out.gauge("sectional_rocksdb_level0_files", "Files that every read may search.", family.level0_files, labels);
    out.gauge("sectional_rocksdb_pending_compaction_bytes", "What compaction has yet to rewrite.",
              family.pending_compaction_bytes, labels);
  }
  out.gauge("sectional_rocksdb_cache_bytes", "The block cache, which the memtables count against.", store.cache_bytes);
  out.gauge("sectional_rocksdb_cache_capacity_bytes", "The block cache's limit.", store.cache_capacity);
  out.gauge("sectional_rocksdb_running_compactions", "Compactions in progress.", store.running_compactions);
  out.gauge("sectional_rocksdb_running_flushes", "Flushes in progress.", store.running_flushes);
  out.gauge("sectional_rocksdb_snapshots", "Snapshots that readers hold.", store.snapshots);
  out.counter("sectional_rocksdb_commits_total", "Batches written, those of indexes too.", store.commits);
  out.counter("sectional_rocksdb_log_bytes_total", "Bytes written to the write-ahead log.", store.log_bytes);
  out.counter("sectional_rocksdb_log_syncs_total", "Syncs of the write-ahead log.", store.log_syncs);
  out.counter("sectional_rocksdb_stall_seconds_total", "Time for which RocksDB has held writers back.",
              static_cast<double>(store.stalled_microseconds) / 1e6);
  out.counter("sectional_rocksdb_background_errors_total", "Failed flushes and compactions.", store.background_errors);
}

void add_process(Exposition& out, const Node& node) {
  const auto process = read_process();
  out.gauge("sectional_build_info", "Always 1.", 1, {{"version", SECTIONAL_VERSION}, {"node", node.name()}});
  out.counter("process_cpu_seconds_total", "User and system time.", process.cpu_time.count());
  out.gauge("process_resident_memory_bytes", "Resident memory.", process.resident_bytes);
  out.gauge("process_threads", "Threads.", process.threads);
  out.gauge("process_open_fds", "Open files and connections.", process.open_descriptors);
  out.gauge("process_max_fds", "The limit on open files and connections.", process.max_descriptors);
  out.gauge("process_start_time_seconds", "When the process started, since 1970.",
            std::chrono::system_clock::to_time_t(process.started));
}

}  // namespace

std::string scrape(Node& node, Budget& budget) {
  Exposition out;
  add_requests(out);
  add_queues(out, node);
  add_indexes(out, node, budget);
  add_consumers(out, node);
  add_databases(out, node, budget);
  add_jobs(out, node);
  add_backup(out, node);
  add_cluster(out, node);
  add_store(out, node);
  add_process(out, node);
  return out.text();
}

}  // namespace sectional::metrics
