#pragma once

#include <functional>

#include "server/shard.hpp"
#include "storage/shard_writer.hpp"

namespace sectional {

/// Gives the first of `count` sequences in a row.
using DrawSequences = std::function<Sequence(std::uint64_t count)>;

/// Judges each edit against the shard as the edits before it leave it, and applies what is accepted. Takes the edits'
/// bodies. `record` sees each mutation before it is applied.
std::vector<EditResult> judge_request(ShardWriter& shard, WriteRequest& request, const DrawSequences& draw,
                                      const std::function<void(const Mutation&)>& record = {});

}  // namespace sectional
