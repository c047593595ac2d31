#include "query/index/document_counts.hpp"

#include <algorithm>

#include "query/index/summary_tree.hpp"
#include "storage/keys.hpp"

namespace sectional {
namespace {

using keys::IndexPart;
using keys::kDocumentCounts;

SummaryPlace tree_place(ShardId shard) {
  return {keys::index(shard, kDocumentCounts, IndexPart::summary), KeyRange::all()};
}

/// The tally records from a checkpoint on. A shard that is filled from a snapshot adds some at the checkpoint itself.
struct Unfolded {
  Unfolded(ShardReader& shard, Sequence checkpoint)
      : prefix(keys::index(shard.shard(), kDocumentCounts, IndexPart::tallies)) {
    Cursor cursor(shard.reader(), Family::indexes, prefix);
    for (cursor.seek({keys::sequence(checkpoint), {}}); cursor.next();) {
      record_keys.emplace_back(cursor.key());
      records += cursor.value();
    }
    for (std::string_view rest = records; !rest.empty();) {
      const auto tally = Tally::take(rest);
      deltas.push_back({tally.id, tally.alive ? 1 : -1});
    }
  }
  Unfolded(const Unfolded&) = delete;
  Unfolded& operator=(const Unfolded&) = delete;

  /// A negative sum wraps, and adds up right.
  std::uint64_t sum_in(const KeyRange& ids) const {
    std::int64_t sum = 0;
    for (const auto& delta : deltas) sum += ids.contains(delta.key) ? delta.count : 0;
    return static_cast<std::uint64_t>(sum);
  }

  std::string prefix;
  std::vector<std::string> record_keys;
  std::string records;
  std::vector<RowDelta> deltas;
};

void visit_live(Cursor& documents, const KeyRange& ids, const RowVisitor& visit) {
  for (documents.seek(ids); documents.next();) {
    if (!is_deleted_record(documents.value())) visit(documents.key(), {});
  }
}

}  // namespace

std::uint64_t count_documents(ShardReader& shard, const KeyRange& ids) {
  if (ids.empty()) return 0;
  const Unfolded unfolded(shard, IndexState::read(shard, kDocumentCounts).value_or(IndexState{}).checkpoint);
  Cursor documents(shard.reader(), Family::documents, keys::documents(shard.shard()));
  Accumulator count(nullptr, shard.reader().budget());
  count.add(unfolded.sum_in(ids), {});
  SummaryTree(shard.reader(), tree_place(shard.shard())).summarise(ids, count, [&](const KeyRange& edge) {
    // The documents already show what the tallies say.
    count.add(-unfolded.sum_in(edge), {});
    visit_live(documents, edge, [&](std::string_view id, std::string_view value) { count.add_row(id, value); });
  });
  return count.take().count;
}

IndexState fold_document_counts(const ShardStore& store) {
  auto budget = Budget::unlimited();
  ShardReader shard(store, budget, Isolation::snapshot);
  auto state = IndexState::read(shard, kDocumentCounts).value_or(IndexState{});
  Unfolded unfolded(shard, state.checkpoint);
  state.phase = IndexState::Phase::following;
  state.checkpoint = shard.counters(Scope()).last_sequence;
  if (unfolded.deltas.empty()) return state;

  Batch batch(store.engine());
  Cursor documents(shard.reader(), Family::documents, keys::documents(store.id()));
  std::ranges::sort(unfolded.deltas, {}, &RowDelta::key);
  update_summary_tree(shard.reader(), batch, tree_place(store.id()), nullptr, unfolded.deltas,
                      [&](const KeyRange& ids, const RowVisitor& visit) { visit_live(documents, ids, visit); });
  for (const auto& key : unfolded.record_keys) batch.erase(Family::indexes, unfolded.prefix + key);
  state.write(batch, store.id(), kDocumentCounts);
  batch.commit(Durability::logged);
  return state;
}

}  // namespace sectional
