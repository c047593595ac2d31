#include "server/feeds/slice.hpp"

#include "base/text.hpp"

namespace sectional {

std::optional<Slice> Slice::parse(std::string_view text) {
  const auto slash = text.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const Slice slice{parse_integer<std::uint32_t>(text.substr(0, slash)).value_or(0),
                    parse_integer<std::uint32_t>(text.substr(slash + 1)).value_or(0)};
  return slice.number >= 1 && slice.number <= slice.count && slice.count <= kMostParts ? std::optional(slice)
                                                                                       : std::nullopt;
}

std::string Slice::text() const {
  return std::to_string(number) + '/' + std::to_string(count);
}

std::optional<HashRange> Slice::hashes() const {
  if (count == 1) return std::nullopt;
  const auto start_of = [this](std::uint64_t part) { return ((part << 32) + count - 1) / count; };
  return HashRange{static_cast<std::uint32_t>(start_of(number - 1)), static_cast<std::uint32_t>(start_of(number) - 1)};
}

}  // namespace sectional
