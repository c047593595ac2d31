#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json/json_view.hpp"
#include "config/config.hpp"
#include "server/access/account.hpp"
#include "server/access/jwt_key.hpp"

namespace sectional {

/// Checks JSON Web Tokens as `[jwt_keys]` and `[jwt_auth]` say. Any thread may call it.
class JwtVerifier {
 public:
  /// Throws `std::invalid_argument` with the name of the setting that is wrong.
  explicit JwtVerifier(const SettingValues& values);

  /// Returns the user that the token names. Throws `bad_request` for a token that is malformed, badly signed, short of
  /// a required claim or meant for another audience, and `unauthorized` for one that is not valid now.
  Authentication verify(std::string_view token, WallTime now) const;

 private:
  struct RequiredClaim {
    std::string name;
    std::optional<std::string> value;
  };

  void parse_required_claims(std::string_view list);
  void check_signature(JsonView header, std::string_view message, std::string_view signature) const;
  void check_required_claims(JsonView header, JsonView claims) const;
  std::vector<std::string> roles_of(JsonView claims) const;

  /// The keys by the names of their settings, `family:id`.
  std::map<std::string, JwtKey> keys_;
  std::vector<RequiredClaim> required_;
  std::vector<std::string> roles_path_{"_couchdb.roles"};
};

}  // namespace sectional
