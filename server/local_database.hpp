#pragma once

#include "server/database.hpp"
#include "server/local_shard.hpp"

namespace sectional {

/// A database that this node alone holds.
class LocalDatabase final : public Database {
 public:
  /// It blocks, unless the database `is_new`.
  LocalDatabase(const DatabaseRecord& record, const Services& services, ShardWorkers& workers, bool is_new);

  std::vector<HeldShard> held_shards() const override;
  Sequence arrival() const override { return sequencer_->newest(); }
  Sequence settled(Budget& budget) const override { return sequencer_->settled(budget); }
  Guard pause_writes() const override { return std::make_shared<ShardMap::Pause>(map()); }

  /// An empty shard that draws on this database's sequences, and is not in its layout.
  std::shared_ptr<Shard> open_new_shard(ShardId id) const;

 private:
  std::shared_ptr<LocalShard> open_shard(ShardId id, bool is_new) const;
  void define_indexes(const IndexDefinitions& definitions) override;

  const Services services_;
  ShardWorkers& workers_;
  std::shared_ptr<Sequencer> sequencer_;
};

/// For a shard of such a database.
inline LocalShard& local(const std::shared_ptr<Shard>& shard) {
  return static_cast<LocalShard&>(*shard);
}

}  // namespace sectional
