#pragma once

#include <array>
#include <ctime>
#include <optional>
#include <string>

namespace sectional::replicator {

inline constexpr const char* kIsoFormat = "%Y-%m-%dT%H:%M:%SZ";

inline std::string format_utc(std::time_t time, const char* format) {
  std::tm parts{};
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), format, gmtime_r(&time, &parts))};
}

/// Formats a time for statuses and replication documents.
inline std::string iso_time(std::time_t time) {
  return format_utc(time, kIsoFormat);
}

inline std::optional<std::time_t> parse_iso_time(const std::string& text) {
  std::tm parts{};
  if (strptime(text.c_str(), kIsoFormat, &parts) == nullptr) return std::nullopt;
  return timegm(&parts);
}

/// Formats a time for a checkpoint's history.
inline std::string http_time(std::time_t time) {
  return format_utc(time, "%a, %d %b %Y %H:%M:%S GMT");
}

}  // namespace sectional::replicator
