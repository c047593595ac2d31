#pragma once

#include "query/index/definition.hpp"
#include "query/index/index_state.hpp"

namespace sectional {

/// A change to one row: its new value, or its removal if `value` is unset. The key starts with the scope.
struct RowChange {
  std::string key;
  std::optional<std::string> value;
  bool replaces = false;
};

/// Puts one step's changes to an index's rows and summary trees into a batch, and counts them in `state`.
/// `shard` is the snapshot that the step reads.
class IndexWriter {
 public:
  IndexWriter(const ShardStore& store, ShardReader& shard, Batch& batch, const IndexDefinition& definition,
              IndexState& state);

  /// Gives each of the `live` documents its `rows`, and leaves the `deleted` ones none. Call it at most once.
  void replace_documents(std::span<const Document> live, std::vector<std::vector<IndexRow>> rows,
                         const DocumentFailures& failures, std::span<const std::string> deleted);
  /// Names a stored row that the trees lack yet. Such rows come in the order of their keys.
  void note_stored_row(std::string_view key, std::string_view value);
  void update_summaries();

  /// The lowest key of the rows that have been added or changed.
  std::optional<std::string> lowest_written() const;

 private:
  void replace_rows(const std::string& id, std::vector<IndexRow> rows);
  void add_row(std::string key, std::string value);
  void replace_row(std::string key, std::optional<std::string> value);

  const ShardStore& store_;
  ShardReader& shard_;
  Batch& batch_;
  const IndexDefinition& definition_;
  IndexState& state_;
  const std::string rows_prefix_;
  const std::string lists_prefix_;
  std::vector<RowChange> changes_;
};

}  // namespace sectional
