#include "query/search/parse/query_scanner.hpp"

#include <unicode/utf16.h>

#include <charconv>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "base/text.hpp"
#include "query/search/analysis/unicode.hpp"

namespace sectional::search {
namespace {

constexpr std::string_view kSymbols = "!():^[]{}\"~";
constexpr std::string_view kIdeographicSpace = "\u3000";

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (text == "Infinity") return std::numeric_limits<double>::infinity();
  if (text == "-Infinity") return -std::numeric_limits<double>::infinity();
  double number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || stop != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

bool QueryScanner::sees_negative_number() const {
  auto end = at_;
  while (!ends_word(end, kSymbols)) ++end;
  return sees("-") && parse_number(text_.substr(at_, end - at_)).has_value();
}

bool QueryScanner::take(std::string_view symbol) {
  if (!sees(symbol)) return false;
  at_ += symbol.size();
  skip_space();
  return true;
}

bool QueryScanner::take_operator(std::string_view name) {
  return sees(name) && ends_word(at_ + name.size(), kSymbols) && take(name);
}

QueryWord QueryScanner::word() {
  const bool is_sign = sees("+") || (sees("-") && !sees_negative_number());
  if (is_sign || ends_word(at_, kSymbols)) fail_expecting("a term");
  const auto start = at_;
  for (const std::string_view name : {"AND", "OR", "NOT", "&&", "||"}) {
    if (!take_operator(name)) continue;
    at_ = start;
    fail_expecting("a term");
  }
  return word_until(kSymbols);
}

std::string QueryScanner::quoted() {
  const auto start = at_++;
  std::string phrase;
  while (!done()) {
    if (take("\"")) return phrase;
    put_character(phrase, sees("\\") ? escape() : next_character(text_, at_));
  }
  at_ = start;
  fail("this quotation mark is never closed");
}

std::string QueryScanner::regular_expression() {
  const auto start = at_++;
  for (; at_ < text_.size(); at_ += sees("\\") ? 2 : 1) {
    const auto end = at_;
    if (take("/")) return std::string(text_.substr(start + 1, end - start - 1));
  }
  at_ = start;
  fail("this regular expression is never closed; write \\/ for a slash");
}

QueryRange QueryScanner::range() {
  QueryRange range;
  range.include_low = take("[");
  if (!range.include_low) take("{");
  range.low = bound();
  if (!take_operator("TO")) fail_expecting("TO");
  range.high = bound();
  range.include_high = take("]");
  if (!range.include_high && !take("}")) fail_expecting("] or }");
  return range;
}

std::optional<double> QueryScanner::take_suffix(char symbol, std::optional<double> absent) {
  if (done() || text_[at_] != symbol) return std::nullopt;
  const auto start = ++at_;
  while (!ends_word(at_, kSymbols)) ++at_;
  const auto number = at_ == start ? absent : parse_number(text_.substr(start, at_ - start));
  if (!number || *number < 0 || std::isinf(*number)) {
    at_ = start;
    fail_expecting(std::string("a number of 0 or more after ") + symbol);
  }
  skip_space();
  return number;
}

void QueryScanner::fail(const std::string& problem) const {
  const auto place = std::to_string(character_count(text_.substr(0, at_)) + 1);
  throw Error::bad_request("Cannot parse '" + excerpt(text_) + "' at character " + place + ": " + problem + ".");
}

void QueryScanner::fail_expecting(const std::string& expected) const {
  fail("expected " + expected + ", found " + (done() ? "the end" : "'" + excerpt(text_.substr(at_), 20) + "'"));
}

std::size_t QueryScanner::space_at(std::size_t at) const {
  const auto rest = text_.substr(at);
  if (rest.starts_with(kIdeographicSpace)) return kIdeographicSpace.size();
  return rest.substr(0, 1).find_first_of(" \t\r\n") == 0 ? 1 : 0;
}

bool QueryScanner::ends_word(std::size_t at, std::string_view symbols) const {
  return at == text_.size() || space_at(at) > 0 || symbols.find(text_[at]) != std::string_view::npos;
}

void QueryScanner::skip_space() {
  while (const auto size = space_at(at_)) at_ += size;
}

QueryWord QueryScanner::word_until(std::string_view symbols) {
  QueryWord word;
  while (!ends_word(at_, symbols)) {
    const bool escaped = sees("\\");
    const auto character = escaped ? escape() : next_character(text_, at_);
    if (character == U'*' || character == U'?' || character == U'\\') {
      if (escaped) word.pattern += '\\';
      word.has_wildcard = word.has_wildcard || !escaped;
    }
    put_character(word.text, character);
    put_character(word.pattern, character);
  }
  skip_space();
  return word;
}

char32_t QueryScanner::escape() {
  if (at_ + 1 == text_.size()) fail("a backslash must be followed by a character");
  if (!sees("\\u")) return next_character(text_, ++at_);
  const auto first = code_unit();
  if (!U16_IS_SURROGATE(first)) return first;
  const auto second = sees("\\u") ? code_unit() : U'\0';
  if (!U16_IS_LEAD(first) || !U16_IS_TRAIL(second)) fail("a \\u escape is half of a surrogate pair");
  return static_cast<char32_t>(U16_GET_SUPPLEMENTARY(first, second));
}

char32_t QueryScanner::code_unit() {
  const auto digits = text_.substr(at_ + 2, 4);
  const auto unit = parse_integer<std::uint16_t>(digits, 16);
  if (digits.size() < 4 || !unit) fail("\\u must be followed by four hexadecimal digits");
  at_ += 6;
  return *unit;
}

std::optional<std::string> QueryScanner::bound() {
  constexpr std::string_view kRangeEnds = "]}";
  if (sees("\"")) return quoted();
  if (ends_word(at_, kRangeEnds)) fail_expecting("a bound");
  auto word = word_until(kRangeEnds);
  if (word.pattern == "*") return std::nullopt;
  return std::move(word.text);
}

}  // namespace sectional::search
