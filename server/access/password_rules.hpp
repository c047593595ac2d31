#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "query/mango/selector/regex.hpp"

namespace sectional {

/// The patterns that a new password must all match: `chttpd_auth/password_regexp`, parsed. It is immutable.
class PasswordRules {
 public:
  /// Reads CouchDB's form, `[{"PATTERN", "reason"}, "PATTERN"]`. Throws `std::invalid_argument`.
  explicit PasswordRules(std::string_view setting);

  /// Why the password is refused, if it is.
  std::optional<Error> error_of(std::string_view password, Budget& budget) const;

 private:
  struct Rule {
    mango::Regex pattern;
    std::string reason;
  };

  std::vector<Rule> rules_;
};

}  // namespace sectional
