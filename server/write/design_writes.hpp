#pragma once

#include "server/catalog/database.hpp"

namespace sectional {

/// Writes a design document if it is valid and the database's indexes stay within their limits, and then brings the
/// database's design documents and indexes in line with it. It blocks.
EditResult write_design_document(Database& database, Edit edit, Budget& budget);

}  // namespace sectional
