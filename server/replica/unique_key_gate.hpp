#pragma once

#include "server/commit/unique_keys.hpp"
#include "server/replica/replica_data.hpp"

namespace sectional::cluster {

/// Holds a primary's next entry back until its `UniqueKeys` can check it. Only the replica's worker uses it.
class UniqueKeyGate {
 public:
  /// `wake` is called, on any thread, when it is worth asking again.
  explicit UniqueKeyGate(std::function<void()> wake) : wake_(std::move(wake)) {}

  /// Whether an entry can be made now. If so, call `end_entry` after it. `indexes` is null if there are none.
  bool begin_entry(const std::shared_ptr<ReplicaData>& data, const std::shared_ptr<const UniqueIndexes>& indexes,
                   bool has_entries_in_flight);
  /// What checks that entry, or null.
  UniqueKeys* keys() { return keys_ ? &*keys_ : nullptr; }
  void end_entry(Sequence last);

  /// Lets it ask the indexer again.
  void tick() { wait_ = nullptr; }
  /// Call it when the replica starts or stops leading, since another primary's writes leave no claims here.
  void forget();

 private:
  const std::function<void()> wake_;
  std::shared_ptr<ReplicaData> data_;
  std::optional<UniqueKeys> keys_;
  /// The wait for an index that is behind, and whether it has failed.
  std::shared_ptr<IndexCallback> wait_;
  const std::shared_ptr<std::atomic<bool>> has_failed_ = std::make_shared<std::atomic<bool>>();
};

}  // namespace sectional::cluster
