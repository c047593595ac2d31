#pragma once

#include <functional>
#include <memory>

#include "http/request/request.hpp"
#include "query/result_writer.hpp"
#include "server/read/query_source.hpp"

namespace sectional {

/// Starts a query. It may be called several times, on any thread, so it has no effects and looks its design document
/// up anew each time. The source outlives the writer. The function itself need only live until the handler returns,
/// so a writer must own what it needs, or point into the request.
using OpenQuery = std::function<std::unique_ptr<ResultWriter>(QuerySource&)>;

/// Called before a query waits for an index. Returning true restarts the query at once instead, so it must return true
/// only a bounded number of times.
using AvoidWait = std::function<Task<bool>(IndexId)>;

/// Answers with what a query on the request's database and scope writes.
///
/// A short query on cached data runs on the network thread. Any other starts again on the pool, after waiting for its
/// index if that is behind, and a long answer is streamed from there a piece at a time. All its pieces are of one
/// snapshot, however long the client takes.
/// `ending` follows the writer's text: JSON ends with a line break, and a multipart body with nothing.
Task<Response> respond_with_query(Request& request, const OpenQuery& open, std::string_view ending = "\n",
                                  const AvoidWait* avoid_wait = nullptr);

/// The same for one query of a view, of `_all_docs` or of `_find`. In a cluster, a short one waits for other nodes
/// without a thread.
Task<Response> respond_with_rows(Request& request, const OpenQuery& open, const AvoidWait* avoid_wait = nullptr);

/// A writer that emits `text` in one piece, for a query whose answer is small.
std::unique_ptr<ResultWriter> text_result(std::string text);

}  // namespace sectional
