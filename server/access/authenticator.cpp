#include "server/access/authenticator.hpp"

#include "base/async/waits.hpp"
#include "base/text.hpp"
#include "server/catalog/catalog.hpp"
#include "server/rights/security.hpp"

namespace sectional {
namespace {

constexpr std::size_t kMostQueuedHashes = 1024;

std::shared_ptr<const AccessSettings> first_settings(Config& config) {
  const SettingName secret{"chttpd_auth", "secret"};
  if (!config.values().contains(secret)) config.change(secret, to_hex(random_bytes(32)));
  return std::make_shared<AccessSettings>(config.values());
}

/// API keys are exempt, since their passwords are too long to guess. So are admins, who must be able to log in and
/// change the setting.
bool has_too_few_iterations(const Account& account, const Settings& settings) {
  return static_cast<std::uint64_t>(account.credential->hash().iterations) < settings.min_password_iterations() &&
         !account.is_api_key && !is_server_admin({account.name, account.roles});
}

}  // namespace

Authenticator::Authenticator(Config& config, Catalog& catalog, const std::filesystem::path& data_folder,
                             unsigned hashing_threads)
    : config_(config),
      time_(catalog.time()),
      settings_(first_settings(config)),
      admins_(config, settings_->secret),
      users_(catalog, config.settings()),
      logouts_(data_folder / "logouts.json"),
      password_pool_(hashing_threads, kMostQueuedHashes) {}

std::shared_ptr<const AccessSettings> Authenticator::settings() const {
  const std::shared_lock lock(settings_mutex_);
  return settings_;
}

bool Authenticator::owns(const SettingName& name) {
  return name.section == Admins::kSection || AccessSettings::knows(name);
}

std::optional<std::string> Authenticator::change_setting(const SettingName& name,
                                                         const std::optional<std::string>& value) {
  if (name.section == Admins::kSection) return admins_.change(name.key, value);
  const std::lock_guard change(change_mutex_);
  auto values = config_.values();
  values.erase(name);
  if (value) values[name] = *value;
  auto changed = std::make_shared<AccessSettings>(values);
  auto previous = config_.change(name, value);
  const std::lock_guard lock(settings_mutex_);
  settings_ = std::move(changed);
  return previous;
}

Task<SharedAccount> Authenticator::find(Call& call, std::string_view name) {
  if (auto admin = admins_.find(name)) co_return admin;
  co_return co_await users_.find(call, name);
}

SharedAccount Authenticator::find_blocking(std::string_view name) {
  if (auto admin = admins_.find(name)) return admin;
  return users_.find_blocking(name);
}

Task<bool> Authenticator::verify_slowly(Call& call, const LoginThrottle::Source& source, const Account* account,
                                        std::string_view password) {
  if (account == nullptr && refusal_time_.load() > Clock::duration::zero()) {
    // An unknown name takes as long as a wrong password. Once that time is known, it takes none of the CPU.
    co_await sleep_until(call.home(), time_.now() + refusal_time_.load());
    co_return false;
  }
  const auto tenant = tenant_named(std::string(source.address).append(" ").append(source.name));
  co_return co_await call.offload_to(password_pool_, tenant, ThreadPool::Stage::first, [&](Budget& /*budget*/) {
    const auto started = time_.now();
    const auto& settings = config_.settings();
    const auto usual = static_cast<int>(std::max(settings.password_iterations(), settings.min_password_iterations()));
    if (account == nullptr) std::ignore = PasswordHash::of(password, "salt", usual);
    const bool right = account != nullptr && account->credential->verify(password);
    // A cheap hash, such as an API key's, would let a caller make unknown names stand out.
    if (!right && (account == nullptr || account->credential->hash().iterations == usual))
      refusal_time_ = time_.now() - started;
    return right;
  });
}

Task<SharedAccount> Authenticator::log_in(Call& call, std::string_view address, std::string_view name,
                                          std::string_view password) {
  using enum Credential::CacheResult;
  const LoginThrottle::Source source{address, name};
  auto account = co_await find(call, name);
  // The right password waits its turn too, or a quick answer would tell it from the wrong ones.
  if (const auto turn = throttle_.take_turn(source, time_.now())) {
    co_await sleep_until(call.home(), *turn);
    account = co_await find(call, name);
  }
  const auto cached = account ? account->credential->check_cached(password) : wrong;
  // A failure that the cached digest shows counts before the slow hash, so that concurrent guesses are spaced out too.
  if (cached == wrong) throttle_.failed(source, time_.now());
  bool accepted = cached == right;
  if (!accepted) accepted = co_await verify_slowly(call, source, account.get(), password);
  if (!accepted) {
    if (cached == unknown) throttle_.failed(source, time_.now());
    throw Error::unauthorized("Name or password is incorrect.");
  }
  throttle_.succeeded(source);
  if (account->conflicted) throw Error::unauthorized("This user's document has conflicts. An admin must resolve them.");
  if (has_too_few_iterations(*account, config_.settings())) {
    throw Error::forbidden(
        "This user's password hash is weaker than chttpd_auth/min_iterations. An admin must set the password anew.");
  }
  co_return account;
}

}  // namespace sectional
