#pragma once

#include <optional>

#include "server/shard.hpp"
#include "storage/shard_writer.hpp"

namespace sectional {

struct Verdict {
  EditResult result;
  /// What to apply, if anything. Its sequence is still to be drawn.
  std::optional<Mutation> mutation;

  bool takes_sequence() const { return mutation && !std::holds_alternative<LocalMutation>(*mutation); }
};

/// Judges one edit of a request against the shard as the edits before it left it. Takes the edit's body.
Verdict judge_edit(ShardWriter& shard, const WriteRequest& request, Edit& edit);

/// Judges the edits of an atomic batch, each as the ones before it would leave the shard. Takes their bodies.
/// If any is refused, no verdict has a mutation.
std::vector<Verdict> judge_batch(ShardWriter& shard, WriteRequest& request);

}  // namespace sectional
