#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/crypto/crypto.hpp"
#include "base/json/json_view.hpp"

namespace sectional {

class JsonWriter;

/// The digest that CouchDB calls `sha`, `sha224`, `sha256`, `sha384` or `sha512`.
std::optional<Digest> digest_named(std::string_view name);

/// A password hash in one of CouchDB's schemes. In `[admins]` it reads `-pbkdf2:DIGEST-KEY,SALT,ITERATIONS`, with SHA-1
/// `-pbkdf2-KEY,SALT,ITERATIONS`, or `-hashed-KEY,SALT`. In a user's document each part is a member.
struct PasswordHash {
  Digest digest = Digest::sha256;
  /// In hexadecimal.
  std::string key;
  std::string salt;
  /// 0 for the `simple` scheme: one SHA-1 of the password and the salt.
  int iterations = 0;
  /// Whether PBKDF2 is applied to the password's `simple` hash. That is the scheme `simple+pbkdf2`.
  bool wraps_simple = false;

  /// Hashes a password with PBKDF2 and SHA-256. It is slow on purpose, and so is `matches`.
  static PasswordHash of(std::string_view password, std::string salt, int iterations);
  /// Whether the text is meant as a hash, well-formed or not.
  static bool is_hash(std::string_view text);
  static std::optional<PasswordHash> parse(std::string_view text);
  /// The hash in a user's document, or nothing if that holds no well-formed hash.
  static std::optional<PasswordHash> of_user(JsonView document);
  /// Whether a member of a user's document is part of a hash.
  static bool is_member(JsonView name);

  bool matches(std::string_view password) const;
  /// The forms for `[admins]` and for a user's document. Both require a hash that `of` made.
  std::string text() const;
  void put_members(JsonWriter& json) const;

  bool operator==(const PasswordHash&) const = default;
};

}  // namespace sectional
