#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sectional {

/// A password hash as CouchDB writes it in `[admins]`: `-pbkdf2:sha256-KEY,SALT,ITERATIONS`, or with SHA-1
/// `-pbkdf2-KEY,SALT,ITERATIONS`.
struct PasswordHash {
  bool sha256 = true;
  /// In hexadecimal.
  std::string key;
  std::string salt;
  int iterations = 0;

  /// Slow on purpose, like `matches`.
  static PasswordHash of(std::string_view password, int iterations);
  /// Whether the text is meant as a hash, well-formed or not.
  static bool is_hash(std::string_view text);
  static std::optional<PasswordHash> parse(std::string_view text);

  bool matches(std::string_view password) const;
  std::string text() const;
};

}  // namespace sectional
