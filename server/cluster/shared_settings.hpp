#pragma once

#include <functional>
#include <mutex>

#include "cluster/directory/etcd.hpp"
#include "config/config.hpp"
#include "server/peers/context.hpp"

// A live change of a setting holds for the whole cluster, unless the setting is about one machine.

namespace sectional::cluster {

// Settings hold password hashes and the secret of cookies, so etcd gets their values encrypted with `sealing_key`.

Put setting_put(const SettingName& name, const std::optional<std::string>& value, const std::string& sealing_key);
/// The shared settings among the given etcd keys. One that the key does not open is left out.
Config::Changes settings_in(const Listing& listing, const std::string& sealing_key);

/// Keeps this node's settings and its record of logouts the same as the cluster's. Any thread may call it.
class SharedSettings {
 public:
  /// Saves a setting on this node and puts it into effect; no value restores the default. Returns the previous value.
  using Apply = std::function<std::optional<std::string>(const SettingName&, const std::optional<std::string>&)>;
  /// The new time of each changed logout record, in decimal milliseconds. A key without a value is removed.
  using LogoutChanges = std::map<std::string, std::optional<std::string>>;

  SharedSettings(const Context& context, const Config& config, std::string sealing_key)
      : context_(context), config_(config), sealing_key_(std::move(sealing_key)) {}

  /// Sets what takes the changes that are made on any node. Call it before the directory starts.
  void connect(Apply apply, std::function<void(const LogoutChanges&)> adopt_logouts);
  /// The directory's observer calls it.
  void follow(const Listing& changes);
  /// Applies again any setting that failed to apply here, or that was rolled back here although etcd has it.
  void repair();
  /// Encrypts the settings that format 1 has left in etcd as they are. Returns whether there were any. It blocks.
  bool seal_old_settings() const;

  // These two return once every node that serves has the change.

  /// Changes a setting on all nodes, or only here if it is about one machine. Returns the previous value.
  std::optional<std::string> change(const SettingName& name, const std::optional<std::string>& value);
  void share_logouts(const LogoutChanges& changes) const;

 private:
  void adopt(const Listing& listing, bool is_repeated);

  const Context& context_;
  const Config& config_;
  const std::string sealing_key_;
  Apply apply_;
  std::function<void(const LogoutChanges&)> adopt_logouts_;
  /// Held while a setting has been changed on this node but not yet in etcd.
  std::mutex change_mutex_;
  /// Held while etcd's settings are applied, so that an older value never follows a newer one.
  std::mutex adopt_mutex_;
};

}  // namespace sectional::cluster
