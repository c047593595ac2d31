#pragma once

#include <string_view>

#include "query/search/analysis/tokenizers.hpp"

namespace sectional::search {

enum class Casing {
  keep,
  lower,
  /// Lower case, where the small form of I has no dot.
  turkish,
  /// Unicode's compatibility case folding, which also unifies half-width and full-width forms.
  fold,
  /// Lower case, with Latin letters spelled in ASCII: `Straße` becomes `strasse`.
  ascii,
};

/// What a named analyzer does, in the order of the members. Lists are words separated by spaces.
/// Changing a recipe changes stored rows: raise `kRowFormat` with it.
struct Recipe {
  std::string_view name;
  Tokenizer tokenizer = unicode_words;
  Casing casing = Casing::lower;
  /// Prefixes that are dropped, with their apostrophe, from the start of a word, as in `l'eau`.
  std::string_view elisions;
  /// Whether a final `'s` is dropped.
  bool possessives = false;
  /// Whether `u.s.a` becomes `usa`.
  bool acronyms = false;
  std::string_view stop_words;
  /// An algorithm of libstemmer, if there is one for the language.
  const char* stemmer = nullptr;
};

/// The recipe of the analyzer with that name, or null if there is none.
const Recipe* find_recipe(std::string_view name);

}  // namespace sectional::search
