#pragma once

#include <memory>

#include "query/index/index_reader.hpp"
#include "query/view/shard_rows.hpp"
#include "query/view/view_query.hpp"

namespace sectional {

/// The rows of a view that share a group key, summed up.
struct Group {
  /// The index of the group's range in the scan. `range` and `position` together order groups, and are equal for the
  /// parts of one group on different shards.
  std::size_t range = 0;
  std::string position;
  /// The group key, as JSON.
  std::string key;
  Summary summary;
};

class GroupStream {
 public:
  virtual ~GroupStream() = default;
  /// The next group, valid until the next call, or null at the end.
  virtual const Group* next() = 0;
};

struct GroupsRequest {
  Scope scope;
  Scan scan;
  Sequence min_sequence = 0;
  GroupLevel level = 0;
  Collation collation = Collation::unicode;
};

struct GroupsReply {
  std::unique_ptr<GroupStream> groups;
  /// Set if the index is stale: the sequence up to which the groups reflect all of the scope's changes.
  std::optional<Sequence> stale_at;
};

/// The prefix that the index keys of a group share. `key` is the group's, or that of any of its rows. `level` is above
/// 0.
std::string group_position(JsonView key, GroupLevel level, Collation collation);

/// Reads one shard's groups. The cost of a group grows with the logarithm of its row count.
GroupsReply read_groups(const std::shared_ptr<const ShardStore>& store,
                        const std::shared_ptr<const GroupsRequest>& request, Budget& budget);

}  // namespace sectional
