#pragma once

#include "server/routing/routing.hpp"

namespace sectional::cluster {

/// Presents a hash range of a database as one shard, for reads. Each call goes to the range's current primaries, with
/// one request for each node. If the only primary needed is on this node, a read uses its data directly.
class RoutedShard final : public Shard {
 public:
  /// With a `number`, `range` is the range of that shard. A shard that `is_new` is not in the database's layout yet.
  RoutedShard(std::shared_ptr<SharedDatabase> database, HashRange range, std::optional<ShardNumber> number, bool is_new)
      : database_(std::move(database)),
        by_number_{range, number},
        by_range_(is_new ? by_number_ : ShardSelection{range}) {}

  std::optional<Document> read_winner(std::string_view id, LargeBodies large, Budget& budget) override;
  RevisionsReply revisions(const RevisionsRequest& request, Budget& budget) override;
  std::optional<LocalRecord> local_document(const Scope& owner, std::string_view id, Budget& budget) override;
  std::optional<Blob> blob(std::string_view id, std::string_view digest, Budget& budget) override;
  std::string chunk(const Blob& blob, std::uint64_t number, Budget& budget) override;
  Counters counters(const Scope& scope, Budget& budget) override;
  std::uint64_t bytes_on_disk(Budget& budget) override;
  std::vector<PartitionRow> partitions(const PartitionsRequest& request, Budget& budget) override;
  bool has_batches() const override { return database_->has_batches; }
  RowsReply rows(const std::shared_ptr<const RowsRequest>& request, Budget& budget) override;
  GroupsReply groups(const std::shared_ptr<const GroupsRequest>& request, Budget& budget) override;
  std::unique_ptr<search::SearchShard> open_search(const OpenSearchRequest& request, Budget& budget) override;
  std::unique_ptr<RowStream> changes(const ChangesRequest& request, Budget& budget) override;
  void await_index(IndexId index, Sequence sequence, const std::shared_ptr<IndexCallback>& callback) override;
  IndexStatus index_status(IndexId index, Budget& budget) override;
  IndexFailures index_failures(IndexId index, Budget& budget) override;
  std::string duplicates(const std::string& source, Budget& budget) override;
  std::unique_ptr<MutationStream> snapshot(SnapshotKind kind, Budget& budget) override;

  std::unique_ptr<MutationStream> log(std::uint64_t after, Budget& budget) override;
  std::uint64_t log_end(Budget& budget) override;

  /// A snapshot from the primary, with the last entry that it includes. It blocks.
  std::pair<std::unique_ptr<MutationStream>, Applied> primary_snapshot(SnapshotKind kind, Budget& budget);
  /// Returns the newest sequence of all shards in the range, once nothing more will commit at or below `through`.
  Sequence settle(Sequence through, Budget& budget);

 private:
  ShardSelection of_id(std::string_view id) const;
  ShardSelection of_scope(const Scope& scope) const { return scope ? of_id(scope->text()) : by_range_; }
  /// The scope's data, if this node serves it and, for a read of an index, knows the index definitions. Otherwise null.
  std::shared_ptr<ReplicaData> local_with(const std::shared_ptr<const IndexDefinition>& index, const Scope& scope,
                                          Budget& budget) const;
  template <class Operation>
  std::vector<typename Operation::Answer> ask(const ShardSelection& selection, Operation operation,
                                              Budget& budget) const;
  template <class Operation>
  typename Operation::Answer sum(const ShardSelection& selection, Operation operation, Budget& budget) const;
  template <class Operation, class Use>
  void open(const ShardSelection& selection, Operation operation, Budget& budget, Use use) const;
  std::function<std::optional<Document>(std::string_view)> document_reader(Budget& budget) const;

  const std::shared_ptr<SharedDatabase> database_;
  /// `by_number_` names the shard by its number. `by_range_` is whichever shards cover the range now, or `by_number_`
  /// for a new shard.
  const ShardSelection by_number_;
  const ShardSelection by_range_;
};

}  // namespace sectional::cluster
