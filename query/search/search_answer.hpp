#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "query/query_report.hpp"
#include "query/result_writer.hpp"
#include "query/search/highlighter.hpp"
#include "query/search/index/field_index.hpp"
#include "query/search/searcher.hpp"

namespace sectional::search {

/// The two APIs of search, which differ in the shapes of options and answers.
enum class Dialect { cloudant, nouveau };

/// A search, and what its answer shows of each hit.
struct SearchOptions {
  SearchRequest request;
  bool include_docs = false;
  /// The stored fields to return with each hit. If unset, all are returned.
  std::optional<std::set<std::string>> include_fields;
  std::set<std::string> highlight_fields;
  HighlightStyle highlight_style;
  Dialect dialect = Dialect::cloudant;
  /// If set, `counts` has only this many of each field's commonest values.
  std::optional<std::size_t> top_counts;
};

/// Runs the search, and returns the writer of its JSON answer, which reads each hit's content as it goes.
/// The budget is the searcher's, and must outlive the result.
std::unique_ptr<ResultWriter> answer_search(std::unique_ptr<Searcher> searcher, std::shared_ptr<const FieldIndex> index,
                                            SearchOptions options, QueryReport& report, Budget& budget);

}  // namespace sectional::search
