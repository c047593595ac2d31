#pragma once

#include "server/replica/replica_data.hpp"

namespace sectional::cluster {

/// A SHA-256, in hexadecimal, of a copy's leaves, attachments and local documents, and of the rows of its indexes.
/// Copies that have applied the same entries have the same digest, unless a function depends on the time or on chance.
/// It first waits for the indexes to catch up, so the budget's moment must not have been picked yet. It blocks.
std::string digest_of(ReplicaData& replica, const IndexDefinitions& indexes, Budget& budget);

}  // namespace sectional::cluster
