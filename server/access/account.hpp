#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/time_source.hpp"
#include "server/access/password_hash.hpp"
#include "server/rights/author.hpp"

namespace sectional {

/// A time before 1970 or after the year 9999 is clamped to that range.
WallTime wall_time_of(double seconds_since_1970);

/// A password's slow hash. Once the password has matched, it is also remembered as a fast salted digest, in memory
/// only. Any thread may call it.
class Credential {
 public:
  enum class CacheResult { right, wrong, unknown };

  explicit Credential(PasswordHash hash) : hash_(std::move(hash)) {}

  const PasswordHash& hash() const { return hash_; }

  /// Compares the password with the remembered digest, without the slow hash. `unknown` if none is remembered.
  CacheResult check_cached(std::string_view password) const;
  /// Unless the password is remembered, it blocks for as long as the hash takes.
  bool verify(std::string_view password);
  /// Remembers the password, which must be the right one.
  void remember(std::string_view password);

 private:
  std::string quick_digest(std::string_view password) const;

  const PasswordHash hash_;
  std::once_flag once_;
  /// Set after `remembered_`, which then never changes.
  std::atomic<bool> remembers_ = false;
  std::string remembered_;
};

/// Someone who can log in with a password: a server admin, or a user of `_users`.
struct Account {
  std::string name;
  std::vector<std::string> roles;
  std::shared_ptr<Credential> credential;
  /// The user's document has conflicts, so which password and roles count is undecided.
  bool conflicted = false;
  bool is_api_key = false;
  WallTime expires = WallTime::max();
};

using SharedAccount = std::shared_ptr<const Account>;

/// Whom a password, a cookie or a token proves the caller to be, and until when.
struct Authentication {
  UserContext user;
  WallTime expires = WallTime::max();
};

}  // namespace sectional
