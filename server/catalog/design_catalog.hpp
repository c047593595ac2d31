#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "query/design/design_set.hpp"
#include "query/index/indexer.hpp"
#include "server/catalog/guard.hpp"
#include "storage/catalog/catalog_store.hpp"

namespace sectional {

namespace cluster {
struct DatabaseEntry;
struct SharedDatabase;
}  // namespace cluster

/// A database's design documents. The directory lists their digest, and every node stores their bodies, so a node needs
/// no shard to know them. The shards hold them too, as the documents that clients see. A writer takes a lock in the
/// database's entry, commits to the shard, and lists the new digest. If it fails in between, the shard's primary lists
/// the change. Any thread may call it, and a method that takes a budget may block.
class DesignCatalog {
 public:
  DesignCatalog(std::shared_ptr<cluster::SharedDatabase> database, const DesignContext& context)
      : database_(std::move(database)), context_(context) {}

  std::shared_ptr<const DesignSet> current() const;
  /// Whether `current` may lack an acknowledged edit. If so, `refresh` brings it up to date.
  bool is_stale() const { return is_stale_; }
  void refresh(Budget& budget);

  /// The lock to hold from checking an edit until `publish`, so that limits hold when edits race.
  Guard lock(Budget& budget);
  /// This node's part of `lock`. Resharding holds it while it changes the layout.
  std::mutex& write_mutex() { return write_mutex_; }
  /// Makes these the design documents, and their indexes the database's indexes, on every node that serves. It blocks.
  void publish(std::shared_ptr<const DesignSet> designs);
  /// Changes the database's entry, provided that this node still holds the lock. It blocks.
  void change_entry(const std::function<void(cluster::DatabaseEntry&)>& change) const;
  /// Frees the lock in the directory if this node holds it and no longer uses it. It blocks.
  void free_stray_lock();

  /// Takes note of the digest that the directory lists. In the first call, no other thread uses the database yet.
  void follow(const std::optional<std::string>& digest, bool is_first);
  /// Whether `check` has anything to do.
  bool needs_check() const;
  /// Refreshes the design documents. If they are in doubt, it makes them agree with the shards that this node leads.
  void check(Budget& budget);

  /// The design documents, for another node. Throws a `Refusal` unless those that this node has are of that digest.
  DesignBodies bodies(const std::string& digest) const;
  /// Keeps the design documents that another node is about to list, so that they outlive that node.
  void take_offer(DesignBodies bodies);

 private:
  std::optional<std::string> listed_digest() const;
  /// A design document that does not parse is logged and left out.
  std::shared_ptr<const DesignSet> parse(const DesignBodies& bodies) const;
  /// Replaces the bodies that belong to each shard with those that it has: to any shard, or with `only_own` to those
  /// that this node serves. Returns false if this node leads a shard that it cannot read yet.
  bool read_shards(DesignBodies& bodies, bool only_own, Budget& budget) const;
  std::shared_ptr<const DesignSet> read_all_shards(const Budget& budget) const;
  void define_indexes(const IndexDefinitions& definitions) const;

  // The caller of the rest holds the write mutex.

  /// Adopts the bodies if they are the ones that the directory lists.
  bool adopt_if_listed(const DesignBodies& bodies);
  bool adopt_own_copy();
  /// Takes the listed design documents from this node or from another. False if none has them.
  bool fetch(Budget& budget);
  void adopt(std::shared_ptr<const DesignSet> designs, const DesignBodies& bodies);
  /// Adopts the design documents, and lists them in the directory. This node must hold the lock there.
  void list(std::shared_ptr<const DesignSet> designs, bool unlocks);
  void unlock();

  const std::shared_ptr<cluster::SharedDatabase> database_;
  const DesignContext& context_;
  std::mutex write_mutex_;

  /// Guards the next four.
  mutable std::mutex mutex_;
  std::shared_ptr<const DesignSet> current_ = std::make_shared<DesignSet>();
  /// The digest that the directory lists, and that of `current_`, which has none while it is being replaced.
  std::optional<std::string> listed_digest_;
  std::optional<std::string> own_digest_;
  DesignBodies offered_;
  std::atomic<bool> is_stale_ = true;
};

}  // namespace sectional
