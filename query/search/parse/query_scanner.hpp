#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sectional::search {

/// The number that the whole of `text` spells in decimal, or as `Infinity` with an optional sign.
std::optional<double> parse_number(std::string_view text);

struct QueryWord {
  /// The word with its escapes resolved.
  std::string text;
  /// The word as a wildcard pattern, in which a literal `*`, `?` or backslash stays escaped.
  std::string pattern;
  bool has_wildcard = false;
};

struct QueryRange {
  /// A bound is unset where the query has `*`.
  std::optional<std::string> low;
  std::optional<std::string> high;
  bool include_low = true;
  bool include_high = true;
};

/// Reads the pieces of Lucene's query syntax. White space between pieces is skipped.
class QueryScanner {
 public:
  explicit QueryScanner(std::string_view text) : text_(text) { skip_space(); }

  bool done() const { return at_ == text_.size(); }
  bool sees(std::string_view symbol) const { return text_.substr(at_).starts_with(symbol); }
  bool sees_negative_number() const;
  bool take(std::string_view symbol);
  /// Takes `name` only if it is a whole word.
  bool take_operator(std::string_view name);

  QueryWord word();
  /// Requires `sees("\"")`.
  std::string quoted();
  /// What stands between two slashes, with its escapes. Requires `sees("/")`.
  std::string regular_expression();
  /// Requires `sees("[")` or `sees("{")`.
  QueryRange range();
  /// If `symbol` is next, consumes it and returns the number directly after it, as in `^2`. If no number follows,
  /// returns `absent`, or throws if that is unset.
  std::optional<double> take_suffix(char symbol, std::optional<double> absent);

  /// Throws a `bad_request` with the problem and the current place.
  [[noreturn]] void fail(const std::string& problem) const;
  /// Throws a `bad_request` that gives the current place, what was expected there, and what was found.
  [[noreturn]] void fail_expecting(const std::string& expected) const;

 private:
  std::size_t space_at(std::size_t at) const;
  bool ends_word(std::size_t at, std::string_view symbols) const;
  void skip_space();
  QueryWord word_until(std::string_view symbols);
  /// Consumes the backslash escape at the current place, and returns the character that it stands for.
  char32_t escape();
  char32_t code_unit();
  std::optional<std::string> bound();

  std::string_view text_;
  std::size_t at_ = 0;
};

}  // namespace sectional::search
