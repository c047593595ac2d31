#pragma once

#include <memory>
#include <vector>

#include "query/view/shard_groups.hpp"

// Merges the streams of several shards into one. Merging is lazy: it holds one row of each shard.

namespace sectional {

std::unique_ptr<RowStream> merge_rows(std::vector<std::unique_ptr<RowStream>> streams, Direction direction);

RowsReply merge_replies(std::vector<RowsReply> replies, Direction direction);
/// Combines the parts that different shards have of one group.
GroupsReply merge_replies(std::vector<GroupsReply> replies, const Scan& scan, Budget& budget);

}  // namespace sectional
