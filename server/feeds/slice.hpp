#pragma once

#include "model/routing.hpp"

namespace sectional {

/// One of `count` equal parts of the hash space, numbered from 1. It does not depend on a database's shards.
struct Slice {
  static constexpr std::uint32_t kMostParts = 65536;

  std::uint32_t number = 1;
  std::uint32_t count = 1;

  /// Reads a text such as `2/8`. Nothing for any other.
  static std::optional<Slice> parse(std::string_view text);
  std::string text() const;
  /// Nothing for the slice that has them all.
  std::optional<HashRange> hashes() const;
};

}  // namespace sectional
