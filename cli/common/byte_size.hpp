#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sectional {

struct ByteSize {
  std::uint64_t bytes = 0;

  /// Reads a positive number with a decimal unit, such as `24TB` or `1.5 gb`. Throws for anything else.
  static ByteSize parse(std::string_view text);
  /// Such as `82.5 GB`.
  std::string text() const;
};

}  // namespace sectional
