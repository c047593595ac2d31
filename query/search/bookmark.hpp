#pragma once

#include <string>
#include <string_view>

#include "query/search/match/scoring.hpp"
#include "query/search/parse/sort_order.hpp"

namespace sectional::search {

/// Where a search continues. It carries the first page's statistics, so that a document that did not change keeps its
/// score, and is neither lost nor repeated, whatever is written between pages.
///
/// Clients get it as Base64 of: a version byte, three varints for each term's statistics, the position, and six bytes
/// of a digest of all that, of the order and of the terms.
struct Bookmark {
  SortOrder order;
  Statistics statistics;
  /// The sort position of the last hit returned. Empty before the first match.
  std::string position;

  /// Throws `bad_request` unless `text` was encoded for this order and these terms.
  static Bookmark decode(std::string_view text, SortOrder order, Statistics terms);
  std::string encode() const;

  Bookmark moved_to(const std::string& later) const { return {order, statistics, later}; }
};

}  // namespace sectional::search
