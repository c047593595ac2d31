#include <algorithm>
#include <set>

#include "http/api/admin/replication_status.hpp"
#include "http/request/json_response.hpp"
#include "http/routing/handlers.hpp"
#include "server/cluster/cluster.hpp"
#include "server/jobs/compactor.hpp"
#include "server/lifecycle/partition_deleter.hpp"
#include "server/peers/context.hpp"
#include "server/reshard/job_queue.hpp"

namespace sectional::handlers {
namespace {

/// The fields that all entries of `_active_tasks` share.
struct TaskStatus {
  std::string_view type;
  std::string pid;
  std::string_view database;
  HashRange range;
  std::uint64_t done;
  std::uint64_t total;
  std::int64_t started;

  std::uint64_t percent() const { return std::min<std::uint64_t>(99, 100 * done / std::max<std::uint64_t>(total, 1)); }
};

/// Opens a task's JSON object and writes the shared members. The caller adds its own, and ends the object.
void begin_task(JsonWriter& json, const Node& node, const TaskStatus& task, std::uint64_t percent) {
  json.begin_object().member("type", task.type).member("node", node.name()).member("pid", task.pid);
  json.member("database", task.database).member("range", task.range.text());
  json.member("changes_done", task.done).member("total_changes", task.total).member("progress", percent);
  json.member("started_on", task.started).member("updated_on", node.time().seconds_since_1970());
}

void put_index_tasks(JsonWriter& json, const Node& node, const Database& database, const NamedIndex& index,
                     Budget& budget) {
  for (const auto& [place, data] : database.hosted_shards()) {
    const auto status = data->index_status(index.definition->id(), budget);
    if (!status.activity.working) continue;
    const TaskStatus task{is_view(index.kind) ? "indexer" : "search_indexer",
                          std::to_string(static_cast<std::uint64_t>(place.id)) + "/" + index.name,
                          database.name(),
                          place.range,
                          status.state.documents_read,
                          status.state.documents_read + status.backlog,
                          status.activity.started};
    begin_task(json, node, task, task.percent());
    json.member("design_document", index.design_id).member("index", index.name).end_object();
  }
}

void put_indexing(JsonWriter& json, const Node& node, const Database& database, Budget& budget) {
  const auto designs = database.designs();
  std::set<IndexId> seen;
  for (const auto& [id, design] : designs->documents()) {
    for (const auto& index : design->indexes) {
      if (seen.insert(index.definition->id()).second) put_index_tasks(json, node, database, index, budget);
    }
  }
}

/// A compaction reports its progress in shards, not documents.
void put_compactions(JsonWriter& json, Node& node) {
  for (const auto& job : node.compactor().jobs()) {
    const auto layout = job.database->layout();
    const auto first = layout->number_of(job.range.first);
    const TaskStatus task{"database_compaction",
                          job.id,
                          job.database->name(),
                          job.range,
                          layout->number_of(job.next) - first,
                          layout->number_of(job.range.last) + 1 - first,
                          job.started};
    begin_task(json, node, task, task.percent());
    if (!job.error.empty()) json.member("error", job.error);
    json.member("phase", job.started == 0 ? "waiting" : "document_copy").end_object();
  }
}

void put_partition_deletions(JsonWriter& json, Node& node) {
  for (const auto& [job, done, error] : node.partition_deleter().own_jobs()) {
    const auto hash = routing_hash(job.partition.text());
    const TaskStatus task{"partition_deletion",
                          job.id,
                          job.database,
                          {hash, hash},
                          job.is_scrubbing ? job.documents : std::min(done, job.documents),
                          job.documents,
                          job.started};
    begin_task(json, node, task, task.percent());
    json.member("job", job.id).member("partition", job.partition.text()).member("erase", job.erases);
    if (!error.empty()) json.member("error", error);
    if (job.is_scrubbing) json.key("waiting_for").array_of(node.partition_deleter().nodes_yet_to_scrub(job));
    json.member("phase", job.is_scrubbing ? "scrubbing" : "deleting").end_object();
  }
}

void put_bulk_updates(JsonWriter& json, Node& node) {
  for (const auto& [job, fault] : node.bulk_updater().own_jobs()) {
    const auto& partition = job.author.scope;
    const auto hash = partition ? routing_hash(partition->text()) : 0;
    const TaskStatus task{"bulk_update",
                          job.id,
                          job.database,
                          partition ? HashRange{hash, hash} : HashRange::all(),
                          std::min(job.examined, job.documents),
                          job.documents,
                          job.started};
    begin_task(json, node, task, task.percent());
    if (partition) json.member("partition", partition->text());
    if (!fault.empty()) json.member("error", fault);
    json.member("job", job.id).member("matched", job.matched).member("changed", job.changed);
    json.member("failed", job.failed).end_object();
  }
}

void put_moves(JsonWriter& json, const Node& node) {
  for (const auto& move : node.cluster().transfers()) {
    const TaskStatus task{"shard_move",          move.database + "/" + move.range.text(),
                          move.database,         move.range,
                          move.documents_copied, move.documents,
                          move.started};
    begin_task(json, node, task, task.percent());
    json.member("bytes_copied", move.bytes_copied).end_object();
  }
}

void put_resharding(JsonWriter& json, Node& node) {
  for (const auto& job : node.reshardings().jobs()) {
    if (job.state != ReshardState::running || job.node != node.name()) continue;
    begin_task(
        json, node,
        {"reshard", job.id, job.database, job.source, job.documents_copied, job.documents, job.history.front().time},
        job.percent_done());
    json.member("job_id", job.id).member("phase", step_name(job.step)).end_object();
  }
}

}  // namespace

Task<Response> active_tasks(Request& request) {
  return respond_with_json(request, [&node = request.node](JsonWriter& json, Budget& budget) {
    budget.require_blocking();
    json.begin_array();
    const auto busy = node.cluster().context().indexer.busy_tenants();
    for (const auto& database : node.catalog().list()) {
      if (busy.contains(database->tenant())) put_indexing(json, node, *database, budget);
    }
    put_compactions(json, node);
    put_partition_deletions(json, node);
    put_bulk_updates(json, node);
    put_moves(json, node);
    put_resharding(json, node);
    put_replication_tasks(json, node);
    json.end_array();
  });
}

}  // namespace sectional::handlers
