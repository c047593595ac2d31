#include "cli/serve/given_settings.hpp"

#include <spdlog/spdlog.h>

#include "base/text.hpp"
#include "config/secrets.hpp"
#include "config/setting_fault.hpp"
#include "server/access/admins.hpp"

namespace sectional {
namespace {

/// Splits `section.key=text`. The error quotes only the name, since the text could be a secret.
std::pair<SettingName, std::string> split_assignment(const std::string& assignment, const std::string& usage) {
  const auto equals = assignment.find('=');
  const auto dot = assignment.find_first_of("./");
  if (equals == std::string::npos || dot == 0 || dot == std::string::npos || dot + 1 >= equals) {
    throw std::invalid_argument(usage + ", not \"" + excerpt(assignment.substr(0, equals)) + "\".");
  }
  return {{assignment.substr(0, dot), assignment.substr(dot + 1, equals - dot - 1)}, assignment.substr(equals + 1)};
}

SettingValues from_environment() {
  SettingValues values;
  const auto user = secret_from_environment("COUCHDB_USER");
  const auto password = secret_from_environment("COUCHDB_PASSWORD");
  if (user.has_value() != password.has_value()) {
    throw std::invalid_argument("Set both COUCHDB_USER and COUCHDB_PASSWORD, or neither.");
  }
  if (user) values[{std::string(Admins::kSection), *user}] = *password;
  if (const auto secret = secret_from_environment("COUCHDB_SECRET")) values[{"chttpd_auth", "secret"}] = *secret;
  if (const auto secret = secret_from_environment("SECTIONAL_CLUSTER_SECRET")) values[{"cluster", "secret"}] = *secret;
  return values;
}

SettingValues from_arguments(const ServeOptions& options) {
  SettingValues values;
  for (const auto& assignment : options.settings) {
    const auto [name, value] = split_assignment(assignment, "--set takes section.key=value");
    values[name] = value;
  }
  for (const auto& assignment : options.settings_from_files) {
    const auto [name, file] = split_assignment(assignment, "--set-file takes section.key=FILE");
    values[name] = secret_from_file(file);
  }
  for (const auto& assignment : options.settings_from_environment) {
    const auto [name, variable] = split_assignment(assignment, "--set-env takes section.key=VARIABLE");
    const auto value = secret_from_environment(variable);
    if (!value)
      throw std::invalid_argument("--set-env names the variable " + excerpt(variable) + ", which is not set.");
    values[name] = *value;
  }
  if (!options.port.empty()) values[{"chttpd", "port"}] = options.port;
  if (!options.bind.empty()) values[kBindAddress] = options.bind;
  return with_current_names(values);
}

}  // namespace

SettingValues given_settings(const ServeOptions& options) {
  // A flag wins over the environment.
  auto values = from_arguments(options);
  values.merge(from_environment());
  const Settings settings;
  for (const auto& [name, value] : values) {
    const auto fault = setting_fault(settings, name, value);
    if (fault && fault->kind != SettingFault::Kind::unknown) throw std::invalid_argument(fault->message);
  }
  return values;
}

void log_setting_faults(const Config& config) {
  for (const auto& [name, value] : config.values()) {
    if (const auto fault = setting_fault(config.settings(), name, value)) {
      spdlog::log(fault->kind == SettingFault::Kind::unknown ? spdlog::level::warn : spdlog::level::err, "{}",
                  fault->message);
    }
  }
}

}  // namespace sectional
