#pragma once

#include "server/replica/replica_data.hpp"

namespace sectional::cluster {

/// A SHA-256, in hexadecimal, of a replica's leaves, attachments and local documents, and of the rows of its indexes.
/// Replicas that have applied the same entries have the same digest, unless a function depends on the time or on
/// chance. It first waits for the indexes to catch up, so the budget's snapshot must not have been taken yet. It
/// blocks.
std::string digest_of(ReplicaData& replica, const IndexDefinitions& indexes, Budget& budget);

}  // namespace sectional::cluster
