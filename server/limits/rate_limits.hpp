#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include "base/time_source.hpp"
#include "config/config.hpp"
#include "server/limits/usage.hpp"

namespace sectional {

/// Enforces `[rate_limits]`, which maps a database's name, or `_default`, to its requests a second. A database that has
/// been quiet may spend one second's worth at once. Any thread may call it.
class RateLimits {
 public:
  /// This and `change_setting` throw `std::invalid_argument` for a limit that is not a number.
  RateLimits(Config& config, const TimeSource& time);

  static bool owns(const SettingName& name);
  /// Saves and applies a limit, or removes it if there is no value. Returns the previous value. It blocks.
  std::optional<std::string> change_setting(const SettingName& name, const std::optional<std::string>& value);

  /// Counts a request, or throws `too_many_requests`. Only a database's first request after a change takes a lock.
  void admit(const std::string& database, Usage& usage) const;

 private:
  std::uint64_t rate_of(const std::string& database, Usage& usage) const;

  Config& config_;
  const TimeSource& time_;
  std::atomic<std::uint64_t> version_ = 1;
  mutable std::mutex look_up_mutex_;
};

}  // namespace sectional
