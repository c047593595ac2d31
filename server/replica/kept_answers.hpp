#pragma once

#include "server/commit/write_rules.hpp"

namespace sectional::cluster {

/// As `check_request`, for a request with an idempotency key. If the shard has an answer for the key, it returns that
/// and changes nothing. Otherwise the answer is kept in the same entry as the write, so that the two cannot part.
WriteAnswer check_request_once(ShardWriter& shard, const WriteRequest& request, const CommitContext& context);

}  // namespace sectional::cluster
