#include "config/former_names.hpp"

namespace sectional {

SettingName current_name(SettingName name) {
  if (name.section == "couch_httpd_auth") name.section = "chttpd_auth";
  const bool moved_to_chttpd =
      (name.section == "httpd" && (name.key == "enable_cors" || name.key == "max_http_request_size")) ||
      (name.section == "chttpd_auth" && name.key == "require_valid_user");
  if (moved_to_chttpd) name.section = "chttpd";
  return name;
}

SettingValues with_current_names(const SettingValues& values) {
  SettingValues renamed;
  for (const auto& [name, value] : values) {
    const auto current = current_name(name);
    if (current == name || !values.contains(current)) renamed[current] = value;
  }
  return renamed;
}

}  // namespace sectional
