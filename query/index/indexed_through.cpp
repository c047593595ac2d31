#include "query/index/indexed_through.hpp"

#include "base/bytes.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {

Sequence indexed_through(ShardReader& shard, const IndexState& state, const Scope& scope, Sequence last_of_scope) {
  const auto checkpoint = state.phase == IndexState::Phase::following ? state.checkpoint : 0;
  auto first_lacking = last_of_scope;
  for (const auto& prefix : {keys::changes(shard.shard(), scope), keys::purges(shard.shard())}) {
    if (first_lacking <= checkpoint + 1) return checkpoint;
    Cursor cursor(shard.reader(), Family::changes, prefix);
    cursor.seek({keys::sequence(checkpoint + 1), keys::sequence(first_lacking)});
    if (cursor.next()) first_lacking = ByteReader(cursor.key()).fixed64();
  }
  return first_lacking - 1;
}

}  // namespace sectional
