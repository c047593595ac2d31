#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json/json_writer.hpp"
#include "query/design/design_set.hpp"

namespace sectional::mango {

/// A database's JSON and text indexes, of both scopes.
std::vector<const NamedIndex*> mango_indexes(const DesignSet& designs);

/// Writes a Mango index as `_index` and `_explain` show it. Null stands for `_all_docs`.
void write_index(JsonWriter& json, const NamedIndex* index);

/// The answer to `GET /{db}/_index`: `_all_docs`, then the indexes by design document and name. `unbuilt` has the
/// progress, as a percentage, of those that are in their first build.
std::string list_indexes(const DesignSet& designs, std::uint64_t skip, std::uint64_t limit,
                         const std::map<IndexId, std::uint64_t>& unbuilt);

}  // namespace sectional::mango
