#include "server/check/summaries.hpp"

#include "base/error.hpp"
#include "query/index/summary_node.hpp"
#include "server/check/expect.hpp"

namespace sectional {
namespace {

/// A bound far above any real tree's height, so that a damaged tree cannot exhaust the stack.
constexpr std::uint64_t kMostLevels = 32;

struct Walk {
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

}  // namespace

std::uint64_t check_summary_tree(Reader& reader, const SummaryPlace& place, const Reducer* reducer,
                                 const IsRightSummary& is_right) {
  const auto stored = reader.get(Family::indexes, SummaryNode::key(place.prefix, SummaryNode::kRoot));
  if (!stored) {
    expect(is_right(place.bounds, {}), "Some rows have no summary.");
    return 0;
  }
  const auto root = SummaryNode::decode(*stored);
  Walk walk{reader, place, reducer, is_right, root.next_number};
  walk.check(root, place.bounds);
  return walk.nodes;
}

}  // namespace sectional
