#pragma once

#include "server/commit/write_rules.hpp"

namespace sectional {

/// What of one write fails on the records that it has to read.
struct WriteDamage {
  /// For mutations and atomic batches, which fail as a whole.
  std::optional<Error> of_all;
  DamagedDocuments documents;
};

/// For a write whose commit has failed before it reached the disk. It tries the write by itself, a document at a time,
/// and stores nothing. The commit can then be made without what fails, so that one bad record stops no other write.
/// Only the shard's writer may call it.
WriteDamage find_damage(ShardStore& store, const WriteRequest& request, const std::vector<Mutation>& mutations);

}  // namespace sectional
