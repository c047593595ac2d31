#pragma once

#include <string>

// The statistics that CouchDB's monitoring tools read, under CouchDB's names. Those with no meaning here are left out.

namespace sectional {

class Node;

namespace metrics {

/// The JSON of `_stats`. It blocks.
std::string couchdb_stats(Node& node);
/// The JSON of `_system`. It blocks.
std::string couchdb_system(Node& node);

}  // namespace metrics
}  // namespace sectional
