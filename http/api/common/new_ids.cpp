#include "http/api/common/new_ids.hpp"

#include <fmt/format.h>

#include "base/crypto/crypto.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

/// How many digits of a `time_ordered_uuid` are its microseconds.
constexpr std::size_t kTimeDigits = 14;

/// Version 7 of RFC 9562, without hyphens. The microseconds follow the version, so that the ids of a node rise.
std::string version_7_uuid() {
  const auto ordered = time_ordered_uuid();
  const auto microseconds = parse_integer<std::uint64_t>(ordered.substr(0, kTimeDigits), 16).value_or(0);
  const auto variant = 8 + parse_integer<unsigned>(ordered.substr(kTimeDigits, 1), 16).value_or(0) % 4;
  return fmt::format("{:012x}7{:03x}{:x}{}", microseconds / 1000, microseconds % 1000 * 4096 / 1000, variant,
                     ordered.substr(ordered.size() - 15));
}

}  // namespace

std::string new_id(const Settings& settings) {
  const auto& algorithm = settings.uuid_algorithm;
  if (algorithm.is("sequential")) return sequential_uuid();
  if (algorithm.is("random")) return random_uuid();
  if (algorithm.is("uuid_v7")) return version_7_uuid();
  const auto ordered = time_ordered_uuid();
  return algorithm.is("utc_id") ? ordered.substr(0, kTimeDigits) + settings.utc_id_suffix() : ordered;
}

}  // namespace sectional
