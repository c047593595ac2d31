#include "cli/status/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/text.hpp"
#include "cli/common/console.hpp"

namespace sectional::status {
namespace {

using enum Finding::Severity;

constexpr std::size_t kMostNodesNamed = 5;
constexpr std::size_t kMostErrorBytes = 200;
constexpr std::uint64_t kLargeBacklog = 10'000;

class Diagnosis {
 public:
  explicit Diagnosis(const Readings& readings) : readings_(readings) {}

  std::vector<Finding> run() && {
    check_serving();
    if (!readings_.not_serving.empty()) return std::move(findings_);
    check_cluster();
    check_machines();
    check_backup();
    check_jobs();
    std::ranges::stable_sort(findings_, {}, &Finding::severity);
    return std::move(findings_);
  }

 private:
  void check_serving() {
    if (!readings_.not_serving.empty()) {
      findings_.push_back({problem, "not_serving", "This node does not serve: " + readings_.not_serving,
                           "Ask another node. If all say so, check that they reach etcd and each other."});
    }
    if (readings_.is_in_maintenance) {
      findings_.push_back({note, "maintenance_mode", "This node tells load balancers to keep away.",
                           "Set couchdb/maintenance_mode to false when the work is done."});
    }
  }

  void check_cluster() {
    const auto unwritable = highest(readings_, R"(sectional_cluster_shards{state="unwritable"})");
    if (unwritable > 0) {
      findings_.push_back({problem, "shards_unwritable", "Writes fail on " + count_text(unwritable, "shard") + ".",
                           "Start the nodes that are down. If they are gone for good, POST "
                           "/_membership/_accept_loss with \"dry_run\": true shows what would be lost."});
    }
    on_nodes([](const NodeReading& node) { return !node.is_live && !node.is_draining; },
             {problem, "node_down", "Down", "Start it. If it is gone for good, POST /_node/NAME/_drain."});
    on_nodes([](const NodeReading& node) { return !node.error.empty(); },
             {problem, "node_silent", "No answer from", "Check its process, its log and the network to it."});
    on_samples([](const Samples& samples) { return samples[R"(sectional_cluster_etcd{state="away"})"] > 0; },
               {problem, "etcd_away", "etcd cannot be reached, so no shard can fail over. Seen from",
                "Bring etcd back, and restart no node until then."});
    on_samples([](const Samples& samples) { return samples[R"(sectional_cluster_etcd{state="full"})"] > 0; },
               {problem, "etcd_full", "etcd is full, so no shard can fail over. Seen from",
                "Compact and defragment it, with the commands in the leader's log."});
    if (const auto unsettled = highest(readings_, R"(sectional_cluster_shards{state="unsettled"})")) {
      findings_.push_back({note, "shards_unsettled",
                           "Copies are missing, behind or moving in " + count_text(unsettled, "shard") + ".",
                           "Stop no node until that ends. GET /{db}/_copies shows how far each copy is."});
    }
    on_nodes(&NodeReading::is_draining,
             {note, "node_draining", "Draining", "Stop it once GET /_membership shows that it has no copies."});
    std::int64_t newest = 0;
    for (const auto& node : readings_.nodes) newest = std::max(newest, node.newest_version);
    on_nodes([&](const NodeReading& node) { return node.is_live && node.newest_version < newest; },
             {note, "upgrade_unfinished", "An older release runs on", "Upgrade one node at a time."});
  }

  void check_machines() {
    const auto is_writable = [](const Samples& samples) { return samples["sectional_store_writable"] > 0; };
    on_samples(std::not_fn(is_writable),
               {problem, "disk_unwritable", "The disk is full or has failed on",
                "Make room, and writes go on by themselves. After a failure in its log, restart the node."});
    on_samples(
        [&](const Samples& samples) {
          return is_writable(samples) &&
                 samples["sectional_disk_free_bytes"] < samples["sectional_disk_size_bytes"] / 10;
        },
        {note, "disk_low", "Less than a tenth of the disk is free on", "Make room, or add a larger disk."});
    on_samples([](const Samples& samples) { return samples["process_open_fds"] > samples["process_max_fds"] / 10 * 9; },
               {problem, "files_low", "Nine tenths of the allowed files are open on",
                "Raise the limit on open files, and restart the node."});
    on_samples(
        [](const Samples& samples) {
          return samples["sectional_pool_queued_jobs"] > samples["sectional_pool_max_threads"];
        },
        {note, "overloaded", "Queries wait for threads on", "GET /_active_queries shows the slow ones."});
  }

  void check_backup() {
    if (!readings_.backup_error.empty()) {
      findings_.push_back({problem, "backup_failing",
                           "The backup is behind: " + excerpt(readings_.backup_error, kMostErrorBytes),
                           "Mend the destination, and it catches up by itself."});
    } else if (readings_.backup_destination.empty()) {
      findings_.push_back(
          {note, "backup_off", "There is no backup.", "Set backup/destination to a folder or to s3://bucket/prefix."});
    }
  }

  void check_jobs() {
    if (const auto& broken = readings_.broken_replications; !broken.empty()) {
      findings_.push_back({problem, "replication_failing",
                           fmt::format("{} cannot run, such as {}: {}", count_text(broken.size(), "replication"),
                                       in_quotes(broken.front().id), excerpt(broken.front().error, kMostErrorBytes)),
                           "Mend or delete its document. GET /_scheduler/docs has every error."});
    }
    on_samples([](const Samples& samples) { return samples[R"(sectional_jobs{type="reshard",state="failed"})"] > 0; },
               {note, "reshard_failed", "A resize has failed, and left its database as it was, on",
                "GET /_reshard/jobs says why. Delete the job, and start another."});
    on_samples([](const Samples& samples) { return samples["sectional_indexing_backlog_documents"] > kLargeBacklog; },
               {note, "indexes_behind", "Indexes are behind, so their queries wait, on",
                "GET /_active_tasks shows their progress."});
  }

  /// Adds the finding if any node has the fault, with those nodes' names after its message.
  void on_nodes(const std::function<bool(const NodeReading&)>& has_fault, Finding finding) {
    std::vector<std::string> names;
    for (const auto& node : readings_.nodes) {
      if (has_fault(node)) names.push_back(node.name);
    }
    if (names.empty()) return;
    const auto more = names.size() > kMostNodesNamed ? fmt::format(" and {} more", names.size() - kMostNodesNamed) : "";
    names.resize(std::min(names.size(), kMostNodesNamed));
    finding.message += fmt::format(": {}{}.", fmt::join(names, ", "), more);
    findings_.push_back(std::move(finding));
  }

  void on_samples(const std::function<bool(const Samples&)>& has_fault, Finding finding) {
    on_nodes([&](const NodeReading& node) { return node.has_samples() && has_fault(node.samples); },
             std::move(finding));
  }

  const Readings& readings_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> diagnose(const Readings& readings) {
  return Diagnosis(readings).run();
}

std::uint64_t highest(const Readings& readings, const std::string& series) {
  std::uint64_t most = 0;
  for (const auto& node : readings.nodes) most = std::max(most, node.samples[series]);
  return most;
}

}  // namespace sectional::status
