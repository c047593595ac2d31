#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "query/design/design_set.hpp"
#include "server/change_signal.hpp"
#include "server/sequencer.hpp"
#include "server/shard.hpp"
#include "storage/catalog_store.hpp"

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
  Database(DatabaseRecord record, const Services& services, bool is_new);

  const std::string& name() const { return record_.name; }
  bool partitioned() const { return record_.partitioned; }
  /// As it was when the database was opened.
  const DatabaseRecord& record() const { return record_; }
  const Settings& settings() const { return design_context_.settings; }

  std::uint64_t revs_limit() const { return revs_limit_; }
  void set_revs_limit(std::uint64_t limit) { revs_limit_ = limit; }
  std::shared_ptr<const Security> security() const;
  void set_security(std::shared_ptr<const Security> security);

  /// The place in `record().shards` of the shard that owns a document.
  std::size_t shard_number(std::string_view id) const;
  Shard& shard_of(std::string_view id) const { return *shards_[shard_number(id)]; }
  /// Where a local document that is private to `owner` lives.
  Shard& shard_of_local(const Scope& owner, std::string_view id) const { return shard_of(owner ? owner->text() : id); }
  /// The shards that a scope touches: for a partition, one.
  std::span<const std::unique_ptr<Shard>> shards(const Scope& scope = {}) const;
  Counters counters(const Scope& scope, Budget& budget) const;

  Sequencer& sequencer() const { return *sequencer_; }
  /// Every acknowledged change of the scope is at or below it, and nothing more will commit there.
  Sequence update_sequence(const Scope& scope, Budget& budget) const;
  ChangeSignal& signal() const { return *signal_; }
  /// A sequence as clients see it.
  std::string token(Sequence sequence) const;

  const DesignContext& design_context() const { return design_context_; }
  std::shared_ptr<const DesignSet> designs() const;
  /// Held from judging a design document's edit until `publish`, so that limits hold when edits race.
  std::mutex& design_write_mutex() { return design_write_mutex_; }
  /// Makes these the database's design documents, and their indexes its indexes.
  void publish(std::shared_ptr<const DesignSet> designs);

 private:
  DesignSet load_designs() const;

  const DatabaseRecord record_;
  const DesignContext design_context_;
  std::atomic<std::uint64_t> revs_limit_;
  mutable std::mutex security_mutex_;
  std::shared_ptr<const Security> security_;
  std::shared_ptr<Sequencer> sequencer_;
  const std::shared_ptr<ChangeSignal> signal_ = std::make_shared<ChangeSignal>();
  std::vector<std::unique_ptr<Shard>> shards_;
  std::mutex design_write_mutex_;
  mutable std::mutex designs_mutex_;
  std::shared_ptr<const DesignSet> designs_ = std::make_shared<DesignSet>();
};

}  // namespace sectional
