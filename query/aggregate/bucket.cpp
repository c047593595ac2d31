#include "query/aggregate/bucket.hpp"

#include <unicode/basictz.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>

#include "base/json/json_writer.hpp"
#include "base/timestamp.hpp"
#include "query/aggregate/refusal.hpp"
#include "query/expiry/expiry_rules.hpp"

namespace sectional::aggregate {
namespace {

namespace chrono = std::chrono;

enum class TimeUnit { minute, hour, day, week, month, year };
constexpr std::array<std::string_view, 6> kUnitNames{"minute", "hour", "day", "week", "month", "year"};

class WidthBucket final : public Bucket {
 public:
  explicit WidthBucket(double width) : width_(width) {}

  JsonView start_of(JsonView value) override {
    if (!value.is_number()) return JsonView("null");
    const auto number = value.as_double();
    // 0.3 / 0.1 is a little below 3 in binary, and people mean the decimal numbers that they wrote.
    const auto nearest = to_decimal(std::round(number / width_) * width_);
    const auto start = nearest <= number ? nearest : to_decimal((std::round(number / width_) - 1) * width_);
    text_.clear();
    JsonWriter(text_).value(start == 0 ? 0.0 : start);
    return JsonView(text_);
  }

 private:
  /// Rounds away the error of one multiplication.
  static double to_decimal(double number) {
    constexpr int kDigits = 15;
    if (number == std::floor(number)) return number;
    std::array<char, 32> digits{};
    const auto* end = std::to_chars(digits.begin(), digits.end(), number, std::chars_format::general, kDigits).ptr;
    std::from_chars(digits.data(), end, number);
    return number;
  }

  double width_;
  std::string text_;
};

std::unique_ptr<icu::TimeZone> zone_named(JsonView name) {
  std::unique_ptr<icu::TimeZone> zone(icu::TimeZone::createTimeZone(icu::UnicodeString::fromUTF8(name.string_or(""))));
  require(*zone != icu::TimeZone::getUnknown(), R"(`time_zone` must be a name such as "Europe/Paris" or "GMT+05:30")",
          name);
  return zone;
}

class TimeBucket final : public Bucket {
 public:
  TimeBucket(TimeUnit unit, JsonView zone) : unit_(unit), zone_(zone ? zone_named(zone) : nullptr) {}

  JsonView start_of(JsonView value) override {
    const auto milliseconds = milliseconds_in(value);
    if (!milliseconds) return JsonView("null");
    const auto start =
        floor(chrono::sys_seconds(chrono::seconds(static_cast<std::int64_t>(std::floor(*milliseconds / 1000)))));
    auto& known = texts_[std::hash<std::int64_t>()(start.time_since_epoch().count() / 60) % texts_.size()];
    if (known.second.empty() || known.first != start) {
      constexpr std::size_t kFractionAndZone = 5;
      const auto text = timestamp_text(start);
      known = {start, json_string(text.substr(0, text.size() - kFractionAndZone) + 'Z')};
    }
    return JsonView(known.second);
  }

 private:
  /// How far the zone's clocks are ahead of UTC at a moment, or with `is_local` when they first show that time.
  chrono::seconds offset_at(chrono::sys_seconds time, bool is_local) const {
    if (!zone_) return {};
    const auto date = static_cast<UDate>(time.time_since_epoch().count()) * 1000;
    std::int32_t standard = 0;
    std::int32_t saving = 0;
    UErrorCode status = U_ZERO_ERROR;
    const auto& zone = static_cast<const icu::BasicTimeZone&>(*zone_);
    is_local ? zone.getOffsetFromLocal(date, UCAL_TZ_LOCAL_FORMER, UCAL_TZ_LOCAL_FORMER, standard, saving, status)
             : zone.getOffset(date, 0, standard, saving, status);
    return chrono::seconds((standard + saving) / 1000);
  }

  chrono::sys_seconds floor(chrono::sys_seconds time) const {
    const auto offset = offset_at(time, false);
    const auto local = time + offset;
    if (unit_ == TimeUnit::minute) return chrono::floor<chrono::minutes>(local) - offset;
    if (unit_ == TimeUnit::hour) return chrono::floor<chrono::hours>(local) - offset;
    auto day = chrono::floor<chrono::days>(local);
    const chrono::year_month_day date(day);
    if (unit_ == TimeUnit::week) day -= chrono::weekday(day) - chrono::Monday;
    if (unit_ == TimeUnit::month) day = date.year() / date.month() / 1;
    if (unit_ == TimeUnit::year) day = date.year() / 1 / 1;
    return day - offset_at(day, true);
  }

  TimeUnit unit_;
  /// Null for UTC.
  std::unique_ptr<icu::TimeZone> zone_;
  /// Starts that have been written lately, with their JSON. The size is prime.
  std::vector<std::pair<chrono::sys_seconds, std::string>> texts_{509};
};

}  // namespace

std::unique_ptr<Bucket> Bucket::parse(JsonView size, JsonView time_zone) {
  if (size.is_number() && size.as_double() > 0 && std::isfinite(size.as_double()))
    return std::make_unique<WidthBucket>(size.as_double());
  const auto* unit = std::ranges::find(kUnitNames, size.string_or(""));
  require(unit != kUnitNames.end(), "`bucket` must be minute, hour, day, week, month, year or a number above 0", size);
  return std::make_unique<TimeBucket>(static_cast<TimeUnit>(unit - kUnitNames.begin()), time_zone);
}

void check_time_zone(JsonView time_zone) {
  if (time_zone) zone_named(time_zone);
}

}  // namespace sectional::aggregate
