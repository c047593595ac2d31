#pragma once

#include "cli/serve/serve.hpp"
#include "config/config.hpp"
#include "server/cluster/options.hpp"

namespace sectional {

inline const SettingName kBindAddress{"chttpd", "bind_address"};

/// The settings that the arguments and the environment give. Throws a `std::exception` for one that is malformed,
/// misnamed or not supported.
SettingValues given_settings(const ServeOptions& options);

/// Throws if the files of settings cannot be read, or are those of a CouchDB cluster while this node would run alone.
void refuse_seed_list(const ServeOptions& options);

/// Logs each setting that will not do what it says. CouchDB's files hold many of them, so none stops the server.
void log_setting_faults(const Config& config);

/// Parses `--etcd`, `--node` and `--advertise` for a server that listens on the address `bind` and at `url`. Throws
/// `std::invalid_argument`.
cluster::Options parse_membership(const ServeOptions& options, const std::string& bind, const std::string& url);

}  // namespace sectional
