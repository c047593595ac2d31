#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "server/catalog/database.hpp"

namespace sectional {

namespace cluster {
class ReplicaData;
}

/// Deletes the documents that are due, in the shards that this node leads. It reads each shard's expiry index from
/// where it last stopped, and not at all while it knows that nothing is due. A backlog is read in large windows, and
/// each is deleted in the order of its ids, so that neighbours share their reads. One thread uses it.
class Expirer {
 public:
  /// `on_done` is called, on any thread and perhaps after the expirer has ended, when a batch has been deleted.
  explicit Expirer(std::function<void()> on_done) : on_done_(std::move(on_done)) {}

  /// Starts to delete a batch in each of the databases' shards that has documents due and no batch in flight. It
  /// forgets what it knew of any other shard.
  void look(const std::vector<std::shared_ptr<Database>>& databases);

 private:
  struct Batch;
  struct DueDocument {
    std::string id;
    Sequence sequence = 0;
  };
  /// How far one shard's index has been dealt with.
  struct Front {
    std::shared_ptr<const Policies> policies;
    /// Documents whose rows have been read, and that are yet to be deleted. The lowest id is last.
    std::vector<DueDocument> due;
    /// No other row below this key needs deleting.
    std::string from;
    /// No row from there on is due before this time.
    WallTime next_due;
    std::shared_ptr<Batch> in_flight;
    Deadline rests_until;
  };
  using Fronts = std::map<std::weak_ptr<cluster::ReplicaData>, Front, std::owner_less<>>;

  void advance(const Database& database, cluster::ReplicaData& shard, Front& front, std::size_t window_bytes) const;
  static void read_due(cluster::ReplicaData& shard, Front& front, WallTime now, std::size_t window_bytes);

  const std::function<void()> on_done_;
  Fronts fronts_;
};

}  // namespace sectional
