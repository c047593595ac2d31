#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "server/peers/forwarded.hpp"

namespace sectional {

class AuditLog;
class Authenticator;
class BulkUpdater;
class Catalog;
class Config;
class Engine;
class Compactor;
class FairShares;
class MemoryAllowance;
class PartitionDeleter;
class RateLimits;
class ReshardQueue;
class Restorer;
class RunningQueries;
class ThreadPool;
class TimeSource;
struct SettingName;
struct Settings;
struct StoreAccess;
struct UserContext;

namespace backups {
class Backups;
}

namespace cluster {
class Cluster;
struct Options;
}  // namespace cluster

namespace replicator {
class Replicator;
struct JobStatus;
}  // namespace replicator

/// One running server without its network: the store, the threads and the databases, started and stopped in order.
class Node {
 public:
  /// `executable` is this binary, for the children that run JavaScript and restores.
  Node(Config& config, const std::filesystem::path& store, const std::string& executable, const StoreAccess& access,
       const cluster::Options& membership);
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  const std::string& name() const;
  const std::string& uuid() const;
  unsigned cores() const;
  const TimeSource& time() const;

  const Config& config() const;
  const Settings& settings() const;
  /// Saves a setting and puts it into effect, on the whole cluster if it is shared. No value restores the default.
  /// Returns the previous value. Throws `bad_request` for an invalid value. It blocks.
  std::optional<std::string> change_setting(const SettingName& name, const std::optional<std::string>& value);
  /// Takes up what has changed in this node's files of settings. Throws `bad_request` for a fault in them. It blocks.
  void reload_settings();

  AuditLog& audit_log();
  Authenticator& authenticator();
  backups::Backups& backups();
  BulkUpdater& bulk_updater();
  Catalog& catalog();
  Compactor& compactor();
  PartitionDeleter& partition_deleter();
  Restorer& restorer();
  cluster::Cluster& cluster() const;
  FairShares& fair_shares();
  MemoryAllowance& memory();
  RunningQueries& running_queries();
  const RateLimits& rate_limits() const;
  /// The threads for reads that need the disk, and for whatever else blocks.
  ThreadPool& pool();
  Engine& engine();
  /// Call it once, before any request is served. `serve_locally` serves a socket of the replicator with a user's
  /// rights, and `serve_forwarded` answers the requests that other nodes forward.
  void start_jobs(const std::function<void(int, const UserContext&)>& serve_locally,
                  cluster::ServeForwarded serve_forwarded);
  ReshardQueue& reshardings() const;
  /// Null while this node runs no jobs.
  std::shared_ptr<replicator::Replicator> replicator() const;
  /// The replications that this node has.
  std::vector<replicator::JobStatus> replications() const;
  /// Ends replications, resharding, bulk updates, a restore, the removal of data and the backup, and refuses forwarded
  /// requests from then on.
  void stop_jobs();

  /// Leaves the cluster and ends indexing and JavaScript, which fails the requests that wait for them.
  void stop_background_work();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sectional
