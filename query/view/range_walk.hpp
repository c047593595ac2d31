#pragma once

#include <algorithm>
#include <memory>

#include "query/index/index_reader.hpp"
#include "query/view/shard_rows.hpp"

namespace sectional {

/// Takes a cursor through a scan's ranges, as far as they lie inside `bounds`.
class RangeWalk {
 public:
  RangeWalk(std::shared_ptr<const RowsRequest> request, KeyRange bounds)
      : request_(std::move(request)), bounds_(std::move(bounds)) {}

  template <class AnyCursor>
  bool next(AnyCursor& cursor) {
    while (!cursor.next()) {
      if (started_ == scan().ranges.size()) return false;
      cursor.seek(scan().ranges[started_++].intersect(bounds_), scan().direction);
    }
    return true;
  }

  /// Starts an ascending scan at `key`, below its first range, and stops on that range's first row or ends the range.
  /// Returns the count of the rows that it passed, and whether the cursor is on a row.
  std::pair<std::uint64_t, bool> start_early(IndexCursor& cursor, std::string key) {
    const auto& first = scan().ranges[started_++];
    cursor.seek({std::move(key), first.end}, Direction::ascending);
    std::uint64_t passed = 0;
    for (; cursor.next(); ++passed) {
      if (cursor.key() >= first.begin) return {passed, true};
    }
    return {passed, false};
  }

  /// Starts the scan after its first `skip_in_each_shard` rows. `rows` has `count(range)`, which is exact, and
  /// `rows_before(key)` and `key_near(rank)`, which need only be close.
  template <class AnyCursor, class Rows>
  void start_late(AnyCursor& cursor, Rows& rows) {
    for (auto left = scan().skip_in_each_shard; left > 0 && started_ < scan().ranges.size();) {
      auto range = scan().ranges[started_++].intersect(bounds_);
      const auto size = rows.count(range);
      if (size <= left) {
        left -= size;
        continue;
      }
      left -= cut_start(range, size, left, rows);
      cursor.seek(range, scan().direction);
      for (; left > 0; --left) cursor.next();
    }
  }

  /// Narrows the bounds. Call it before the scan starts.
  void skip_to(std::string key) { bounds_.begin = std::move(key); }

  const Scan& scan() const { return request_->scan; }
  std::size_t range() const { return started_ - 1; }

 private:
  /// How far from its rank the key that `key_near` finds is expected to be.
  static constexpr std::uint64_t kSlack = 48;

  /// Cuts nearly `wanted` rows, but no more, off the start of a range that has `size`. Returns how many it has cut.
  template <class Rows>
  std::uint64_t cut_start(KeyRange& range, std::uint64_t size, std::uint64_t wanted, Rows& rows) const {
    if (wanted <= kSlack) return 0;
    const bool ascends = scan().direction == Direction::ascending;
    const auto before = rows.rows_before(range.begin);
    for (auto aim = wanted; aim > kSlack;) {
      auto key = rows.key_near(before + (ascends ? aim : size - aim + kSlack));
      auto rest = range.intersect(ascends ? KeyRange{std::move(key), {}} : KeyRange{"", std::move(key)});
      const auto cut = size - rows.count(rest);
      if (cut <= wanted) {
        range = std::move(rest);
        return cut;
      }
      aim -= std::min(aim, cut - wanted + kSlack);
    }
    return 0;
  }

  std::shared_ptr<const RowsRequest> request_;
  KeyRange bounds_;
  std::size_t started_ = 0;
};

}  // namespace sectional
