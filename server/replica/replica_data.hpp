#pragma once

#include "cluster/replica/payload.hpp"
#include "server/peers/shared_database.hpp"
#include "server/shard/stored_shard.hpp"

namespace sectional::cluster {

/// The data of a replica. It is indexed only once it is complete and the database's index definitions are known, since
/// the indexer erases any index that is not defined. Any thread may call it.
class ReplicaData final : public StoredShard {
 public:
  /// It blocks, unless the shard `is_new`.
  ReplicaData(std::shared_ptr<const SharedDatabase> database, ShardId id, HashRange range, bool is_new);

  HashRange range() const { return range_; }

  /// Says whether the data is an incomplete snapshot. It counts as one until the first call.
  void set_partial(bool is_partial);
  /// Gives the indexer the database's current index definitions, if they are known and the data is complete.
  void follow_definitions();
  /// Call after each commit that takes a sequence.
  void notify_indexer();

  /// The mutations of the applied entries that follow position `after`. A position here has the entry's position in its
  /// high bits, and the mutation's index within the entry in its low bits.
  std::unique_ptr<LogStream> log(std::uint64_t after, Budget& budget) override;
  std::uint64_t log_end(Budget& budget) override;
  Applied applied(Budget& budget) const;

 private:
  const std::shared_ptr<const SharedDatabase> database_;
  const HashRange range_;
  std::mutex mutex_;
  bool is_partial_ = true;
  std::atomic<bool> is_indexed_ = false;
};

}  // namespace sectional::cluster
