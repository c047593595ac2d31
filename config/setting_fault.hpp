#pragma once

#include "config/config.hpp"

namespace sectional {

/// Why a setting would not do what its author meant.
struct SettingFault {
  enum class Kind {
    /// The server does not act on it, and that does no harm. Tools made for CouchDB set many such.
    unknown,
    /// Its name is a near miss of a known one, or is in the wrong section.
    misnamed,
    /// CouchDB acts on it and this server cannot, so to ignore it could leak or lose data, or let someone in.
    unsupported,
  };

  Kind kind;
  /// Whole sentences, which name the setting and never quote its value.
  std::string message;
};

/// Nothing if the server does as the setting says. `name` is a current name. The value's syntax is not checked here.
std::optional<SettingFault> setting_fault(const Settings& settings, const SettingName& name, std::string_view value);

}  // namespace sectional
