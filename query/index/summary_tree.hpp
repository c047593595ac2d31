#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "query/index/accumulator.hpp"
#include "query/index/summary_node.hpp"
#include "storage/engine/reader.hpp"

namespace sectional {

/// Where a tree's nodes are stored, and the keys that it covers.
struct SummaryPlace {
  std::string prefix;
  KeyRange bounds;
};

/// Counts and reduces a key range from the stored summaries of the chunks inside it. The reader must be a snapshot.
class SummaryTree {
 public:
  /// Must add the rows of a range to the accumulator. It is called for at most two partly covered chunks.
  using ScanEdge = std::function<void(const KeyRange&)>;

  SummaryTree(Reader& reader, SummaryPlace place) : reader_(reader), place_(std::move(place)) {}

  const KeyRange& bounds() const { return place_.bounds; }
  /// Adds the summary of `range`, which must lie within `bounds()`, to `into`.
  void summarise(const KeyRange& range, Accumulator& into, const ScanEdge& scan_edge);
  /// Where the chunk starts that has the row with `rank` rows before it, or else the last chunk.
  std::string key_near(std::uint64_t rank);
  /// As `IndexReader::visit_summaries`.
  void visit(const KeyRange& range, const SummaryVisitor& visitor);

 private:
  /// The node of that number, which is read only once. Null for the root of an empty tree.
  const SummaryNode* node(std::uint64_t number);
  void visit(const SummaryNode& node, const SummarisedRun& whole, const KeyRange& range, const SummaryVisitor& visitor);

  struct StoredNode {
    std::string text;
    SummaryNode node;
  };

  std::map<std::uint64_t, StoredNode> nodes_;
  /// How many calls of `visit` are under way.
  std::size_t visits_ = 0;
  Reader& reader_;
  SummaryPlace place_;
};

/// A key whose row was added (`count` is 1), was removed (-1) or has a new value (0).
struct RowDelta {
  std::string_view key;
  int count;
  /// The value of a row that was added.
  std::string_view value = {};
};

using RowVisitor = std::function<void(std::string_view key, std::string_view value)>;
/// Visits in order the rows of a range, as they are after the changes.
using ScanRows = std::function<void(const KeyRange&, const RowVisitor&)>;

/// The key of the first row that is not below the given key, or an empty key if there is none.
using FirstKeyFrom = std::function<std::string(std::string_view)>;

/// A key that separates two chunks is the start of a row's key, and outlives that row. This replaces each such key by
/// the start of a row that still exists, and commits. Nothing else may change the tree meanwhile.
void renew_separators(Reader& reader, const SummaryPlace& place, const FirstKeyFrom& first_key_from);

/// Adds to `batch` the tree's changes for `deltas`, which are sorted by key. Each touched chunk is reduced anew from
/// its rows, never by subtraction, since minimums, float sums and scripts allow none. Counts alone need no rows,
/// and neither do additions if the reducer `is_exact`.
void update_summary_tree(Reader& reader, Batch& batch, const SummaryPlace& place, const Reducer* reducer,
                         std::span<const RowDelta> deltas, const ScanRows& scan_rows);

}  // namespace sectional
