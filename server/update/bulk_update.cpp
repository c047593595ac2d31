#include "server/update/bulk_update.hpp"

#include "base/text.hpp"
#include "config/settings.hpp"
#include "server/write/submission.hpp"
#include "server/write/validated_operations.hpp"

namespace sectional {
namespace {

/// A batch shares its shards' workers with other writes, which wait for it. Its ids go into the job's record.
constexpr std::size_t kMostMatchesInBatch = 1000;
constexpr std::size_t kMostBodyBytesInBatch = 4 << 20;
constexpr std::size_t kMostIdBytesInBatch = 64 << 10;
constexpr std::chrono::milliseconds kLongestSearch{500};
constexpr std::chrono::seconds kLongestStep{60};
constexpr std::size_t kMostFailuresKept = 10;
constexpr std::size_t kMostFailureBytes = 500;
/// A revision's hash has 32 digits, and starts with this many of the job's id.
constexpr std::size_t kMarkDigits = 14;

update::Operation operation_of(const BulkUpdate& job, const Database& database, Budget& budget) {
  return update::parse_bulk_update(JsonView(job.request), database.settings().max_json_depth(), budget);
}

/// Whether the same document may be changed at another try.
bool may_pass_later(const Error& error) {
  const auto cause = error.cause();
  return error.is_server_fault() && cause != ErrorCause::data_corruption && cause != ErrorCause::time_limit &&
         cause != ErrorCause::script_threw && cause != ErrorCause::script_process_failed;
}

}  // namespace

void BulkUpdate::end(std::int64_t now) {
  ended = now;
  request.clear();
  batch.clear();
  next_id.reset();
}

void BulkUpdate::find_batch(const Database& from) {
  auto budget = Budget::until(from.time().now() + kLongestStep);
  const auto selector = operation_of(*this, from, budget).condition.value();
  const RowsRequest wanted{.scope = author.scope,
                           .scan = {.ranges = {{next_id.value(), {}}}, .documents_wanted = kMostMatchesInBatch}};
  const auto rows = from.shards(author.scope).rows(wanted, budget).rows;
  const auto until = from.time().now() + kLongestSearch;
  std::vector<Match> found;
  std::size_t read = 0;
  std::size_t body_bytes = 0;
  std::size_t id_bytes = 0;
  std::string json;
  const Row* row = nullptr;
  for (; (row = rows->next()) != nullptr; ++read) {
    const bool is_full =
        found.size() == kMostMatchesInBatch || body_bytes >= kMostBodyBytesInBatch || id_bytes >= kMostIdBytesInBatch;
    if (is_full || (read > 0 && from.time().now() >= until)) break;
    const auto document = is_design_id(row->id) ? std::nullopt : rows->document();
    if (!document || document->deleted) continue;
    json.clear();
    put_document_json(json, *document);
    if (!selector.matches(JsonView(json), budget)) continue;
    found.push_back({document->id, document->revision.generation});
    body_bytes += document->body.size();
    id_bytes += document->id.size();
  }
  batch = std::move(found);
  next_id = row != nullptr ? std::optional<std::string>(row->id) : std::nullopt;
  examined += read;
  ++batches;
}

void BulkUpdate::change_batch(Database& in, const Author& current_author) {
  if (batch.empty()) return;
  auto budget = Budget::until(in.time().now() + kLongestStep);
  WriteRequest write{.operations = {operation_of(*this, in, budget)},
                     .salt = id,
                     .mark = id.substr(0, kMarkDigits),
                     .is_rehearsal = JsonView(request)["dry_run"].is_true()};
  for (const auto& match : batch)
    write.edits.push_back({.id = match.id, .operation = 0, .seen_generation = match.generation});
  apply_limits(write, in, current_author);
  in.design_catalog().refresh(budget);
  const auto results = in.designs()->has_validators()
                           ? commit_validated_operations(in, current_author.user, write, budget).results
                           : commit(in, write).results;

  std::optional<Error> fault;
  for (std::size_t i = 0; auto& match : std::exchange(batch, {})) {
    const auto& result = results[i++];
    const auto* refusal = std::get_if<Error>(&result);
    if (refusal == nullptr) {
      ++matched;
      if (std::get<Revision>(result).hash.starts_with(write.mark)) ++changed;
    } else if (may_pass_later(*refusal)) {
      fault = *refusal;
      batch.push_back(std::move(match));
    } else if (refusal->kind() != ErrorKind::not_found && refusal->kind() != ErrorKind::precondition_failed) {
      ++matched;
      if (++failed <= kMostFailuresKept)
        failures.push_back(
            {excerpt(match.id, kMostFailureBytes), refusal->name(), excerpt(refusal->reason(), kMostFailureBytes)});
    }
  }
  if (fault) throw *fault;
}

}  // namespace sectional
