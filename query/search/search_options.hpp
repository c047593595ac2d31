#pragma once

#include <optional>
#include <set>
#include <string>

#include "model/json_view.hpp"
#include "query/search/highlighter.hpp"
#include "query/search/searcher.hpp"

namespace sectional::search {

/// What a search may ask for in its scope.
struct SearchLimits {
  std::uint64_t max_hits = 0;
  /// A partition has no facets and no groups.
  bool in_partition = false;
};

/// The parameters of `_search`, other than those that say how fresh the index must be.
struct SearchOptions {
  SearchRequest request;
  bool include_docs = false;
  /// Without a list, every stored field.
  std::optional<std::set<std::string>> include_fields;
  std::set<std::string> highlight_fields;
  HighlightStyle highlight_style;

  /// `parameters` is a JSON object. Unknown members and null ones are ignored. Throws a 400 that names the parameter.
  static SearchOptions parse(JsonView parameters, const Analyzers& analyzers, SearchLimits limits, Budget& budget);
};

}  // namespace sectional::search
