#pragma once

#include "server/catalog/database.hpp"
#include "server/standalone/local_shard.hpp"

namespace sectional {

/// A database of a standalone node.
class LocalDatabase final : public Database {
 public:
  /// Without a `stored` timeline, the database is new and empty. With one, this opens the stored shards, and blocks.
  LocalDatabase(const DatabaseRecord& record, const Services& services, ShardWorkers& workers,
                std::optional<Timeline> stored);

  std::vector<HostedShard> hosted_shards() const override;
  Sequence arrival() const override { return sequencer_->newest(); }
  Sequence settled(Budget& budget) const override { return sequencer_->settled(budget); }
  Guard pause_writes() const override { return std::make_shared<ShardMap::Pause>(map()); }

  bool is_resharding() const override { return is_resharding_; }
  void set_resharding(bool is_resharding) { is_resharding_ = is_resharding; }

  /// An empty shard that draws on this database's sequences, and is not in its layout.
  std::shared_ptr<Shard> open_new_shard(ShardId id) const;

 private:
  std::shared_ptr<LocalShard> open_shard(ShardId id, bool is_new) const;
  void define_indexes(const IndexDefinitions& definitions) override;

  const Services services_;
  ShardWorkers& workers_;
  std::shared_ptr<Sequencer> sequencer_;
  std::shared_ptr<NewRun> new_run_;
  std::atomic<bool> is_resharding_ = false;
};

/// Downcasts a shard, which must belong to a `LocalDatabase`.
inline LocalShard& local(const std::shared_ptr<Shard>& shard) {
  return static_cast<LocalShard&>(*shard);
}

}  // namespace sectional
