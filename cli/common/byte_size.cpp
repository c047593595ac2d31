#include "cli/common/byte_size.hpp"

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
constexpr long double kLargestSize = 1e19L;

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

}  // namespace sectional
