#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "model/json_writer.hpp"
#include "query/design/named_index.hpp"

namespace sectional::mango {

/// Writes a Mango index as `_index` and `_explain` show it. Null stands for `_all_docs`.
void write_index(JsonWriter& json, const NamedIndex* index);

/// The answer to `GET /{db}/_index`: `_all_docs`, then the Mango indexes among `indexes` by design document and name.
std::string list_indexes(std::span<const NamedIndex> indexes, std::uint64_t skip, std::uint64_t limit);

}  // namespace sectional::mango
