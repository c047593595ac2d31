#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "base/tenant.hpp"
#include "query/index/definition.hpp"
#include "storage/shard/shard_store.hpp"

namespace sectional {

using IndexDefinitions = std::vector<std::shared_ptr<const IndexDefinition>>;

/// Ends an `Indexer::wait`, with an error if the index failed to catch up. It is called once, on any thread, and must
/// not call the indexer.
using IndexCallback = std::function<void(std::optional<Error>)>;

/// What the indexer is doing about one index of one shard.
struct IndexActivity {
  bool working = false;
  /// When the index last fell behind, in seconds since 1970.
  std::int64_t started = 0;
  std::size_t waiters = 0;
};

/// Keeps every index of the node's shards up to date in the background. Indexes take turns, a short step each, and no
/// tenant takes all the threads. A step that throws fails its index, which is then paused until a query asks for it.
/// Any thread may call it, and only `attach` and `while_paused` block.
class Indexer {
 public:
  /// The indexer's handle on one shard and its indexes, which it maintains from `attach` until `detach`.
  struct Shard;

  /// One index works on at most `cores` shards at a time.
  explicit Indexer(unsigned cores);
  ~Indexer();
  Indexer(const Indexer&) = delete;
  Indexer& operator=(const Indexer&) = delete;

  std::shared_ptr<Shard> attach(std::shared_ptr<const ShardStore> store, Tenant tenant);
  /// Sets which indexes the shard has. The stored data of any other index is erased.
  void define(const std::shared_ptr<Shard>& shard, const IndexDefinitions& definitions);
  void detach(Shard& shard);

  /// Call after each commit. The work starts after a short delay, so that it comes in batches.
  void notify(const std::shared_ptr<Shard>& shard);
  /// Prioritises an index, and calls back once it has the shard's changes up to `sequence`, or is no longer defined or
  /// attached. The callback is held weakly, so releasing it cancels the wait.
  void wait(const std::shared_ptr<Shard>& shard, IndexId index, Sequence sequence,
            const std::shared_ptr<IndexCallback>& callback);
  IndexActivity activity(const Shard& shard, IndexId index) const;
  /// The tenants of the shards on which an index may be behind or at work. Its cost does not grow with the idle ones.
  std::set<Tenant> busy_tenants();
  /// The sequence up to which no index of the shard, even one defined later, will read the shard's changes again.
  Sequence oldest_checkpoint(const Shard& shard) const;

  /// The lowest key of the rows that the index has added or changed on the shard since the last call, if it has any.
  std::optional<std::string> take_lowest_written(const Shard& shard, IndexId index);
  /// Runs `work`, which may change what the index has stored, while no step of it runs on the shard. It blocks.
  void while_paused(const std::shared_ptr<Shard>& shard, IndexId index, const std::function<void()>& work);

  /// Fails all waits, and returns when the steps in progress have ended.
  void stop();

 private:
  class Scheduler;
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace sectional
