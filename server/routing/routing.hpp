#pragma once

#include "server/replica/replica_data.hpp"

// Takes reads to the primaries of shards. A shard that has none is tried again for a few seconds, and then it is a
// `service_unavailable` error.

namespace sectional::cluster {

/// The shards that a request is for.
struct ShardSelection {
  HashRange range = HashRange::all();
  /// If set, it is this shard whatever its range.
  std::optional<ShardNumber> number;

  static ShardSelection of(std::uint32_t hash) { return {{hash, hash}}; }
};

/// Those of them that one node leads.
struct NodeShards {
  NodeId node{};
  std::vector<ShardNumber> numbers;
  std::vector<HashRange> ranges;
  /// That reads them there.
  std::uint64_t session = 0;
};

/// Throws if the database is gone, or has been resharded so that no shards make up the selection.
std::vector<NodeShards> parts_of(const SharedDatabase& database, const ShardSelection& selection);

/// The data, if the selection is one shard and this node can serve it on that budget.
std::shared_ptr<ReplicaData> local_data(const std::shared_ptr<SharedDatabase>& database,
                                        const ShardSelection& selection, Budget& budget);

/// How long a request looks for a primary, and how often.
class RetryPolicy {
 public:
  /// The time until the next try. Throws once it has run out, or this node has no lease.
  Clock::duration next_delay(const SharedDatabase& database, HashRange range, const std::string& reason);

 private:
  std::optional<Deadline> give_up_;
  Clock::duration delay_ = std::chrono::milliseconds(1);
};

/// What one node answered for its shards.
struct NodeAnswer {
  NodeShards part;
  Answer answer;
};

/// What nodes hold for one `ReadSnapshot`, or for one stream that has none. A shard that it has read is read in the
/// same place again, so that no atomic batch shows in part. One thread uses it at a time.
class RemoteSnapshot {
 public:
  /// The one of the budget's moment, or else a new one.
  static std::shared_ptr<RemoteSnapshot> of(const std::shared_ptr<SharedDatabase>& database, Budget& budget);

  /// Unless it `stays_open`, nodes hold nothing for it.
  RemoteSnapshot(std::shared_ptr<SharedDatabase> database, bool stays_open);
  ~RemoteSnapshot();
  RemoteSnapshot(const RemoteSnapshot&) = delete;
  RemoteSnapshot& operator=(const RemoteSnapshot&) = delete;

  /// These two block. The first asks each node once, all at the same time.
  std::vector<NodeAnswer> ask(const ShardSelection& selection, read::Any operation, Budget& budget);
  /// For what goes on with an earlier answer, or is of one node whoever leads.
  template <class Operation>
  typename Operation::Answer ask(const NodeShards& part, Operation operation, Budget& budget) {
    return std::get<typename Operation::Answer>(ask_node(part, std::move(operation), budget));
  }

  /// Where a shard was read: in a node's session, or straight from this node's data.
  struct Visit {
    HashRange range;
    std::variant<NodeShards, std::shared_ptr<ReplicaData>> place;
  };
  /// Null unless the selection is a hash of such a shard.
  const Visit* visit_of(const ShardSelection& selection) const;
  void note(Visit visit);

 private:
  Answer ask_node(const NodeShards& part, read::Any operation, Budget& budget);
  std::vector<NodeShards> parts_for(const ShardSelection& selection) const;
  /// Whether it had visited any of those hashes.
  bool forget(HashRange range);
  void start_anew(const ShardSelection& selection, const Budget& budget);
  std::vector<Reply> send(const std::vector<NodeShards>& parts, const std::shared_ptr<const read::Any>& operation,
                          Budget& budget);

  const std::shared_ptr<SharedDatabase> database_;
  /// For the shards that it has yet to read.
  std::uint64_t session_;
  /// The sessions that nodes may hold, and whether they have said so.
  std::map<std::pair<NodeId, std::uint64_t>, bool> held_;
  /// By their last hashes.
  std::map<std::uint32_t, Visit> visits_;
};

}  // namespace sectional::cluster
