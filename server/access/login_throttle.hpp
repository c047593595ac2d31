#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/budget.hpp"

namespace sectional {

/// Spaces out the logins to one name from one address once several in a row have failed. Other names and other
/// addresses are not affected. Any thread may call it.
class LoginThrottle {
 public:
  struct Source {
    std::string_view address;
    std::string_view name;
  };

  /// Reserves the time at which an attempt may be checked. Returns nothing if the source is not throttled.
  /// Throws `too_many_requests` if too many attempts are waiting already.
  std::optional<Deadline> take_turn(const Source& source, Clock::time_point now);
  void failed(const Source& source, Clock::time_point now);
  void succeeded(const Source& source);

 private:
  struct Record {
    unsigned failures = 0;
    Clock::time_point last_failure;
    Clock::time_point last_turn;
  };

  void make_room(Clock::time_point now);

  std::mutex mutex_;
  /// Keyed by a digest of the source, so that long names take no more memory.
  std::unordered_map<std::string, Record> records_;
  Clock::time_point next_sweep_;
  /// Whether `records_` is empty, so that the usual login takes no lock.
  std::atomic<bool> empty_ = true;
};

}  // namespace sectional
