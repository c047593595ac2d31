#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/crypto/crypto.hpp"

struct evp_pkey_st;

namespace sectional {

/// A key of `[jwt_keys]`. It is immutable.
class JwtKey {
 public:
  /// `family` is `hmac`, with a secret in Base64, or `rsa` or `ec`, with a public key in PEM whose line breaks may be
  /// written `\n`. Throws `std::invalid_argument`, which does not quote the key.
  JwtKey(std::string_view family, std::string_view text);

  /// `signature` is as a token carries it: for `ec`, the two numbers run together.
  bool verifies(Digest digest, std::string_view message, std::string_view signature) const;

 private:
  std::string secret_;
  std::shared_ptr<evp_pkey_st> public_key_;
};

}  // namespace sectional
