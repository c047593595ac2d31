#include "query/index/stored_index.hpp"

#include <algorithm>

#include "base/bytes.hpp"
#include "query/index/indexed_through.hpp"
#include "query/index/view_row.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

using keys::IndexPart;

class StoredCursor final : public IndexCursor {
 public:
  StoredCursor(Reader& reader, std::string prefix, bool readable)
      : cursor_(reader, Family::indexes, std::move(prefix)), readable_(readable) {}

  void seek(const KeyRange& range, Direction direction) override {
    if (readable_) cursor_.seek(range, direction);
  }
  bool next() override { return cursor_.next(); }
  std::string_view key() const override { return cursor_.key(); }
  std::string_view value() const override { return cursor_.value(); }

 private:
  Cursor cursor_;
  bool readable_;
};

/// Merges pending rows into the stored ones.
class OverlaidCursor final : public IndexCursor {
 public:
  OverlaidCursor(std::unique_ptr<IndexCursor> stored, const PendingRows& pending)
      : stored_(std::move(stored)), pending_(pending), begin_(pending.end()), end_(begin_) {}

  void seek(const KeyRange& range, Direction direction) override {
    stored_->seek(range, direction);
    stored_is_used_ = true;
    ascending_ = direction == Direction::ascending;
    begin_ = pending_.lower_bound(range.begin);
    end_ = range.empty() ? begin_ : range.end ? pending_.lower_bound(*range.end) : pending_.end();
  }

  bool next() override {
    while (true) {
      if (std::exchange(stored_is_used_, false)) has_stored_ = stored_->next();
      row_ = begin_ == end_ ? nullptr : &*(ascending_ ? begin_ : std::prev(end_));
      if (row_ == nullptr || (has_stored_ && (ascending_ ? stored_->key() < key() : stored_->key() > key()))) {
        row_ = nullptr;
        return stored_is_used_ = has_stored_;
      }
      stored_is_used_ = has_stored_ && stored_->key() == key();
      ascending_ ? ++begin_ : --end_;
      if (row_->second) return true;
    }
  }

  std::string_view key() const override { return row_ != nullptr ? row_->first : stored_->key(); }
  std::string_view value() const override { return row_ != nullptr ? *row_->second : stored_->value(); }

 private:
  std::unique_ptr<IndexCursor> stored_;
  const PendingRows& pending_;
  /// The pending rows that are still to come.
  PendingRows::const_iterator begin_;
  PendingRows::const_iterator end_;
  /// Null if the current row is the stored one.
  const PendingRows::value_type* row_ = nullptr;
  bool ascending_ = true;
  bool has_stored_ = false;
  bool stored_is_used_ = false;
};

}  // namespace

StoredIndex::StoredIndex(std::shared_ptr<const ShardStore> store, std::shared_ptr<const IndexDefinition> definition,
                         const Scope& scope, Sequence min_sequence, Budget& budget)
    : store_(std::move(store)),
      definition_(std::move(definition)),
      shard_(*store_, budget, Isolation::snapshot),
      rows_prefix_(keys::index(store_->id(), definition_->id(), IndexPart::rows) + keys::scope(scope)) {
  const auto index = definition_->id();
  const auto state = IndexState::read(shard_, index).value_or(IndexState{});
  built_ = state.phase == IndexState::Phase::following;
  // The store's `last_sequence` is raised only after a commit becomes visible, so on a shard that takes atomic batches
  // it cannot prove that the index is current.
  const bool is_current = !store_->has_batches() && state.has_reached(store_->last_sequence());
  // Compare with the scope's own counters: a query need not wait for writes to the shard's other partitions.
  if (const auto counters = is_current ? Counters{} : shard_.counters(scope);
      !state.has_reached(counters.last_sequence)) {
    // A write above the store's `last_sequence` has not been acknowledged, so the query need not see it.
    const bool is_behind = !state.has_reached(std::min(min_sequence, store_->last_sequence()));
    // An index that cannot be written will not catch up, so the query works out the missing rows itself.
    if (is_behind && store_->engine().is_writable()) throw IndexBehind{index};
    if (is_behind || (built_ && counters.last_batch > state.consistent_at)) {
      auto pending = compute_pending_rows(shard_, *definition_, scope, built_ ? state.checkpoint : 0);
      if (!pending) throw IndexBehind{index};
      pending_ = std::move(*pending);
    } else {
      stale_at_ = indexed_through(shard_, state, scope, counters.last_sequence);
    }
  }
  if (!built_) return;
  if (!scope) stored_rows_ = state.rows;
  if (auto summarised = definition_->summarised_keys()) {
    tree_.emplace(shard_.reader(),
                  SummaryPlace{keys::index(store_->id(), index, IndexPart::summary) + keys::scope(scope),
                               std::move(*summarised)});
  }
}

std::unique_ptr<IndexCursor> StoredIndex::cursor() {
  auto stored = std::make_unique<StoredCursor>(shard_.reader(), rows_prefix_, built_);
  if (pending_.empty()) return stored;
  return std::make_unique<OverlaidCursor>(std::move(stored), pending_);
}

std::optional<std::string> StoredIndex::get(std::string_view key) {
  if (const auto found = pending_.find(key); found != pending_.end()) return found->second;
  return built_ ? shard_.reader().get(Family::indexes, std::string(rows_prefix_).append(key)) : std::nullopt;
}

std::uint64_t StoredIndex::count(const KeyRange& range) {
  return stored_rows_ && pending_.empty() && range == KeyRange::all() ? *stored_rows_ : summarise(range, false).count;
}

std::uint64_t StoredIndex::count_except_tail(KeyRange& range) {
  if (!pending_.empty() || !is_summarised(range)) return count(range);
  Accumulator sum(nullptr, shard_.reader().budget());
  const auto whole = range;
  tree_->summarise(whole, sum, [&](const KeyRange& edge) {
    if (edge.end != whole.end) return scan_stored(edge, sum);
    range.end = edge.begin;
  });
  return sum.take().count;
}

Summary StoredIndex::summarise(const KeyRange& range, bool with_reduction) {
  if (range.empty()) return {};
  Accumulator sum(with_reduction ? definition_->reducer() : nullptr, shard_.reader().budget());
  auto rest = range;
  for (auto row = pending_.lower_bound(range.begin); row != pending_.end() && range.contains(row->first); ++row) {
    summarise_stored({rest.begin, row->first}, sum);
    if (row->second) sum.add_row(row->first, *row->second);
    rest.begin = key_after(row->first);
  }
  summarise_stored(rest, sum);
  return sum.take();
}

bool StoredIndex::visit_summaries(const KeyRange& range, const SummaryVisitor& visitor) {
  if (!pending_.empty() || !is_summarised(range)) return false;
  tree_->visit(range, visitor);
  return true;
}

std::vector<std::string> StoredIndex::keys_of_document(std::string_view id) {
  std::vector<std::string> found;
  const auto list_key = keys::index(store_->id(), definition_->id(), IndexPart::keys_of_document).append(id);
  const auto list = built_ ? shard_.reader().get(Family::indexes, list_key).value_or("") : "";
  for (ByteReader listed(list); !listed.done();) {
    if (const auto key = listed.sized(); !pending_.contains(key)) found.emplace_back(key);
  }
  if (pending_.empty()) return found;
  if (pending_keys_.empty()) {
    for (const auto& [key, value] : pending_) pending_keys_.emplace(value ? ViewRow::decode(*value).id : "", key);
  }
  for (auto [at, end] = pending_keys_.equal_range(id); at != end; ++at) found.emplace_back(at->second);
  std::ranges::sort(found);
  return found;
}

void StoredIndex::scan_stored(const KeyRange& range, Accumulator& sum) {
  Cursor rows(shard_.reader(), Family::indexes, rows_prefix_);
  for (rows.seek(range); rows.next();) sum.add_row(rows.key(), sum.reduces() ? rows.value() : "");
}

void StoredIndex::summarise_stored(const KeyRange& range, Accumulator& sum) {
  if (!built_ || range.empty()) return;
  if (!is_summarised(range)) return scan_stored(range, sum);
  tree_->summarise(range, sum, [&](const KeyRange& edge) { scan_stored(edge, sum); });
}

}  // namespace sectional
