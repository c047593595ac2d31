#pragma once

#include <map>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>

#include "config/config.hpp"

namespace sectional {

/// The server's admins: the `[admins]` section, whose values it keeps as slow password hashes. A password that has
/// once matched is remembered as a fast salted digest, in memory only. Any thread may call it.
class Admins {
 public:
  static constexpr std::string_view kSection = "admins";

  /// Replaces the plain passwords in `config` by their hashes. Throws `std::invalid_argument` for a bad one.
  explicit Admins(Config& config);

  bool empty() const;

  /// The quick check. False means only that `verify` must decide.
  bool remembers(std::string_view name, std::string_view password) const;
  /// It blocks for as long as the hash takes.
  bool verify(std::string_view name, std::string_view password);

  /// Sets a password, given plain or hashed, or with none removes the admin, and saves that. Returns the old hash.
  /// Throws `std::invalid_argument` for a bad password, and for the removal of the last admin. It blocks.
  std::optional<std::string> change(const std::string& name, const std::optional<std::string>& password);

 private:
  struct Account {
    std::string hash;
    std::string remembered;
  };

  Account make_account(const std::string& name, const std::string& password) const;
  std::string quick_digest(std::string_view password) const;

  Config& config_;
  const std::string salt_;
  std::mutex change_mutex_;
  mutable std::shared_mutex mutex_;
  std::map<std::string, Account, std::less<>> accounts_;
};

}  // namespace sectional
