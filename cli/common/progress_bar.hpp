#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace sectional {

/// Shows how far long work has come, on one line of standard error, and only when that is a terminal. For one thread.
class ProgressBar {
 public:
  /// A `total` of 0 means that it is unknown, and a plain count is shown in place of the bar.
  ProgressBar(std::string label, std::uint64_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// Draws at most ten times a second, so it is cheap to call for every item.
  void set(std::uint64_t done);
  /// Empties the line, so that a message can take it. A later `set` draws again.
  void clear();

 private:
  std::string label_;
  std::uint64_t total_;
  bool on_terminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace sectional
