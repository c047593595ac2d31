#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/key_range.hpp"

namespace sectional {

/// A node of a summary tree: a B-tree that holds no rows, only the count and the reduction of each chunk of them.
/// The root is node 0. A scope with no rows has no nodes.
///
///     varint level, varint next free node number (0 except in the root), then for each entry:
///     sized low key, varint count, sized reduction, and above level 0 the child's varint number
struct SummaryNode {
  static constexpr std::uint64_t kRoot = 0;

  /// Covers the keys from `low` up to the next entry's. The first and the last reach to the node's own bounds.
  struct Entry {
    std::string_view low;
    std::uint64_t count = 0;
    std::string_view reduction;
    std::uint64_t child = 0;
  };

  /// The entries of level 0 are chunks of rows.
  std::uint64_t level = 0;
  std::uint64_t next_number = 0;
  std::vector<Entry> entries;

  /// The result points into `stored`.
  static SummaryNode decode(std::string_view stored);
  std::string encode() const;
  static std::string key(std::string_view tree_prefix, std::uint64_t number);

  /// The keys that an entry covers, in a node that covers `bounds`.
  KeyRange range_of(std::size_t entry, const KeyRange& bounds) const;
};

}  // namespace sectional
