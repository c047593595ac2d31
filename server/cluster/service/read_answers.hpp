#pragma once

#include "server/catalog/database.hpp"
#include "server/cluster/service/read_session.hpp"

namespace sectional::cluster {

/// This node's replicas of the named shards. Throws a `Refusal` if one is missing or, with `must_serve`, not serving.
std::vector<std::shared_ptr<HostedReplica>> named_replicas(const SharedDatabase& database, const ShardNames& names,
                                                           bool must_serve = true);

/// Whether the operation needs no session, and is worth trying with a brief budget.
bool is_simple(const read::Any& operation);
/// Whether its sender reads nothing else once it has the whole stream.
bool is_last_read(const read::Any& operation);
/// Whether the operation reads an index, and so may have to wait for the design documents.
bool names_index(const read::Any& operation);

/// Carries out a read on this node's replicas. `session` is null for a simple read that needs no snapshot. Throws an
/// `Error`, a `Refusal`, `IndexBehind` or `WouldBlock`.
Answer answer_read(Database& database, const Read& read, ReadSession* session, Budget& budget);

}  // namespace sectional::cluster
