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
class Reclaimer;
struct Services;
struct SettingName;
}  // namespace sectional

namespace sectional::cluster {

/// This node as a member of a cluster. Any thread may call it.
class Cluster {
 public:
  /// As `Config::change`, and the change takes effect.
  using ApplySetting = std::function<std::optional<std::string>(const SettingName&, const std::optional<std::string>&)>;
  using Forwarded = std::variant<ForwardedResponse, Error>;
  /// As `Logouts::Changes`.
  using LogoutChanges = std::map<std::string, std::optional<std::string>>;

  /// As `join_cluster`.
  Cluster(const Options& options, Config& config, const Services& services, CatalogStore& store, Reclaimer& reclaimer,
          unsigned cores);
  ~Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  /// `adopt` gets every record of a logout, and each later change. Call it before `start`.
  void follow_logouts(std::function<void(const LogoutChanges&)> adopt);
  /// Takes part, and waits a while for its lease. `apply_setting` gets other nodes' changes. Throws
  /// `std::runtime_error` if waiting would not help.
  void start(ApplySetting apply_setting);
  /// Sets what answers the requests that other nodes forward. While it is null, they are refused.
  void serve_forwarded(ServeForwarded serve);
  /// Leaves its shards to others, and fails whatever waits for it. It blocks.
  void stop();

  const std::string& uuid() const;
  Catalog& catalog();
  bool has_lease() const;
  /// Throws `service_unavailable`, with the reason, unless it has one.
  void require_lease() const;
  /// Whether it is the one node that runs replications and resharding.
  bool is_leader() const;
  /// Its name. Throws `service_unavailable` if there is none.
  std::string leader() const;
  /// The cluster version that the nodes use with each other.
  std::uint32_t version() const;

  /// By name. Only `with_counts` do they have their copies and primaries.
  std::vector<NodeStatus> nodes(bool with_counts = false) const;
  std::vector<ShardStatus> shards(const Database& database) const;
  std::vector<TransferStatus> transfers() const;
  std::size_t queued_write_bytes() const;
  /// Never blocks. `done` runs on any thread.
  void forward(const std::string& node, ForwardedRequest request, std::function<void(Forwarded)> done);

  // The rest block.

  /// With each copy's state.
  std::vector<ShardStatus> inspect(const Database& database, bool with_digests, Budget& budget) const;
  /// The traffic that all live nodes have counted for a database.
  GatheredTraffic traffic(const Database& database, Budget& budget) const;
  /// As `ApplySetting`, for all nodes unless the setting is about one machine.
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
