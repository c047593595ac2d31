#include "query/js/script_log.hpp"

#include <spdlog/spdlog.h>

#include "base/text.hpp"

namespace sectional {
namespace {

constexpr std::chrono::seconds kPeriod{10};
constexpr int kLinesPerScript = 10;
constexpr std::size_t kScriptsPerPeriod = 50;
constexpr std::size_t kMessageBytes = 500;

}  // namespace

void ScriptLog::write(Level level, const std::string& label, std::string_view message) {
  int line = 0;
  {
    const std::lock_guard lock(mutex_);
    if (const auto now = Clock::now(); now >= period_end_) {
      lines_in_period_.clear();
      period_end_ = now + kPeriod;
    }
    if (lines_in_period_.size() == kScriptsPerPeriod && !lines_in_period_.contains(label)) return;
    line = ++lines_in_period_[label];
  }
  if (line > kLinesPerScript) return;
  auto text = excerpt(label) + ": " + excerpt(message, kMessageBytes);
  if (line == kLinesPerScript) text += " (its further messages are dropped for a few seconds)";
  spdlog::default_logger_raw()->log(level == Level::info ? spdlog::level::info : spdlog::level::warn,
                                    spdlog::string_view_t(text));
}

}  // namespace sectional
