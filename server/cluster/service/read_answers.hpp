#pragma once

#include "server/cluster/catalog/cluster_database.hpp"
#include "server/cluster/service/read_session.hpp"

namespace sectional::cluster {

/// This node's copies of the named shards. Throws a `Refusal` unless each is there and, with `must_serve`, serves.
std::vector<std::shared_ptr<HostedReplica>> named_replicas(const SharedDatabase& database, const ShardNames& names,
                                                           bool must_serve = true);

/// Whether it is worth trying with a brief budget, and needs no session.
bool is_simple(const read::Any& operation);
/// Whether it may have to wait for the design documents.
bool names_index(const read::Any& operation);

/// `session` is null for a simple read at no moment. Throws an `Error`, a `Refusal`, `IndexBehind`
/// or `WouldBlock`.
Answer answer_read(ClusterDatabase& database, const Read& read, ReadSession* session, Budget& budget);

}  // namespace sectional::cluster
