#pragma once

#include "base/async/executor.hpp"
#include "server/catalog/database.hpp"

namespace sectional {

/// Takes one request out of the rate of each partition with these keys. Throws `too_many_requests` if any has none
/// left. While the node that keeps a partition's rate does not answer, each node allows an equal part of it.
Task<void> take_from_rates(Executor& home, const Database& database, std::vector<std::string> keys);

}  // namespace sectional
