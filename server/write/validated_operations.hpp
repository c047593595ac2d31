#pragma once

#include "server/catalog/database.hpp"
#include "server/rights/author.hpp"

namespace sectional {

/// Commits a request whose edits are all operations, so that validation functions see what each writes. It blocks.
///
/// Only the primary knows that, and no shard waits for JavaScript. So the request is first rehearsed there. Its results
/// are validated here, and it is sent again with the revisions that they were made from. If one of those has been
/// replaced, it starts over, until the budget's deadline. A request that is itself a rehearsal ends after validation.
WriteAnswer commit_validated_operations(const Database& database, const UserContext& user, const WriteRequest& request,
                                        Budget& budget);

}  // namespace sectional
