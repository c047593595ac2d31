#pragma once

#include <optional>

#include "server/shard.hpp"
#include "storage/shard_writer.hpp"

namespace sectional {

struct Verdict {
  EditResult result;
  /// What to apply, if anything. Its sequence is still to be drawn.
  std::optional<Mutation> mutation;
};

/// Judges one edit of a request against the shard as the edits before it left it. Takes the edit's body.
Verdict judge_edit(ShardWriter& shard, const WriteRequest& request, Edit& edit);

}  // namespace sectional
