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
  /// Whether reading the design documents may tell something new.
  bool wants_designs() const { return has_stale_designs() || shared_->doubts_designs; }
  /// Reloads the design documents if they are stale, or even just in doubt. It blocks.
  void check_designs(Budget& budget);

  std::vector<HostedShard> hosted_shards() const override;
  std::size_t replica_count() const override;
  Sequence arrival() const override { return kLatest; }
  Sequence settled(Budget& budget) const override;
  Guard hold_commits(Budget& budget) const override;
  Guard pause_writes() const override;
  bool is_resharding() const override { return shared_->routes()->entry.resharder.has_value(); }
  bool signals_at_once() const override { return false; }
  bool has_stale_designs() const override { return read_at_turn_ != design_turns_; }
  void refresh_designs(Budget& budget) override;
  Guard lock_designs(Budget& budget) override;
  void publish(std::shared_ptr<const DesignSet> designs) override;

 private:
  static constexpr std::uint64_t kNever = UINT64_MAX;

  void define_indexes(const IndexDefinitions& definitions) override;
  /// The caller of these two must hold the design write mutex.
  void read_designs(Budget& budget);
  void end_design_turn();
  void set_paused(bool is_paused) const;

  const std::shared_ptr<SharedDatabase> shared_;
  const Context& context_ = shared_->context;
  /// The etcd revision of the timeline that was last adopted. Only `follow` uses it.
  EtcdRevision timeline_revision_ = 0;
  std::atomic<std::uint64_t> design_turns_ = 0;
  std::atomic<std::uint64_t> read_at_turn_ = kNever;
  mutable std::atomic<Sequence> settled_ = 0;
  std::mutex resharding_mutex_;
};

}  // namespace sectional::cluster
