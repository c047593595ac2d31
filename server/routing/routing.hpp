#pragma once

#include "server/replica/replica_data.hpp"

// Sends reads to the primaries of shards. A shard without a primary is retried for as long as a failover takes,
// and then the read fails with `service_unavailable`.

namespace sectional::cluster {

class Prefetch;

/// The shards that a request is for.
struct ShardSelection {
  HashRange range = HashRange::all();
  /// If set, selects this one shard, whatever its range is.
  std::optional<ShardNumber> number;

  static ShardSelection of(std::uint32_t hash) { return {{hash, hash}}; }
};

/// The shards of a selection whose primaries are on one node.
struct NodeShards {
  NodeId node{};
  std::vector<ShardNumber> numbers;
  std::vector<HashRange> ranges;
  /// The id of the read session that reads these shards on that node, or 0 for none.
  std::uint64_t session = 0;
};

/// The shard that serves a hash, or null if the database has no shards.
const ShardEntry* shard_with(const DatabaseEntry& entry, std::uint32_t hash);

/// Groups the selected shards by their primaries' nodes. Throws if the database is gone, or has been resharded so that
/// no set of shards matches the selection.
std::vector<NodeShards> parts_of(const SharedDatabase& database, const ShardSelection& selection);

/// The local data, if the selection is one shard and this node can serve it at the budget's snapshot. Otherwise null.
std::shared_ptr<ReplicaData> local_data(const std::shared_ptr<SharedDatabase>& database,
                                        const ShardSelection& selection, Budget& budget);

/// Runs `read`. If another node says that the index is behind, it names it by its own id, which means nothing here.
template <class Read>
void reading(const std::shared_ptr<const IndexDefinition>& index, Read read) {
  try {
    read();
  } catch (const IndexBehind& behind) {
    throw index ? IndexBehind{index->id()} : behind;
  }
}

/// How long a request looks for a primary, and how often.
class RetryPolicy {
 public:
  /// The time until the next try. Throws `service_unavailable` once the time is up, or if this node has no lease.
  Clock::duration next_delay(const SharedDatabase& database, HashRange range, const Refusal& refusal);

 private:
  std::optional<Clock::time_point> since_;
  Deadline give_up_;
  Clock::duration delay_ = std::chrono::milliseconds(1);
};

/// What one node answered for its shards.
struct NodeAnswer {
  NodeShards part;
  Answer answer;
};

/// The read sessions that nodes hold for one `ReadSnapshot`, or for one stream that has no snapshot. A shard that has
/// been read once is read in the same place again, so that no atomic batch shows in part. One thread uses it at a time.
class RemoteSnapshot {
 public:
  /// The `RemoteSnapshot` of the budget's snapshot, made on first use. A budget without a snapshot gets a new one.
  static std::shared_ptr<RemoteSnapshot> of(const std::shared_ptr<SharedDatabase>& database, Budget& budget);

  /// Without `stays_open`, nodes keep no session between its reads.
  RemoteSnapshot(std::shared_ptr<SharedDatabase> database, bool stays_open);
  ~RemoteSnapshot();
  RemoteSnapshot(const RemoteSnapshot&) = delete;
  RemoteSnapshot& operator=(const RemoteSnapshot&) = delete;

  /// Asks the nodes that lead the selected shards in parallel, and retries after a refusal or a lost reply. It blocks.
  std::vector<NodeAnswer> ask(const ShardSelection& selection, read::Any operation, Budget& budget);
  /// Asks one node, without retries, to continue an earlier answer or to read a replica that may not lead. It blocks.
  template <class Operation>
  typename Operation::Answer ask(const NodeShards& part, Operation operation, Budget& budget) {
    return std::get<typename Operation::Answer>(ask_node(part, std::move(operation), budget));
  }

  /// Where a shard was read: in a node's session, or straight from this node's data.
  struct Visit {
    HashRange range;
    std::variant<NodeShards, std::shared_ptr<ReplicaData>> place;
  };
  /// Where the shard was read before, if the selection is a single hash of a shard that has been. Otherwise null.
  const Visit* visit_of(const ShardSelection& selection) const;
  void record_visit(Visit visit);

  /// If set, a short read on a brief budget goes through it.
  Prefetch* prefetch = nullptr;

 private:
  Answer ask_node(const NodeShards& part, read::Any operation, Budget& budget);
  std::vector<NodeShards> parts_for(const ShardSelection& selection) const;
  /// Forgets the visits that overlap `range`, and returns whether there were any.
  bool forget(HashRange range);
  void start_anew(const ShardSelection& selection, const Budget& budget);
  std::vector<Reply> send(const std::vector<NodeShards>& parts, const std::shared_ptr<const read::Any>& operation,
                          Budget& budget);

  const std::shared_ptr<SharedDatabase> database_;
  /// The id of the session in which to read shards that have not been read yet, or 0 for none.
  std::uint64_t session_;
  /// The sessions that nodes may hold, and for each whether its node has confirmed that it does.
  std::map<std::pair<NodeId, std::uint64_t>, bool> held_;
  /// The visits, by the last hash of their ranges.
  std::map<std::uint32_t, Visit> visits_;
};

}  // namespace sectional::cluster
