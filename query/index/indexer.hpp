#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/tenant.hpp"
#include "query/index/definition.hpp"
#include "storage/shard/shard_store.hpp"

namespace sectional {

using IndexDefinitions = std::vector<std::shared_ptr<const IndexDefinition>>;

/// Called once, on any thread, with the error if the index cannot get there. It must not call the indexer.
using IndexCallback = std::function<void(std::optional<Error>)>;

/// What the indexer is doing about one index of one shard.
struct IndexActivity {
  bool working = false;
  /// When it last fell behind, in seconds since 1970.
  std::int64_t started = 0;
  std::size_t waiters = 0;
};

/// Keeps every index of the node's shards up to date in the background. Indexes take turns, a short step each, and no
/// tenant takes all the threads. A step that throws fails its index, which then rests until a query asks for it.
/// Any thread may call it, and only `attach` reads the disk.
class Indexer {
 public:
  /// A shard's indexes. They are kept until `detach`.
  struct Shard;

  /// One index works on at most `cores` shards at a time.
  explicit Indexer(unsigned cores);
  ~Indexer();
  Indexer(const Indexer&) = delete;
  Indexer& operator=(const Indexer&) = delete;

  std::shared_ptr<Shard> attach(std::shared_ptr<const ShardStore> store, Tenant tenant);
  /// Sets which indexes the shard has. Whatever others have stored is erased.
  void define(const std::shared_ptr<Shard>& shard, const IndexDefinitions& definitions);
  void detach(Shard& shard);

  /// Call after each commit. The work starts after a short delay, so that it comes in batches.
  void notify(const std::shared_ptr<Shard>& shard);
  /// Hurries an index, and calls back when it has the shard's changes up to `sequence` or is no longer defined or
  /// attached, unless the caller has let go of the callback by then.
  void wait(const std::shared_ptr<Shard>& shard, IndexId index, Sequence sequence,
            const std::shared_ptr<IndexCallback>& callback);
  IndexActivity activity(const Shard& shard, IndexId index) const;
  /// No index of the shard, nor one that is defined later, will read its changes up to here.
  Sequence oldest_checkpoint(const Shard& shard) const;

  /// Fails all waits, and returns when the steps in progress have ended.
  void stop();

 private:
  class Scheduler;
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace sectional
