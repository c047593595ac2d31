#pragma once

#include "query/index/definition.hpp"
#include "query/view/shard_groups.hpp"
#include "server/peers/shared_database.hpp"

// The keys of an index depend on the version of ICU, and nodes differ in that during an upgrade. They then exchange no
// keys: the node that has a shard makes its own ranges from the `ScanOrigin`, and the node that merges the rows makes
// its own keys from their JSON.

namespace sectional::cluster {

/// Converts between this node's id of an index and its `portable_id`. An id that is not known stays as it is.
IndexId to_portable(const SharedDatabase& database, IndexId own);
IndexId from_portable(const SharedDatabase& database, IndexId portable);

/// Throws `service_unavailable`, so that the query starts again, if a request has keys of another collator than this
/// node's. A request without any keys names none.
void require_collator(const std::string& version);

/// This node's ranges for a scan. Those of a Mango index may have more rows than the scan asked for.
std::vector<KeyRange> ranges_from(const ScanOrigin& origin, const IndexDefinition& index, Direction direction,
                                  Budget& budget);

/// Gives another node's rows or groups the positions that they would have here, and drops rows that are outside the
/// scan.
std::unique_ptr<RowStream> recollate(std::unique_ptr<RowStream> rows, const Scan& scan);
std::unique_ptr<GroupStream> recollate(std::unique_ptr<GroupStream> groups, GroupLevel level, Collation collation);

}  // namespace sectional::cluster
