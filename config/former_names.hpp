#pragma once

#include "config/config.hpp"

namespace sectional {

/// The current name of a setting that CouchDB has renamed but still accepts under `name`. Otherwise `name` itself.
SettingName current_name(SettingName name);

/// Gives every setting its current name. If a setting appears under both names, the value under the current one wins.
SettingValues with_current_names(const SettingValues& values);

}  // namespace sectional
