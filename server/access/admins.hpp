#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/read_mostly_mutex.hpp"
#include "config/config.hpp"
#include "server/access/account.hpp"

namespace sectional {

/// The server's admins: the `[admins]` section, whose values it keeps as slow password hashes. Any thread may call it.
class Admins {
 public:
  static constexpr std::string_view kSection = "admins";

  /// Replaces the plain passwords in `config` by their hashes. Throws `std::invalid_argument` for a bad one.
  /// Their salts follow from `secret`, so that a restart gives the same hashes and ends no session.
  Admins(Config& config, std::string_view secret);

  bool empty() const;
  /// The admin of that name, or null.
  SharedAccount find(std::string_view name) const;

  /// Sets and saves an admin's password, plain or hashed, or removes the admin if there is none. Returns the old hash.
  /// Throws `std::invalid_argument` for a bad password, and for the removal of the last admin. It blocks.
  std::optional<std::string> change(const std::string& name, const std::optional<std::string>& password);

 private:
  Config& config_;
  std::mutex change_mutex_;
  mutable ReadMostlyMutex mutex_;
  std::map<std::string, SharedAccount, std::less<>> accounts_;
};

}  // namespace sectional
