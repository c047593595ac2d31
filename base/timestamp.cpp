#include "base/timestamp.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>

#include "base/text.hpp"

namespace sectional {
namespace {

/// Takes the parts of a timestamp from the front of its text, and remembers if any was missing or out of range.
class Parts {
 public:
  explicit Parts(std::string_view text) : rest_(text) {}

  bool failed() const { return failed_; }
  bool done() const { return rest_.empty(); }

  bool skip(std::string_view any_of) {
    if (done() || any_of.find(rest_.front()) == std::string_view::npos) return false;
    rest_.remove_prefix(1);
    return true;
  }
  void expect(std::string_view any_of) { failed_ = !skip(any_of) || failed_; }

  int number(int most_digits, int least, int most) {
    int value = 0;
    int digits = 0;
    for (; digits < most_digits && at_digit(); ++digits) value = value * 10 + take_digit();
    failed_ = failed_ || digits == 0 || value < least || value > most;
    return value;
  }

  double fraction() {
    double value = 0;
    for (double place = 0.1; at_digit(); place /= 10) value += place * take_digit();
    return value;
  }

 private:
  bool at_digit() const { return !done() && rest_.front() >= '0' && rest_.front() <= '9'; }
  int take_digit() {
    const int digit = rest_.front() - '0';
    rest_.remove_prefix(1);
    return digit;
  }

  std::string_view rest_;
  bool failed_ = false;
};

double take_time_of_day(Parts& parts) {
  double seconds = parts.number(2, 0, 24) * 3600;
  if (parts.skip(":")) seconds += parts.number(2, 0, 59) * 60;
  if (parts.skip(":")) seconds += parts.number(2, 0, 60);
  if (parts.skip(".,")) seconds += parts.fraction();
  return seconds;
}

int take_offset(Parts& parts) {
  parts.skip(" ");
  if (parts.done() || parts.skip("Zz")) return 0;
  const int sign = parts.skip("+") ? 1 : -1;
  if (sign < 0) parts.expect("-");
  const int hours = parts.number(2, 0, 23);
  parts.skip(":");
  return sign * (hours * 3600 + (parts.done() ? 0 : parts.number(2, 0, 59) * 60));
}

/// Removes the start of `text` if it has this shape, in which a 0 stands for any digit.
bool take_shape(std::string_view& text, std::string_view shape) {
  const auto fits = [](char wanted, char found) {
    return wanted == '0' ? found >= '0' && found <= '9' : found == wanted;
  };
  if (!std::ranges::equal(shape, text.substr(0, shape.size()), fits)) return false;
  text.remove_prefix(shape.size());
  return true;
}

bool is_strict(std::string_view text) {
  if (!take_shape(text, "0000-00-00")) return false;
  if (text.empty()) return true;
  text.remove_prefix(1);
  if (text.starts_with("24") || !take_shape(text, "00:00:00")) return false;
  for (bool in_fraction = take_shape(text, ".0"); in_fraction;) in_fraction = take_shape(text, "0");
  return text == "Z" || text == "z" || text.empty() ||
         ((take_shape(text, "+00:00") || take_shape(text, "-00:00")) && text.empty());
}

}  // namespace

std::string timestamp_text(WallTime time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t seconds = whole.time_since_epoch().count();
  std::tm parts{};
  std::array<char, 64> text{};
  const auto length = std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
  return std::string(text.data(), length) + '.' + std::to_string(1000 + (time - whole).count()).substr(1) + 'Z';
}

std::optional<double> parse_strict_timestamp(std::string_view text) {
  return is_strict(text) ? parse_timestamp(text) : std::nullopt;
}

bool has_time_zone(std::string_view text) {
  return text.find_first_of("Zz+-U", text.find(':')) != std::string_view::npos;
}

std::optional<double> parse_timestamp(std::string_view text) {
  text = trim(text);
  if (text.ends_with(" UTC")) text.remove_suffix(4);
  Parts parts(text);
  const int year = parts.number(4, 1000, 9999);
  parts.expect("-/");
  if (parts.failed()) return std::nullopt;
  const int month = parts.number(2, 1, 12);
  parts.expect("-/");
  const auto date = std::chrono::year(year) / month / parts.number(2, 1, 31);
  double seconds = 0;
  if (parts.skip("Tt ")) {
    seconds = take_time_of_day(parts);
    seconds -= take_offset(parts);
  }
  if (parts.failed() || !parts.done() || !date.ok()) return std::nullopt;
  return seconds +
         static_cast<double>(std::chrono::sys_seconds(std::chrono::sys_days(date)).time_since_epoch().count());
}

}  // namespace sectional
