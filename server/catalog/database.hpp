#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "base/tenant.hpp"
#include "base/time_source.hpp"
#include "query/design/design_set.hpp"
#include "server/catalog/change_signal.hpp"
#include "server/catalog/sequence_token.hpp"
#include "server/limits/traffic_sketch.hpp"
#include "server/limits/usage.hpp"
#include "server/shard/shard_map.hpp"

namespace sectional {

class Security;

/// What a node lends to its databases.
struct Services {
  const Settings& settings;
  const TimeSource& time;
  Engine& engine;
  Sandbox& sandbox;
  Indexer& indexer;
};

struct HostedShard {
  ShardPlace place;
  std::shared_ptr<ShardReads> data;
};

/// Holds something, such as a lock, until it is destroyed.
using Guard = std::shared_ptr<void>;

/// An open database: its shards, and its design documents. Any thread may use it. A request that holds it while it
/// is deleted finishes on the old data, or fails.
class Database {
 public:
  /// A sequence that stands for whatever a shard has when it is read.
  static constexpr Sequence kLatest = std::numeric_limits<Sequence>::max();

  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  virtual ~Database() = default;

  const std::string& name() const { return identity_.name; }
  const std::string& uuid() const { return identity_.uuid; }
  /// In seconds since 1970.
  std::int64_t created() const { return identity_.created; }
  bool partitioned() const { return identity_.partitioned; }
  /// The database's current record, as the catalog stores it.
  DatabaseRecord record() const;
  const Settings& settings() const { return design_context_.settings; }
  const TimeSource& time() const { return time_; }
  bool is_deleted() const { return is_deleted_; }
  void mark_deleted() { is_deleted_ = true; }

  HistoryLimits limits() const { return {revs_limit_, purges_limit_}; }
  std::shared_ptr<const Security> security() const;
  /// Applies the record's limits and security object.
  void adopt(const DatabaseRecord& record);

  /// The routing hash of a document.
  std::uint32_t hash_of(std::string_view id) const { return routing_hash(routing_key(id, partitioned())); }
  std::shared_ptr<const Layout> layout() const { return map_.layout(); }
  /// Writes go through the map, so that resharding can pause them. Reads use the three methods below.
  ShardMap& map() const { return map_; }
  std::shared_ptr<Shard> shard_of(std::string_view id) const;
  /// Where a local document that is private to `owner` lives.
  std::shared_ptr<Shard> shard_of_local(const Scope& owner, std::string_view id) const {
    return shard_of(owner ? owner->text() : id);
  }
  /// The shards that a scope touches: for a partition, one.
  ShardSpan shards(const Scope& scope = {}) const;
  /// The shards of which this node has a replica. Each one's `data` reads that replica, primary or not.
  virtual std::vector<HostedShard> hosted_shards() const = 0;
  /// How many replicas each shard is meant to have now.
  virtual std::size_t replica_count() const { return 1; }
  TrafficSketch& traffic() const { return traffic_; }
  Tenant tenant() const { return tenant_named(uuid()); }
  Usage& usage() const { return usage_; }
  Counters counters(const Scope& scope, Budget& budget) const;

  /// The sequence that a query which arrives now must see: no acknowledged change is above it. It is `kLatest` where
  /// other nodes would have to be asked.
  virtual Sequence arrival() const = 0;
  /// A sequence that covers every acknowledged write, and below which nothing more will commit. It may wait for the
  /// commits in flight.
  virtual Sequence settled(Budget& budget) const = 0;
  /// Briefly holds commits back, for a read that keeps finding changes above `settled` in its snapshot.
  virtual Guard hold_commits(Budget& /*budget*/) const { return nullptr; }
  /// Waits for the writes in flight, and holds new ones back until the guard is destroyed. Resharding uses it.
  virtual Guard pause_writes() const = 0;
  /// Whether new shards are being filled for the database.
  virtual bool is_resharding() const = 0;
  /// A sequence that covers every acknowledged change of the scope, and below which nothing more will commit in it.
  Sequence update_sequence(const Scope& scope, Budget& budget) const;
  ChangeSignal& signal() const { return *signal_; }
  /// Whether `signal` fires before a commit is acknowledged, and not only soon after.
  virtual bool signals_at_once() const { return true; }
  std::shared_ptr<const SequenceTokens> tokens() const;
  /// A sequence as clients see it.
  std::string token(Sequence sequence, TokenForm form = TokenForm::plain) const {
    return tokens()->token(sequence, form);
  }

  const DesignContext& design_context() const { return design_context_; }
  std::shared_ptr<const DesignSet> designs() const;
  /// Whether `designs` may lack an acknowledged edit. If so, `refresh_designs` brings it up to date.
  virtual bool has_stale_designs() const { return false; }
  virtual void refresh_designs(Budget& /*budget*/) {}
  /// Blocks for the lock held from checking a design document's edit until `publish`, so limits hold when edits race.
  virtual Guard lock_designs(Budget& budget);
  /// This node's part of `lock_designs`. Resharding holds it while it changes the layout.
  std::mutex& design_write_mutex() { return design_write_mutex_; }
  /// Makes these the database's design documents, and their indexes its indexes.
  virtual void publish(std::shared_ptr<const DesignSet> designs);

 protected:
  Database(const DatabaseRecord& record, const Services& services);

  const std::shared_ptr<ChangeSignal>& shared_signal() const { return signal_; }
  void set_timeline(Timeline timeline);
  static DesignBodies read_designs(std::span<const std::shared_ptr<Shard>> shards, Budget& budget);
  /// A design document that does not parse is logged and left out.
  std::shared_ptr<const DesignSet> parse_designs(const DesignBodies& bodies) const;
  /// Sets the indexes of the shards that this node holds.
  virtual void define_indexes(const IndexDefinitions& definitions) = 0;

 private:
  /// The parts of its record that never change.
  const DatabaseRecord identity_;
  const DesignContext design_context_;
  const TimeSource& time_;
  std::atomic<bool> is_deleted_ = false;
  std::atomic<std::uint64_t> revs_limit_;
  std::atomic<std::uint64_t> purges_limit_;
  mutable std::mutex security_mutex_;
  std::shared_ptr<const Security> security_;
  mutable std::mutex tokens_mutex_;
  std::shared_ptr<const SequenceTokens> tokens_ = std::make_shared<SequenceTokens>(identity_.uuid);
  const std::shared_ptr<ChangeSignal> signal_ = std::make_shared<ChangeSignal>();
  mutable ShardMap map_;
  mutable TrafficSketch traffic_{time_};
  mutable Usage usage_;
  std::mutex design_write_mutex_;
  mutable std::mutex designs_mutex_;
  std::shared_ptr<const DesignSet> designs_ = std::make_shared<DesignSet>();
};

}  // namespace sectional
