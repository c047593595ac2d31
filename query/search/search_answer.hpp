#pragma once

#include <memory>

#include "query/result_writer.hpp"
#include "query/search/field_index.hpp"
#include "query/search/search_options.hpp"

namespace sectional::search {

/// Runs the search, and returns the writer of its JSON answer, which reads each hit's content as it goes.
/// The budget is the searcher's, and must outlive the result.
std::unique_ptr<ResultWriter> answer_search(std::unique_ptr<Searcher> searcher, std::shared_ptr<const FieldIndex> index,
                                            SearchOptions options, Budget& budget);

}  // namespace sectional::search
