#pragma once

#include <memory>

#include "query/result_writer.hpp"
#include "query/view/view_query.hpp"
#include "server/read/query_source.hpp"

// Writers of the responses of views, `_all_docs` and `_local_docs`. The source must outlive each writer.

namespace sectional {

/// `_all_docs` over the ids in `within`.
std::unique_ptr<ResultWriter> open_all_docs(QuerySource& source, const KeyRange& within, ViewQuery query);

std::unique_ptr<ResultWriter> open_local_docs(QuerySource& source, ViewQuery query);

/// The documents that have conflicts, by id.
std::unique_ptr<ResultWriter> open_conflicted(QuerySource& source, ViewQuery query);

/// Throws `query_parse_error` if the view's scope is not the source's.
std::unique_ptr<ResultWriter> open_view(QuerySource& source, const DesignDocument& design, const NamedIndex& view,
                                        ViewQuery query);

}  // namespace sectional
