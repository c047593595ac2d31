#include "cli/serve/arguments.hpp"

#include <boost/url/parse.hpp>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>

#include "base/text.hpp"
#include "cli/common/console.hpp"
#include "config/config.hpp"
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

constexpr std::size_t kLongestName = 100;

struct Origin {
  std::string text;
  std::string host;
};

Origin parse_origin(std::string_view text, const std::string& flag) {
  const auto url = boost::urls::parse_uri(text);
  if (!url || (url->scheme() != "http" && url->scheme() != "https") || url->host().empty() || url->has_userinfo() ||
      url->has_query() || url->encoded_path().size() > 1) {
    throw std::invalid_argument(flag + " takes http://HOST:PORT or https://HOST:PORT, not " + in_quotes(text) + ".");
  }
  return {std::string(url->encoded_origin()), url->host_address()};
}

bool is_stop_signal_pending() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGTERM) == 1 || sigismember(&pending, SIGINT) == 1;
}

}  // namespace

SettingValues given_settings(const ServeOptions& options) {
  // A flag wins over the environment.
  auto values = from_arguments(options);
  values.merge(from_environment());
  // The usual cost of a password's hash would be most of the start, and of each test that makes a user.
  if (options.ephemeral && options.configs.empty()) values.try_emplace({"chttpd_auth", "iterations"}, "1000");
  const Settings settings;
  for (const auto& [name, value] : values) {
    const auto fault = setting_fault(settings, name, value);
    if (fault && fault->kind != SettingFault::Kind::unknown) throw std::invalid_argument(fault->message);
  }
  return values;
}

void refuse_seed_list(const ServeOptions& options) {
  auto values = read_ini_files(options.configs);
  if (!options.etcd.empty() || values[{"cluster", "seedlist"}].find(',') == std::string::npos) return;
  throw std::invalid_argument(
      "cluster/seedlist names several nodes, and each would run alone with data of its own. Start them with --etcd "
      "and --node to form a cluster, or remove the setting.");
}

void log_setting_faults(const Config& config) {
  for (const auto& [name, value] : config.values()) {
    // `refuse_seed_list` has judged it. CouchDB's Helm chart always writes one.
    if (name.section == "cluster" && name.key == "seedlist") continue;
    if (const auto fault = setting_fault(config.settings(), name, value)) {
      spdlog::log(fault->kind == SettingFault::Kind::unknown ? spdlog::level::warn : spdlog::level::err, "{}",
                  fault->message);
    }
  }
}

cluster::Options parse_membership(const ServeOptions& options, const std::string& bind, const std::string& url) {
  std::vector<std::string> etcd;
  for_each_piece(options.etcd, ',',
                 [&](std::string_view one) { etcd.push_back(parse_origin(trim(one), "--etcd").text); });
  if (etcd.empty()) throw std::invalid_argument("--etcd takes the URLs of etcd's members.");
  const auto& name = options.node;
  const auto is_legal = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("@._-").find(c) != std::string_view::npos;
  };
  if (name.empty() || name.size() > kLongestName || name.starts_with('_') || !std::ranges::all_of(name, is_legal)) {
    throw std::invalid_argument("--node takes a name of letters, digits and @._- that does not start with _.");
  }
  auto own = parse_origin(options.advertise.empty() ? url : options.advertise, "--advertise");
  if (own.host == "0.0.0.0" || own.host == "::") {
    throw std::invalid_argument(
        "A node that listens on every address needs --advertise, with the URL at which others reach it.");
  }
  return {std::move(etcd),
          name,
          std::move(own.text),
          std::move(own.host),
          bind,
          options.restore_etcd,
          is_stop_signal_pending,
          options.versions_ahead};
}

}  // namespace sectional
