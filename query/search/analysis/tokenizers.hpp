#pragma once

#include <string_view>
#include <vector>

#include "base/budget.hpp"

// The ways to find the words of a text. Each gives views into the text, in order.

namespace sectional::search {

using Words = std::vector<std::string_view>;
using Tokenizer = Words (*)(std::string_view text, Budget& budget);

/// The whole text, even if it is empty.
Words whole_text(std::string_view text, Budget& budget);
Words runs_of_letters(std::string_view text, Budget& budget);
Words runs_between_spaces(std::string_view text, Budget& budget);
/// By Unicode's word boundaries, and by ICU's dictionaries in Japanese, Chinese, Thai and other scripts without spaces.
Words unicode_words(std::string_view text, Budget& budget);
/// The same, with e-mail addresses and URLs kept whole.
Words words_and_addresses(std::string_view text, Budget& budget);
/// The same, with e-mail addresses, names like `AT&T` and hyphenated codes that have a digit kept whole.
Words words_and_codes(std::string_view text, Budget& budget);

}  // namespace sectional::search
