#pragma once

#include "cluster/replica/payload.hpp"
#include "server/peers/shared_database.hpp"
#include "server/shard/stored_shard.hpp"

namespace sectional::cluster {

/// The data of a copy. It is indexed only once it is whole and the database's definitions are known, since the indexer
/// erases what is not defined. Any thread may call it.
class ReplicaData final : public StoredShard {
 public:
  /// It blocks, unless the shard `is_new`.
  ReplicaData(std::shared_ptr<const SharedDatabase> database, ShardId id, HashRange range, bool is_new);

  HashRange range() const { return range_; }

  /// It counts as partial until it is told otherwise.
  void set_partial(bool is_partial);
  /// Takes the database's current definitions.
  void follow_definitions();
  /// Call after each commit that takes a sequence.
  void notify_indexer();

  /// As `Shard::log`, from the applied entries. A position is an entry's, and then a mutation's place in it.
  std::unique_ptr<LogStream> log(std::uint64_t after, Budget& budget) const;
  std::uint64_t log_end(Budget& budget) const;
  Applied applied(Budget& budget) const;

 private:
  const std::shared_ptr<const SharedDatabase> database_;
  const HashRange range_;
  std::mutex mutex_;
  bool is_partial_ = true;
  std::atomic<bool> is_indexed_ = false;
};

}  // namespace sectional::cluster
