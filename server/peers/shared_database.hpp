#pragma once

#include "base/tenant.hpp"
#include "base/time_source.hpp"
#include "cluster/directory/entries.hpp"
#include "cluster/directory/lease.hpp"
#include "server/commit/policies.hpp"
#include "server/commit/sequencer.hpp"
#include "server/commit/unique_keys.hpp"
#include "server/peers/context.hpp"
#include "server/peers/protocol.hpp"
#include "server/shard/change_signal.hpp"

namespace sectional::cluster {

class HostedReplica;

/// Where a database's shards are, as of one state of its entry in the directory.
struct Routes {
  DatabaseEntry entry;
  /// The replicas that this node holds.
  std::map<ShardNumber, std::shared_ptr<HostedReplica>> replicas;
  /// When this node switched to this set of shards. A snapshot taken earlier may show them half filled.
  Clock::time_point since;
};

/// The state that a database shares with its routed shards and its replicas on this node. Any thread may use it.
struct SharedDatabase {
  SharedDatabase(const Context& node, const DatabaseRecord& record, std::shared_ptr<ChangeSignal> changes)
      : context(node),
        name(record.name),
        uuid(record.uuid),
        partitioned(record.partitioned),
        signal(std::move(changes)) {}

  const Context& context;
  const std::string name;
  const std::string uuid;
  const bool partitioned;
  const std::shared_ptr<ChangeSignal> signal;
  Sequencer sequencer{context.is_standalone};

  std::atomic<bool> is_deleted = false;
  /// Whether any shard is known to have taken an atomic batch.
  std::atomic<bool> has_batches = false;
  /// How many more global queries ask each node for a whole page, since one found most of its rows on a single node.
  std::atomic<int> finds_without_guess = 0;
  /// Whether a shard that this node leads may have other design documents than the catalog lists, because it has
  /// committed one or has a new primary. The controller then compares them.
  std::atomic<bool> doubts_designs = false;
  /// How many more times the metrics look for consumers in this node's replicas, if they find none. A write is
  /// announced before it commits, so one look could miss it.
  mutable std::atomic<int> looks_for_consumers = 0;
  void expect_consumers() const { looks_for_consumers = 2; }
  /// The database's primaries on this node start no log entry before this time.
  std::atomic<Deadline> held_until = Deadline::min();
  /// The highest sequence of the acknowledged writes that this node has sent.
  std::atomic<Sequence> last_written = 0;

  ShardNames names(std::vector<ShardNumber> numbers) const { return {name, uuid, std::move(numbers)}; }
  Member self() const { return {context.self, context.lease.session()}; }
  /// Changes the database's entry in the directory. Throws `not_found` if the database is gone. It blocks.
  void change(const ChangeEntry& change) const { change_entry(context.directory, name, uuid, change); }
  Tenant tenant() const { return tenant_named(uuid); }

  std::shared_ptr<const Routes> routes() const {
    const std::lock_guard lock(mutex_);
    return routes_;
  }
  void set_routes(std::shared_ptr<const Routes> routes) {
    const std::lock_guard lock(mutex_);
    routes_.swap(routes);
  }

  /// The database's index definitions, or null until its design documents have been read.
  std::shared_ptr<const IndexDefinitions> definitions() const {
    const std::lock_guard lock(mutex_);
    return definitions_;
  }
  /// Sets those of the design documents. The expiry rules and the entry's unique indexes add theirs.
  void set_definitions(IndexDefinitions of_designs);

  std::shared_ptr<const Policies> policies() const {
    const std::lock_guard lock(mutex_);
    return policies_;
  }
  void set_policies(Policies policies);

  /// The indexes whose keys must be kept unique, or null if there are none.
  std::shared_ptr<const UniqueIndexes> unique_indexes() const {
    const std::lock_guard lock(mutex_);
    return unique_indexes_;
  }
  /// Adopts the entry's unique and proposed indexes.
  void set_unique_indexes(const DatabaseEntry& entry);

 private:
  /// `mutex_` must be held.
  void join_definitions();

  mutable std::mutex mutex_;
  std::shared_ptr<const Routes> routes_ = std::make_shared<Routes>();
  std::optional<IndexDefinitions> of_designs_;
  IndexDefinitions of_entry_;
  std::shared_ptr<const IndexDefinitions> definitions_;
  std::shared_ptr<const UniqueIndexes> unique_indexes_;
  std::shared_ptr<const Policies> policies_ = std::make_shared<Policies>();
};

}  // namespace sectional::cluster
