#pragma once

#include <functional>

#include "query/index/summary_tree.hpp"

namespace sectional {

/// Whether a summary is that of the rows in a range.
using IsRightSummary = std::function<bool(const KeyRange& range, const Summary& stored)>;

/// Asks `is_right` about every chunk, or about the whole range if there is no tree, and verifies that each inner entry
/// sums up its child. Returns how many nodes the tree has. Throws `data_corruption`.
std::uint64_t check_summary_tree(Reader& reader, const SummaryPlace& place, const Reducer* reducer,
                                 const IsRightSummary& is_right);

}  // namespace sectional
