#pragma once

#include <string>

#include "base/budget.hpp"

namespace sectional {

class Node;

namespace metrics {

/// Every metric of the node, in Prometheus's text format. `docs/operations.md` lists them. It blocks.
std::string scrape(Node& node, Budget& budget);

}  // namespace metrics
}  // namespace sectional
