#pragma once

#include <mutex>

#include "cluster/directory/etcd.hpp"
#include "cluster/membership.hpp"
#include "server/catalog/database.hpp"

namespace sectional {

/// Empty shards that a resharding fills through their logs, with all their replicas from the start. Meanwhile the old
/// shards keep their whole logs. Unless `commit` has given the new ones to the database, they are erased when this
/// object is destroyed, or after a crash. If any primary is lost before the commit, the controller drops them, and
/// every further step fails as unavailable. Every method but `apply` blocks.
class NewShards {
 public:
  NewShards(Database& database, const std::vector<HashRange>& ranges);
  ~NewShards();
  NewShards(const NewShards&) = delete;
  NewShards& operator=(const NewShards&) = delete;

  const Layout& layout() const { return layout_; }

  /// Stores part of a snapshot in the shard at that place of the layout.
  void fill(std::size_t place, std::vector<Mutation> mutations) const;
  /// Call it once the snapshot is stored. The shards then build the database's indexes.
  void finish_filling() const;
  /// Commits mutations that already have their sequences.
  void apply(std::size_t place, std::vector<Mutation> mutations, ApplyCallback done) const;

  /// Waits for the old shards' writes in flight, and holds new ones back until the guard is destroyed.
  Guard pause_writes() const;
  /// Replaces the database's shards that own the same hashes, and commits what `completion` gives along with that.
  /// Writes must be paused.
  void commit(const std::function<cluster::Put()>& completion) const;

 private:
  void set_paused(bool is_paused) const;

  Database& database_;
  std::unique_lock<std::mutex> claim_{database_.resharding_mutex()};
  const cluster::Member self_;
  Layout layout_;
};

/// Ends a resharding that the directory has this node down for, and that it no longer runs. It blocks.
void end_stray_resharding(Database& database);

}  // namespace sectional
