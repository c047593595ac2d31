#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sectional {

/// MurmurHash3 x86 32-bit with seed 0. Clients compute it too, so it never changes.
std::uint32_t routing_hash(std::string_view key);

/// What is hashed for a document: its partition key where it has one, and otherwise its whole id.
std::string_view routing_key(std::string_view id, bool partitioned);

/// The hashes that one shard owns, both ends included.
struct HashRange {
  std::uint32_t first;
  std::uint32_t last;

  static HashRange all() { return {0, UINT32_MAX}; }
  static std::optional<HashRange> parse(std::string_view text);
  /// The range in hexadecimal, such as `00000000-1fffffff`.
  std::string text() const;

  bool contains(std::uint32_t hash) const { return first <= hash && hash <= last; }
  bool overlaps(HashRange other) const { return first <= other.last && other.first <= last; }
  bool operator==(const HashRange&) const = default;
};

/// Splits all hashes into `count` even ranges. Hash `h` falls in range number `floor(h * count / 2^32)`.
std::vector<HashRange> even_ranges(std::uint32_t count);

}  // namespace sectional
