#pragma once

#include <memory>
#include <set>

#include "base/async/call.hpp"
#include "server/catalog/database.hpp"

namespace sectional {

/// A scope of a database, or a list of partitions, as one query reads it: requests go to the scope's shards, and their
/// replies come back merged. Nothing outside the scope shows through it. All its reads see one layout and one snapshot,
/// so no query sees part of an atomic batch. Reads of an index throw `IndexBehind` until it has every write that was
/// acknowledged before the query arrived.
class QuerySource final : public RowSource, public search::SearchSource {
 public:
  /// `arrival` is what `Database::arrival` returned when the query came. It works on a copy of the budget.
  QuerySource(std::shared_ptr<Database> database, Scope scope, Sequence arrival, Budget budget);
  QuerySource(const QuerySource&) = delete;
  QuerySource& operator=(const QuerySource&) = delete;

  Database& database() const { return *database_; }
  const Scope& scope() const { return scope_; }
  /// Whether it reads the partitioned indexes: of one partition, or of listed ones.
  bool is_by_partition() const { return scope_ || !listed_.empty(); }
  Budget& budget() { return budget_; }
  QueryReport& report() override { return *report_; }
  /// Makes the source write its report there, starting anew. The report must outlive the source.
  void report_to(QueryReport& report) { report_ = &(report = {}); }
  /// Narrows a source without a scope to these partitions, which are sorted and must outlive it. Only their shards are
  /// read. It has no changes and no `update_sequence` then.
  void list(std::span<const PartitionKey> partitions) { listed_ = partitions; }
  /// The scope's shards, for a request to each. Throws `WouldBlock` if they are too many for a brief budget.
  const ShardSpan& shards();
  Shard& shard_of(std::string_view id);

  /// Changes the scope of the reads that are opened from now on. The layout and the snapshot stay the same.
  void move_to(Scope scope);

  /// In a cluster, makes the other nodes keep the snapshot between reads. If a node loses it, reads fail rather than go
  /// on with a later snapshot.
  void require_one_snapshot() { snapshot_.is_needed = true; }
  /// Frees the memory and the files that open reads hold. Those reads resume where they were, in the same snapshot.
  void close_iterators();

  enum class Freshness {
    /// An index must have every write that was acknowledged before the query arrived.
    current,
    /// An index may be behind, but its first build must have ended.
    built,
    /// An index is read as it stands. It has no rows until its first build ends.
    any,
  };
  void require(Freshness freshness) { freshness_ = freshness; }
  Sequence min_sequence() const;

  std::unique_ptr<RowStream> scan(Scan scan) override;
  std::uint64_t count(Scan scan) override;
  std::optional<std::uint64_t> estimate(Scan scan) override;
  std::uint64_t skip(Scan& scan, std::uint64_t rows) override;
  std::optional<Document> document(std::string_view id) override;
  /// The document at its winning revision, even if that is a deletion.
  std::optional<Document> any_document(std::string_view id, LargeBodies large = LargeBodies::read);
  /// Nothing if the revision is malformed, unknown or compacted away.
  std::optional<Document> document_at(std::string_view id, std::string_view revision);

  bool takes_collation_keys() override;
  std::unique_ptr<search::Searcher> open(std::shared_ptr<const IndexDefinition> index) override;

  RowsReply local_rows(Scan scan);
  /// The documents that have conflicts, and as `total` how many the scope has.
  RowsReply conflicted_rows(Scan scan);
  /// A sequence up to which the snapshot has every change, and whose changes show no atomic batch in part. Call it
  /// before any read, since it may have to take a new snapshot.
  Sequence update_sequence();
  RowsReply rows(Scan scan, std::optional<KeyRange> count_within);
  GroupsReply groups(Scan scan, GroupLevel level, Collation collation);
  /// The request's scope is replaced by this source's.
  std::unique_ptr<RowStream> changes(ChangesRequest request);

 private:
  const ShardSpan& pinned_shards();
  bool shows(std::string_view id) const;
  /// Sends the request, whose scope it sets, to each shard or listed partition.
  RowsReply read(RowsRequest request);
  /// The shard of a listed partition, in the pinned layout.
  ShardSpan shard_of_listed(const PartitionKey& partition);
  const std::shared_ptr<const Layout>& pinned_layout();
  void note_use(const std::shared_ptr<const IndexDefinition>& index);
  bool batches_moved_past(Sequence sequence);

  std::shared_ptr<Database> database_;
  Scope scope_;
  std::span<const PartitionKey> listed_;
  QueryReport own_report_;
  QueryReport* report_ = &own_report_;
  Sequence arrival_;
  ReadSnapshot snapshot_;
  Budget budget_;
  std::optional<ShardSpan> shards_;
  /// The layout of `shards_`. It is set by the first read of another scope.
  std::shared_ptr<const Layout> layout_;
  std::optional<Sequence> update_sequence_;
  std::optional<bool> takes_collation_keys_;
  Freshness freshness_ = Freshness::current;
};

/// The shards of some scopes, each once.
std::set<std::shared_ptr<Shard>> shards_of(const Database& database, std::span<const Scope> scopes);

/// Returns when the scopes' shards have indexed their changes up to `sequence`.
/// Throws the index's error, `timeout` at `deadline`, or the error of a call that has been stopped.
Task<void> await_index(Call& call, const Database& database, std::span<const Scope> scopes, IndexId index,
                       Sequence sequence, Deadline deadline);

}  // namespace sectional
