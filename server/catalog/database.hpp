#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "base/tenant.hpp"
#include "base/time_source.hpp"
#include "server/catalog/design_catalog.hpp"
#include "server/catalog/sequence_token.hpp"
#include "server/limits/database_meters.hpp"
#include "server/limits/index_uses.hpp"
#include "server/limits/partition_rates.hpp"
#include "server/limits/traffic_sketch.hpp"
#include "server/limits/usage.hpp"
#include "server/shard/change_signal.hpp"
#include "server/shard/layout.hpp"

namespace sectional {

class Security;
struct Policies;

namespace cluster {
struct Context;
struct Routes;
struct ShardEntry;
}  // namespace cluster

struct HostedShard {
  ShardPlace place;
  std::shared_ptr<Shard> data;
};

/// An open database, as one node sees it. Any thread may use it. A request that holds it while it is deleted finishes
/// on the old data, or fails.
class Database {
 public:
  /// A sequence that stands for whatever a shard has when it is read.
  static constexpr Sequence kLatest = std::numeric_limits<Sequence>::max();

  /// The database has no shards before the first `follow`.
  Database(const cluster::Context& context, const DatabaseRecord& record);

  const std::string& name() const { return identity_.name; }
  const std::string& uuid() const { return identity_.uuid; }
  /// In seconds since 1970.
  std::int64_t created() const { return identity_.created; }
  bool partitioned() const { return identity_.partitioned; }
  bool partitioned_by_default() const { return identity_.partitioned_by_default; }
  const Settings& settings() const { return design_context_.settings; }
  const TimeSource& time() const { return time_; }
  bool is_deleted() const;

  HistoryLimits limits() const { return {revs_limit_, purges_limit_}; }
  std::shared_ptr<const Security> security() const;
  std::shared_ptr<const Policies> policies() const;

  /// What the database shares with its replicas, and by which writes are routed.
  const std::shared_ptr<cluster::SharedDatabase>& shared() const { return shared_; }
  /// Adopts a new state of the database's entry. One thread calls it at a time.
  void follow(const std::shared_ptr<const cluster::Routes>& routes);

  /// The routing hash of a document.
  std::uint32_t hash_of(std::string_view id) const { return routing_hash(routing_key(id, partitioned())); }
  std::shared_ptr<const Layout> layout() const;
  /// A layout of some of the entry's shards. With `are_new`, they do not serve the database yet.
  Layout layout_of(const std::vector<cluster::ShardEntry>& shards, bool are_new) const;
  std::shared_ptr<Shard> shard_of(std::string_view id) const;
  /// Where a local document that is private to `owner` lives.
  std::shared_ptr<Shard> shard_of_local(const Scope& owner, std::string_view id) const {
    return shard_of(owner ? owner->text() : id);
  }
  /// The shards that a scope touches: for a partition, one.
  ShardSpan shards(const Scope& scope = {}) const;
  /// The shards of which this node has a replica. Each one's `data` reads that replica, primary or not.
  std::vector<HostedShard> hosted_shards() const;
  /// How many replicas each shard is meant to have now.
  std::size_t replica_count() const;
  /// Compacts this node's replicas of the shards in a range. It blocks.
  void compact(HashRange range, Compaction kind, std::atomic<bool>& cancelled) const;

  TrafficSketch& traffic() const { return traffic_; }
  DatabaseMeters& meters() const { return meters_; }
  IndexUses& index_uses() const { return index_uses_; }
  PartitionRates& partition_rates() const { return partition_rates_; }
  Tenant tenant() const { return tenant_; }
  Usage& usage() const { return usage_; }
  Counters counters(const Scope& scope, Budget& budget) const;

  /// The sequence that a query which arrives now must see: no acknowledged change is above it. It is `kLatest` where
  /// other nodes would have to be asked.
  Sequence arrival() const;
  /// A sequence that covers every acknowledged write, and below which nothing more will commit. It may wait for the
  /// commits in flight.
  Sequence settled(Budget& budget) const;
  /// A sequence that covers every acknowledged change of the scope, and below which nothing more will commit in it.
  Sequence update_sequence(const Scope& scope, Budget& budget) const;
  /// Briefly holds commits back, for a read that keeps finding changes above `settled` in its snapshot.
  Guard hold_commits(Budget& budget) const;
  void end_hold() const;

  /// Whether new shards are being filled for the database.
  bool is_resharding() const;
  /// Held for as long as this node uses the resharding lock in the database's entry.
  std::mutex& resharding_mutex() { return resharding_mutex_; }

  /// Held by an operation that is validated anew, so that those of one partition or document do not keep undoing each
  /// other's validation.
  std::mutex& revalidation_mutex(std::string_view id) const {
    return revalidation_mutexes_[hash_of(id) % revalidation_mutexes_.size()];
  }

  ChangeSignal& signal() const { return *signal_; }
  std::shared_ptr<const SequenceTokens> tokens() const;
  /// A sequence as clients see it.
  std::string token(Sequence sequence, TokenForm form = TokenForm::plain) const {
    return tokens()->token(sequence, form);
  }

  const DesignContext& design_context() const { return design_context_; }
  DesignCatalog& design_catalog() { return design_catalog_; }
  std::shared_ptr<const DesignSet> designs() const { return design_catalog_.current(); }

 private:
  void follow_timeline();
  void follow_policies();
  void adopt(const DatabaseRecord& record);

  /// The parts of its record that never change.
  const DatabaseRecord identity_;
  const DesignContext design_context_;
  const TimeSource& time_;
  const std::shared_ptr<ChangeSignal> signal_ = std::make_shared<ChangeSignal>();
  const std::shared_ptr<cluster::SharedDatabase> shared_;
  DesignCatalog design_catalog_{shared_, design_context_};

  std::atomic<std::uint64_t> revs_limit_;
  std::atomic<std::uint64_t> purges_limit_;
  /// Guards the next three.
  mutable std::shared_mutex mutex_;
  std::shared_ptr<const Security> security_;
  std::shared_ptr<const SequenceTokens> tokens_ = std::make_shared<SequenceTokens>(identity_.uuid);
  std::shared_ptr<const Layout> layout_;
  /// The directory's revisions of the timeline and of the policies that were last adopted. Only `follow` uses them.
  std::int64_t timeline_revision_ = 0;
  std::int64_t policies_revision_ = 0;

  mutable std::atomic<Sequence> settled_ = 0;
  mutable TrafficSketch traffic_{time_};
  mutable DatabaseMeters meters_;
  mutable IndexUses index_uses_;
  mutable Usage usage_;
  mutable PartitionRates partition_rates_;
  const Tenant tenant_ = tenant_named(identity_.uuid);
  std::mutex resharding_mutex_;
  mutable std::array<std::mutex, 4> revalidation_mutexes_;
};

}  // namespace sectional
