#include "server/access/admins.hpp"

#include "base/text.hpp"
#include "server/rights/security.hpp"

namespace sectional {
namespace {

struct Admin {
  SharedAccount account;
  /// The admin's value in `[admins]`: the password's hash as text.
  std::string setting;
};

Admin make_admin(const std::string& name, const std::string& password, std::string salt, const Settings& settings) {
  const auto bad = [&](const char* why) { return std::invalid_argument("Admin \"" + excerpt(name) + "\": " + why); };
  if (name.empty() || name.find(':') != std::string::npos) throw bad("a name must not be empty or hold a colon.");
  if (!is_utf8(name)) throw bad("a name must be valid UTF-8.");
  if (password.empty()) throw bad("the password must not be empty.");
  const bool plain = !PasswordHash::is_hash(password);
  const auto hash = plain
                        ? PasswordHash::of(password, std::move(salt), static_cast<int>(settings.password_iterations()))
                        : PasswordHash::parse(password);
  if (!hash) throw bad("the hash must read -pbkdf2:sha256-KEY,SALT,ITERATIONS.");
  auto credential = std::make_shared<Credential>(*hash);
  if (plain) credential->remember(password);
  return {std::make_shared<Account>(Account{name, {std::string(kAdminRole)}, std::move(credential)}),
          plain ? hash->text() : password};
}

}  // namespace

Admins::Admins(Config& config, std::string_view secret) : config_(config) {
  for (const auto& [name, password] : config.values()) {
    if (name.section != kSection) continue;
    auto salt = to_hex(hmac(Digest::sha256, secret, "salt:" + name.key).substr(0, 16));
    const auto admin = make_admin(name.key, password, std::move(salt), config.settings());
    accounts_[name.key] = admin.account;
    config.override_value(name, admin.setting);
  }
}

bool Admins::empty() const {
  const std::shared_lock lock(mutex_);
  return accounts_.empty();
}

SharedAccount Admins::find(std::string_view name) const {
  const std::shared_lock lock(mutex_);
  const auto found = accounts_.find(name);
  return found == accounts_.end() ? nullptr : found->second;
}

std::optional<std::string> Admins::change(const std::string& name, const std::optional<std::string>& password) {
  const auto admin =
      password ? std::optional(make_admin(name, *password, random_uuid(), config_.settings())) : std::nullopt;
  // Only a holder of this lock adds or removes an account.
  const std::lock_guard change(change_mutex_);
  if (!admin && accounts_.size() == 1 && accounts_.contains(name)) {
    throw std::invalid_argument("The last admin cannot be removed.");
  }
  auto previous = config_.change({std::string(kSection), name}, admin ? std::optional(admin->setting) : std::nullopt);
  const std::lock_guard lock(mutex_);
  if (admin) {
    accounts_[name] = admin->account;
  } else {
    accounts_.erase(name);
  }
  return previous;
}

}  // namespace sectional
