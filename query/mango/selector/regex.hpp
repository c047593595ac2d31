#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/budget.hpp"

struct pcre2_real_code_8;

namespace sectional::mango {

/// A `$regex` pattern: PCRE on bytes, as in CouchDB, unless it starts with `(*UTF)`. Any thread may use it.
class Regex {
 public:
  /// Throws `bad_arg` if the pattern does not compile.
  explicit Regex(std::string pattern);

  /// Whether it matches anywhere in `subject`. Throws `regex_too_complex` if it backtracks past a fixed limit.
  bool search(std::string_view subject, Budget& budget) const;
  /// Text that every matching subject starts with; often empty.
  std::string_view literal_prefix() const;

 private:
  std::string pattern_;
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace sectional::mango
