#include "config/config.hpp"

#include <ini.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>

#include "base/on_exit.hpp"
#include "config/durable_file.hpp"

namespace sectional {
namespace {

constexpr auto kMovedFromHttpd =
    std::to_array<std::string_view>({"config_whitelist", "enable_cors", "enable_xframe_options",
                                     "max_http_request_size", "x_forwarded_host", "x_forwarded_proto"});

/// Rejoins a `[jwt_keys]` key such as `hmac:_default = ...`, which the INI parser splits at the colon.
std::pair<SettingName, std::string> whole_line(const std::string& section, const std::string& key,
                                               const std::string& value) {
  const auto equals = value.find('=');
  if (section != "jwt_keys" || equals == std::string::npos || equals == 0) return {{section, key}, value};
  const auto id = value.substr(0, value.find_last_not_of(" \t", equals - 1) + 1);
  return {{section, key + ":" + id}, value.substr(std::min(value.find_first_not_of(" \t", equals + 1), value.size()))};
}

template <class Typed>
Typed* named(const std::vector<Typed*>& settings, const SettingName& name) {
  const auto found = std::ranges::find_if(settings, [&](const Typed* setting) {
    return setting->spec().section == name.section && setting->spec().key == name.key;
  });
  return found == settings.end() ? nullptr : *found;
}

void read_ini_file(const std::filesystem::path& file, SettingValues& values) {
  // As in CouchDB's files, an indented line is a setting of its own, and a line may be long.
  ini_allow_multiline = false;
  ini_max_line = 64 * 1024;
  const auto add = [](void* into, const char* section, const char* key, const char* value) {
    auto [name, text] = whole_line(section, key, value);
    (*static_cast<SettingValues*>(into))[std::move(name)] = std::move(text);
    return *section != '\0' ? 1 : 0;
  };
  const int bad_line = ini_parse(file.c_str(), add, &values);
  if (bad_line < 0) throw std::runtime_error("Cannot read the settings file " + file.string() + ".");
  if (bad_line > 0) {
    throw std::runtime_error(file.string() + ", line " + std::to_string(bad_line) +
                             ": expected [section], or key = value under a section.");
  }
}

std::set<std::filesystem::path> ini_files_at(const std::filesystem::path& path) {
  if (!std::filesystem::is_directory(path)) return {path};
  std::set<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(path)) {
    if (entry.path().extension() == ".ini" && !entry.is_directory()) files.insert(entry.path());
  }
  return files;
}

}  // namespace

SettingName current_name(SettingName name) {
  if (name.section == "couch_httpd_auth") name.section = "chttpd_auth";
  const bool moved_to_chttpd = (name.section == "httpd" && std::ranges::count(kMovedFromHttpd, name.key) != 0) ||
                               (name.section == "chttpd_auth" && name.key == "require_valid_user");
  if (moved_to_chttpd) name.section = "chttpd";
  return name;
}

bool is_shared(const SettingName& name) {
  // These say where one node listens, how it joins the cluster, that it is in maintenance, or how its ids end.
  static const std::set<SettingName> own{{"chttpd", "port"},
                                         {"chttpd", "bind_address"},
                                         {"cluster", "port"},
                                         {"cluster", "secret"},
                                         {"cluster", "name"},
                                         {"cluster", "etcd_ca_file"},
                                         {"cluster", "etcd_cert_file"},
                                         {"cluster", "etcd_key_file"},
                                         {"cluster", "etcd_user"},
                                         {"cluster", "etcd_password"},
                                         {"cluster", "etcd_prefix"},
                                         {"cluster", "zone"},
                                         {"couchdb", "maintenance_mode"},
                                         {"uuids", "utc_id_suffix"}};
  return name.section != "ssl" && name.section != "storage" && !own.contains(name);
}

SettingValues with_current_names(const SettingValues& values) {
  SettingValues renamed;
  for (const auto& [name, value] : values) {
    const auto current = current_name(name);
    if (current == name || !values.contains(current)) renamed[current] = value;
  }
  return renamed;
}

SettingValues read_ini_files(const std::vector<std::string>& files) {
  SettingValues values;
  for (const auto& path : files) {
    for (const auto& file : ini_files_at(path)) read_ini_file(file, values);
  }
  return with_current_names(values);
}

Config::Config(std::vector<std::string> files, std::filesystem::path saved_file, const SettingValues& from_command_line)
    : files_(std::move(files)),
      saved_file_(std::move(saved_file)),
      from_command_line_(from_command_line),
      from_files_(read_ini_files(files_)) {
  if (std::filesystem::exists(saved_file_)) {
    try {
      const auto saved = nlohmann::json::parse(std::ifstream(saved_file_));
      for (const auto& [section, keys] : saved.items()) {
        for (const auto& [key, value] : keys.items()) {
          saved_[{section, key}] = value.is_null() ? std::nullopt : std::optional(value.get<std::string>());
        }
      }
    } catch (const nlohmann::json::exception& error) {
      throw std::runtime_error("Cannot read " + saved_file_.string() + ": " + error.what());
    }
  }
  for (const auto* setting : settings_.all) {
    apply({std::string(setting->spec().section), std::string(setting->spec().key)}, std::nullopt);
  }
  for (const auto& [name, value] : from_files_) apply(name, value);
  for (const auto& [name, value] : saved_) apply(name, value);
  for (const auto& [name, value] : from_command_line) apply(name, value);
}

void Config::apply(const SettingName& name, const std::optional<std::string>& value) {
  if (auto* text = named(settings_.texts, name)) text->assign(value ? *value : text->spec().default_text);
  if (auto* setting = named(settings_.all, name)) {
    const auto text = value.value_or(std::string(setting->spec().default_text));
    setting->assign(text);
    values_[name] = text;
  } else if (value) {
    values_[name] = *value;
  } else {
    values_.erase(name);
  }
}

void Config::save(const Changes& changes) const {
  auto json = nlohmann::json::object();
  for (const auto& [name, value] : changes) json[name.section][name.key] = value ? nlohmann::json(*value) : nullptr;
  replace_file(saved_file_, json.dump(2) + "\n");
}

SettingValues Config::values() const {
  const std::lock_guard lock(mutex_);
  return values_;
}

std::optional<std::string> Config::value(const SettingName& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

void Config::check(const SettingName& name, const std::optional<std::string>& value) const {
  if (const auto* setting = named(settings_.all, name); setting != nullptr && value) setting->parse(*value);
  if (const auto* text = named(settings_.texts, name); text != nullptr && text->spec().check != nullptr && value)
    text->spec().check(*value);
}

std::optional<std::string> Config::change(const SettingName& name, const std::optional<std::string>& value) {
  check(name, value);
  const std::lock_guard lock(mutex_);
  const auto found = values_.find(name);
  if (found == values_.end() && !value) return std::nullopt;
  auto previous = found == values_.end() ? std::nullopt : std::optional(found->second);
  if (reloader_ != std::this_thread::get_id()) {
    auto changes = saved_;
    changes[name] = value;
    save(changes);
    saved_ = std::move(changes);
  }
  apply(name, value);
  return previous;
}

void Config::reload(const Change& put_into_effect) {
  const std::lock_guard lock(reload_mutex_);
  const auto now = read_ini_files(files_);
  // Removals come last, so that a file may replace the only admin by another.
  std::vector<std::pair<SettingName, std::optional<std::string>>> changed;
  for (const auto& [name, value] : now) {
    if (!from_files_.contains(name) || from_files_.at(name) != value) changed.emplace_back(name, value);
  }
  for (const auto& [name, value] : from_files_) {
    if (!now.contains(name)) changed.emplace_back(name, std::nullopt);
  }
  for (const auto& [name, value] : changed) check(name, value);
  reloader_ = std::this_thread::get_id();
  const OnExit stop_reloading([this] { reloader_ = std::thread::id(); });
  for (const auto& [name, value] : changed) {
    if (!saved().contains(name) && !from_command_line_.contains(name)) put_into_effect(name, value);
    from_files_.erase(name);
    if (value) from_files_[name] = *value;
  }
}

Config::Changes Config::saved() const {
  const std::lock_guard lock(mutex_);
  return saved_;
}

void Config::adopt(const SettingName& name, const std::optional<std::string>& value) {
  change(name, value);
  if (from_command_line_.contains(name)) override_value(name, from_command_line_.at(name));
}

void Config::override_value(const SettingName& name, const std::string& value) {
  const std::lock_guard lock(mutex_);
  apply(name, value);
}

}  // namespace sectional
