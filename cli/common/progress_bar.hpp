#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace sectional {

/// Shows how far long work has come, its rate and the time left, on one line of standard error, and only when that is a
/// terminal. For one thread.
class ProgressBar {
 public:
  enum class Unit { bytes, documents };

  /// A `total` of 0 means that it is unknown, and a plain count is shown in place of the bar and the time left.
  ProgressBar(std::string label, std::uint64_t total, Unit unit);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// Draws at most ten times a second, so it is cheap to call for every item.
  void set(std::uint64_t done);
  /// Empties the line, so that a message can take it. A later `set` draws again.
  void clear();

 private:
  std::string amount_text(std::uint64_t amount) const;
  std::string pace_text(std::uint64_t done, std::chrono::duration<double> elapsed) const;

  std::string label_;
  std::uint64_t total_;
  Unit unit_;
  /// The time and the amount of the first `set`. The rate counts from there, since resumed work does not start at 0.
  std::optional<std::chrono::steady_clock::time_point> started_;
  std::uint64_t done_at_start_ = 0;
  bool on_terminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace sectional
