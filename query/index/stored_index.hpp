#pragma once

#include <memory>

#include "query/index/definition.hpp"
#include "query/index/index_reader.hpp"
#include "query/index/index_state.hpp"
#include "query/index/pending_rows.hpp"
#include "query/index/summary_tree.hpp"

namespace sectional {

/// Thrown by a read of an index that has yet to reach the sequence asked for. The caller waits for the index, and
/// starts again. Like `WouldBlock`, it is not a `std::exception`.
struct IndexBehind {
  IndexId index;
};

/// The `IndexReader` of a local shard. Where the stored rows may have part of an atomic batch, or lack one that the
/// documents have, it lays the pending rows over them. Rows and documents are then of the same moment.
class StoredIndex final : public IndexReader {
 public:
  /// Throws `IndexBehind` unless the index has every change of the shard up to `fresh_to`. With 0 it is read as it
  /// stands, and until its first build ends that is without rows.
  StoredIndex(std::shared_ptr<const ShardStore> store, std::shared_ptr<const IndexDefinition> definition,
              const Scope& scope, Sequence fresh_to, Budget& budget);

  std::unique_ptr<IndexCursor> cursor() override;
  std::optional<std::string> get(std::string_view key) override;
  Summary summarise(const KeyRange& range, bool with_reduction) override;
  std::optional<Document> document(std::string_view id) override { return shard_.document(id); }
  /// As in `ShardReader`.
  auto some_documents(std::span<const std::string_view> ids) { return shard_.some_documents(ids); }
  /// The count of a range's rows, before any other read.
  std::uint64_t count(const KeyRange& range);
  /// Counts a range but for the few rows at its end that only a scan can count, and moves its end down to them.
  std::uint64_t count_most(KeyRange& range);

  /// If the rows lack some of the scope's changes, the sequence up to which they have all.
  std::optional<Sequence> stale_at() const { return stale_at_; }

 private:
  bool is_summarised(const KeyRange& range) const { return tree_ && range.intersect(tree_->bounds()) == range; }
  void scan_stored(const KeyRange& range, Accumulator& sum);
  void summarise_stored(const KeyRange& range, Accumulator& sum);

  std::shared_ptr<const ShardStore> store_;
  std::shared_ptr<const IndexDefinition> definition_;
  ShardReader shard_;
  std::string rows_prefix_;
  std::optional<SummaryTree> tree_;
  PendingRows pending_;
  bool built_ = false;
  /// Of the whole shard, if that is the scope.
  std::optional<std::uint64_t> stored_rows_;
  std::optional<Sequence> stale_at_;
};

}  // namespace sectional
