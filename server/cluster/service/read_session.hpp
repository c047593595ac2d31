#pragma once

#include <map>
#include <mutex>

#include "server/peers/pages.hpp"
#include "server/replica/replica_data.hpp"

namespace sectional::cluster {

/// One snapshot of this node's store, with the streams and searches that another node has open on it. Whoever uses it
/// holds the mutex.
struct ReadSession {
  explicit ReadSession(Budget given = Budget::unlimited()) : budget(std::move(given)) { budget.read_at(&snapshot); }

  std::mutex mutex;
  ReadSnapshot snapshot;
  Budget budget;
  /// Nothing until its first read starts.
  std::optional<Clock::time_point> used_at;
  /// The shards that the session has read. It goes on reading this data even if they move or are resharded.
  std::map<ShardNumber, std::shared_ptr<ReplicaData>> shards;
  /// The indexes that the session has read. It goes on reading them even if their design documents change.
  std::map<IndexId, std::shared_ptr<const IndexDefinition>> indexes;
  std::uint64_t last_number = 0;
  std::map<std::uint64_t, ItemWriter> streams;
  std::map<std::uint64_t, std::unique_ptr<search::SearchShard>> searches;

  bool has_open_reads() const { return !streams.empty() || !searches.empty(); }
  static Error expired() {
    return Error::unavailable("A node no longer has the data that this read began on.")
        .because(ErrorCause::source_lost);
  }
};

/// The sessions that this node holds. Any thread may call it.
class ReadSessions {
 public:
  /// Returns the session of that id, or a new one if there is none. Throws if the sender needs a session that is gone.
  std::shared_ptr<ReadSession> open(const SessionUse& use);
  void end(std::uint64_t id);
  /// The sessions whose owners are other nodes than `self`.
  std::vector<std::weak_ptr<ReadSession>> of_others(NodeId self);
  /// Ends the sessions whose owners have left or that have long been idle. It also closes the iterators of long-running
  /// sessions, which keep their snapshots.
  void sweep(const Members& members, Clock::time_point now);

 private:
  struct Held {
    Member owner;
    std::shared_ptr<ReadSession> session;
  };

  std::mutex mutex_;
  std::map<std::uint64_t, Held> sessions_;
};

}  // namespace sectional::cluster
