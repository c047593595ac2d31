#pragma once

#include <memory>
#include <set>
#include <variant>

#include "http/api/feeds/live_feed.hpp"
#include "query/mango/parse/projection.hpp"
#include "query/mango/selector/selector.hpp"
#include "query/result_writer.hpp"
#include "server/feeds/slice.hpp"
#include "server/read/query_source.hpp"

namespace sectional {

struct DesignFilter {};
using IdFilter = std::set<std::string, std::less<>>;
/// A design document's filter function, with its `req` argument as JSON.
struct ScriptFilter {
  Script script;
  std::string request;
};
/// Passes the documents for which a view's map function emits a row.
struct ViewFilter {
  Script map;
};
using ChangesFilter = std::variant<std::monostate, DesignFilter, IdFilter, mango::Selector, ScriptFilter, ViewFilter>;

struct ChangesQuery {
  FeedOptions feed;
  /// The timeout for reading and filtering one batch of changes. A feed as a whole has none.
  Clock::duration step_time_limit{};
  TokenForm token_form = TokenForm::plain;
  /// A descending feed starts from the newest change, whatever `since` is, and never waits.
  Direction direction = Direction::ascending;
  std::optional<std::uint64_t> limit;
  /// Only one row in this many carries a sequence.
  std::uint64_t seq_interval = 1;
  bool include_docs = false;
  bool attachments = false;
  bool conflicts = false;
  bool all_leaves = false;
  ChangesFilter filter;
  /// If set, the parts of each document that `include_docs` shows.
  std::optional<mango::Projection> fields;
  /// Whether `since` is a token, so that the client may have documents from before.
  bool resumes = false;
  Slice slice;
};

/// Opens the writer of one round of `_changes`. The source, the query and the progress must outlive the writer.
std::unique_ptr<ResultWriter> open_changes(QuerySource& source, const ChangesQuery& query, FeedProgress& progress,
                                           bool is_last);

}  // namespace sectional
