#pragma once

#include "server/commit/policies.hpp"
#include "server/shard/write_request.hpp"
#include "storage/shard/shard_writer.hpp"

namespace sectional {

/// What one of the server's own edits does to a document.
struct Removal {
  /// The winning revision that is deleted or erased. The error is `not_found` if there is nothing to remove, and
  /// `conflict` if the document has changed.
  EditResult result;
  std::vector<Mutation> mutations;
  /// Whether each mutation is to get a sequence.
  bool takes_sequences = true;
};

/// Checks an edit that `is_own` against the shard as the writer has it.
Removal check_removal(ShardWriter& shard, const WriteRequest& request, const Edit& edit, const Policies& policies);

}  // namespace sectional
