#pragma once

#include "cluster/directory/entries.hpp"
#include "server/catalog/database.hpp"
#include "server/peers/shared_database.hpp"

namespace sectional::cluster {

/// A cluster's database, as one node sees it.
class ClusterDatabase final : public Database {
 public:
  /// It has no shards before its first `follow`.
  ClusterDatabase(const Context& context, const DatabaseRecord& record, const Services& services);

  const std::shared_ptr<SharedDatabase>& shared() const { return shared_; }
  /// One thread calls it at a time, with each new state of the entry.
  void follow(std::shared_ptr<const Routes> routes);
  /// As `change_entry`. It blocks.
  void change(const ChangeEntry& change) const;
  Member self() const;
  void end_hold() const;

  /// While it lives, this node's part in resharding is not taken for one that it failed to give up.
  Guard claim_resharding();
  /// Frees the locks in etcd that this node holds and no longer uses. It blocks.
  void free_stray_locks();
  /// Whether reading the design documents may tell something new.
  bool wants_designs() const { return has_stale_designs() || shared_->doubts_designs; }
  /// Reads them even if they are only in doubt. It blocks.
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
  /// These two need the design write mutex.
  void read_designs(Budget& budget);
  void end_design_turn();
  void set_paused(bool is_paused) const;

  const std::shared_ptr<SharedDatabase> shared_;
  const Context& context_ = shared_->context;
  /// Of the timeline in etcd that it has taken. Only `follow` uses it.
  EtcdRevision timeline_revision_ = 0;
  std::atomic<std::uint64_t> design_turns_ = 0;
  std::atomic<std::uint64_t> read_at_turn_ = kNever;
  mutable std::atomic<Sequence> settled_ = 0;
  std::mutex resharding_mutex_;
};

}  // namespace sectional::cluster
