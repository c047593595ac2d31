#pragma once

#include <memory>

#include "server/shard/shard.hpp"
#include "server/shard/shard_compaction.hpp"

namespace sectional {

/// A shard's data and indexes in this node's store.
class StoredShard : public Shard {
 public:
  /// It blocks, unless the shard `is_new`.
  StoredShard(Engine& engine, ShardId id, bool partitioned, Indexer& indexer, Tenant tenant, bool is_new);

  ShardStore& store() const { return *store_; }

  std::optional<Document> document(std::string_view id, Budget& budget) final;
  RevisionsReply revisions(const RevisionsRequest& request, Budget& budget) final;
  std::optional<LocalRecord> local_document(const Scope& owner, std::string_view id, Budget& budget) final;
  std::optional<Blob> blob(std::string_view id, std::string_view digest, Budget& budget) final;
  std::string chunk(const Blob& blob, std::uint64_t number, Budget& budget) final;
  Counters counters(const Scope& scope, Budget& budget) final;
  std::uint64_t bytes_on_disk(Budget& budget) final;
  std::vector<PartitionRow> partitions(const PartitionsRequest& request, Budget& budget) final;
  bool has_batches() const final { return store_->has_batches(); }
  RowsReply rows(const std::shared_ptr<const RowsRequest>& request, Budget& budget) final;
  GroupsReply groups(const std::shared_ptr<const GroupsRequest>& request, Budget& budget) final;
  std::unique_ptr<search::SearchShard> open_search(const OpenSearchRequest& request, Budget& budget) final;
  std::unique_ptr<RowStream> changes(const ChangesRequest& request, Budget& budget) final;
  void await_index(IndexId index, Sequence sequence, const std::shared_ptr<IndexCallback>& callback) override;
  IndexStatus index_status(IndexId index, Budget& budget) final;
  std::unique_ptr<MutationStream> snapshot(HashRange range, SnapshotKind kind, Budget& budget) final;

  /// Stores part of a snapshot in a new shard that has no indexes, readers or other writers. It blocks.
  void fill_from_snapshot(std::vector<Mutation> mutations);
  /// Compacts the shard. It blocks.
  void compact(const ApplyAndWait& apply, Compaction kind, std::atomic<bool>& cancelled);
  /// Stops indexing the shard. `reclaim` is called once nothing uses its data any more.
  void drop(std::function<void()> reclaim);

 protected:
  const std::shared_ptr<ShardStore> store_;
  Indexer& indexer_;
  const std::shared_ptr<Indexer::Shard> indexes_;

 private:
  PartitionLister lister_;
};

}  // namespace sectional
