#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "model/tenant.hpp"
#include "query/design/design_set.hpp"
#include "server/change_signal.hpp"
#include "server/limits/usage.hpp"
#include "server/sequencer.hpp"
#include "server/shard_map.hpp"
#include "server/traffic_sketch.hpp"

namespace sectional {

class Security;
class ShardWorkers;

/// What a node lends to its databases.
struct Services {
  const Settings& settings;
  Engine& engine;
  Sandbox& sandbox;
  Indexer& indexer;
  ShardWorkers& workers;
};

/// An open database: its shards, and its design documents. Any thread may use it. A request that holds it while it
/// is deleted finishes on the old data.
class Database {
 public:
  /// It blocks, unless the database `is_new`.
  Database(const DatabaseRecord& record, const Services& services, bool is_new);

  const std::string& name() const { return identity_.name; }
  const std::string& uuid() const { return identity_.uuid; }
  /// In seconds since 1970.
  std::int64_t created() const { return identity_.created; }
  bool partitioned() const { return identity_.partitioned; }
  /// What the catalog stores of it, as it is now.
  DatabaseRecord record() const;
  const Settings& settings() const { return design_context_.settings; }
  bool is_deleted() const { return is_deleted_; }
  void mark_deleted() { is_deleted_ = true; }

  HistoryLimits limits() const { return {revs_limit_, purges_limit_}; }
  void set_limits(HistoryLimits limits);
  std::shared_ptr<const Security> security() const;
  void set_security(std::shared_ptr<const Security> security);

  /// The routing hash of a document.
  std::uint32_t hash_of(std::string_view id) const { return routing_hash(routing_key(id, partitioned())); }
  std::shared_ptr<const Layout> layout() const { return map_.layout(); }
  /// For writes. The three methods below are for reads.
  ShardMap& map() const { return map_; }
  std::shared_ptr<Shard> shard_of(std::string_view id) const;
  /// Where a local document that is private to `owner` lives.
  std::shared_ptr<Shard> shard_of_local(const Scope& owner, std::string_view id) const {
    return shard_of(owner ? owner->text() : id);
  }
  /// The shards that a scope touches: for a partition, one.
  ShardSpan shards(const Scope& scope = {}) const;
  /// An empty shard that draws on this database's sequences, and is not in its layout.
  std::shared_ptr<Shard> open_new_shard(ShardId id) const;
  TrafficSketch& traffic() const { return traffic_; }
  Tenant tenant() const { return tenant_named(uuid()); }
  Usage& usage() const { return usage_; }
  Counters counters(const Scope& scope, Budget& budget) const;

  Sequencer& sequencer() const { return *sequencer_; }
  /// Every acknowledged change of the scope is at or below it, and nothing more will commit there.
  Sequence update_sequence(const Scope& scope, Budget& budget) const;
  ChangeSignal& signal() const { return *signal_; }
  /// A sequence as clients see it.
  std::string token(Sequence sequence) const;

  const DesignContext& design_context() const { return design_context_; }
  std::shared_ptr<const DesignSet> designs() const;
  /// Held from judging a design document's edit until `publish`, so that limits hold when edits race, and by
  /// resharding while it changes the layout.
  std::mutex& design_write_mutex() { return design_write_mutex_; }
  /// Makes these the database's design documents, and their indexes its indexes.
  void publish(std::shared_ptr<const DesignSet> designs);

 private:
  DesignSet load_designs() const;

  /// The parts of its record that never change.
  const DatabaseRecord identity_;
  const Services services_;
  const DesignContext design_context_;
  std::atomic<bool> is_deleted_ = false;
  std::atomic<std::uint64_t> revs_limit_;
  std::atomic<std::uint64_t> purges_limit_;
  mutable std::mutex security_mutex_;
  std::shared_ptr<const Security> security_;
  std::shared_ptr<Sequencer> sequencer_;
  const std::shared_ptr<ChangeSignal> signal_ = std::make_shared<ChangeSignal>();
  mutable ShardMap map_;
  mutable TrafficSketch traffic_;
  mutable Usage usage_;
  std::mutex design_write_mutex_;
  mutable std::mutex designs_mutex_;
  std::shared_ptr<const DesignSet> designs_ = std::make_shared<DesignSet>();
};

}  // namespace sectional
