#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "base/read_mostly_mutex.hpp"
#include "server/access/access_settings.hpp"
#include "server/access/admins.hpp"
#include "server/access/login_throttle.hpp"
#include "server/access/logouts.hpp"
#include "server/access/users.hpp"

namespace sectional {

/// The node's accounts and the settings by which callers prove who they are. Any thread may call it.
class Authenticator {
 public:
  /// Makes and saves `chttpd_auth/secret` if there is none. Throws `std::invalid_argument` for a bad setting.
  Authenticator(Config& config, Catalog& catalog, const std::filesystem::path& data_folder, unsigned hashing_threads);

  Admins& admins() { return admins_; }
  Logouts& logouts() { return logouts_; }
  std::shared_ptr<const AccessSettings> settings() const;

  /// Whether a change of this setting must go through `change_setting`.
  static bool owns(const SettingName& name);
  /// Saves and applies a setting, or removes it if there is no value. Returns the previous value. It blocks, and throws
  /// `std::invalid_argument` for a bad value.
  std::optional<std::string> change_setting(const SettingName& name, const std::optional<std::string>& value);

  /// The admin of that name, or else the user, or null. It blocks.
  SharedAccount find_blocking(std::string_view name);

  // The strings given to `find` and `log_in` must outlive their tasks.

  /// The admin of that name, or else the user. Null if there is neither, and for an API key that has expired.
  Task<SharedAccount> find(Call& call, std::string_view name);
  /// Throws `unauthorized` unless the password is right, and `too_many_requests` if too many throttled attempts wait.
  Task<SharedAccount> log_in(Call& call, std::string_view address, std::string_view name, std::string_view password);

 private:
  Task<bool> verify_slowly(Call& call, const LoginThrottle::Source& source, const Account* account,
                           std::string_view password);

  Config& config_;
  const TimeSource& time_;
  std::mutex change_mutex_;
  mutable ReadMostlyMutex settings_mutex_;
  std::shared_ptr<const AccessSettings> settings_;
  Admins admins_;
  Users users_;
  Logouts logouts_;
  LoginThrottle throttle_;
  /// How long the last wrong password took to hash, at the configured iterations. An unknown name is delayed as long.
  std::atomic<Clock::duration> refusal_time_{};
  /// Runs the slow hashes, so that wrong passwords cannot hold up other work.
  ThreadPool password_pool_;
};

}  // namespace sectional
