#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace sectional::search {

/// A regular expression in Lucene's syntax, as a tree.
struct RegexNode {
  enum class Kind {
    /// One character that lies in one of `ranges`, or with `is_negated` in none.
    character,
    sequence,
    either,
    both,
    /// Any text that the one part does not match.
    complement,
    /// The one part, from `least` to `most` times.
    repeat,
    /// A decimal number from `least` to `most`. Unless `digits` is 0, it has that many.
    number,
  };
  static constexpr std::uint64_t kUnbounded = UINT64_MAX;

  Kind kind = Kind::sequence;
  std::vector<RegexNode> parts;
  std::vector<std::pair<char32_t, char32_t>> ranges;
  bool is_negated = false;
  std::uint64_t least = 0;
  std::uint64_t most = 0;
  std::size_t digits = 0;

  /// Throws a `bad_request` that says what is wrong, and where.
  static RegexNode parse(std::string_view pattern);
};

}  // namespace sectional::search
