#include "model/routing.hpp"

#include <murmurhash.h>

#include <array>
#include <cstdio>

#include "base/text.hpp"

namespace sectional {

std::uint32_t routing_hash(std::string_view key) {
  std::uint32_t hash = 0;
  lmmh_x86_32(key.data(), static_cast<unsigned>(key.size()), 0, &hash);
  return hash;
}

std::string_view routing_key(std::string_view id, bool partitioned) {
  return partitioned && !id.starts_with('_') ? id.substr(0, id.find(':')) : id;
}

std::optional<HashRange> HashRange::parse(std::string_view text) {
  if (text.size() != 17 || text[8] != '-') return std::nullopt;
  const auto first = parse_integer<std::uint32_t>(text.substr(0, 8), 16);
  const auto last = parse_integer<std::uint32_t>(text.substr(9), 16);
  if (!first || !last || *first > *last) return std::nullopt;
  return HashRange{*first, *last};
}

std::string HashRange::text() const {
  std::array<char, 18> digits{};
  std::snprintf(digits.data(), digits.size(), "%08x-%08x", first, last);
  return digits.data();
}

std::vector<HashRange> even_ranges(std::uint32_t count) {
  const auto start = [count](std::uint64_t index) { return ((index << 32) + count - 1) / count; };
  std::vector<HashRange> ranges;
  ranges.reserve(count);
  for (std::uint64_t i = 0; i < count; ++i) {
    ranges.push_back({static_cast<std::uint32_t>(start(i)), static_cast<std::uint32_t>(start(i + 1) - 1)});
  }
  return ranges;
}

}  // namespace sectional
