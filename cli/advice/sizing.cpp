#include "cli/advice/sizing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/common/console.hpp"

namespace sectional {
namespace {

constexpr std::array<std::string_view, 7> kUnits{"B", "KB", "MB", "GB", "TB", "PB", "EB"};
constexpr std::uint64_t kGigabyte = 1'000'000'000;
constexpr long double kLargestSize = 1e19L;

std::uint64_t divide_up(std::uint64_t amount, std::uint64_t parts) {
  return amount / parts + (amount % parts != 0 ? 1 : 0);
}

}  // namespace

ByteSize ByteSize::parse(std::string_view text) {
  const auto refusal = [&](std::string_view why) {
    return Error::bad_request(fmt::format("--size {} {}.", in_quotes(text), why));
  };
  const auto size = trim(text);
  long double number = 0;
  const auto [rest, error] = std::from_chars(size.begin(), size.end(), number, std::chars_format::fixed);
  if (error != std::errc{} || !std::isfinite(number)) throw refusal("is not a number with a unit, such as 24TB");
  if (rest != size.end() && *rest == ',')
    throw refusal("has a comma. Write a point for a fraction, and nothing between thousands");
  const auto name = lower_case(trim({rest, size.end()}));
  const auto* unit = std::ranges::find(kUnits, name, lower_case);
  if (unit == kUnits.end()) throw refusal("needs one of the decimal units B, KB, MB, GB, TB, PB and EB, as in 24TB");
  const auto bytes = std::round(number * std::pow(1000.0L, unit - kUnits.begin()));
  if (bytes < 1) throw refusal("must be more than zero");
  if (bytes > kLargestSize) throw refusal("is past the limit of 10 EB");
  return {static_cast<std::uint64_t>(bytes)};
}

std::string ByteSize::text() const {
  auto number = static_cast<double>(bytes);
  const auto* unit = kUnits.begin();
  for (; number >= 1000; number /= 1000) ++unit;
  return fmt::format("{} {}", std::round(number * 10) / 10, *unit);
}

SizingRule SizingRule::for_partition_queries() {
  return {{100 * kGigabyte}, {8, 23, 59, 97, 193, 389, kMostShards}};
}

SizingRule SizingRule::for_global_queries() {
  return {{20 * kGigabyte}, {1, 2, 4, 8, 16, 32, 64, 128, 256, 512}};
}

ShardCount count_shards(ByteSize total, std::uint64_t replicas, const SizingRule& rule) {
  const auto minimum = divide_up(divide_up(total.bytes, replicas), rule.shard_limit.bytes);
  const auto databases = divide_up(minimum, rule.counts.back());
  return {minimum, *std::ranges::lower_bound(rule.counts, divide_up(minimum, databases)), databases};
}

Placement place_shards(std::uint64_t shards, std::uint64_t nodes) {
  std::vector<std::uint64_t> counts(nodes, shards / nodes);
  for (std::uint64_t node = 0; node < shards % nodes; ++node) ++counts[node];
  const auto imbalance = static_cast<double>(counts.front() - counts.back()) / static_cast<double>(counts.front());
  return {std::move(counts), imbalance};
}

}  // namespace sectional
