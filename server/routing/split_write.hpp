#pragma once

#include <functional>

#include "server/shard/shard.hpp"

namespace sectional {

/// Divides a request among the shards that own its edits, and gives `done` their results in the request's order.
/// `shard_of` maps a hash to its shard's index. `send` is called once for each shard that has an edit.
void split_write(WriteRequest request, bool partitioned, const std::function<std::size_t(std::uint32_t)>& shard_of,
                 const std::function<void(std::size_t, WriteRequest, WriteCallback)>& send, WriteCallback done);

}  // namespace sectional
