#include "cli/serve/serve.hpp"

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <csignal>

#include "base/crypto/crypto.hpp"
#include "base/text.hpp"
#include "cli/common/temporary_folder.hpp"
#include "cli/serve/arguments.hpp"
#include "config/durable_file.hpp"
#include "http/middleware/log.hpp"
#include "http/transport/listener.hpp"
#include "http/transport/tls.hpp"
#include "net/network_threads.hpp"
#include "server/access/authenticator.hpp"
#include "server/catalog/catalog.hpp"
#include "server/cluster/cluster.hpp"
#include "server/node.hpp"
#include "storage/engine/data_folder.hpp"

namespace sectional {
namespace {

/// Creates the user `admin` with a random password, which it returns, and writes to `password_file` if one is named.
std::string make_first_admin(Node& node, const std::string& password_file) {
  auto password = to_hex(random_bytes(12));
  if (!password_file.empty()) replace_file(password_file, password + "\n");
  // Only a cluster's leader sets the admin for all nodes: a later node must not replace an admin that the others have.
  if (node.cluster().is_leader()) {
    node.change_setting({std::string(Admins::kSection), "admin"}, password);
  } else {
    node.authenticator().admins().change("admin", password);
  }
  return password;
}

/// This bypasses the log, which may be stored or turned off.
void print_first_admin(const std::string& password, const std::string& password_file) {
  if (password_file.empty()) {
    fmt::print("No admin was set, so this one was made. It is shown only once.\n  user: admin\n  password: {}\n",
               password);
  } else {
    fmt::print("No admin was set, so the user admin was made. Its password is in {}.\n", password_file);
  }
  std::fflush(stdout);
}

/// The one line of standard output of an ephemeral server. `password` is the admin's, or empty to leave the login out.
void print_url(std::string url, const std::string& password) {
  if (!password.empty()) url.insert(url.find("//") + 2, "admin:" + password + "@");
  fmt::print("{}\n", url);
  std::fflush(stdout);
}

TlsOptions tls_options(const Config& config) {
  auto values = config.values();
  TlsOptions options{values[{"ssl", "cert_file"}], values[{"ssl", "key_file"}], values[{"ssl", "password"}]};
  if (options.certificate_file.empty() || options.key_file.empty()) {
    throw std::invalid_argument("ssl/enable needs ssl/cert_file and ssl/key_file.");
  }
  const bool verifies = config.settings().verify_client_certificates.is("true");
  options.requires_client_certificate = config.settings().require_client_certificate.is("true");
  if (options.requires_client_certificate && !verifies) {
    throw std::invalid_argument("ssl/fail_if_no_peer_cert needs ssl/verify_ssl_certificates.");
  }
  if (verifies) options.client_authorities_file = values[{"ssl", "cacert_file"}];
  if (verifies && options.client_authorities_file.empty()) {
    throw std::invalid_argument("ssl/verify_ssl_certificates needs ssl/cacert_file.");
  }
  return options;
}

/// Blocks the signals that the server acts on, in this thread and all that it starts, so that one place waits for them.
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
  sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

void reload_settings(Node& node) {
  try {
    node.reload_settings();
    spdlog::info("read the files of settings again");
  } catch (const Error& error) {
    spdlog::error("cannot take up the files of settings: {}", error.reason());
  }
}

void run(const ServeOptions& options) {
  const auto signals = prepare_process();
  const auto given = given_settings(options);
  refuse_seed_list(options);
  std::optional<TemporaryFolder> temporary;
  const DataFolder folder(options.ephemeral ? temporary.emplace().path() : std::filesystem::path(options.data));
  Config config(options.configs, folder.saved_settings(), given);
  if (config.settings().log_format.is("json")) start_log(LogFormat::json);

  const auto& settings = config.settings();
  auto values = config.values();
  auto address = values.try_emplace(kBindAddress, "127.0.0.1").first->second;
  if (address == "any") address = "0.0.0.0";
  const bool has_tls = settings.enable_tls.is("true");
  const bool confines_plain_http = has_tls && !settings.allow_plain_http.is("true") && !is_loopback(address);
  // The listener is declared before the node so that it outlives the node's threads, which post to it until they end.
  Listener listener(confines_plain_http ? "127.0.0.1" : address, static_cast<std::uint16_t>(settings.port()));
  const auto tls_url = has_tls ? listener.add_tls(address, static_cast<std::uint16_t>(settings.tls_port()),
                                                  TlsIdentity(tls_options(config)))
                               : "";
  const auto public_url = confines_plain_http ? tls_url : listener.url();
  auto membership = options.etcd.empty() ? cluster::Options() : parse_membership(options, address, public_url);
  membership.open_peers = std::bind_front(open_peers, std::ref(listener.threads()));
  Node node(config, folder.store(), "/proc/self/exe", options.access, membership);
  log_setting_faults(config);
  const auto& password_file = options.first_password_file;
  const auto password = node.authenticator().admins().empty() ? make_first_admin(node, password_file) : "";
  if (!password.empty() && !options.ephemeral) print_first_admin(password, password_file);

  listener.start(node);
  if (!tls_url.empty()) announce(spdlog::level::info, "Sectional serves TLS on " + tls_url);
  // Scripts wait for this line.
  announce(spdlog::level::info, "Sectional is listening on " + listener.url());
  if (options.ephemeral) print_url(public_url, password_file.empty() ? password : "");
  for (int signal = 0; sigwait(&signals, &signal) == 0 && signal == SIGHUP;) reload_settings(node);
  spdlog::info("stopping");
  node.cluster().hand_over();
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
