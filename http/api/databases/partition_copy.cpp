#include <algorithm>

#include "base/json/json_writer.hpp"
#include "base/json/misspelled_members.hpp"
#include "base/text.hpp"
#include "http/api/common/writing.hpp"
#include "http/api/databases/partitioned.hpp"
#include "http/api/documents/uploads.hpp"
#include "http/message/errors.hpp"
#include "http/routing/handlers.hpp"
#include "model/attachment.hpp"
#include "server/catalog/catalog.hpp"
#include "server/cluster/cluster.hpp"
#include "server/commit/policies.hpp"
#include "server/read/query_source.hpp"
#include "server/rights/security.hpp"
#include "server/tenants/rate_quotas.hpp"
#include "server/tenants/usage_meter.hpp"
#include "server/write/writes.hpp"

namespace sectional::handlers {
namespace {

constexpr std::size_t kLeavesInCopyBatch = 500;
constexpr std::uint64_t kBytesInCopyBatch = 4 << 20;
constexpr std::size_t kMostListedRefusals = 100;

/// Where a partition is copied to. The author's scope is the new key.
struct Destination {
  std::shared_ptr<Database> database;
  Author author;

  const PartitionKey& key() const { return author.scope.value(); }
};

std::optional<std::string> name_in(JsonView body, const std::string& member) {
  if (body[member] && !body[member].is_string()) throw Error::bad_request("`" + member + "` must be a string.");
  return body[member] ? std::optional(body[member].as_string()) : std::nullopt;
}

/// Throws unless the caller may write there.
Destination destination_in(const Request& request, JsonView body) {
  const auto name = name_in(body, "db");
  const auto key = name_in(body, "partition");
  Destination to{name ? request.node.catalog().at(*name) : request.database,
                 {request.author.user, key ? PartitionKey::parse(*key) : request.scope}};
  if (to.database == request.database && to.author.scope == request.scope)
    throw Error::bad_request("Name another `db`, another `partition`, or both.");
  if (!to.database->security()->authorise(to.author, partitions_in(to.author.scope)).has(Rights::write))
    throw Error::forbidden("You may not write to the destination.");
  require_partitioned(*to.database);
  if (to.database->policies()->access_to(to.author.scope) != PartitionAccess::open)
    throw Error::forbidden("The partition " + excerpt(to.key().text()) + " takes no writes.");
  return to;
}

void check_room(const Request& request, const Destination& to, bool merges, Budget& budget) {
  const auto there = to.database->counters(to.author.scope, budget);
  if (!merges && there.documents + there.deleted > 0) {
    throw Error(
        ErrorKind::conflict, "conflict",
        R"(The destination has documents or tombstones. To add to them, or to finish a copy, send "merge": true.)");
  }
  const auto of_server = request.settings.max_partition_size();
  const auto limit = to.database->policies()->size_limit_of(to.key(), of_server > 0 ? of_server : UINT64_MAX);
  if (request.database->counters(request.scope, budget).external_bytes <= limit) return;
  throw Error(ErrorKind::forbidden, "partition_overflow", "The partition is larger than the destination may be.")
      .because(ErrorCause::partition_size_limit);
}

/// Reads every leaf of a partition from one snapshot, and writes it with its history under the destination's key.
class PartitionCopy {
 public:
  PartitionCopy(Request& request, Destination to)
      : request_(request),
        to_(std::move(to)),
        source_(request.database, request.scope, Database::kLatest, request.call.budget()) {
    source_.require_one_snapshot();
    // What is copied counts against the destination's size limit, as a member's replicated writes do.
    to_.author.partition_member = true;
  }

  Task<void> run() {
    for (const auto claimed = request_.memory.size();; request_.memory.resize(claimed)) {
      request_.reset_deadline();
      auto edits = co_await request_.call.offload([this](Budget& budget) { return read_batch(budget.deadline()); });
      if (edits.empty()) break;
      auto writing = write_batch(std::move(edits));
      co_await writing;
    }
  }

  Response response() const {
    auto body = json_object([this](JsonWriter& json) {
      json.member("ok", failed_ == 0).member("copied", documents_ - failed_).member("failed", failed_);
      json.key("errors").begin_array();
      for (const auto& [id, error] : refusals_) {
        put_error_members(json.begin_object().member("id", id), error);
        json.end_object();
      }
      json.end_array();
    });
    return Response::of_json(std::move(body), 201);
  }

 private:
  /// The edits still have the source's ids.
  std::vector<Edit> read_batch(Deadline deadline) {
    source_.budget().set_deadline(deadline);
    if (!changes_) changes_ = source_.changes({.through = source_.update_sequence()});
    std::vector<Edit> edits;
    std::uint64_t bytes = 0;
    while (!is_read_ && edits.size() < kLeavesInCopyBatch && bytes < kBytesInCopyBatch) {
      const auto* row = changes_->next();
      if (is_read_ = row == nullptr; is_read_) break;
      const RevisionsRequest wanted{
          .id = std::string(row->id), .select = RevisionsRequest::Select::leaves, .with_path = true};
      auto reply = source_.shard_of(wanted.id).revisions(wanted, source_.budget());
      if (reply.found.empty()) continue;
      ++documents_;
      // The winner goes first, so that no other leaf holds a unique key meanwhile.
      const auto winner = reply.tree.winner().revision;
      std::ranges::stable_partition(reply.found,
                                    [&](const FoundRevision& leaf) { return leaf.document.revision == winner; });
      for (auto& [document, path, availability] : reply.found) {
        bytes += document.body.size();
        for (const auto& attachment : stored_attachments(document.body)) bytes += attachment.length % kChunkBytes;
        edits.push_back({wanted.id, std::move(path), document.deleted, std::move(document.body), EditMode::replicated});
      }
    }
    source_.close_iterators();
    return edits;
  }

  Task<void> write_batch(std::vector<Edit> edits) {
    Uploads uploads;
    std::vector<std::string> ids;
    PartitionUsage usage{.writes = edits.size()};
    for (auto& edit : edits) {
      const auto source_id = std::exchange(edit.id, to_.key().text() + edit.id.substr(edit.id.find(':')));
      ids.push_back(edit.id);
      usage.bytes_in += edit.id.size() + edit.body.size();
      co_await upload_copies(request_, source_id, to_.database, edit, uploads);
    }
    request_.reset_deadline();
    auto writing = write_for(request_, {*to_.database, to_.author}, {.edits = std::move(edits)}, write_documents);
    const auto answer = co_await writing;
    request_.node.cluster().usage_meter().add(to_.database, to_.key().text(), usage);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const auto* error = std::get_if<Error>(&answer.results[i]);
      if (error == nullptr || std::exchange(last_refused_, ids[i]) == ids[i]) continue;
      if (error->is_server_fault() && error->cause() != ErrorCause::script_threw) throw *error;
      if (++failed_ <= kMostListedRefusals) refusals_.emplace_back(ids[i], *error);
    }
  }

  Request& request_;
  Destination to_;
  QuerySource source_;
  std::unique_ptr<RowStream> changes_;
  bool is_read_ = false;
  std::uint64_t documents_ = 0;
  /// The documents of which some leaf was refused.
  std::uint64_t failed_ = 0;
  std::string last_refused_;
  std::vector<std::pair<std::string, Error>> refusals_;
};

}  // namespace

Task<Response> copy_partition(Request& request) {
  const auto body = co_await request.json_object_body();
  require_known_members("The body", body, {"db", "partition", "merge"});
  if (body["merge"] && !body["merge"].is_bool()) throw Error::bad_request("`merge` must be true or false.");
  auto to = destination_in(request, body);
  auto admitting = take_from_rates(request.call.home(), *to.database, {to.key().text()});
  co_await admitting;
  co_await request.call.offload([&](Budget& budget) { check_room(request, to, body["merge"].is_true(), budget); });
  PartitionCopy copy(request, std::move(to));
  co_await copy.run();
  co_return copy.response();
}

}  // namespace sectional::handlers
