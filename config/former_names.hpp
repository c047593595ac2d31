#pragma once

#include "config/config.hpp"

namespace sectional {

/// The name that a setting has now, if CouchDB has moved it and still obeys the old one. Otherwise `name` itself.
SettingName current_name(SettingName name);

/// The same for each of them. Of two names for one setting, the current one counts.
SettingValues with_current_names(const SettingValues& values);

}  // namespace sectional
