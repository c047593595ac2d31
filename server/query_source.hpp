#pragma once

#include <memory>

#include "server/async/call.hpp"
#include "server/database.hpp"

namespace sectional {

/// A scope of a database as one query reads it: requests go to the scope's shards, and their replies come back merged.
/// Nothing outside the scope shows through it. Reads of an index throw `IndexBehind` until it has every write that was
/// acknowledged before the query arrived.
class QuerySource final : public RowSource, public search::SearchSource {
 public:
  /// `arrival` is the database's newest sequence when the query arrived.
  QuerySource(std::shared_ptr<Database> database, Scope scope, Sequence arrival, Budget& budget)
      : database_(std::move(database)), scope_(std::move(scope)), arrival_(arrival), budget_(budget) {}

  Database& database() const { return *database_; }
  const Scope& scope() const { return scope_; }
  Budget& budget() const { return budget_; }
  /// The scope's shards, for a request to each. Throws `WouldBlock` if they are too many for a brief budget.
  std::span<const std::unique_ptr<Shard>> shards() const;

  /// With false, indexes are read as they stand.
  void wait_for_indexes(bool wait) { waits_ = wait; }
  Sequence fresh_to() const { return waits_ ? arrival_ : 0; }

  std::unique_ptr<RowStream> scan(Scan scan) override;
  std::optional<Document> document(std::string_view id) override;
  /// Deleted ones too.
  std::optional<Document> any_document(std::string_view id);
  /// Nothing if the revision is malformed, unknown or compacted away.
  std::optional<Document> document_at(std::string_view id, std::string_view revision);

  std::unique_ptr<search::Searcher> open(std::shared_ptr<const IndexDefinition> index) override;

  RowsReply local_rows(Scan scan);
  Sequence update_sequence() const { return database_->update_sequence(scope_, budget_); }
  RowsReply rows(Scan scan, std::optional<KeyRange> count_within);
  GroupsReply groups(Scan scan, GroupLevel level, Collation collation);
  std::unique_ptr<RowStream> changes(Sequence after, Sequence through, Direction direction);

 private:
  RowsReply gather(const std::shared_ptr<const RowsRequest>& request);

  std::shared_ptr<Database> database_;
  Scope scope_;
  Sequence arrival_;
  Budget& budget_;
  bool waits_ = true;
};

/// Returns when the scope's shards have indexed their changes up to `sequence`.
/// Throws the index's error, or `timeout` at the call's deadline.
Task<void> await_index(Call& call, const Database& database, const Scope& scope, IndexId index, Sequence sequence);

}  // namespace sectional
