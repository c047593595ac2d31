#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "config/settings.hpp"

namespace sectional {

struct SettingName {
  std::string section;
  std::string key;

  auto operator<=>(const SettingName&) const = default;
};

using SettingValues = std::map<SettingName, std::string>;

/// The current name of a setting that CouchDB has renamed but still accepts under `name`. Otherwise `name` itself.
SettingName current_name(SettingName name);

/// Whether all nodes of a cluster have the same value. The other settings are each node's own.
bool is_shared(const SettingName& name);

/// Gives every setting its current name. If a setting appears under both names, the value under the current one wins.
SettingValues with_current_names(const SettingValues& values);

/// Reads the files in order, so a later one overrides an earlier. A folder stands for its `*.ini` files, by name.
/// Throws `std::runtime_error` with the file and line.
SettingValues read_ini_files(const std::vector<std::string>& files);

/// Every setting as text, whether the server acts on it or not, and the typed `Settings` kept in step.
/// From weakest to strongest at start: defaults, the INI files, saved live changes, the command line.
/// Any thread may call it. A value that its setting refuses throws `std::invalid_argument` and changes nothing.
class Config {
 public:
  using Changes = std::map<SettingName, std::optional<std::string>>;
  using Change = std::function<void(const SettingName&, const std::optional<std::string>&)>;

  /// Live changes are saved in `saved_file`.
  Config(std::vector<std::string> files, std::filesystem::path saved_file, const SettingValues& from_command_line);

  const Settings& settings() const { return settings_; }

  /// Every setting's current value, including the defaults of the typed settings.
  SettingValues values() const;
  std::optional<std::string> value(const SettingName& name) const;
  /// Saves and applies a value, or without one restores the default. Returns the previous value. It blocks.
  std::optional<std::string> change(const SettingName& name, const std::optional<std::string>& value);
  /// The saved live changes. An entry without a value is a reset to the default.
  Changes saved() const;
  /// Saves and applies a change as if it had been saved before the start, so the command line still wins. It blocks.
  void adopt(const SettingName& name, const std::optional<std::string>& value);
  /// Reads the files again, and calls `put_into_effect` for each value that has changed there and that nothing stronger
  /// overrides. That function is to call `change`, which then saves nothing. It blocks.
  void reload(const Change& put_into_effect);
  /// Replaces a value without saving it, so it lasts until the next start.
  void override_value(const SettingName& name, const std::string& value);

 private:
  void check(const SettingName& name, const std::optional<std::string>& value) const;
  void apply(const SettingName& name, const std::optional<std::string>& value);
  void save(const Changes& changes) const;

  Settings settings_;
  const std::vector<std::string> files_;
  const std::filesystem::path saved_file_;
  const SettingValues from_command_line_;
  /// Guards `from_files_`. It is taken before `mutex_`.
  std::mutex reload_mutex_;
  SettingValues from_files_;
  /// The thread that is in `reload`, if any.
  std::atomic<std::thread::id> reloader_;
  mutable std::mutex mutex_;
  SettingValues values_;
  Changes saved_;
};

}  // namespace sectional
