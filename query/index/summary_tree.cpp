#include "query/index/summary_tree.hpp"

#include <algorithm>
#include <deque>

#include "base/on_exit.hpp"

namespace sectional {
namespace {

using Entry = SummaryNode::Entry;

/// A chunk is split into chunks of this many rows when it reaches twice as many.
constexpr std::size_t kChunkRows = 24;
constexpr std::size_t kChunkBytes = 1 << 20;
constexpr std::size_t kMostEntries = 32;
constexpr std::size_t kMostKeptNodes = 256;

std::string read_child(Reader& reader, const SummaryPlace& place, std::uint64_t number) {
  auto stored = reader.get(Family::indexes, SummaryNode::key(place.prefix, number));
  if (!stored) throw Error::corrupt("A node of an index's summary tree is missing.");
  return std::move(*stored);
}

/// The shortest key above `before` and not above `after`.
std::string_view separator(std::string_view before, std::string_view after) {
  return after.substr(0, static_cast<std::size_t>(std::ranges::mismatch(before, after).in2 - after.begin()) + 1);
}

class TreeUpdate {
 public:
  TreeUpdate(Reader& reader, Batch& batch, const SummaryPlace& place, const Reducer* reducer, const ScanRows& scan_rows)
      : reader_(reader),
        batch_(batch),
        place_(place),
        accumulator_(reducer, reader.budget()),
        scan_rows_(scan_rows),
        has_exact_reducer_(reducer != nullptr && reducer->is_exact()) {}

  void run(std::span<const RowDelta> deltas) {
    const auto root_key = SummaryNode::key(place_.prefix, SummaryNode::kRoot);
    const auto stored = reader_.get(Family::indexes, root_key);
    auto root = stored ? SummaryNode::decode(*stored) : SummaryNode{0, 1, {Entry{}}};
    next_number_ = root.next_number;
    root.entries = updated_entries(root, place_.bounds, deltas);
    if (root.entries.empty()) return batch_.erase(Family::indexes, root_key);
    while (root.entries.size() > kMostEntries) {
      SummaryNode parent{root.level + 1, 0, {}};
      store_as_children(root, {{}, 0, {}, next_number_++}, parent.entries);
      root = std::move(parent);
    }
    root.next_number = next_number_;
    batch_.put(Family::indexes, root_key, root.encode());
  }

 private:
  std::string_view keep(std::string text) { return kept_.emplace_back(std::move(text)); }

  Entry take_entry(std::string_view low, std::uint64_t child) {
    auto summary = accumulator_.take();
    return {low, summary.count, keep(std::move(summary.reduction)), child};
  }

  std::vector<Entry> updated_entries(const SummaryNode& node, const KeyRange& bounds,
                                     std::span<const RowDelta> deltas) {
    std::vector<Entry> out;
    for (std::size_t i = 0; i < node.entries.size(); ++i) {
      const auto& entry = node.entries[i];
      const auto end = i + 1 == node.entries.size()
                           ? deltas.end()
                           : std::ranges::lower_bound(deltas, node.entries[i + 1].low, {}, &RowDelta::key);
      const std::span inside(deltas.begin(), end);
      deltas = deltas.subspan(inside.size());
      if (inside.empty()) {
        out.push_back(entry);
      } else if (node.level == 0) {
        update_chunk(entry, node.range_of(i, bounds), inside, out);
      } else {
        auto child = SummaryNode::decode(keep(read_child(reader_, place_, entry.child)));
        child.entries = updated_entries(child, node.range_of(i, bounds), inside);
        store_as_children(child, entry, out);
      }
    }
    return out;
  }

  /// Stores `node`, split into as many nodes as it needs, and adds their entries to `out`. The first replaces `old`.
  void store_as_children(const SummaryNode& node, const Entry& old, std::vector<Entry>& out) {
    const auto size = node.entries.size();
    if (size == 0) return batch_.erase(Family::indexes, SummaryNode::key(place_.prefix, old.child));
    const auto pieces = (size + kMostEntries - 1) / kMostEntries;
    const auto start = [&](std::size_t piece) {
      return node.entries.begin() + static_cast<std::ptrdiff_t>(size * piece / pieces);
    };
    for (std::size_t piece = 0; piece < pieces; ++piece) {
      const SummaryNode child{node.level, 0, {start(piece), start(piece + 1)}};
      const auto number = piece == 0 ? old.child : next_number_++;
      batch_.put(Family::indexes, SummaryNode::key(place_.prefix, number), child.encode());
      for (const auto& entry : child.entries) accumulator_.add(entry.count, entry.reduction);
      out.push_back(take_entry(piece == 0 ? old.low : child.entries.front().low, number));
    }
  }

  void update_chunk(Entry chunk, const KeyRange& range, std::span<const RowDelta> deltas, std::vector<Entry>& out) {
    const auto only_adds = [](const RowDelta& delta) { return delta.count == 1; };
    if (has_exact_reducer_ && chunk.count + deltas.size() < 2 * kChunkRows && std::ranges::all_of(deltas, only_adds)) {
      accumulator_.add(chunk.count, chunk.reduction);
      for (const auto& delta : deltas) accumulator_.add_row(delta.key, delta.value);
      return out.push_back(take_entry(chunk.low, 0));
    }
    for (const auto& delta : deltas) chunk.count += static_cast<std::uint64_t>(delta.count);
    if (chunk.count == 0) return;
    if (!accumulator_.reduces() && chunk.count < 2 * kChunkRows) return out.push_back(chunk);

    auto low = chunk.low;
    auto remaining = chunk.count;
    std::size_t rows = 0;
    std::size_t bytes = 0;
    std::string previous;
    scan_rows_(range, [&](std::string_view key, std::string_view value) {
      if ((rows >= kChunkRows && remaining >= kChunkRows) || bytes >= kChunkBytes) {
        out.push_back(take_entry(low, 0));
        low = keep(std::string(separator(previous, key)));
        rows = bytes = 0;
      }
      accumulator_.add_row(key, value);
      previous = key;
      ++rows;
      --remaining;
      if (accumulator_.reduces()) bytes += value.size();
    });
    if (remaining != 0) throw Error::corrupt("An index's summary tree disagrees with its rows.");
    out.push_back(take_entry(low, 0));
  }

  Reader& reader_;
  Batch& batch_;
  const SummaryPlace& place_;
  Accumulator accumulator_;
  const ScanRows& scan_rows_;
  const bool has_exact_reducer_;
  std::uint64_t next_number_ = 0;
  /// Owns the strings that the entries' views point into.
  std::deque<std::string> kept_;
};

}  // namespace

const SummaryNode* SummaryTree::node(std::uint64_t number) {
  if (const auto known = nodes_.find(number); known != nodes_.end()) return &known->second.node;
  auto text = number == SummaryNode::kRoot ? reader_.get(Family::indexes, SummaryNode::key(place_.prefix, number))
                                           : read_child(reader_, place_, number);
  if (!text) return nullptr;
  auto& stored = nodes_[number];
  stored.text = std::move(*text);
  stored.node = SummaryNode::decode(stored.text);
  return &stored.node;
}

void SummaryTree::visit(const KeyRange& range, const SummaryVisitor& visitor) {
  // A visitor may start a visit of its own, and the outer one still needs its nodes.
  if (visits_ == 0 && nodes_.size() > kMostKeptNodes) nodes_.clear();
  ++visits_;
  const OnExit leave([this] { --visits_; });
  const auto* root = range.empty() ? nullptr : node(SummaryNode::kRoot);
  if (root != nullptr) visit(*root, {place_.bounds.begin, place_.bounds.end}, range, visitor);
}

void SummaryTree::visit(const SummaryNode& node, const SummarisedRun& whole, const KeyRange& range,
                        const SummaryVisitor& visitor) {
  const auto& entries = node.entries;
  if (entries.empty()) return;
  auto entry = std::ranges::upper_bound(entries.begin() + 1, entries.end(), range.begin, {}, &Entry::low) - 1;
  for (; entry != entries.end(); ++entry) {
    const SummarisedRun run{entry == entries.begin() ? whole.begin : entry->low,
                            entry + 1 == entries.end() ? whole.end : (entry + 1)->low, entry->count, entry->reduction,
                            node.level == 0};
    if (range.end && run.begin >= *range.end) break;
    if (visitor(run) && !run.is_chunk) visit(*this->node(entry->child), run, range, visitor);
  }
}

void SummaryTree::summarise(const KeyRange& range, Accumulator& into, const ScanEdge& scan_edge) {
  visit(range, [&](const SummarisedRun& run) {
    if (run.lies_within(range)) {
      into.add(run.count, run.reduction);
      return false;
    }
    if (run.is_chunk) scan_edge(range.intersect(run.keys()));
    return true;
  });
}

std::string SummaryTree::key_near(std::uint64_t rank) {
  std::string key = place_.bounds.begin;
  std::uint64_t before = 0;
  visit(place_.bounds, [&](const SummarisedRun& run) {
    if (before > rank) return false;
    key = run.begin;
    const bool has_row = before + run.count > rank;
    if (!has_row || run.is_chunk) before += run.count;
    return has_row;
  });
  return key;
}

void renew_separators(Reader& reader, const SummaryPlace& place, const FirstKeyFrom& first_key_from) {
  for (std::vector<std::uint64_t> left{SummaryNode::kRoot}; !left.empty();) {
    const auto key = SummaryNode::key(place.prefix, left.back());
    left.pop_back();
    const auto stored = reader.get(Family::indexes, key);
    if (!stored) continue;
    auto node = SummaryNode::decode(*stored);
    std::deque<std::string> renewed;
    for (auto& entry : node.entries) {
      if (node.level > 0) left.push_back(entry.child);
      auto first = first_key_from(entry.low);
      if (first.starts_with(entry.low)) continue;
      entry.low = separator(entry.low, renewed.emplace_back(std::move(first)));
    }
    if (renewed.empty()) continue;
    Batch batch(reader.engine());
    batch.put(Family::indexes, key, node.encode());
    batch.commit(Durability::logged);
  }
}

void update_summary_tree(Reader& reader, Batch& batch, const SummaryPlace& place, const Reducer* reducer,
                         std::span<const RowDelta> deltas, const ScanRows& scan_rows) {
  if (!deltas.empty()) TreeUpdate(reader, batch, place, reducer, scan_rows).run(deltas);
}

}  // namespace sectional
