#pragma once

#include <string_view>
#include <vector>

#include "base/budget.hpp"

// The ways to find the words of a text. Each gives views into the text, in order.

namespace sectional::search {

using Words = std::vector<std::string_view>;
using Tokenizer = Words (*)(std::string_view text, Budget& budget);

/// Gives the whole text as one word, even if it is empty.
Words whole_text(std::string_view text, Budget& budget);
Words runs_of_letters(std::string_view text, Budget& budget);
Words runs_between_spaces(std::string_view text, Budget& budget);
/// Splits at Unicode's word boundaries, and by ICU's dictionaries in scripts without spaces, such as Japanese or Thai.
Words unicode_words(std::string_view text, Budget& budget);
/// Splits at Unicode's word boundaries, but keeps e-mail addresses and URLs whole.
Words words_and_addresses(std::string_view text, Budget& budget);
/// Splits at Unicode's word boundaries, but does not split e-mail addresses, names like `AT&T`, or hyphenated codes
/// that have a digit.
Words words_and_codes(std::string_view text, Budget& budget);

}  // namespace sectional::search
