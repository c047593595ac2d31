#pragma once

#include <memory>
#include <set>
#include <variant>

#include "query/mango/selector.hpp"
#include "query/result_writer.hpp"
#include "server/query_source.hpp"

namespace sectional {

struct DesignFilter {};
using IdFilter = std::set<std::string, std::less<>>;
using ChangesFilter = std::variant<std::monostate, DesignFilter, IdFilter, mango::Selector>;

struct ChangesQuery {
  /// Nothing stands for `now`. A descending feed ignores it, and starts from the newest change.
  std::optional<Sequence> since;
  Direction direction = Direction::ascending;
  std::optional<std::uint64_t> limit;
  /// Only every this many rows carry a sequence.
  std::uint64_t seq_interval = 1;
  bool include_docs = false;
  bool conflicts = false;
  bool all_leaves = false;
  ChangesFilter filter;
};

/// The answer of a one-shot `_changes`. The source must outlive it.
std::unique_ptr<ResultWriter> open_changes(QuerySource& source, ChangesQuery query);

}  // namespace sectional
