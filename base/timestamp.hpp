#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time_source.hpp"

namespace sectional {

/// Seconds since 1970 of a date that starts with its year, as in ISO 8601: `2024-03-01`, `2024/03/01 10:00`,
/// `2024-03-01T10:00:00.5+05:30`. Without an offset it is taken as UTC. Nothing for any other text.
std::optional<double> parse_timestamp(std::string_view text);

/// The same for only two forms: a date such as `2024-03-01`, and a time as in RFC 3339, whose offset may be left out
/// and whose `T` may be a space.
std::optional<double> parse_strict_timestamp(std::string_view text);

/// Whether a text that `parse_timestamp` takes says what its zone is.
bool has_time_zone(std::string_view text);

/// In RFC 3339, in UTC and with milliseconds.
std::string timestamp_text(WallTime time);

}  // namespace sectional
