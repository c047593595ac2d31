#include "cli/common/progress_bar.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

#include "base/text.hpp"
#include "cli/common/byte_size.hpp"
#include "cli/common/console.hpp"

namespace sectional {
namespace {

constexpr std::chrono::milliseconds kInterval{100};
/// A rate over a shorter time would be mostly noise.
constexpr std::chrono::milliseconds kTimeBeforeRate{300};
/// With these widths the line fits 80 columns. A line that wrapped could not be redrawn.
constexpr std::size_t kLabelBytes = 26;
constexpr std::size_t kBarWidth = 14;
constexpr const char* kEraseLine = "\r\x1b[K";

std::string gauge(std::uint64_t done, std::uint64_t total) {
  const double share = std::min(1.0, static_cast<double>(done) / static_cast<double>(total));
  const auto filled = static_cast<std::size_t>(share * kBarWidth);
  return fmt::format("[{:.<{}}] {}%", std::string(filled, '#'), kBarWidth, static_cast<int>(share * 100));
}

std::string time_left_text(double seconds) {
  const auto whole = static_cast<std::uint64_t>(std::ceil(std::min(seconds, 999.0 * 3600)));
  if (whole >= 3600) return fmt::format("{}h {:02}m", whole / 3600, whole / 60 % 60);
  return whole >= 60 ? fmt::format("{}m {:02}s", whole / 60, whole % 60) : fmt::format("{}s", whole);
}

}  // namespace

ProgressBar::ProgressBar(std::string label, std::uint64_t total, Unit unit)
    : label_(std::move(label)), total_(total), unit_(unit), on_terminal_(isatty(STDERR_FILENO) == 1) {}

std::string ProgressBar::amount_text(std::uint64_t amount) const {
  return unit_ == Unit::bytes ? ByteSize{amount}.text() : count_text(amount) + " docs";
}

std::string ProgressBar::pace_text(std::uint64_t done, std::chrono::duration<double> elapsed) const {
  if (elapsed < kTimeBeforeRate || done <= done_at_start_) return "";
  const double rate = static_cast<double>(done - done_at_start_) / elapsed.count();
  auto text = " " + amount_text(static_cast<std::uint64_t>(std::ceil(rate))) + "/s";
  if (done < total_) text += ", " + time_left_text(static_cast<double>(total_ - done) / rate) + " left";
  return text;
}

void ProgressBar::set(std::uint64_t done) {
  if (!on_terminal_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + kInterval;
  if (!started_) {
    started_ = now;
    done_at_start_ = done;
  }
  const auto line = excerpt(label_, kLabelBytes) + " " + (total_ == 0 ? amount_text(done) : gauge(done, total_)) +
                    pace_text(done, now - *started_);
  std::fputs((kEraseLine + line).c_str(), stderr);
  drawn_ = true;
}

void ProgressBar::clear() {
  if (std::exchange(drawn_, false)) std::fputs(kEraseLine, stderr);
}

}  // namespace sectional
