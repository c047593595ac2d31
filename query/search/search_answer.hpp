#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "query/result_writer.hpp"
#include "query/search/highlighter.hpp"
#include "query/search/index/field_index.hpp"
#include "query/search/searcher.hpp"

namespace sectional::search {

/// A search, and what its answer shows of each hit.
struct SearchOptions {
  SearchRequest request;
  bool include_docs = false;
  /// The stored fields to return with each hit. If unset, all are returned.
  std::optional<std::set<std::string>> include_fields;
  std::set<std::string> highlight_fields;
  HighlightStyle highlight_style;
};

/// Runs the search, and returns the writer of its JSON answer, which reads each hit's content as it goes.
/// The budget is the searcher's, and must outlive the result.
std::unique_ptr<ResultWriter> answer_search(std::unique_ptr<Searcher> searcher, std::shared_ptr<const FieldIndex> index,
                                            SearchOptions options, Budget& budget);

}  // namespace sectional::search
