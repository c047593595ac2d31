#pragma once

#include "base/tenant.hpp"
#include "server/catalog/change_signal.hpp"
#include "server/peers/context.hpp"
#include "server/peers/protocol.hpp"
#include "server/peers/shared_sequencer.hpp"

namespace sectional::cluster {

class HostedReplica;

/// Where a database's shards are at one moment.
struct Routes {
  DatabaseEntry entry;
  /// Those on this node.
  std::map<ShardNumber, std::shared_ptr<HostedReplica>> replicas;
  /// When these shards became the database's here. An earlier moment may show them half filled.
  Clock::time_point since;
};

/// What a database, its copies on this node and its routed shards have in common. Any thread may use it.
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
  SharedSequencer sequencer;

  std::atomic<bool> is_deleted = false;
  /// Whether any shard is known to have taken an atomic batch.
  std::atomic<bool> has_batches = false;
  /// Whether a design document may have changed outside a writer's turn, as one does whose outcome was unknown.
  std::atomic<bool> doubts_designs = false;
  /// No entry starts before then.
  std::atomic<Deadline> held_until = Deadline::min();
  /// Of the writes that this node has sent.
  std::atomic<Sequence> last_written = 0;

  ShardNames names(std::vector<ShardNumber> numbers) const { return {name, uuid, std::move(numbers)}; }
  Tenant tenant() const { return tenant_named(uuid); }

  std::shared_ptr<const Routes> routes() const {
    const std::lock_guard lock(mutex_);
    return routes_;
  }
  void set_routes(std::shared_ptr<const Routes> routes) {
    const std::lock_guard lock(mutex_);
    routes_.swap(routes);
  }

  /// Null until the design documents have been read.
  std::shared_ptr<const IndexDefinitions> definitions() const {
    const std::lock_guard lock(mutex_);
    return definitions_;
  }
  void set_definitions(std::shared_ptr<const IndexDefinitions> definitions) {
    const std::lock_guard lock(mutex_);
    definitions_.swap(definitions);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Routes> routes_ = std::make_shared<Routes>();
  std::shared_ptr<const IndexDefinitions> definitions_;
};

}  // namespace sectional::cluster
