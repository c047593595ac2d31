#include "server/lifecycle/own_edits.hpp"

#include <spdlog/spdlog.h>

#include "server/replica/hosted_replica.hpp"
#include "server/write/submission.hpp"

namespace sectional {

std::vector<std::shared_ptr<cluster::ReplicaData>> led_replicas(const Database& database) {
  std::vector<std::shared_ptr<cluster::ReplicaData>> led;
  for (const auto routes = database.shared()->routes(); const auto& shard : routes->entry.shards) {
    const auto replica = routes->replicas.find(shard.number);
    if (replica != routes->replicas.end() && replica->second->serves()) led.push_back(replica->second->data());
  }
  return led;
}

std::optional<Error> failure_among(const std::vector<EditResult>& results, const std::string& database) {
  const Error* damage = nullptr;
  for (const auto& result : results) {
    const auto* error = std::get_if<Error>(&result);
    if (error == nullptr || error->kind() == ErrorKind::conflict || error->kind() == ErrorKind::not_found) continue;
    if (error->cause() != ErrorCause::data_corruption) return *error;
    damage = error;
  }
  if (damage != nullptr) spdlog::error("a damaged document of {} cannot be removed: {}", database, damage->what());
  return std::nullopt;
}

void commit_own_edits(const Database& database, std::vector<Edit> edits, const Scope& local_owner) {
  if (auto failure = failure_among(commit_edits(database, std::move(edits), local_owner), database.name()))
    throw *failure;
}

}  // namespace sectional
