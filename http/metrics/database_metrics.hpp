#pragma once

#include "base/budget.hpp"
#include "http/metrics/exposition.hpp"
#include "server/node.hpp"

namespace sectional::metrics {

/// Adds the number of databases, and the size and traffic of a bounded number of them. It blocks.
void add_databases(Exposition& out, Node& node, Budget& budget);

}  // namespace sectional::metrics
