#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "query/search/index/field_index.hpp"

namespace sectional::search {

/// The most bytes of rows for one document. Each row repeats a field name and the id, so rows can dwarf their source.
inline constexpr std::size_t kMaxDocumentRowBytes = 128 << 20;

/// The rows of one document, or nothing if they would pass `kMaxDocumentRowBytes`.
std::optional<std::vector<IndexRow>> document_rows(std::string_view id, std::span<const Field> fields,
                                                   const Analyzers& analyzers);

}  // namespace sectional::search
