#pragma once

#include "query/mango/index/json_index.hpp"
#include "storage/shard/shard_store.hpp"

// A unique index is a partitioned JSON index whose member of `views` has `"unique": true` in its `options`. Its rows
// are those of the same index without that.

namespace sectional::mango {

bool is_marked_unique(JsonView view_member);

/// The part of the member that decides the rows, for `parse_json_index`.
std::string unique_index_source(JsonView view_member);

/// Throws `invalid_index` if the member, which is marked as unique, cannot be.
void check_unique_index(JsonView view_member, bool partitioned);

/// Names a few pairs of documents of one partition that have the same key in the index's stored rows, and still have
/// it. It is empty if there are none. `shard` must read from a snapshot.
std::string describe_duplicates(ShardReader& shard, const JsonIndex& index);

}  // namespace sectional::mango
