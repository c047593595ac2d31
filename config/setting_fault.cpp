#include "config/setting_fault.hpp"

#include <algorithm>
#include <array>

#include "base/near_miss.hpp"
#include "base/text.hpp"

namespace sectional {
namespace {

using Names = std::vector<std::string_view>;

/// Sections whose keys are names of the operator's choosing.
constexpr auto kOpenSections = std::to_array<std::string_view>({"admins", "jwt_keys", "rate_limits"});

/// The settings that the server acts on and that are not members of `Settings`.
constexpr auto kReadByName = std::to_array<std::string_view>({
    "chttpd/authentication_handlers",
    "chttpd/bind_address",
    "chttpd/config_whitelist",
    "chttpd_auth/cookie_domain",
    "chttpd_auth/hash_algorithms",
    "chttpd_auth/same_site",
    "chttpd_auth/secret",
    "chttpd_auth/x_auth_roles",
    "chttpd_auth/x_auth_token",
    "chttpd_auth/x_auth_username",
    "cluster/etcd_ca_file",
    "cluster/etcd_cert_file",
    "cluster/etcd_key_file",
    "cluster/etcd_password",
    "cluster/etcd_prefix",
    "cluster/etcd_user",
    "cluster/name",
    "cluster/secret",
    "cluster/zone",
    "cors/exposed_headers",
    "cors/headers",
    "cors/methods",
    "cors/origins",
    "jwt_auth/required_claims",
    "jwt_auth/roles_claim_name",
    "jwt_auth/roles_claim_path",
    "replicator/ssl_trusted_certificates_file",
    "ssl/cacert_file",
    "ssl/cert_file",
    "ssl/key_file",
    "ssl/password",
});

/// Harmless settings of CouchDB's that would otherwise be reported as misspellings of this server's.
constexpr auto kLookalikes = std::to_array<std::string_view>({
    "httpd/authentication_handlers",
    "httpd/bind_address",
    "httpd/max_connections",
    "replicator/cacert_file",
    "replicator/cert_file",
    "replicator/key_file",
});

struct Unsupported {
  /// `section/key`, or a prefix followed by `*`.
  std::string_view name;
  /// The value that matches what the server does anyway, in lower case without spaces. It is no fault, nor is "".
  std::string_view in_effect;
  std::string_view advice;
};

constexpr auto kUnsupported = std::to_array<Unsupported>({
    {"chttpd/enable_xframe_options", "false", "Let a proxy add X-Frame-Options."},
    {"chttpd/x_forwarded_host", "x-forwarded-host", "Let the proxy send X-Forwarded-Host."},
    {"chttpd/x_forwarded_proto", "x-forwarded-proto", "Let the proxy send X-Forwarded-Proto."},
    {"cluster/placement", "", "Copies are spread over all zones, as each node's cluster/zone names them."},
    {"cluster/seedlist", "", "Nodes find each other through etcd: start each with --etcd and --node."},
    {"cors:*", "", "The section [cors] holds for every host."},
    {"couch_peruser/enable", "false", "A partitioned database with `partition_members` gives each user a partition."},
    {"couchdb/database_dir", "", "The data is in the folder that --data names."},
    {"couchdb/enable_database_recovery", "false", "Deleting a database erases it. Keep backups."},
    {"couchdb/view_index_dir", "", "Indexes are in the folder that --data names."},
    {"csp/attachments_header_value", "sandbox", "Attachments are served in a sandbox."},
    {"csp/header_value", "", "The dashboard has a fixed policy."},
    {"csp/showlist_header_value", "sandbox", "The answers of design functions are served in a sandbox."},
    {"csp/utils_header_value", "", "The dashboard has a fixed policy."},
    {"httpd_db_handlers/*", "", "Routes cannot be replaced or turned off."},
    {"httpd_design_handlers/*", "", "Routes cannot be replaced or turned off."},
    {"httpd_global_handlers/*", "", "Routes cannot be replaced or turned off."},
    {"replicator/ssl_certificate_max_depth", "", "The chain of a peer's certificate may have any length."},
    {"replicator/valid_endpoint_protocols", "http,https", "replicator/allowed_hosts limits the URLs of users."},
    {"reshard/delete_source", "true", "Resharding erases the old shards. Make a backup first."},
    {"ssl/ciphers", "", "The ciphers are ECDHE with AES-GCM or ChaCha20."},
    {"ssl/ssl_certificate_max_depth", "", "The chain of a client's certificate may have any length."},
    {"ssl/tls_versions", "", "The versions are TLS 1.2 and 1.3."},
    {"ssl/verify_fun", "", "The certificates of clients are checked against ssl/cacert_file."},
    {"vhosts/*", "", "Every host serves the whole API. Let a proxy map hosts to paths."},
});

bool has(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

const Unsupported* find_unsupported(std::string_view path) {
  const auto* found = std::ranges::find_if(kUnsupported, [&](const Unsupported& entry) {
    return entry.name.ends_with('*') ? path.starts_with(entry.name.substr(0, entry.name.size() - 1))
                                     : path == entry.name;
  });
  return found == kUnsupported.end() ? nullptr : found;
}

/// The keys that the server acts on, by section.
std::map<std::string_view, Names> known_keys(const Settings& settings) {
  std::map<std::string_view, Names> keys;
  for (const auto section : kOpenSections) keys.try_emplace(section);
  for (const auto* setting : settings.all) keys[setting->spec().section].push_back(setting->spec().key);
  for (const auto* setting : settings.texts) keys[setting->spec().section].push_back(setting->spec().key);
  for (const auto path : kReadByName) keys[path.substr(0, path.find('/'))].push_back(path.substr(path.find('/') + 1));
  return keys;
}

/// The setting that `name`, which is not known, was probably meant to be.
std::optional<std::string> meant_by(const SettingName& name, const std::map<std::string_view, Names>& known) {
  const auto path = [](std::string_view section, std::string_view key) {
    return std::string(section).append("/").append(key);
  };
  // CouchDB has `httpd` beside `chttpd`, and it is easy to take the one for the other.
  if (!known.contains(name.section) && name.section != "httpd") {
    Names sections;
    for (const auto& [section, keys] : known) sections.push_back(section);
    const auto section = near_miss(name.section, sections);
    if (!section) return std::nullopt;
    return path(*section, near_miss(name.key, known.at(*section)).value_or(name.key));
  }
  if (const auto own = known.find(name.section); own != known.end()) {
    if (const auto key = near_miss(name.key, own->second)) return path(name.section, *key);
  }
  // A key of one word, such as `port`, means something else in each section.
  if (name.key.find('_') == std::string::npos) return std::nullopt;
  for (const auto& [section, keys] : known) {
    if (has(keys, name.key)) return path(section, name.key);
  }
  return std::nullopt;
}

}  // namespace

std::optional<SettingFault> setting_fault(const Settings& settings, const SettingName& name, std::string_view value) {
  using enum SettingFault::Kind;
  const auto known = known_keys(settings);
  const auto own = known.find(name.section);
  if (has(kOpenSections, name.section) || (own != known.end() && has(own->second, name.key))) return std::nullopt;

  const auto path = name.section + "/" + name.key;
  if (const auto* entry = find_unsupported(path)) {
    auto asked = lower_case(value);
    std::erase(asked, ' ');
    if (asked.empty() || asked == entry->in_effect) return std::nullopt;
    return SettingFault{unsupported,
                        "The setting " + excerpt(path) + " is not supported. " + std::string(entry->advice)};
  }
  if (const auto meant = has(kLookalikes, path) ? std::nullopt : meant_by(name, known)) {
    return SettingFault{misnamed, "There is no setting " + excerpt(path) + ". Did you mean " + excerpt(*meant) + "?"};
  }
  return SettingFault{unknown, "The unknown setting " + excerpt(path) + " has no effect."};
}

}  // namespace sectional
