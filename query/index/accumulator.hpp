#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "query/index/index_reader.hpp"
#include "query/index/reducer.hpp"

namespace sectional {

/// Sums up any number of rows and partial summaries in bounded memory. Without a reducer it only counts.
class Accumulator {
 public:
  Accumulator(const Reducer* reducer, Budget& budget) : reducer_(reducer), budget_(budget) {}

  bool reduces() const { return reducer_ != nullptr; }
  /// Rows must be added in key order. The key and the value are read only if `reduces()`.
  void add_row(std::string_view key, std::string_view value);
  void add(std::uint64_t count, std::string_view reduction);
  /// Returns the summary of everything added, and leaves the accumulator empty.
  Summary take();

 private:
  void reduce_rows();
  void add_partial(std::string partial);

  const Reducer* reducer_;
  Budget& budget_;
  std::uint64_t count_ = 0;
  std::vector<IndexRow> rows_;
  std::size_t row_bytes_ = 0;
  std::vector<std::string> partials_;
};

}  // namespace sectional
