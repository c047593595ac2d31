#pragma once

#include "server/commit/write_rules.hpp"

namespace sectional {

/// The parts of one write that fail because a record that they read is damaged.
struct WriteDamage {
  /// The error of a list of mutations or an atomic batch, which fail as a whole.
  std::optional<Error> whole_write_error;
  DamagedDocuments documents;
};

/// Finds what made a write's commit fail before it reached the disk. It tries the write by itself, a document at a
/// time, and stores nothing. The commit can then be made without what fails, so that one bad record stops no other
/// write. Only the shard's writer may call it.
WriteDamage find_damage(ShardStore& store, const WriteRequest& request, const std::vector<Mutation>& mutations,
                        const Policies& policies);

}  // namespace sectional
