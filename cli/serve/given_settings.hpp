#pragma once

#include "cli/serve/serve.hpp"
#include "config/config.hpp"

namespace sectional {

inline const SettingName kBindAddress{"chttpd", "bind_address"};

/// The settings that the arguments and the environment give. Throws a `std::exception` for one that is malformed,
/// misnamed or not supported.
SettingValues given_settings(const ServeOptions& options);

/// Logs each setting that will not do what it says. CouchDB's files hold many of them, so none stops the server.
void log_setting_faults(const Config& config);

}  // namespace sectional
