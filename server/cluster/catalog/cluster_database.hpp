#pragma once

#include "cluster/directory/entries.hpp"
#include "server/catalog/database.hpp"
#include "server/peers/shared_database.hpp"

namespace sectional::cluster {

/// A cluster's database, as one node sees it.
class ClusterDatabase final : public Database {
 public:
  /// The database has no shards before the first `follow`.
  ClusterDatabase(const Context& context, const DatabaseRecord& record, const Services& services);

  const std::shared_ptr<SharedDatabase>& shared() const { return shared_; }
  /// Adopts a new state of the database's entry. One thread calls it at a time.
  void follow(std::shared_ptr<const Routes> routes);
  /// Changes the database's entry in etcd. Throws `not_found` if the database is gone. It blocks.
  void change(const ChangeEntry& change) const;
  Member self() const;
  void end_hold() const;

  /// While the guard lives, `free_stray_locks` leaves this node's resharding lock in etcd alone.
  Guard claim_resharding();
  /// Frees the locks in etcd that this node holds and no longer uses. It blocks.
  void free_stray_locks();
  /// Whether `check_designs` has anything to do.
  bool wants_designs() const;
  /// Fetches the design documents if they are stale. If they are in doubt, it makes the catalog agree with the shards
  /// that this node leads. It blocks.
  void check_designs(Budget& budget);
  /// The design documents, for another node. Throws a `Refusal` unless those that this node has are of that digest.
  DesignBodies design_bodies(const std::string& digest) const;

  std::vector<HostedShard> hosted_shards() const override;
  std::size_t replica_count() const override;
  Sequence arrival() const override { return kLatest; }
  Sequence settled(Budget& budget) const override;
  Guard hold_commits(Budget& budget) const override;
  Guard pause_writes() const override;
  bool is_resharding() const override { return shared_->routes()->entry.resharder.has_value(); }
  bool signals_at_once() const override { return false; }
  bool has_stale_designs() const override { return has_stale_designs_; }
  void refresh_designs(Budget& budget) override;
  Guard lock_designs(Budget& budget) override;
  void publish(std::shared_ptr<const DesignSet> designs) override;

 private:
  void define_indexes(const IndexDefinitions& definitions) override;
  void follow_designs(const std::optional<std::string>& digest, bool is_first);
  std::optional<std::string> listed_digest() const;
  /// The current design documents, with those of the shards that this node leads as these have them.
  std::shared_ptr<const DesignSet> designs_by_own_shards(Budget& budget) const;
  // The caller of the next four holds the design write mutex.
  /// Takes the design documents that etcd lists from this node's store, or from another node. False if none has them.
  bool fetch_designs(Budget& budget);
  void adopt_designs(std::shared_ptr<const DesignSet> designs, const DesignBodies& bodies);
  /// Adopts the design documents, and lists them in etcd. This node must hold the design lock.
  void list_designs(std::shared_ptr<const DesignSet> designs, bool unlocks);
  void unlock_designs();
  void set_paused(bool is_paused) const;

  const std::shared_ptr<SharedDatabase> shared_;
  const Context& context_ = shared_->context;
  /// The etcd revision of the timeline that was last adopted. Only `follow` uses it.
  EtcdRevision timeline_revision_ = 0;
  mutable std::mutex digests_mutex_;
  /// The digest of the design documents that etcd lists, and of those that this node has.
  std::optional<std::string> listed_digest_;
  std::optional<std::string> own_digest_;
  std::atomic<bool> has_stale_designs_ = true;
  mutable std::atomic<Sequence> settled_ = 0;
  std::mutex resharding_mutex_;
};

}  // namespace sectional::cluster
