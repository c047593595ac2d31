#include "server/limits/rate_limits.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kSection = "rate_limits";

/// Parses a database's limit by the rules of the `_default` setting.
std::uint64_t parse_rate(const Settings& settings, const std::string& database, const std::string& text) {
  auto spec = settings.default_rate_limit.spec();
  spec.key = database;
  std::vector<Setting*> unlisted;
  return Setting(unlisted, spec).parse(text);
}

}  // namespace

RateLimits::RateLimits(Config& config, const TimeSource& time) : config_(config), time_(time) {
  for (const auto& [name, value] : config.values()) {
    if (owns(name)) parse_rate(config.settings(), name.key, value);
  }
}

bool RateLimits::owns(const SettingName& name) {
  return name.section == kSection;
}

std::optional<std::string> RateLimits::change_setting(const SettingName& name,
                                                      const std::optional<std::string>& value) {
  if (value) parse_rate(config_.settings(), name.key, *value);
  auto previous = config_.change(name, value);
  ++version_;
  return previous;
}

std::uint64_t RateLimits::rate_of(const std::string& database, Usage& usage) const {
  if (usage.rate_version != version_) {
    const std::lock_guard lock(look_up_mutex_);
    const auto version = version_.load();
    const auto& settings = config_.settings();
    const auto own = config_.value({std::string(kSection), database});
    usage.rate = own ? parse_rate(settings, database, *own) : settings.default_rate_limit();
    usage.rate_version = version;
  }
  return usage.rate;
}

void RateLimits::admit(const std::string& database, Usage& usage) const {
  const auto rate = rate_of(database, usage);
  if (rate == 0) return;
  const auto gap = Clock::duration(1s) / static_cast<Clock::rep>(rate);
  const auto now = time_.now();
  auto before = usage.paced_until.load();
  for (auto after = std::max(before, now) + gap; after <= now + 1s; after = std::max(before, now) + gap) {
    if (usage.paced_until.compare_exchange_weak(before, after)) return;
  }
  throw Error::too_many_requests("The database " + excerpt(database) + " takes at most " + std::to_string(rate) +
                                 " requests a second.")
      .because(ErrorCause::rate_limit);
}

}  // namespace sectional
