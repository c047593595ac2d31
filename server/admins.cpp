#include "server/admins.hpp"

#include "model/crypto.hpp"
#include "model/text.hpp"
#include "server/password_hash.hpp"

namespace sectional {

Admins::Admins(Config& config) : config_(config), salt_(random_bytes(16)) {
  for (const auto& [name, password] : config.values()) {
    if (name.section != kSection) continue;
    const auto& account = accounts_[name.key] = make_account(name.key, password);
    config.override_value(name, account.hash);
  }
}

Admins::Account Admins::make_account(const std::string& name, const std::string& password) const {
  const auto bad = [&](const char* why) { return std::invalid_argument("Admin \"" + excerpt(name) + "\": " + why); };
  if (name.empty() || name.find(':') != std::string::npos) throw bad("a name must not be empty or hold a colon.");
  if (password.empty()) throw bad("the password must not be empty.");
  if (!PasswordHash::is_hash(password)) {
    const auto iterations = static_cast<int>(config_.settings().password_iterations());
    return {PasswordHash::of(password, iterations).text(), quick_digest(password)};
  }
  if (!PasswordHash::parse(password)) throw bad("the hash must read -pbkdf2:sha256-KEY,SALT,ITERATIONS.");
  return {password, ""};
}

std::string Admins::quick_digest(std::string_view password) const {
  return sha256({salt_, password});
}

bool Admins::empty() const {
  const std::shared_lock lock(mutex_);
  return accounts_.empty();
}

bool Admins::remembers(std::string_view name, std::string_view password) const {
  const auto digest = quick_digest(password);
  const std::shared_lock lock(mutex_);
  const auto found = accounts_.find(name);
  return found != accounts_.end() && secrets_equal(found->second.remembered, digest);
}

bool Admins::verify(std::string_view name, std::string_view password) {
  if (remembers(name, password)) return true;
  std::string hash;
  {
    const std::shared_lock lock(mutex_);
    const auto found = accounts_.find(name);
    if (found == accounts_.end()) return false;
    hash = found->second.hash;
  }
  if (!PasswordHash::parse(hash).value().matches(password)) return false;
  const std::lock_guard lock(mutex_);
  const auto found = accounts_.find(name);
  if (found == accounts_.end() || found->second.hash != hash) return false;
  found->second.remembered = quick_digest(password);
  return true;
}

std::optional<std::string> Admins::change(const std::string& name, const std::optional<std::string>& password) {
  const auto account = password ? std::optional(make_account(name, *password)) : std::nullopt;
  // Only a holder of this lock adds or removes an account.
  const std::lock_guard change(change_mutex_);
  if (!account && accounts_.size() == 1 && accounts_.contains(name)) {
    throw std::invalid_argument("The last admin cannot be removed.");
  }
  auto previous = config_.change({std::string(kSection), name}, account ? std::optional(account->hash) : std::nullopt);
  const std::lock_guard lock(mutex_);
  if (account) {
    accounts_[name] = *account;
  } else {
    accounts_.erase(name);
  }
  return previous;
}

}  // namespace sectional
