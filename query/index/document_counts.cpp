#include "query/index/document_counts.hpp"

#include <algorithm>
#include <utility>

#include "base/bytes.hpp"
#include "query/index/summary_tree.hpp"
#include "storage/engine/derived_cache.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

using keys::IndexPart;
using keys::kDocumentCounts;

/// Counting by the summary tree reads two partial chunks, and costs about as much as a scan of this many documents.
constexpr std::uint64_t kMostCountedByScan = 128;
/// The first count after a time without any reads the deltas of at most this long.
constexpr std::chrono::seconds kLongestBetweenFolds{2};

SummaryPlace tree_place(ShardId shard) {
  return {keys::index(shard, kDocumentCounts, IndexPart::summary), KeyRange::all()};
}

/// The count deltas not yet folded into the tree. Records at the checkpoint itself are included, since a shard that is
/// filled from a snapshot writes some there.
struct PendingDeltas {
  PendingDeltas(ShardReader& shard, Sequence checkpoint)
      : prefix(keys::index(shard.shard(), kDocumentCounts, IndexPart::deltas)) {
    Cursor cursor(shard.reader(), Family::indexes, prefix);
    for (cursor.seek({keys::sequence(checkpoint), {}}); cursor.next();) {
      record_keys.emplace_back(cursor.key());
      records += cursor.value();
    }
    for (std::string_view rest = records; !rest.empty();) {
      const auto delta = CountDelta::take(rest);
      deltas.push_back({delta.id, delta.alive ? 1 : -1});
    }
  }
  PendingDeltas(const PendingDeltas&) = delete;
  PendingDeltas& operator=(const PendingDeltas&) = delete;

  /// The net change within `ids`. A negative sum wraps around, and still gives the right total when added to a count.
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

/// `sectional check` also reads folders of format 1, whose tombstones are among the live documents.
void visit_live(Cursor& documents, const KeyRange& ids, const RowVisitor& visit) {
  for (documents.seek(ids); documents.next();) {
    if (!is_deleted_record(documents.value())) visit(documents.key(), {});
  }
}

/// How many live documents of a scope sort before `limit`, an id in that scope. The scope's cached value holds a
/// version and then its first ids, without their prefix, as many as any count has needed so far.
std::uint64_t count_before(ShardReader& shard, std::string_view id_prefix, const Counters& counters,
                           std::string_view limit) {
  limit.remove_prefix(id_prefix.size());
  std::string version;
  for (const auto number : {counters.last_sequence, counters.purges}) put_fixed64(version, number);
  auto subject = keys::documents(shard.shard()).append(id_prefix);
  const auto& derived_cache = shard.reader().engine().derived_cache();
  const auto note = derived_cache.find(subject);
  const std::string_view known = note && note->starts_with(version) ? *note : version;

  std::uint64_t count = 0;
  std::string_view last;
  for (ByteReader ids(known.substr(version.size())); !ids.done(); ++count) {
    if (last = ids.sized(); last >= limit) return count;
  }
  if (count == counters.documents) return count;

  std::string longer(known);
  Cursor documents(shard.reader(), Family::documents, subject);
  for (documents.seek({count > 0 ? key_after(last) : "", {}}); documents.next();) {
    put_sized(longer, documents.key());
    if (documents.key() >= limit) break;
    ++count;
  }
  derived_cache.keep(subject, std::move(longer));
  return count;
}

}  // namespace

std::uint64_t count_documents(ShardReader& shard, const Scope& scope, const Counters& counters, const KeyRange& ids) {
  if (ids.empty()) return 0;
  const auto prefix = scope ? scope->id_prefix() : "";
  const bool from_start = ids.begin == prefix;
  const bool to_end = !ids.end || !ids.end->starts_with(prefix);
  if (from_start && to_end) return counters.documents;
  if (counters.documents > kMostCountedByScan) return count_documents(shard, ids);
  return (to_end ? counters.documents : count_before(shard, prefix, counters, *ids.end)) -
         (from_start ? 0 : count_before(shard, prefix, counters, ids.begin));
}

std::uint64_t count_documents(ShardReader& shard, const KeyRange& ids) {
  if (ids.empty()) return 0;
  const PendingDeltas unfolded(shard, IndexState::read(shard, kDocumentCounts).value_or(IndexState{}).checkpoint);
  Cursor documents(shard.reader(), Family::documents, keys::documents(shard.shard()));
  Accumulator count(nullptr, shard.reader().budget());
  count.add(unfolded.sum_in(ids), {});
  SummaryTree(shard.reader(), tree_place(shard.shard())).summarise(ids, count, [&](const KeyRange& edge) {
    // The scanned documents already reflect the deltas, so subtract those in this range to avoid counting them twice.
    count.add(-unfolded.sum_in(edge), {});
    visit_live(documents, edge, [&](std::string_view id, std::string_view value) { count.add_row(id, value); });
  });
  return count.take().count;
}

std::string id_near(ShardReader& shard, std::uint64_t rank) {
  return SummaryTree(shard.reader(), tree_place(shard.shard())).key_near(rank);
}

void renew_count_separators(const ShardStore& store) {
  auto budget = Budget::unlimited();
  ShardReader shard(store, budget, Isolation::snapshot);
  PendingDeltas unfolded(shard, IndexState::read(shard, kDocumentCounts).value_or(IndexState{}).checkpoint);
  std::ranges::sort(unfolded.deltas, {}, &RowDelta::key);
  Cursor documents(shard.reader(), Family::documents, keys::documents(store.id()));
  // The tree may count a document that has been deleted since, and that has a delta.
  renew_separators(shard.reader(), tree_place(store.id()), [&](std::string_view from) {
    const auto delta = std::ranges::lower_bound(unfolded.deltas, from, {}, &RowDelta::key);
    const auto changed = delta == unfolded.deltas.end() ? std::nullopt : std::optional<std::string>(delta->key);
    documents.seek({std::string(from), changed});
    return documents.next() ? std::string(documents.key()) : changed.value_or("");
  });
}

IndexState fold_document_counts(const ShardStore& store) {
  auto budget = Budget::unlimited();
  ShardReader shard(store, budget, Isolation::snapshot);
  auto state = IndexState::read(shard, kDocumentCounts).value_or(IndexState{});
  PendingDeltas unfolded(shard, state.checkpoint);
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

bool FoldTiming::puts_off(const ShardStore& store, Clock::time_point now) {
  const auto last = store.last_sequence();
  const bool is_written = std::exchange(seen_, last) != last;
  if (!store.take_counted() && is_written && now < last_fold_ + kLongestBetweenFolds) return true;
  last_fold_ = now;
  return false;
}

}  // namespace sectional
