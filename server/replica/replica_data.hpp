#pragma once

#include "cluster/replica/payload.hpp"
#include "server/peers/shared_database.hpp"
#include "server/shard/shard_compaction.hpp"

namespace sectional::cluster {

/// A replica's data and indexes in this node's store. It is indexed only once it is complete and the database's index
/// definitions are known, since the indexer erases any index that is not defined. Any thread may call it.
class ReplicaData final : public Shard {
 public:
  /// It blocks, unless the shard `is_new`.
  ReplicaData(std::shared_ptr<const SharedDatabase> database, ShardId id, HashRange range, bool is_new);

  ShardStore& store() const { return *store_; }
  HashRange range() const { return range_; }

  /// Says whether the data is an incomplete snapshot. It counts as one until the first call.
  void set_partial(bool is_partial);
  /// Gives the indexer the database's current index definitions, if they are known and the data is complete.
  void follow_definitions();
  /// Call after each commit that takes a sequence.
  void notify_indexer();

  /// Stores part of a snapshot in a new shard that has no indexes, readers or other writers. It blocks.
  void fill_from_snapshot(std::vector<Mutation> mutations);
  /// Compacts the shard. It blocks.
  void compact(const ApplyAndWait& apply, Compaction kind, std::atomic<bool>& cancelled);
  /// As `Indexer::take_lowest_written`.
  std::optional<std::string> take_lowest_written(IndexId index) {
    return indexer_.take_lowest_written(*indexes_, index);
  }
  /// Brings the indexes up to date, and takes the keys of the documents that are gone out of all that the indexer has
  /// stored. It blocks, and calls `check` as `wait_for_index` does. False if it has to be tried again later.
  bool clear_indexes_of_erased(const std::function<void()>& check);
  void stop_indexing() { indexer_.detach(*indexes_); }
  /// Stops indexing the shard, and erases it once nothing uses its data any more.
  void discard();

  std::optional<Document> read_winner(std::string_view id, LargeBodies large, Budget& budget) override;
  RevisionsReply revisions(const RevisionsRequest& request, Budget& budget) override;
  std::optional<LocalRecord> local_document(const Scope& owner, std::string_view id, Budget& budget) override;
  std::optional<Blob> blob(std::string_view id, std::string_view digest, Budget& budget) override;
  std::string chunk(const Blob& blob, std::uint64_t number, Budget& budget) override;
  Counters counters(const Scope& scope, Budget& budget) override;
  std::uint64_t bytes_on_disk(Budget& budget) override;
  std::vector<PartitionRow> partitions(const PartitionsRequest& request, Budget& budget) override;
  bool has_batches() const override { return store_->has_batches(); }
  RowsReply rows(const std::shared_ptr<const RowsRequest>& request, Budget& budget) override;
  GroupsReply groups(const std::shared_ptr<const GroupsRequest>& request, Budget& budget) override;
  std::unique_ptr<search::SearchShard> open_search(const OpenSearchRequest& request, Budget& budget) override;
  std::unique_ptr<RowStream> changes(const ChangesRequest& request, Budget& budget) override;
  void await_index(IndexId index, Sequence sequence, const std::shared_ptr<IndexCallback>& callback) override;
  IndexStatus index_status(IndexId index, Budget& budget) override;
  IndexFailures index_failures(IndexId index, Budget& budget) override;
  std::string duplicates(const std::string& source, Budget& budget) override;
  std::unique_ptr<MutationStream> snapshot(SnapshotKind kind, Budget& budget) override;
  /// The mutations of the applied entries that follow position `after`. A position here has the entry's position in its
  /// high bits, and the mutation's index within the entry in its low bits.
  std::unique_ptr<MutationStream> log(std::uint64_t after, Budget& budget) override;
  std::uint64_t log_end(Budget& budget) override;
  Applied applied(Budget& budget) const;

 private:
  const std::shared_ptr<const SharedDatabase> database_;
  const HashRange range_;
  const std::shared_ptr<ShardStore> store_;
  Indexer& indexer_;
  const std::shared_ptr<Indexer::Shard> indexes_;
  PartitionLister lister_;
  std::mutex mutex_;
  bool is_partial_ = true;
  std::atomic<bool> is_indexed_ = false;
};

}  // namespace sectional::cluster
