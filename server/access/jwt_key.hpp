#pragma once

#include <mutex>
#include <set>
#include <string>
#include <string_view>

namespace sectional {

/// A key of `[jwt_keys]`. Any thread may call it.
class JwtKey {
 public:
  /// `family` is `hmac`, with a secret in Base64, or `rsa` or `ec`, with a public key in PEM whose line breaks may be
  /// written `\n`. Throws `std::invalid_argument`, which does not quote the key.
  JwtKey(std::string_view family, std::string_view text);

  /// The family of the keys for an algorithm such as `RS256`, or empty if that is not supported.
  static std::string_view family_for(std::string_view algorithm);

  /// `algorithm` must be of this key's family. `signature` is in Base64, as a token carries it.
  bool verifies(std::string_view algorithm, std::string_view message, std::string_view signature) const;

 private:
  /// The secret, or the PEM text.
  std::string key_;
  mutable std::mutex mutex_;
  /// Digests of the tokens that have passed lately. cpp-jwt parses the PEM text for each signature that it checks.
  mutable std::set<std::string> verified_;
};

}  // namespace sectional
