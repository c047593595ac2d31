#pragma once

#include <memory>

#include "query/index/index_reader.hpp"
#include "query/view/shard_rows.hpp"
#include "query/view/view_query.hpp"

namespace sectional {

/// The rows of a view that share a group key, summed up.
struct Group {
  /// With `position`, this orders groups and is equal for the parts of one group on different shards.
  std::size_t range = 0;
  std::string position;
  /// JSON.
  std::string key;
  Summary summary;
};

class GroupStream {
 public:
  virtual ~GroupStream() = default;
  /// Null at the end. The group holds until the next call.
  virtual const Group* next() = 0;
};

struct GroupsRequest {
  Scope scope;
  Scan scan;
  Sequence fresh_to = 0;
  GroupLevel level = 0;
  Collation collation = Collation::unicode;
};

struct GroupsReply {
  std::unique_ptr<GroupStream> groups;
  /// As in `RowsReply`.
  std::optional<Sequence> stale_at;
};

/// One shard's groups. The cost of a group grows with the logarithm of its rows.
GroupsReply read_groups(const std::shared_ptr<const ShardStore>& store,
                        const std::shared_ptr<const GroupsRequest>& request, Budget& budget);

}  // namespace sectional
