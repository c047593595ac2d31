#pragma once

#include <map>
#include <memory>
#include <variant>

#include "base/budget.hpp"
#include "base/error.hpp"
#include "server/cluster/options.hpp"
#include "server/peers/forwarded.hpp"
#include "server/peers/status.hpp"

namespace sectional {
class Catalog;
class CatalogStore;
class Config;
class Database;
class Indexer;
class JobStore;
class Reclaimer;
class Sandbox;
class TimeSource;
struct SettingName;
}  // namespace sectional

namespace sectional::cluster {

/// What a node lends to its part of the cluster.
struct Services {
  Config& config;
  const TimeSource& time;
  CatalogStore& store;
  Reclaimer& reclaimer;
  Sandbox& sandbox;
  Indexer& indexer;
  unsigned cores;
};

/// This node as a member of a cluster. A standalone node is a cluster of one, with its directory in its own store. Any
/// thread may call it.
class Cluster {
 public:
  /// Saves a setting on this node and puts it into effect; no value restores the default. Returns the previous value.
  using ApplySetting = std::function<std::optional<std::string>(const SettingName&, const std::optional<std::string>&)>;
  using Forwarded = std::variant<ForwardedResponse, Error>;
  /// The new time of each changed logout record, in decimal milliseconds. A key without a value is removed.
  using LogoutChanges = std::map<std::string, std::optional<std::string>>;

  /// With etcd, it joins or founds the cluster, unless the data folder is a member's already. A folder that has yet to
  /// join waits for etcd. Throws `std::runtime_error` with a message for the operator.
  Cluster(const Options& options, const Services& services);
  ~Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  /// `adopt` gets every record of a logout, and each later change. Call it before `start`.
  void follow_logouts(std::function<void(const LogoutChanges&)> adopt);
  /// Starts the member's threads, and waits a while for its lease. `apply_setting` gets the changes made on other
  /// nodes. Throws `std::runtime_error` if there is no lease and waiting longer would not help.
  void start(ApplySetting apply_setting);
  /// Sets what answers the requests that other nodes forward. While it is null, they are refused.
  void serve_forwarded(ServeForwarded serve);
  /// Gives up the lease, so that other nodes take over its shards, and fails the requests that wait on it. It blocks.
  void stop();

  const std::string& uuid() const;
  bool is_standalone() const;
  Catalog& catalog();
  /// The saved jobs that are not tied to one node.
  JobStore& jobs();
  bool has_lease() const;
  /// Throws `service_unavailable`, with the reason, unless this node has a valid lease.
  void require_lease() const;
  /// Whether this is the one node that runs replications and resharding.
  bool is_leader() const;
  /// The leader's name. Throws `service_unavailable` if there is no leader.
  std::string leader() const;
  /// The cluster version that the nodes use with each other.
  std::uint32_t version() const;

  /// All nodes, sorted by name. Their counts of replicas and primaries are filled in only `with_counts`.
  std::vector<NodeStatus> nodes(bool with_counts = false) const;
  std::vector<ShardStatus> shards(const Database& database) const;
  std::vector<TransferStatus> transfers() const;
  std::size_t queued_write_bytes() const;
  /// Has another node answer a client's request. It never blocks, and `done` runs on any thread.
  void forward(const std::string& node, ForwardedRequest request, std::function<void(Forwarded)> done);

  // The remaining methods block.

  /// The status of each shard, with the state that each of its replicas reports.
  std::vector<ShardStatus> inspect(const Database& database, bool with_digests, Budget& budget) const;
  /// The traffic that all live nodes have counted for a database.
  GatheredTraffic traffic(const Database& database, Budget& budget) const;
  /// Changes a setting on all nodes, or only here if it is about one machine. Returns the previous value.
  std::optional<std::string> change_setting(const SettingName& name, const std::optional<std::string>& value);
  /// Returns once every node that serves has adopted the changes.
  void share_logouts(const LogoutChanges& changes);
  void set_draining(const std::string& node, bool is_draining);
  void move(Database& database, HashRange range, const std::string& from, const std::string& to);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sectional::cluster
