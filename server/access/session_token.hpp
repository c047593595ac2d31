#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/access/account.hpp"

namespace sectional {

/// The value of an `AuthSession` cookie: `NAME:TIME:`, the session's id and a MAC, all in Base64. The time of issue is
/// in hexadecimal milliseconds. The MAC also covers the account's password hash, so a new password ends every session.
struct SessionToken {
  std::string name;
  WallTime issued;
  /// The session's id, which every renewal of the token keeps: the time of the login, and some random bytes.
  std::string session;
  std::string mac;
  /// Whether the token has CouchDB's form: its time is in seconds, and its MAC follows that and covers only the salt.
  bool is_couchdbs = false;

  /// The id of a session that starts now.
  static std::string new_session(WallTime now);
  static std::string issue(const Account& account, std::string_view session, std::string_view secret, WallTime now);
  /// Nothing if the text does not have a token's form.
  static std::optional<SessionToken> parse(std::string_view text);

  bool is_signed_for(const Account& account, std::string_view secret) const;
  /// The time of the login.
  WallTime started() const;
};

}  // namespace sectional
