#pragma once

#include <memory>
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
  /// If set, it reads all the shards as one, at less cost than a request to each.
  std::shared_ptr<Shard> whole;

  /// The index of the first place whose range does not end before the hash.
  std::size_t number_of(std::uint32_t hash) const;
  const std::shared_ptr<Shard>& shard_of(std::uint32_t hash) const { return shards[number_of(hash)]; }
  /// The index of the place with exactly this range, if there is one.
  std::optional<std::size_t> find(HashRange range) const;

  /// The part of this layout whose shards share a hash with `other`.
  Layout overlapping(const Layout& other) const;
};

/// The shards that a read must visit: a whole layout, or the one that owns a partition. It keeps the layout alive.
class ShardSpan {
 public:
  explicit ShardSpan(std::shared_ptr<const Layout> layout, const Scope& scope = {});

  const Layout& layout() const { return *layout_; }
  auto begin() const { return shards_.begin(); }
  auto end() const { return shards_.end(); }
  std::size_t size() const { return shards_.size(); }

  // These ask each shard as `Shard` describes, and add up or merge the answers.
  Counters counters(const Scope& scope, Budget& budget) const;
  std::uint64_t bytes_on_disk(Budget& budget) const;
  IndexStatus index_status(IndexId index, Budget& budget) const;
  IndexFailures index_failures(IndexId index, Budget& budget) const;
  std::vector<PartitionRow> partitions(PartitionsRequest request, Budget& budget) const;
  RowsReply rows(RowsRequest request, Budget& budget) const;
  GroupsReply groups(GroupsRequest request, Budget& budget) const;
  std::unique_ptr<RowStream> changes(const ChangesRequest& request, Budget& budget) const;
  /// `partitioned` says whether the database is.
  std::unique_ptr<search::SearchShard> open_search(const OpenSearchRequest& request, bool partitioned,
                                                   Budget& budget) const;
  /// Starts a wait for the index that nobody listens to. That skips the indexer's delay, or retries a failed index.
  void hurry_index(IndexId index, Sequence sequence) const;

 private:
  std::shared_ptr<const Layout> layout_;
  std::span<const std::shared_ptr<Shard>> shards_;
};

}  // namespace sectional
