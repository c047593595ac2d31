#pragma once

#include <functional>
#include <memory>
#include <shared_mutex>
#include <span>
#include <vector>

#include "server/shard/shard.hpp"
#include "storage/catalog/catalog_store.hpp"

namespace sectional {

/// Which shard owns which hashes. A database's layout covers them all and never changes: resharding makes another.
struct Layout {
  /// In the order of their ranges.
  std::vector<ShardPlace> places;
  /// One for each place.
  std::vector<std::shared_ptr<Shard>> shards;
  /// If there is one, it reads all of them as one shard, at less cost than a request to each.
  std::shared_ptr<Shard> whole;

  /// The number of the first place that does not end before the hash.
  std::size_t number_of(std::uint32_t hash) const;
  const std::shared_ptr<Shard>& shard_of(std::uint32_t hash) const { return shards[number_of(hash)]; }
  /// Of the place with exactly this range.
  std::optional<std::size_t> find(HashRange range) const;

  /// Those of its shards that share a hash with `other`.
  Layout overlapping(const Layout& other) const;
  /// The same layout with `added` in the place of what overlaps that.
  Layout with(const Layout& added) const;
};

/// What to read for all or a part of a layout, which it keeps open.
class ShardSpan {
 public:
  explicit ShardSpan(std::shared_ptr<const Layout> layout)
      : layout_(std::move(layout)), shards_(layout_->whole ? Shards(&layout_->whole, 1) : Shards(layout_->shards)) {}
  /// The one shard that owns a hash.
  ShardSpan(std::shared_ptr<const Layout> layout, std::uint32_t hash)
      : layout_(std::move(layout)), shards_(&layout_->shard_of(hash), 1) {}

  const Layout& layout() const { return *layout_; }
  auto begin() const { return shards_.begin(); }
  auto end() const { return shards_.end(); }
  std::size_t size() const { return shards_.size(); }

 private:
  using Shards = std::span<const std::shared_ptr<Shard>>;

  std::shared_ptr<const Layout> layout_;
  Shards shards_;
};

/// A database's current layout. A read may finish on the layout that it began with, but a write must reach the
/// current one, so writes pass through a gate that resharding can close. Any thread may call it.
class ShardMap {
 public:
  std::shared_ptr<const Layout> layout() const;
  /// While anything may write, only during a pause.
  void replace(std::shared_ptr<const Layout> layout);

  /// Calls `send(layout)` now, or when the pause ends. It must only hand work to shards, and must not throw.
  template <class Send>
  void write(Send send) {
    if (const std::shared_lock lock(mutex_); !paused_) return send(*layout_);
    hold(std::move(send));
  }

  /// While it lives, no write is in progress and none starts. There is one at a time.
  class Pause {
   public:
    /// It blocks until the writes that have passed the gate are done.
    explicit Pause(ShardMap& map);
    ~Pause() { map_.resume(); }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;

   private:
    ShardMap& map_;
  };

 private:
  void hold(std::function<void(const Layout&)> send);
  void resume();

  mutable std::shared_mutex mutex_;
  std::shared_ptr<const Layout> layout_;
  bool paused_ = false;
  std::vector<std::function<void(const Layout&)>> held_;
};

}  // namespace sectional
