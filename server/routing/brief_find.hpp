#pragma once

#include "server/routing/routing.hpp"

// The scan of a short global `_find`, as it is tried on a network thread with a `Prefetch`.

namespace sectional::cluster {

bool is_brief_find(const NamedScan& scan, const RemoteSnapshot& snapshot);

/// Other nodes send as many matches as the query is likely to take in all, and keep nothing open. This node's own
/// shards are read only as far as the merge gets. Throws `WouldBlock`, now or from the stream, if that is not enough.
RowsReply brief_find(const std::shared_ptr<SharedDatabase>& database, const ShardSelection& selection,
                     RowsRequest request, read::Rows operation, Budget& budget);

}  // namespace sectional::cluster
