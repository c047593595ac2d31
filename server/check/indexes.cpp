#include "server/check/indexes.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "base/bytes.hpp"
#include "base/text.hpp"
#include "query/index/document_counts.hpp"
#include "query/index/index_step.hpp"
#include "query/index/summary_node.hpp"
#include "query/index/summary_tree.hpp"
#include "query/mango/index/json_index.hpp"
#include "server/check/expect.hpp"
#include "storage/shard/keys.hpp"

namespace sectional {
namespace {

using keys::IndexPart;
using keys::kDocumentCounts;
using Phase = IndexState::Phase;

constexpr std::size_t kStepDocuments = 1024;
constexpr std::size_t kStepBytes = 4 << 20;
/// A bound far above any real tree's height, so that a damaged tree cannot exhaust the stack.
constexpr std::uint64_t kMostLevels = 32;

std::uint64_t count_keys(Reader& reader, std::string prefix) {
  std::uint64_t count = 0;
  Cursor cursor(reader, Family::indexes, std::move(prefix));
  for (cursor.seek(KeyRange::all()); cursor.next();) ++count;
  return count;
}

/// Whether a summary is that of the rows in a range.
using IsRightSummary = std::function<bool(const KeyRange& range, const Summary& stored)>;

struct SummaryWalk {
  Reader& reader;
  const SummaryPlace& place;
  const Reducer* reducer;
  const IsRightSummary& is_right;
  std::uint64_t next_number = 0;
  std::uint64_t nodes = 0;

  void check(const SummaryNode& node, const KeyRange& bounds) {
    ++nodes;
    expect(!node.entries.empty() && node.level < kMostLevels, "A summary node is malformed.");
    for (std::size_t i = 0; i < node.entries.size(); ++i) {
      const auto& entry = node.entries[i];
      const auto range = node.range_of(i, bounds);
      expect(!range.empty() && range.intersect(bounds) == range, "A summary node's keys are out of order.");
      if (node.level == 0) {
        expect(is_right(range, {entry.count, std::string(entry.reduction)}), "A summary is not that of its rows.");
      } else {
        check_child(entry, node.level - 1, range);
      }
    }
  }

  void check_child(const SummaryNode::Entry& entry, std::uint64_t level, const KeyRange& range) {
    const auto stored = reader.get(Family::indexes, SummaryNode::key(place.prefix, entry.child));
    if (!stored) throw Error::corrupt("A summary node is missing.");
    const auto child = SummaryNode::decode(*stored);
    expect(child.level == level && entry.child < next_number, "A summary node is malformed.");
    check(child, range);
    Accumulator sum(reducer, reader.budget());
    for (const auto& part : child.entries) sum.add(part.count, part.reduction);
    const auto right = sum.take();
    expect(right.count == entry.count && right.reduction == entry.reduction, "A summary is not that of its children.");
  }
};

/// Asks `is_right` about every chunk, or about the whole range if there is no tree, and verifies that each inner entry
/// sums up its child. Returns how many nodes the tree has. Throws `data_corruption`.
std::uint64_t check_summary_tree(Reader& reader, const SummaryPlace& place, const Reducer* reducer,
                                 const IsRightSummary& is_right) {
  const auto stored = reader.get(Family::indexes, SummaryNode::key(place.prefix, SummaryNode::kRoot));
  if (!stored) {
    expect(is_right(place.bounds, {}), "Some rows have no summary.");
    return 0;
  }
  const auto root = SummaryNode::decode(*stored);
  SummaryWalk walk{reader, place, reducer, is_right, root.next_number};
  walk.check(root, place.bounds);
  return walk.nodes;
}

class IndexCheck {
 public:
  IndexCheck(const ShardStore& store, const IndexDefinition& definition, unsigned format)
      : store_(store),
        definition_(definition),
        lacks_tree_(format == 1 && dynamic_cast<const mango::JsonIndex*>(&definition) != nullptr) {}

  bool run() {
    const auto stored = IndexState::read(shard_, definition_.id());
    if (!stored) return false;
    state_ = *stored;
    expect(state_.phase <= Phase::following && state_.consistent_at <= state_.checkpoint, "Its state is malformed.");
    expect(state_.checkpoint <= shard_.counters(Scope()).last_sequence, "It is ahead of its shard.");
    compare_with_documents();
    check_lists();
    check_rows_and_summaries();
    return true;
  }

 private:
  std::string prefix(IndexPart part) const { return keys::index(store_.id(), definition_.id(), part); }
  std::string rows_of(std::string_view id) const {
    return prefix(IndexPart::rows) + (definition_.partitioned() ? keys::scope(store_.partition_of(id)) : "");
  }
  std::optional<std::string> get(const std::string& key) { return shard_.reader().get(Family::indexes, key); }

  void compare_rows(const std::string& id, std::vector<IndexRow> rows) {
    const auto wrong = [&] { return Error::corrupt("Its rows of " + excerpt(id) + " are not the document's."); };
    std::ranges::sort(rows, {}, &IndexRow::key);
    const auto list = get(prefix(IndexPart::keys_of_document) + id).value_or("");
    const auto place = rows_of(id);
    ByteReader listed(list);
    for (const auto& row : rows) {
      if (listed.done() || listed.sized() != row.key || get(place + row.key) != row.value) throw wrong();
    }
    if (!listed.done()) throw wrong();
  }

  void compare_mapped(const std::vector<Document>& documents) {
    if (documents.empty()) return;
    auto rows = definition_.rows_of(documents);
    for (std::size_t i = 0; i < documents.size(); ++i) compare_rows(documents[i].id, std::move(rows.at(i)));
  }

  /// A document that changed after the checkpoint may have the rows of any of its revisions.
  void compare_with_documents() {
    std::vector<Document> step;
    std::size_t bytes = 0;
    DocumentCursor cursor(shard_);
    for (cursor.seek(KeyRange::all()); cursor.next();) {
      auto document = shard_.winner(cursor.id(), cursor.record());
      const bool is_unread = state_.phase == Phase::mapping && document.id >= state_.resume_at;
      if (document.sequence > state_.checkpoint && !is_unread) continue;
      if (is_unread || document.deleted || !definition_.covers(document.id)) {
        compare_rows(document.id, {});
        continue;
      }
      bytes += document.body.size();
      step.push_back(std::move(document));
      if (step.size() < kStepDocuments && bytes < kStepBytes) continue;
      compare_mapped(std::exchange(step, {}));
      bytes = 0;
    }
    compare_mapped(step);
  }

  void check_lists() {
    std::set<std::string, std::less<>> purged;
    Cursor purges(shard_.reader(), Family::changes, keys::purges(store_.id()));
    for (purges.seek({keys::sequence(state_.checkpoint + 1), {}}); purges.next();) purged.emplace(purges.value());

    std::uint64_t documents = 0;
    std::uint64_t rows = 0;
    Cursor lists(shard_.reader(), Family::indexes, prefix(IndexPart::keys_of_document));
    for (lists.seek(KeyRange::all()); lists.next(); ++documents) {
      const auto id = lists.key();
      if (!purged.contains(id) && !shard_.document(id)) {
        throw Error::corrupt("It has rows of " + excerpt(id) + ", which does not exist.");
      }
      const auto place = rows_of(id);
      for (ByteReader listed(lists.value()); !listed.done(); ++rows) {
        expect(get(place + std::string(listed.sized())).has_value(), "It lacks a row that it lists for a document.");
      }
    }
    expect(rows == count_keys(shard_.reader(), prefix(IndexPart::rows)), "It has a row of no document.");
    expect(documents == state_.documents && rows == state_.rows, "Its totals are not those of its rows.");
  }

  void check_rows_and_summaries() {
    std::uint64_t bytes = 0;
    std::uint64_t nodes = 0;
    std::optional<std::string> scope;
    Cursor rows(shard_.reader(), Family::indexes, prefix(IndexPart::rows));
    for (rows.seek(KeyRange::all()); rows.next();) {
      bytes += rows.key().size() + rows.value().size();
      if (scope && rows.key().starts_with(*scope)) continue;
      scope = rows.key().substr(0, definition_.partitioned() ? rows.key().find(':') + 1 : 0);
      nodes += check_tree(*scope);
    }
    expect(bytes == state_.bytes, "Its totals are not those of its rows.");
    expect(nodes == count_keys(shard_.reader(), prefix(IndexPart::summary)), "It has a summary node of no tree.");
  }

  std::uint64_t check_tree(const std::string& scope) {
    const auto bounds = definition_.summarised_keys();
    if (!bounds || lacks_tree_ || state_.phase == Phase::mapping) return 0;
    Cursor rows(shard_.reader(), Family::indexes, prefix(IndexPart::rows) + scope);
    const auto is_right = [&](const KeyRange& range, const Summary& stored) {
      Accumulator sum(definition_.reducer(), budget_);
      for (rows.seek(range); rows.next();) {
        if (state_.phase == Phase::summarising && scope + std::string(rows.key()) >= state_.resume_at) break;
        sum.add_row(rows.key(), rows.value());
      }
      const auto right = sum.take();
      return right.count == stored.count && right.reduction == stored.reduction;
    };
    return check_summary_tree(shard_.reader(), {prefix(IndexPart::summary) + scope, *bounds}, definition_.reducer(),
                              is_right);
  }

  const ShardStore& store_;
  const IndexDefinition& definition_;
  /// In format 1, a JSON index has no summary tree.
  const bool lacks_tree_;
  Budget budget_ = Budget::unlimited();
  ShardReader shard_{store_, budget_, Isolation::snapshot};
  IndexState state_;
};

SummaryPlace counts_place(const ShardStore& store) {
  return {keys::index(store.id(), kDocumentCounts, IndexPart::summary), KeyRange::all()};
}

void visit_live(Reader& reader, const ShardStore& store, const KeyRange& ids, const RowVisitor& visit) {
  Cursor documents(reader, Family::documents, keys::documents(store.id()));
  for (documents.seek(ids); documents.next();) {
    if (!is_deleted_record(documents.value())) visit(documents.key(), {});
  }
}

}  // namespace

bool check_index(const ShardStore& store, const IndexDefinition& definition, unsigned format) {
  return IndexCheck(store, definition, format).run();
}

void rebuild_index(const ShardStore& store, const IndexDefinition& definition) {
  erase_index(store, definition.id());
  auto budget = Budget::unlimited();
  const auto last = ShardReader(store, budget).counters(Scope()).last_sequence;
  for (IndexState state; !state.has_reached(last);) state = advance_index(store, definition, kStepDocuments).state;
}

void check_document_counts(const ShardStore& store) {
  auto budget = Budget::unlimited();
  ShardReader shard(store, budget, Isolation::snapshot);
  const auto state = IndexState::read(shard, kDocumentCounts).value_or(IndexState{});
  expect(state.checkpoint <= shard.counters(Scope()).last_sequence, "They are ahead of their shard.");
  // A chunk's count is right only with the deltas that are still to be folded into it, so it is read as a query would.
  const auto is_right = [&](const KeyRange& ids, const Summary& /*stored*/) {
    std::uint64_t live = 0;
    visit_live(shard.reader(), store, ids, [&](std::string_view /*id*/, std::string_view /*value*/) { ++live; });
    return live == count_documents(shard, ids);
  };
  const auto place = counts_place(store);
  const auto nodes = check_summary_tree(shard.reader(), place, nullptr, is_right);
  expect(nodes == count_keys(shard.reader(), place.prefix), "They have a summary node of no tree.");
}

void rebuild_document_counts(const ShardStore& store) {
  erase_index(store, kDocumentCounts);
  auto budget = Budget::unlimited();
  ShardReader shard(store, budget);
  const IndexState state{Phase::following, shard.counters(Scope()).last_sequence};
  std::vector<std::string> ids;
  const auto commit = [&] {
    std::vector<RowDelta> deltas;
    deltas.reserve(ids.size());
    for (const auto& id : ids) deltas.push_back({id, 1});
    Batch batch(store.engine());
    update_summary_tree(shard.reader(), batch, counts_place(store), nullptr, deltas,
                        [&](const KeyRange& range, const RowVisitor& visit) {
                          visit_live(shard.reader(), store, range.intersect({"", key_after(ids.back())}), visit);
                        });
    state.write(batch, store.id(), kDocumentCounts);
    batch.commit(Durability::logged);
    ids.clear();
  };
  visit_live(shard.reader(), store, KeyRange::all(), [&](std::string_view id, std::string_view /*value*/) {
    ids.emplace_back(id);
    if (ids.size() == kStepDocuments) commit();
  });
  commit();
}

}  // namespace sectional
