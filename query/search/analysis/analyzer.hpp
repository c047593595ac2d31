#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/budget.hpp"
#include "base/json/json_view.hpp"

namespace sectional::search {

struct Recipe;

struct Token {
  std::string term;
  /// The number of words before this token, stop words included.
  std::uint32_t position = 0;
  /// The byte range of the token in the analyzed text.
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// Turns text into terms. It is immutable, and any thread may call it.
class Analyzer {
 public:
  /// `description` is a name, `{"name", "stopwords"}`, or missing for `standard`. Throws `bad_request`.
  explicit Analyzer(JsonView description = {});

  std::vector<Token> analyze(std::string_view text, Budget& budget) const;
  /// Only changes the case as `analyze` would: for wildcards, fuzzy terms and the bounds of ranges.
  std::string normalize(std::string_view text) const;

 private:
  const Recipe* recipe_;
  std::set<std::string, std::less<>> stop_words_;
};

/// The analyzer of each field of an index.
class Analyzers {
 public:
  /// `description` is what `Analyzer` takes, or `{"name": "perfield", "default", "fields"}`. Throws `bad_request`.
  explicit Analyzers(JsonView description = {});

  const Analyzer& of(std::string_view field) const;

 private:
  Analyzer default_;
  std::map<std::string, Analyzer, std::less<>> by_field_;
};

}  // namespace sectional::search
