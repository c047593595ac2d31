#include "config/former_names.hpp"

#include <algorithm>
#include <array>

namespace sectional {
namespace {

constexpr auto kMovedFromHttpd =
    std::to_array<std::string_view>({"config_whitelist", "enable_cors", "enable_xframe_options",
                                     "max_http_request_size", "x_forwarded_host", "x_forwarded_proto"});

}  // namespace

SettingName current_name(SettingName name) {
  if (name.section == "couch_httpd_auth") name.section = "chttpd_auth";
  const bool moved_to_chttpd = (name.section == "httpd" && std::ranges::count(kMovedFromHttpd, name.key) != 0) ||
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
