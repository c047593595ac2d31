#pragma once

#include <string>

#include "base/budget.hpp"
#include "server/node.hpp"

// What a node reports to monitoring tools. Each function blocks.

namespace sectional::metrics {

/// Every metric of the node, in Prometheus's text format. `docs/operations.md` lists them.
std::string scrape(Node& node, Budget& budget);

// The JSON of `_stats` and of `_system`: the statistics that CouchDB's monitoring tools read, under CouchDB's names.
// Those with no meaning here are left out.
std::string couchdb_stats(Node& node);
std::string couchdb_system(Node& node);

}  // namespace sectional::metrics
