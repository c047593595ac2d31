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
/// documents have, it overlays them with the pending rows. Rows and documents then reflect the same snapshot.
class StoredIndex final : public IndexReader {
 public:
  /// Throws `IndexBehind` unless the index has every change of the shard up to `min_sequence`. With a `min_sequence` of
  /// 0 the index is read however stale it is, and appears empty until its first build ends.
  StoredIndex(std::shared_ptr<const ShardStore> store, std::shared_ptr<const IndexDefinition> definition,
              const Scope& scope, Sequence min_sequence, Budget& budget);

  std::unique_ptr<IndexCursor> cursor() override;
  std::optional<std::string> get(std::string_view key) override;
  Summary summarise(const KeyRange& range, bool with_reduction) override;
  bool visit_summaries(const KeyRange& range, const SummaryVisitor& visitor) override;
  std::optional<Document> document(std::string_view id) override { return shard_.document(id); }
  /// Fetches several documents at less cost than a look-up for each. There is one entry for each id, but entries are
  /// left empty once the result holds a megabyte.
  auto prefetch_documents(std::span<const std::string_view> ids) { return shard_.prefetch_documents(ids); }
  /// The number of rows in a range. Call it before any other read.
  std::uint64_t count(const KeyRange& range);
  /// Counts a range, except for the few rows at its end that only a scan can count. Lowers `range.end` to where those
  /// rows start, so that the caller can count them.
  std::uint64_t count_except_tail(KeyRange& range);
  /// A key that about `rank` rows come before.
  std::string key_near(std::uint64_t rank) { return tree_ ? tree_->key_near(rank) : ""; }
  /// The keys of a document's rows, in order. The rows must be `ViewRow`s.
  std::vector<std::string> keys_of_document(std::string_view id);

  /// Set if the index is stale: the sequence up to which its rows have all of the scope's changes.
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
  /// The keys of the pending rows by document, once `keys_of_document` has needed them.
  std::multimap<std::string_view, std::string_view> pending_keys_;
  bool built_ = false;
  /// The index's stored row count. Set only if the scope is the whole shard.
  std::optional<std::uint64_t> stored_rows_;
  std::optional<Sequence> stale_at_;
};

}  // namespace sectional
