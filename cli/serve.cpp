#include "cli/serve.hpp"

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>

#include "cli/membership.hpp"
#include "config/config.hpp"
#include "http/listener.hpp"
#include "http/log.hpp"
#include "http/tls.hpp"
#include "model/crypto.hpp"
#include "model/text.hpp"
#include "server/access/authenticator.hpp"
#include "server/catalog.hpp"
#include "server/cluster/cluster.hpp"
#include "server/cluster/shared_settings.hpp"
#include "server/limits/rate_limits.hpp"
#include "server/node.hpp"
#include "server/replicator/replicator.hpp"
#include "storage/data_folder.hpp"

namespace sectional {
namespace {

const SettingName kBindAddress{"chttpd", "bind_address"};

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

SettingValues command_line_settings(const ServeOptions& options) {
  SettingValues values;
  for (const auto& text : options.settings) {
    const auto equals = text.find('=');
    const auto dot = text.find_first_of("./");
    if (equals == std::string::npos || dot == 0 || dot == std::string::npos || dot + 1 >= equals) {
      throw std::invalid_argument("--set takes section.key=value, not \"" + excerpt(text) + "\".");
    }
    values[{text.substr(0, dot), text.substr(dot + 1, equals - dot - 1)}] = text.substr(equals + 1);
  }
  if (!options.port.empty()) values[{"chttpd", "port"}] = options.port;
  if (!options.bind.empty()) values[kBindAddress] = options.bind;

  const auto user = environment("COUCHDB_USER");
  const auto password = environment("COUCHDB_PASSWORD");
  if (user.empty() != password.empty()) {
    throw std::invalid_argument("Set both COUCHDB_USER and COUCHDB_PASSWORD, or neither.");
  }
  if (!user.empty()) values[{std::string(Admins::kSection), user}] = password;
  return values;
}

/// CouchDB's files hold many settings that mean nothing here, so an unknown one is not an error.
void warn_of_unknown(const Config& config, const SettingValues& values) {
  for (const auto& [name, value] : values) {
    if (config.is_typed(name) || Authenticator::owns(name) || name == kBindAddress) continue;
    if (RateLimits::owns(name) || name == replicator::kAuthoritiesFile || cluster::is_own_setting(name)) continue;
    spdlog::warn("unknown setting {}/{} has no effect", excerpt(name.section), excerpt(name.key));
  }
}

void make_first_admin(Node& node) {
  const auto password = to_hex(random_bytes(12));
  // Only a cluster's first node speaks for all: a later one must not replace an admin that the others have.
  if (node.cluster() != nullptr && node.cluster()->is_leader()) {
    node.change_setting({std::string(Admins::kSection), "admin"}, password);
  } else {
    node.authenticator().admins().change("admin", password);
  }
  // Not through the log, which may be kept or turned off.
  fmt::print("No admin was set, so this one was made. It is shown only once.\n  user: admin\n  password: {}\n",
             password);
  std::fflush(stdout);
}

std::string listen_for_tls(Listener& listener, const std::string& address, const Config& config) {
  auto values = config.values();
  const auto& certificate = values[{"ssl", "cert_file"}];
  const auto& key = values[{"ssl", "key_file"}];
  if (certificate.empty() || key.empty())
    throw std::invalid_argument("ssl/enable needs ssl/cert_file and ssl/key_file.");
  return listener.add_tls(address, static_cast<std::uint16_t>(config.settings().tls_port()),
                          TlsIdentity(certificate, key, values[{"ssl", "password"}]));
}

/// Blocks the signals that stop the server in this thread and all that it starts, so that one place waits for them.
sigset_t prepare_process() {
  std::signal(SIGPIPE, SIG_IGN);
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

void run(const ServeOptions& options) {
  const auto signals = prepare_process();
  const auto from_file = options.config.empty() ? SettingValues() : read_ini_file(options.config);
  const auto from_command_line = command_line_settings(options);
  const DataFolder folder(options.data);
  Config config(from_file, folder.saved_settings(), from_command_line);
  if (config.settings().log_format.is("json")) start_log(LogFormat::json);

  auto values = config.values();
  const auto address = values.try_emplace(kBindAddress, "127.0.0.1").first->second;
  // Before the node, whose threads may post to the listener's until they end.
  Listener listener(address, static_cast<std::uint16_t>(config.settings().port()));
  const auto tls_url = config.settings().enable_tls.is("true") ? listen_for_tls(listener, address, config) : "";
  const auto membership =
      options.etcd.empty() ? std::nullopt : std::optional(parse_membership(options, address, listener.url()));
  Node node(config, folder.store(), "/proc/self/exe", options.access, membership ? &*membership : nullptr);
  warn_of_unknown(config, from_file);
  warn_of_unknown(config, from_command_line);
  if (node.authenticator().admins().empty()) make_first_admin(node);

  listener.start(node);
  if (!tls_url.empty()) announce(spdlog::level::info, "Sectional serves TLS on " + tls_url);
  // Scripts wait for this line.
  announce(spdlog::level::info, "Sectional is listening on " + listener.url());
  int signal = 0;
  sigwait(&signals, &signal);
  spdlog::info("stopping");
  node.stop_jobs();
  node.catalog().end_feeds();
  listener.stop();
}

}  // namespace

int serve(const ServeOptions& options) {
  start_log(LogFormat::text);
  try {
    run(options);
  } catch (const std::exception& error) {
    announce(spdlog::level::err, fmt::format("sectional: {}", error.what()));
    return 1;
  }
  spdlog::info("stopped");
  return 0;
}

}  // namespace sectional
