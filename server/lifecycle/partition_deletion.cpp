#include "server/lifecycle/partition_deletion.hpp"

#include "base/bytes.hpp"
#include "base/json/json_writer.hpp"
#include "server/lifecycle/own_edits.hpp"

namespace sectional {
namespace {

/// Followed by a job's id.
const std::string kDeletionKeys = cluster::key::kJobs + "partition/";
constexpr std::chrono::seconds kLongestRead{30};

PartitionDeletion load_deletion(std::string id, JsonView json) {
  const auto number = [](JsonView value) { return static_cast<std::uint64_t>(value.as_integer().value_or(0)); };
  PartitionDeletion job{std::move(id),
                        json["db"].string_or(""),
                        json["uuid"].string_or(""),
                        PartitionKey::parse(json["partition"].string_or("")),
                        json["erases"].is_true(),
                        number(json["through"]),
                        number(json["documents"]),
                        json["started"].as_integer().value_or(0),
                        json["is_scrubbing"].is_true()};
  for (const auto node : json["scrubbed_by"].elements())
    job.scrubbed_by.insert(static_cast<cluster::NodeId>(number(node)));
  return job;
}

/// Returns whether the partition had any.
bool erase_some_local_documents(const Database& database, const PartitionKey& partition, Budget& budget) {
  std::vector<Edit> edits;
  {
    const RowsRequest request{.scope = partition, .scan = {.ranges = {KeyRange::all()}}, .local = true};
    const auto rows = database.shards(partition).rows(request, budget).rows;
    for (const Row* row = nullptr; edits.size() < kOwnEditsInBatch && (row = rows->next()) != nullptr;)
      edits.push_back(Edit::own(EditMode::erasure, row->id, 0));
  }
  if (edits.empty()) return false;
  commit_own_edits(database, std::move(edits), partition);
  return true;
}

}  // namespace

std::vector<PartitionDeletion> PartitionDeletion::list(const cluster::Directory& directory) {
  std::vector<PartitionDeletion> jobs;
  for (const auto& [key, stored] : directory.list(kDeletionKeys))
    jobs.push_back(load_deletion(key.substr(kDeletionKeys.size()), JsonView(stored.value)));
  return jobs;
}

void PartitionDeletion::change(cluster::Directory& directory, const std::string& id,
                               const std::function<bool(PartitionDeletion&)>& change) {
  directory.update(kDeletionKeys + id, [&](std::optional<std::string>& value) {
    if (!value) return false;
    auto job = load_deletion(id, JsonView(*value));
    auto changed = change(job) ? job.saved().value : std::nullopt;
    return std::exchange(value, changed) != changed;
  });
}

cluster::Put PartitionDeletion::saved() const {
  return {kDeletionKeys + id, json_object([this](JsonWriter& json) {
            json.member("db", database).member("uuid", uuid).member("partition", partition.text());
            json.member("erases", erases).member("through", through).member("documents", documents);
            json.member("started", started).member("is_scrubbing", is_scrubbing).key("scrubbed_by").begin_array();
            for (const auto node : scrubbed_by) json.value(static_cast<std::uint32_t>(node));
            json.end_array();
          })};
}

bool PartitionDeletion::remove_some(const Database& from, Sequence& reached) const {
  auto budget = Budget::until(from.time().now() + kLongestRead);
  // A closed partition takes no writes, but its documents may still expire, and so move in its feed.
  const auto last = erases ? from.counters(partition, budget).last_sequence : through;
  std::vector<Edit> edits;
  auto after = reached;
  {
    const auto changes = from.shards(partition).changes(
        {.scope = partition, .after = reached, .through = last, .with_bodies = false}, budget);
    for (const Row* row = nullptr; edits.size() < kOwnEditsInBatch && (row = changes->next()) != nullptr;) {
      edits.push_back(erases ? Edit::own(EditMode::erasure, row->id, Database::kLatest)
                             : Edit::own(EditMode::deletion, row->id, through));
      after = ByteReader(row->position).fixed64();
    }
  }
  if (!edits.empty()) {
    commit_own_edits(from, std::move(edits));
    reached = after;
    return true;
  }
  if (!erases) return false;
  if (erase_some_local_documents(from, partition, budget)) return true;
  const auto left = from.counters(partition, budget);
  if (left.documents + left.deleted == 0) return false;
  if (left.last_sequence > last) return true;
  reached = 0;
  throw Error::corrupt("Some of the partition's documents are damaged.");
}

}  // namespace sectional
