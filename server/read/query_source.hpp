#pragma once

#include <memory>

#include "base/async/call.hpp"
#include "server/catalog/database.hpp"

namespace sectional {

/// A scope of a database as one query reads it: requests go to the scope's shards, and their replies come back merged.
/// Nothing outside the scope shows through it. All its reads see one layout and one snapshot, so no query sees part of
/// an atomic batch. Reads of an index throw `IndexBehind` until it has every write that was acknowledged before the
/// query arrived.
class QuerySource final : public RowSource, public search::SearchSource {
 public:
  /// `arrival` is what `Database::arrival` returned when the query came. It works on a copy of the budget.
  QuerySource(std::shared_ptr<Database> database, Scope scope, Sequence arrival, Budget budget);
  QuerySource(const QuerySource&) = delete;
  QuerySource& operator=(const QuerySource&) = delete;

  Database& database() const { return *database_; }
  const Scope& scope() const { return scope_; }
  Budget& budget() { return budget_; }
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
  std::optional<Document> document(std::string_view id) override;
  /// The document at its winning revision, even if that is a deletion.
  std::optional<Document> any_document(std::string_view id);
  /// Nothing if the revision is malformed, unknown or compacted away.
  std::optional<Document> document_at(std::string_view id, std::string_view revision);

  bool takes_collation_keys() override;
  std::unique_ptr<search::Searcher> open(std::shared_ptr<const IndexDefinition> index) override;

  RowsReply local_rows(Scan scan);
  /// A sequence up to which the snapshot has every change, and whose changes show no atomic batch in part. Call it
  /// before any read, since it may have to take a new snapshot.
  Sequence update_sequence();
  RowsReply rows(Scan scan, std::optional<KeyRange> count_within);
  GroupsReply groups(Scan scan, GroupLevel level, Collation collation);
  std::unique_ptr<RowStream> changes(Sequence after, Sequence through, Direction direction);

 private:
  const ShardSpan& pinned_shards();
  bool batches_moved_past(Sequence sequence);

  std::shared_ptr<Database> database_;
  Scope scope_;
  Sequence arrival_;
  ReadSnapshot snapshot_;
  Budget budget_;
  std::optional<ShardSpan> shards_;
  /// The layout of `shards_`. It is set by the first `move_to` that changes the scope.
  std::shared_ptr<const Layout> layout_;
  std::optional<Sequence> update_sequence_;
  std::optional<bool> takes_collation_keys_;
  Freshness freshness_ = Freshness::current;
};

/// Returns when the scope's shards have indexed their changes up to `sequence`.
/// Throws the index's error, or `timeout` at `deadline`.
Task<void> await_index(Call& call, const Database& database, const Scope& scope, IndexId index, Sequence sequence,
                       Deadline deadline);

}  // namespace sectional
