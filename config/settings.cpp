#include "config/settings.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "base/text.hpp"

namespace sectional {

Setting::Setting(std::vector<Setting*>& all, Spec spec) : spec_(std::move(spec)), value_(parse(spec_.default_text)) {
  all.push_back(this);
}

std::uint64_t Setting::parse(std::string_view text) const {
  std::string expected;
  if (spec_.choices.empty()) {
    if (text == "infinity") return spec_.max;
    const auto number = parse_integer<std::uint64_t>(text);
    if (number && *number >= spec_.min && (*number <= spec_.max || spec_.is_capped))
      return std::min(*number, spec_.max);
    expected = "a whole number from " + std::to_string(spec_.min) + " to " + std::to_string(spec_.max);
  } else {
    const auto found = std::ranges::find(spec_.choices, text);
    if (found != spec_.choices.end()) return static_cast<std::uint64_t>(found - spec_.choices.begin());
    for (const auto choice : spec_.choices) expected.append(expected.empty() ? "one of " : ", ").append(choice);
  }
  throw std::invalid_argument("Setting " + std::string(spec_.section) + "/" + std::string(spec_.key) + " must be " +
                              expected + ", not \"" + std::string(text) + "\".");
}

TextSetting::TextSetting(std::vector<TextSetting*>& all, Spec spec) : spec_(spec) {
  assign(spec_.default_text);
  all.push_back(this);
}

void TextSetting::assign(std::string_view text) {
  if (spec_.check != nullptr) spec_.check(text);
  const auto known = std::ranges::find(history_, text);
  value_.store(known != history_.end() ? &*known : &history_.emplace_front(text), std::memory_order_release);
}

std::chrono::milliseconds parse_retention(std::string_view text, std::string_view section) {
  constexpr double kMostDays = 36'500;
  double days = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), days);
  if (error != std::errc{} || end != text.data() + text.size() || !(days >= 0 && days <= kMostDays))
    throw std::invalid_argument("Setting " + std::string(section) +
                                "/retention_days must be a number from 0 to 36500, not \"" + excerpt(text) + "\".");
  return std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double, std::chrono::days::period>(days));
}

void check_s3_endpoint(std::string_view text) {
  if (!text.empty() && !text.starts_with("http://") && !text.starts_with("https://"))
    throw std::invalid_argument("Setting backup/s3_endpoint must start with https:// or http://.");
}

void check_uuid_text(std::string_view text) {
  if (!is_utf8(text)) throw std::invalid_argument("Settings couchdb/uuid and uuids/utc_id_suffix must be UTF-8.");
}

void check_destination(std::string_view text) {
  if (text.find("://") != std::string_view::npos && !text.starts_with("s3://"))
    throw std::invalid_argument(
        "Setting backup/destination must be a folder or s3://bucket/prefix. backup/s3_endpoint takes a server's URL.");
}

}  // namespace sectional
