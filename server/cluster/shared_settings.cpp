#include "server/cluster/shared_settings.hpp"

#include <spdlog/spdlog.h>

#include "base/crypto/sealing.hpp"
#include "base/text.hpp"
#include "cluster/directory/directory.hpp"
#include "server/peers/messenger.hpp"

namespace sectional::cluster {

Put setting_put(const SettingName& name, const std::optional<std::string>& value, const std::string& sealing_key) {
  const auto path = key::kSettings + to_hex(name.section) + '/' + to_hex(name.key);
  const auto sealed = value ? std::optional(seal(sealing_key, path, *value)) : std::nullopt;
  return {path, encode_record(SettingRecord{name.section, name.key, sealed, true})};
}

Config::Changes settings_in(const Listing& listing, const std::string& sealing_key) {
  Config::Changes settings;
  for (const auto& [name, stored] : listing) {
    if (!name.starts_with(key::kSettings) || stored.version == 0) continue;
    auto record = decode_record<SettingRecord>(stored.value);
    if (record.is_sealed && record.value && !(record.value = unseal(sealing_key, name, *record.value))) continue;
    if (is_shared({record.section, record.key})) settings[{record.section, record.key}] = record.value;
  }
  return settings;
}

bool SharedSettings::seal_old_settings() const {
  bool has_any = false;
  for (const auto& [name, stored] : context_.directory.list(key::kSettings)) {
    const auto record = decode_record<SettingRecord>(stored.value);
    if (record.is_sealed) continue;
    auto put = setting_put({record.section, record.key}, record.value, sealing_key_);
    put.expected = stored.revision;
    has_any = context_.directory.try_commit({put}) || has_any;
  }
  return has_any;
}

void SharedSettings::connect(Apply apply, std::function<void(const LogoutChanges&)> adopt_logouts) {
  apply_ = std::move(apply);
  adopt_logouts_ = std::move(adopt_logouts);
}

void SharedSettings::follow(const Listing& changes) {
  LogoutChanges logouts;
  for (const auto& [name, stored] : changes) {
    if (!name.starts_with(key::kLogouts)) continue;
    logouts[name.substr(key::kLogouts.size())] = stored.version > 0 ? std::optional(stored.value) : std::nullopt;
  }
  if (!logouts.empty()) adopt_logouts_(logouts);
  const std::lock_guard lock(adopt_mutex_);
  adopt(changes, false);
}

void SharedSettings::repair() {
  const std::unique_lock changing(change_mutex_, std::try_to_lock);
  if (!changing) return;
  const std::lock_guard lock(adopt_mutex_);
  adopt(context_.directory.list(key::kSettings), true);
}

void SharedSettings::adopt(const Listing& listing, bool is_repeated) {
  for (const auto& [name, value] : settings_in(listing, sealing_key_)) {
    if (const auto saved = config_.saved(); saved.contains(name) && saved.at(name) == value) continue;
    try {
      apply_(name, value);
    } catch (const std::exception& error) {
      spdlog::log(is_repeated ? spdlog::level::debug : spdlog::level::err, "cannot take the cluster's {}/{}: {}",
                  excerpt(name.section), excerpt(name.key), error.what());
    }
  }
}

std::optional<std::string> SharedSettings::change(const SettingName& name, const std::optional<std::string>& value) {
  std::unique_lock lock(change_mutex_);
  auto previous = apply_(name, value);
  if (context_.is_standalone || !is_shared(name) || (!value && !previous)) return previous;
  try {
    // An admin's password is passed on as its hash.
    if (!context_.directory.try_commit({setting_put(name, value ? config_.value(name) : value, sealing_key_)}))
      throw Error::overloaded();
  } catch (const Error&) {
    apply_(name, previous);
    throw;
  }
  lock.unlock();
  context_.messenger.barrier();
  return previous;
}

void SharedSettings::share_logouts(const LogoutChanges& changes) const {
  std::vector<Put> puts;
  puts.reserve(changes.size());
  for (const auto& [name, value] : changes) puts.push_back({key::kLogouts + name, value});
  if (!context_.directory.try_commit(std::move(puts))) throw Error::overloaded();
  context_.messenger.barrier();
}

}  // namespace sectional::cluster
