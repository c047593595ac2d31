#include "query/index/stored_index.hpp"

#include "storage/keys.hpp"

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

}  // namespace

StoredIndex::StoredIndex(std::shared_ptr<const ShardStore> store, std::shared_ptr<const IndexDefinition> definition,
                         const Scope& scope, Sequence fresh_to, Budget& budget)
    : store_(std::move(store)),
      definition_(std::move(definition)),
      shard_(*store_, budget, Isolation::snapshot),
      rows_prefix_(keys::index(store_->id(), definition_->id(), IndexPart::rows) + keys::scope(scope)),
      edges_(shard_.reader(), Family::indexes, rows_prefix_) {
  const auto index = definition_->id();
  const auto last_sequence = store_->last_sequence();
  const auto state = IndexState::read(shard_, index).value_or(IndexState{});
  built_ = state.phase == IndexState::Phase::following;
  // Writes to the shard's other partitions are nothing to wait for.
  if (!state.has_reached(last_sequence) && !(scope && state.has_reached(shard_.counters(scope).last_sequence))) {
    if (!state.has_reached(fresh_to)) throw IndexBehind{index};
    stale_at_ = built_ ? state.checkpoint : 0;
  }
  if (!built_) return;
  if (budget.may_block())
    shard_.reader().depend_on(Family::indexes, keys::index(store_->id(), index, IndexPart::state));
  if (auto summarised = definition_->summarised_keys()) {
    tree_.emplace(shard_.reader(),
                  SummaryPlace{keys::index(store_->id(), index, IndexPart::summary) + keys::scope(scope),
                               std::move(*summarised)});
  }
}

std::unique_ptr<IndexCursor> StoredIndex::cursor() {
  return std::make_unique<StoredCursor>(shard_.reader(), rows_prefix_, built_);
}

std::optional<std::string> StoredIndex::get(std::string_view key) {
  return built_ ? shard_.reader().get(Family::indexes, std::string(rows_prefix_).append(key)) : std::nullopt;
}

Summary StoredIndex::summarise(const KeyRange& range, bool with_reduction) {
  if (!built_ || range.empty()) return {};
  Accumulator sum(with_reduction ? definition_->reducer() : nullptr, shard_.reader().budget());
  const auto scan = [&](const KeyRange& part) {
    for (edges_.seek(part); edges_.next();) sum.add_row(edges_.key(), sum.reduces() ? edges_.value() : "");
  };
  if (tree_ && range.intersect(tree_->bounds()) == range) {
    tree_->summarise(range, sum, scan);
  } else {
    scan(range);
  }
  return sum.take();
}

}  // namespace sectional
