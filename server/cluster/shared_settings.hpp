#pragma once

#include "cluster/directory/etcd.hpp"
#include "config/config.hpp"

// A live change of a setting holds for the whole cluster, unless the setting is about one machine.

namespace sectional::cluster {

/// Whether the setting says where one node listens, how it joins the cluster, or that it is in maintenance.
bool is_own_setting(const SettingName& name);
bool is_shared(const SettingName& name);

Put setting_put(const SettingName& name, const std::optional<std::string>& value);
/// The shared settings among the given etcd keys.
Config::Changes settings_in(const Listing& listing);

}  // namespace sectional::cluster
