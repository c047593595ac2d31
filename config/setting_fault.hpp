#pragma once

#include "config/config.hpp"

namespace sectional {

/// Why a setting would not do what its author meant.
struct SettingFault {
  enum class Kind {
    /// The server ignores the setting, which does no harm. Tools made for CouchDB set many of these.
    unknown,
    /// The name is a near miss of a known one, or is in the wrong section.
    misnamed,
    /// CouchDB obeys the setting and this server cannot, so ignoring it could leak or lose data, or let someone in.
    unsupported,
  };

  Kind kind;
  /// Whole sentences, which name the setting and never quote its value.
  std::string message;
};

/// Returns nothing if the server obeys the setting. `name` must be a `current_name`. The value's syntax is not checked.
std::optional<SettingFault> setting_fault(const Settings& settings, const SettingName& name, std::string_view value);

}  // namespace sectional
