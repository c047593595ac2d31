#pragma once

#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>

#include "base/async/job_runner.hpp"
#include "config/config.hpp"
#include "server/replication_spec/job_rights.hpp"
#include "server/replication_spec/spec.hpp"
#include "server/replicator/progress.hpp"

namespace sectional::replicator {

/// The setting that names a file of trusted certificate authorities. It is not among the typed `Settings`.
inline const SettingName kAuthoritiesFile{"replicator", "ssl_trusted_certificates_file"};

/// Takes a connected socket, and serves this server's API on it as if every request were the user's.
/// Any thread may call it.
using ServeLocally = std::function<void(int socket, const UserContext& user)>;

/// What a node lends to its replications.
struct Environment {
  const Config& config;
  const TimeSource& time;
  JobRunner& runner;
  std::string node_uuid;
  std::filesystem::path spool_folder;
  ServeLocally serve_locally;
  Logins logins;
  /// Whether it falls to this node to run the job of that id.
  std::function<bool(std::string_view)> is_own;
};

/// Runs a replication on this thread until the target has caught up, or for a continuous one until it fails or is
/// stopped. It calls `report` after each page of the feed and each checkpoint.
/// `user` is what `current_user` returned. Once that changes, it sends no request and throws `Stopped`, to be rerun.
/// Returns the JSON that answers `_replicate`. Throws `Stopped`, `RightsLost`, or an error that holds no credentials.
std::string replicate(const Spec& spec, const UserContext& user, const Environment& environment,
                      const std::stop_token& stop, const std::function<void(const Progress&)>& report);

}  // namespace sectional::replicator
