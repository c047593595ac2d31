#pragma once

#include <memory>
#include <set>
#include <variant>

#include "http/api/feeds/live_feed.hpp"
#include "query/mango/selector/selector.hpp"
#include "query/result_writer.hpp"
#include "server/read/query_source.hpp"

namespace sectional {

struct DesignFilter {};
using IdFilter = std::set<std::string, std::less<>>;
/// A design document's filter function, with its `req` argument as JSON.
struct ScriptFilter {
  Script script;
  std::string request;
};
/// Passes what a view's map function emits for.
struct ViewFilter {
  Script map;
};
using ChangesFilter = std::variant<std::monostate, DesignFilter, IdFilter, mango::Selector, ScriptFilter, ViewFilter>;

struct ChangesQuery {
  FeedOptions feed;
  /// For reading and judging one batch of changes. A feed as a whole has no limit.
  Clock::duration step_time_limit{};
  TokenForm token_form = TokenForm::plain;
  /// A descending feed starts from the newest change, whatever `since` is, and never waits.
  Direction direction = Direction::ascending;
  std::optional<std::uint64_t> limit;
  /// Only every this many rows carry a sequence.
  std::uint64_t seq_interval = 1;
  bool include_docs = false;
  bool attachments = false;
  bool conflicts = false;
  bool all_leaves = false;
  ChangesFilter filter;
};

/// One round of `_changes`. The source, the query and the progress must outlive it.
std::unique_ptr<ResultWriter> open_changes(QuerySource& source, const ChangesQuery& query, FeedProgress& progress,
                                           bool is_last);

}  // namespace sectional
