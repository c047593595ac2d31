#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "server/access/account.hpp"

namespace sectional {

/// The value of an `AuthSession` cookie: `NAME:TIME:MAC` in Base64, with the time of issue as hexadecimal
/// milliseconds. The MAC also covers the account's password hash, so a new password ends every session.
struct SessionToken {
  using Time = std::chrono::sys_time<std::chrono::milliseconds>;

  std::string name;
  Time issued;
  std::string mac;

  static std::string issue(const Account& account, std::string_view secret, Time now);
  /// Nothing if the text does not have a token's form.
  static std::optional<SessionToken> parse(std::string_view text);

  bool is_signed_for(const Account& account, std::string_view secret) const;
};

}  // namespace sectional
