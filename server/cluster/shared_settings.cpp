#include "server/cluster/shared_settings.hpp"

#include <set>

#include "base/text.hpp"
#include "cluster/directory/records.hpp"

namespace sectional::cluster {

bool is_own_setting(const SettingName& name) {
  static const std::set<SettingName> own{
      {"chttpd", "port"},  {"chttpd", "bind_address"},     {"cluster", "port"},           {"cluster", "secret"},
      {"cluster", "name"}, {"cluster", "etcd_ca_file"},    {"cluster", "etcd_cert_file"}, {"cluster", "etcd_key_file"},
      {"cluster", "zone"}, {"couchdb", "maintenance_mode"}};
  return own.contains(name);
}

bool is_shared(const SettingName& name) {
  return name.section != "ssl" && name.section != "storage" && !is_own_setting(name);
}

Put setting_put(const SettingName& name, const std::optional<std::string>& value) {
  return {key::kSettings + to_hex(name.section) + '/' + to_hex(name.key),
          encode_record(SettingRecord{name.section, name.key, value})};
}

Config::Changes settings_in(const Listing& listing) {
  Config::Changes settings;
  for (const auto& [name, stored] : listing) {
    if (!name.starts_with(key::kSettings) || stored.version == 0) continue;
    const auto record = decode_record<SettingRecord>(stored.value);
    if (is_shared({record.section, record.key})) settings[{record.section, record.key}] = record.value;
  }
  return settings;
}

}  // namespace sectional::cluster
