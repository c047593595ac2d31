#pragma once

#include "server/catalog/database.hpp"

// What the jobs that remove documents share.

namespace sectional {

namespace cluster {
class ReplicaData;
}

/// The replicas of the database's shards that this node serves as their primary.
std::vector<std::shared_ptr<cluster::ReplicaData>> led_replicas(const Database& database);

/// A batch shares its shard's worker with users' writes, which wait for it.
inline constexpr std::size_t kOwnEditsInBatch = 1000;

/// The error, if any, for which a batch of the server's own edits must be sent again. A document that has changed or is
/// gone is no reason. Neither is a damaged one, which is logged, since it would hold up all the others for good.
std::optional<Error> failure_among(const std::vector<EditResult>& results, const std::string& database);

/// Commits such edits, and throws that error. It blocks. `local_owner` is as in `WriteRequest`.
void commit_own_edits(const Database& database, std::vector<Edit> edits, const Scope& local_owner = {});

}  // namespace sectional
