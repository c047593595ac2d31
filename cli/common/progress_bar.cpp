#include "cli/common/progress_bar.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "base/text.hpp"

namespace sectional {
namespace {

constexpr std::chrono::milliseconds kInterval{100};
/// With these widths the line fits 80 columns. A line that wrapped could not be redrawn.
constexpr std::size_t kLabelBytes = 36;
constexpr std::size_t kBarWidth = 30;
constexpr const char* kEraseLine = "\r\x1b[K";

std::string gauge(std::uint64_t done, std::uint64_t total) {
  const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
  const auto filled = static_cast<std::size_t>(share * kBarWidth);
  return fmt::format("[{:.<{}}] {}%", std::string(filled, '#'), kBarWidth, static_cast<int>(share * 100));
}

}  // namespace

ProgressBar::ProgressBar(std::string label, std::uint64_t total)
    : label_(std::move(label)), total_(total), on_terminal_(isatty(STDERR_FILENO) == 1) {}

void ProgressBar::set(std::uint64_t done) {
  if (!on_terminal_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + kInterval;
  const auto line = excerpt(label_, kLabelBytes) + " " + (total_ == 0 ? std::to_string(done) : gauge(done, total_));
  std::fputs((kEraseLine + line).c_str(), stderr);
  drawn_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(drawn_, false)) std::fputs(kEraseLine, stderr);
}

}  // namespace sectional
