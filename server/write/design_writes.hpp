#pragma once

#include "server/catalog/database.hpp"

namespace sectional {

/// A restore waives the limits on the number of indexes, since it must bring back all that the database had.
enum class IndexLimits : std::uint8_t { enforced, waived };

/// Writes a design document if it is valid and the database's indexes stay within their limits, and then brings the
/// database's design documents and indexes in line with it. It blocks.
EditResult write_design_document(Database& database, Edit edit, IndexLimits limits, Budget& budget);

}  // namespace sectional
