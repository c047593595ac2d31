#include <nlohmann/json.hpp>

#include "server/update/bulk_update.hpp"

// A bulk update as the directory holds it.

namespace sectional {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BulkUpdate::Match, id, generation)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BulkUpdate::Failure, id, error, reason)

namespace {

/// Followed by a job's id.
const std::string kBulkUpdateKeys = cluster::key::kJobs + "update/";

/// Calls `use` with the name and the member of each field that needs no conversion.
template <class Job, class Use>
void for_each_field(Job& job, Use use) {
  use("id", job.id);
  use("db", job.database);
  use("uuid", job.uuid);
  use("roles", job.author.user.roles);
  use("is_external", job.author.user.external);
  use("request", job.request);
  use("started", job.started);
  use("ended", job.ended);
  use("documents", job.documents);
  use("examined", job.examined);
  use("batches", job.batches);
  use("batch", job.batch);
  use("matched", job.matched);
  use("changed", job.changed);
  use("failed", job.failed);
  use("failures", job.failures);
  use("error", job.error);
}

BulkUpdate load_bulk_update(const std::string& stored) {
  const auto json = nlohmann::json::from_cbor(stored);
  const auto text = [&](const char* name) {
    return json.contains(name) ? std::optional(json[name].get<std::string>()) : std::nullopt;
  };
  BulkUpdate job;
  for_each_field(job, [&](const char* name, auto& field) { json.at(name).get_to(field); });
  job.author.user.name = text("user");
  job.next_id = text("next_id");
  if (const auto partition = text("partition")) job.author.scope = PartitionKey::parse(*partition);
  return job;
}

}  // namespace

cluster::Put BulkUpdate::saved() const {
  nlohmann::json json;
  for_each_field(*this, [&](const char* name, const auto& field) { json[name] = field; });
  if (author.user.name) json["user"] = *author.user.name;
  if (next_id) json["next_id"] = *next_id;
  if (author.scope) json["partition"] = author.scope->text();
  std::string stored;
  nlohmann::json::to_cbor(json, stored);
  return {kBulkUpdateKeys + id, std::move(stored)};
}

std::vector<BulkUpdate> BulkUpdate::list(const cluster::Directory& directory) {
  std::vector<BulkUpdate> jobs;
  for (const auto& [key, stored] : directory.list(kBulkUpdateKeys)) jobs.push_back(load_bulk_update(stored.value));
  return jobs;
}

std::optional<BulkUpdate> BulkUpdate::find(const cluster::Directory& directory, const std::string& id) {
  const auto stored = directory.find(kBulkUpdateKeys + id);
  return stored.version > 0 ? std::optional(load_bulk_update(stored.value)) : std::nullopt;
}

void BulkUpdate::change(cluster::Directory& directory, const std::string& id,
                        const std::function<bool(BulkUpdate&)>& change) {
  directory.update(kBulkUpdateKeys + id, [&](std::optional<std::string>& value) {
    if (!value) return false;
    auto job = load_bulk_update(*value);
    auto changed = change(job) ? job.saved().value : std::nullopt;
    return std::exchange(value, changed) != changed;
  });
}

}  // namespace sectional
