#pragma once

#include "server/catalog/database.hpp"

namespace sectional {

/// Puts the unique indexes of `after` in force that the database does not have yet, before their design document is
/// saved. It has them built, turns the check of writes on, and only then looks for duplicates, so none can slip in
/// between. If there are some, it undoes that and throws `duplicate_key`. The caller holds the design catalog's lock.
/// It blocks for as long as the indexes take to build, and lifts the budget's deadline.
void enforce_unique_indexes(Database& database, const DesignSet& after, Budget& budget);

}  // namespace sectional
