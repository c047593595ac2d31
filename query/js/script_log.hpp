#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "base/budget.hpp"

namespace sectional {

/// Writes what scripts log and throw to the server's log. Each script is limited to a few lines per period, so that a
/// function that fails on every document cannot fill the disk. Any thread may call it.
class ScriptLog {
 public:
  enum class Level { info, warning };

  /// `label` and `message` may be any bytes.
  void write(Level level, const std::string& label, std::string_view message);

 private:
  std::mutex mutex_;
  Clock::time_point period_end_;
  std::map<std::string, int> lines_in_period_;
};

}  // namespace sectional
