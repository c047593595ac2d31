#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/budget.hpp"
#include "query/search/parse/query.hpp"

namespace sectional::search {

struct DocumentValue;

/// The most distinct values that one query may count, over all its fields.
inline constexpr std::size_t kMaxCountedValues = 100'000;

/// How many documents have each string of a facet field.
struct ValueCounts {
  std::string field;
  std::map<std::string, std::uint64_t, std::less<>> counts;
};

struct RangeCount {
  std::string label;
  NumberRange range;
  std::uint64_t count = 0;
};

/// How many documents have a number of a facet field in each range.
struct RangeCounts {
  std::string field;
  std::vector<RangeCount> ranges;
};

/// Facet counts over all matches. An instance with nothing counted yet serves as the request for them.
struct Facets {
  std::vector<ValueCounts> counts;
  std::vector<RangeCounts> ranges;

  bool empty() const { return counts.empty() && ranges.empty(); }
  /// Counts one matching document. Throws `bad_request` past `kMaxCountedValues`.
  void add_document(std::span<const DocumentValue> values, Budget& budget);
  /// Adds the counts of `other`, which must answer the same request. Throws `bad_request` past `kMaxCountedValues`.
  void add(const Facets& other, Budget& budget);
};

}  // namespace sectional::search
